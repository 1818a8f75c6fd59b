"""Images to their features under changed masks, for one shard."""

from functools import partial

from radloom import typed_json
from radloom.cache import tile_files
from radloom.cache.perturbed import store_perturbed
from radloom.cache.shards import Task, by_scan
from radloom.features.extractor import Extractor
from radloom.parallel import parallel_map
from radloom.results.job import Job


def run(job: Job) -> None:
    tasks, settings = typed_json.read(job.input("tasks"), list[Task]), job.settings
    good = [task for task in tasks if not any((job.root / name).exists() for name in task.refusals())]
    workers = 1 if settings.network and settings.network.has_gpu() else job.threads
    store = partial(_store, job, Extractor(settings.features, masked=True))
    tile_files.write_index(job.output("perturbed"), parallel_map(store, by_scan(good), workers))


def _store(job: Job, extractor: Extractor, tasks: list[Task]) -> dict[str, str]:
    hashes = store_perturbed(
        job.root, job.plan.source, job.settings, extractor, job.plan.perturbed_key, tasks
    )
    job.tick(len(hashes))
    return hashes
