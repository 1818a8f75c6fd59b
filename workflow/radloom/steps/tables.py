"""Writes and reads the merged table and its companions."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from radloom.base import Array, Record
from radloom.errors import count, some
from radloom.spreadsheet import from_csv, records_to_csv, to_csv
from radloom.steps.job import Job
from radloom.store.artifacts import FORMAT_VERSION
from radloom.store.feature_files import number_column, text_column

KEYS = ("image_id", "label", "group")
ROWS_PER_GROUP = 8192


def write_tables(
    job: Job, samples: list[Record], features: Mapping[str, Array], meanings: Mapping[str, str]
) -> None:
    """`features` has a value for each sample whose status is `ok`."""
    kept = [row for row in samples if row["status"] == "ok"]
    columns = {name: text_column([row[name] for row in kept]) for name in KEYS}
    columns |= {name: number_column(values) for name, values in features.items()}
    table = pa.Table.from_arrays(
        list(columns.values()),
        list(columns),
        metadata={"radloom": json.dumps({"format_version": FORMAT_VERSION})},
    )
    with job.publishing("features.parquet") as path:
        pq.write_table(
            table, path, ROWS_PER_GROUP, use_dictionary=False, write_statistics=False, compression="none"
        )
    job.publish("samples.csv", records_to_csv(samples))
    dictionary = [
        ("image_id", "", "The image's id, as in samples.csv"),
        ("label", "", "Its class"),
        ("group", "", "Images of one patient or one picture share a group, which no split divides"),
        *((name, name.partition("_")[0], meaning) for name, meaning in meanings.items()),
    ]
    job.publish("features_dictionary.csv", to_csv(("column", "family", "description"), dictionary))


def as_notes(findings: Mapping[str, list[Record]]) -> list[str]:
    """A sentence for each finding that holds for any sample."""
    return [
        f"{finding}: {count(len(rows), 'image')} ({some((row['image_id'] for row in rows), 2)})."
        for finding, rows in findings.items()
        if rows
    ]


def read_samples(root: Path) -> list[dict[str, str]]:
    return list(from_csv((root / "samples.csv").read_bytes()))


def feature_names(root: Path) -> list[str]:
    return list(pq.read_schema(root / "features.parquet").names[len(KEYS) :])


def read_features(root: Path, columns: Sequence[str]) -> Array:
    file = pq.ParquetFile(root / "features.parquet")
    values, start = np.empty((file.metadata.num_rows, len(columns))), 0
    for group in range(file.num_row_groups):
        block = file.read_row_group(group, list(columns), use_threads=False)
        parts = [np.from_dlpack(block[name].combine_chunks()) for name in columns]
        values[start : start + len(block)] = np.array(parts).T
        start += len(block)
    return values
