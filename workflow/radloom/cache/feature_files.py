"""One image's features as Parquet: a row per feature, which is far smaller than a column per feature."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from radloom.base import Array, Json
from radloom.cache import atomic
from radloom.cache.paths import FORMAT_VERSION
from radloom.digests import sha256


@dataclass
class Block:
    """One family's numbers for one scan."""

    family: str
    key: str  # of the array, and of the family's code and options
    values: Array


@dataclass
class FeatureFile:
    values: Array
    blocks: list[Block]  # the same values, by family. Some files of format 1 do not say which are whose
    origin: Json  # the source's hashes, the settings and the versions
    sha256: str


# These two build on buffers because `pa.array` imports pandas, which would double a job's start-up.
def number_column(values: Array) -> pa.Array:
    return pa.Array.from_buffers(
        pa.float64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values, float))]
    )


def text_column(texts: Iterable[str]) -> pa.Array:
    encoded = list(map(str.encode, texts))
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


_name_column = cache(text_column)


def write_features(path: Path, names: tuple[str, ...], blocks: list[Block], origin: Json) -> FeatureFile:
    values = np.concatenate([block.values for block in blocks])
    index = [(block.family, block.key, len(block.values)) for block in blocks]
    about = {
        "format_version": FORMAT_VERSION,
        **origin,
        "blocks": index,
        "values_sha256": sha256(values.data),
    }
    columns = [_name_column(names), number_column(values)]
    table = pa.Table.from_arrays(columns, ["feature", "value"], metadata={"radloom": json.dumps(about)})
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, use_dictionary=False, write_statistics=False)
    atomic.write(path, data := memoryview(buffer.getvalue()))
    return FeatureFile(values, blocks, origin, sha256(data))


def read_features(path: Path) -> FeatureFile | None:
    """None if the file is missing or has been altered."""
    try:
        data = path.read_bytes()
        file = pq.ParquetFile(pa.BufferReader(data))
        values = np.from_dlpack(file.read(["value"], use_threads=False)["value"].combine_chunks())
        origin = json.loads(file.metadata.metadata[b"radloom"])
        whole = origin["values_sha256"] == sha256(values.data)
    except OSError, ValueError, KeyError, TypeError, pa.ArrowException:
        return None
    return (
        FeatureFile(values, _split(values, origin.get("blocks", [])), origin, sha256(data)) if whole else None
    )


def _split(values: Array, index: Sequence[tuple[str, str, int]]) -> list[Block]:
    ends = accumulate(size for _, _, size in index)
    return [
        Block(family, key, values[end - size : end])
        for (family, key, size), end in zip(index, ends, strict=True)
    ]
