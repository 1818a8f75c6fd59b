"""Cached arrays to per-image Parquet files, and one table of them, for one shard."""

from functools import partial

import numpy as np

from radloom.base import Array, Record
from radloom.errors import BadImage
from radloom.features.extractor import Extractor
from radloom.parallel import parallel_map
from radloom.steps.job import Job
from radloom.steps.preprocess import make_array
from radloom.store import artifacts, atomic, keys, shard_tables
from radloom.store.feature_files import read_features, write_features

CARRIED = ("facts", "thumbnail", "array_sha256", "mask_array_sha256")


def run(job: Job) -> None:
    entries = shard_tables.read_entries(job.root, job.name)
    extractor = Extractor(job.settings.features, job.plan.masked)
    values = np.zeros((len(entries), len(extractor.columns)))
    records = []
    for at, (record, row) in enumerate(parallel_map(partial(_gather, job, extractor), entries, job.threads)):
        records.append({"key": entries[at]["features_key"], **record})
        values[at] = row
    shard_tables.write(job.root, job.name, records, values)


def _gather(job: Job, extractor: Extractor, entry: Record) -> tuple[Record, Array | float]:
    """One image's description and values: read if they are stored and whole, otherwise computed."""
    root, array_key, key = job.root, entry["array_key"], entry["features_key"]
    for bad in (artifacts.array_path(array_key, "bad.txt"), artifacts.features_path(key, "bad.txt")):
        if (root / bad).exists():
            return {"reason": (root / bad).read_text("utf-8")}, np.nan
    about = artifacts.read_description(root, array_key)
    stored = read_features(root / artifacts.features_path(key))
    arrays = artifacts.read_array(root, array_key, about) if about and not stored else None
    if not about or not (stored or arrays):  # damaged since it was written
        make_array(root, job.settings, entry)
        return _gather(job, extractor, entry)
    if arrays:
        job.tick()
        try:
            values = extractor(*arrays)
        except BadImage as error:
            atomic.write(root / artifacts.features_path(key, "bad.txt"), str(error).encode())
            return {"reason": str(error)}, np.nan
        origin = {
            name: about[name] for name in ("source_sha256", "mask_sha256", "array_sha256", "preprocess")
        } | {
            "features": {
                name: options.model_dump(mode="json") for name, options in extractor.options.items()
            },
            "versions": about["versions"] | keys.versions("features"),
        }
        stored = (
            values,
            write_features(root / artifacts.features_path(key), tuple(extractor.columns), values, origin),
        )
    assert stored
    return {name: about.get(name) for name in CARRIED} | {"features_sha256": stored[1]}, stored[0]
