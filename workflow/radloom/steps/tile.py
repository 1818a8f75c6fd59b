"""Images to their tiles, for one shard. A network also gives its family here, in the same pass."""

from functools import partial

from radloom import measure, typed_json
from radloom.cache import arrays, measuring, tile_files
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
    tile_files.write_index(job.output("tiles"), parallel_map(partial(_store, job), good, workers))


def _files(job: Job, task: Task) -> list[str]:
    return task.tile_files(job.plan.tiles_key, bool(job.settings.network))


def _store(job: Job, task: Task) -> dict[str, str]:
    """The hash of each file, by path. Whole files are left alone."""
    names, network = _files(job, task), job.settings.network
    stored = tile_files.hashes_of_whole(job.root, names)
    if len(stored) == len(names):
        return stored
    about = arrays.read_description(job.root, task.address.array_key)
    is_volume = about is not None and about.facts.slices > 1
    if is_volume and not network:  # it has no tiles, so is not read again
        contents = [NO_TILES]
    else:
        working = measuring.prepare(task, job.plan.source, job.settings)
        with measure.naming_the_file(task.scan.files[0]):
            made = tile(working, network)
        contents = [made.tiles, made.family] if network else [made.tiles]
        job.tick()
    return {
        name: tile_files.write(job.root / name, values) for name, values in zip(names, contents, strict=True)
    }
