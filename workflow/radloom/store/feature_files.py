"""One image's features as Parquet: a row per feature, which is far smaller than a column per feature."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from radloom.base import Array, Record
from radloom.store import atomic
from radloom.store.artifacts import FORMAT_VERSION
from radloom.store.keys import sha256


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


def write_features(path: Path, names: tuple[str, ...], values: Array, about: Record) -> str:
    """Returns the file's hash."""
    about = {"format_version": FORMAT_VERSION, **about, "values_sha256": sha256(values.tobytes())}
    columns = [_name_column(names), number_column(values)]
    table = pa.Table.from_arrays(columns, ["feature", "value"], metadata={"radloom": json.dumps(about)})
    buffer = pa.BufferOutputStream()
    pq.write_table(table, buffer, use_dictionary=False, write_statistics=False)
    data = memoryview(buffer.getvalue())
    atomic.write(path, data)
    return sha256(data)


def read_features(path: Path) -> tuple[Array, str] | None:
    """The values and the file's hash, or None if the file is missing or has been altered."""
    try:
        data = path.read_bytes()
        file = pq.ParquetFile(pa.BufferReader(data))
        column = file.read(["value"], use_threads=False)["value"].combine_chunks()
        values = np.from_dlpack(column)
        whole = json.loads(file.metadata.metadata[b"radloom"])["values_sha256"] == sha256(values.tobytes())
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
        return None
    return (values, sha256(data)) if whole else None


def read_origin(path: Path) -> Record | None:
    """The source hash, settings and versions that a whole file carries."""
    return json.loads(pq.read_metadata(path).metadata[b"radloom"]) if read_features(path) else None
