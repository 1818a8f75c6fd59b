"""Cached arrays to per-image Parquet files, and one table of them, for one shard."""

import numpy as np

from radloom import typed_json
from radloom.cache import shards, tile_files
from radloom.cache.measuring import FeatureStore
from radloom.images.sketch import SKETCH
from radloom.parallel import parallel_map
from radloom.results.job import Job


def run(job: Job) -> None:
    tasks = typed_json.read(job.input("tasks"), list[shards.Task])
    store = FeatureStore(
        job.root,
        job.plan.source,
        job.settings,
        job.plan.masked,
        job.plan.family_keys,
        job.tick,
        tile_files.read_indexes(job.inputs["tiles"]),
    )
    values = np.zeros((len(tasks), job.plan.columns))
    measured = []
    for at, (record, row) in enumerate(parallel_map(store.fetch, tasks, job.threads)):
        measured.append(record)
        values[at] = np.nan if row is None else row
    sketches = np.zeros(len(tasks) if tasks[0].address.sketch_key else 0, SKETCH)
    for at in range(len(sketches)):
        if not measured[at].reason:
            sketches[at] = store.sketch(tasks[at])
    shards.write_table(job.output("table"), measured, values, sketches)
