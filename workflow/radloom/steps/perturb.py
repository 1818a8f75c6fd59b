"""Images to their features under changed masks, for one shard."""

import json
from functools import partial

from radloom import typed_json
from radloom.cache import atomic
from radloom.cache.perturbed import store_perturbed
from radloom.cache.shards import Task, by_scan
from radloom.features.extractor import Extractor
from radloom.parallel import parallel_map
from radloom.results.job import Job


def run(job: Job) -> None:
    tasks, settings = typed_json.read(job.input("tasks"), list[Task]), job.settings
    good = [task for task in tasks if not any((job.root / name).exists() for name in task.refusals())]
    extractor = Extractor(settings.features, masked=True)
    store = partial(store_perturbed, job.root, job.plan.source, settings, extractor, job.plan.perturbed_key)
    workers = 1 if settings.network and settings.network.has_gpu() else job.threads
    index: dict[str, str] = {}
    for hashes in parallel_map(store, by_scan(good), workers):
        index |= hashes
        job.tick(len(hashes))
    atomic.write(job.output("perturbed"), json.dumps(index, sort_keys=True).encode())
