"""Reads features.parquet: whole if it is small, and otherwise only the rows that are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from radloom.base import Array
from radloom.learning.dataset import Dataset, Labels


def read_features(path: Path, columns: Sequence[str], rows: Array) -> Array:
    """(rows, columns). One group of the file's rows is in memory at a time."""
    values = np.empty((len(rows), len(columns)))
    if not values.size:
        return values
    file = pq.ParquetFile(path)
    starts = np.cumsum([0, *(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))])
    groups = np.searchsorted(starts, rows, "right") - 1
    for group in np.unique(groups).tolist():
        block, wanted = file.read_row_group(group, list(columns), use_threads=False), groups == group
        inside = rows[wanted] - starts[group]
        values[wanted] = np.array(
            [np.from_dlpack(block[name].combine_chunks())[inside] for name in columns]
        ).T
    return values


@dataclass
class StoredCases:
    """The `Cases` of a table that is too large to hold."""

    path: Path
    columns: list[str]
    without_features: Dataset

    @property
    def labels(self) -> Labels:
        return self.without_features.labels

    def __len__(self) -> int:
        return len(self.without_features)

    def __getitem__(self, rows: Array | slice) -> Dataset:
        features = read_features(self.path, self.columns, np.arange(len(self))[rows])
        return replace(self.without_features[rows], features=features, columns=self.columns)

    def with_columns(self, columns: list[str]) -> StoredCases:
        return replace(self, columns=columns)
