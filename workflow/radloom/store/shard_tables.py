"""A shard's features and descriptions in one file, so that merging opens no per-image file."""

import json
from pathlib import Path

import numpy as np

from radloom.base import Array, Record
from radloom.store import atomic
from radloom.store.plan import shard_plan, shard_table


def read_entries(root: Path, shard: str) -> list[Record]:
    """The shard's plan: each image's paths, hashes and keys. Records and values are in this order."""
    return list(json.loads((root / shard_plan(shard)).read_bytes()))


def write(root: Path, shard: str, records: list[Record], values: Array) -> None:
    described = np.frombuffer(json.dumps(records).encode(), np.uint8)
    atomic.write_arrays(root / shard_table(shard), {"values": values, "records": described})


def read_records(root: Path, shard: str) -> list[Record]:
    with np.load(root / shard_table(shard)) as table:
        return list(json.loads(table["records"].tobytes()))


def read_values(root: Path, shard: str) -> Array:
    with np.load(root / shard_table(shard)) as table:
        return np.asarray(table["values"])
