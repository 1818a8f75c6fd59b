"""Images to their tiles, for one shard. A network also gives its family here, in the same pass."""

import json
from functools import partial

from radloom import measure, typed_json
from radloom.cache import arrays, atomic, measuring, tile_files
from radloom.cache.shards import Task
from radloom.errors import RadloomError
from radloom.features.tiles.frame import NO_TILES
from radloom.network.weights import find_weights
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.tiling import tile


def run(job: Job) -> None:
    tasks = typed_json.read(job.input("tasks"), list[Task])
    good = [task for task in tasks if not task.is_bad(lambda name: (job.root / name).exists())]
    network, workers = job.settings.network, job.threads
    if network and any(not (job.root / name).exists() for task in good for name in _files(job, task)):
        if find_weights(network.name).sha256() != job.plan.network_sha256:
            raise RadloomError(f"The network {network.name} changed during the run. Run it again.")
        network.load()  # once, for all the workers
        workers = 1 if network.has_gpu() else workers
    index: dict[str, str] = {}
    for hashes in parallel_map(partial(_store, job), good, workers):
        index |= hashes
    atomic.write(job.output("tiles"), json.dumps(index).encode())


def _files(job: Job, task: Task) -> list[str]:
    return task.tile_files(job.plan.tiles_key, bool(job.settings.network))


def _store(job: Job, task: Task) -> dict[str, str]:
    """The hash of each file, by path. Whole files are left alone."""
    names = _files(job, task)
    stored = {name: found for name in names if (found := tile_files.hash_if_whole(job.root / name))}
    if len(stored) == len(names):
        return stored
    about = arrays.read_description(job.root, task.address.array_key)
    if (
        about and about.facts.slices > 1 and not job.settings.network
    ):  # a volume is not read again for nothing
        return {names[0]: tile_files.write(job.root / names[0], NO_TILES)}
    working = measuring.prepare(task, job.plan.source, job.settings)
    with measure.naming_the_file(task.scan.files[0]):
        made = tile(working, job.settings.network)
    job.tick()
    contents = zip(names, (made.tiles, made.family), strict=False)
    return {name: tile_files.write(job.root / name, values) for name, values in contents}
