"""Gives every image its keys, and buckets the images into jobs."""

import os
from collections import defaultdict
from dataclasses import fields
from pathlib import Path

from radloom.base import Record
from radloom.cohort.patients import patient_tag
from radloom.cohort.sample import Cohort, Sample
from radloom.features.extractor import Extractor
from radloom.settings import Settings
from radloom.store import artifacts
from radloom.store.hashes import FileMemory
from radloom.store.keys import code_digest, digest

SHARD_IMAGES = 2000
SHARD_BYTES = 4 * 10**9


def look_up(cohort: Cohort, memory: FileMemory, found: dict[str, Record]) -> dict[str, str]:
    """Fill `found` with each file's facts, by its name in the cohort. Returns the patient tags."""
    root = os.path.abspath(cohort.root)
    paths = {
        name: os.path.join(root, name) for sample in cohort.samples for name in (sample.image, *sample.masks)
    }
    facts = memory.look_up(paths.values(), patient_tag)
    found.update(
        {name: facts[path]._asdict() | {"path": path} for name, path in paths.items() if path in facts}
    )
    return {name: file["tag"] for name, file in found.items()}


def address(
    cohort: Cohort, files: dict[str, Record], settings: Settings, extractor: Extractor, conda: Path | None
) -> list[Record]:
    """The samples, each with its file's hash and its artifacts' keys."""
    preprocess = settings.preprocess.model_dump(mode="json") | {
        "size": settings.preprocess.longer_side(cohort.masked)
    }
    array_recipe = digest(preprocess, settings.mask_label, code_digest("array", conda))
    families = {name: options.model_dump(mode="json") for name, options in extractor.options.items()}
    features_recipe = digest(families, code_digest("features", conda))
    names = [item.name for item in fields(Sample)]
    rows = []
    for sample in cohort.samples:
        hashes = [files[name]["sha256"] for name in (sample.image, *sample.masks)]
        array_key = digest(hashes, array_recipe)
        rows.append(
            {name: getattr(sample, name) for name in names}
            | {"hashes": hashes, "array_key": array_key, "features_key": digest(array_key, features_recipe)}
        )
    return rows


def bucket(rows: list[Record], files: dict[str, Record]) -> dict[str, list[Record]]:
    """By leading bits of the key, so that one new image changes one shard. Identical files share an entry."""
    entries = {
        row["array_key"]: {
            "array_key": row["array_key"],
            "features_key": row["features_key"],
            "paths": [files[name]["path"] for name in (row["image"], *row["masks"])],
            "hashes": row["hashes"],
            "bytes": files[row["image"]]["size"],
        }
        for row in rows
    }
    load = max(len(entries) / SHARD_IMAGES, sum(entry["bytes"] for entry in entries.values()) / SHARD_BYTES)
    bits = int(load).bit_length()
    buckets = defaultdict(list)
    for key in sorted(entries):
        buckets[int(key[:8], 16) >> (32 - bits)].append(entries[key])
    return {digest([entry["features_key"] for entry in shard]): shard for shard in buckets.values()}


def lacks(entry: Record, stored: set[str]) -> tuple[bool, bool]:
    """Whether the array, and whether the features, have to be computed. A bad image stays bad."""
    array, features = entry["array_key"], entry["features_key"]
    if artifacts.array_path(array, "bad.txt") in stored:
        return False, False
    return (
        not stored.issuperset(artifacts.array_files(array, masked=len(entry["paths"]) > 1)),
        stored.isdisjoint((artifacts.features_path(features), artifacts.features_path(features, "bad.txt"))),
    )
