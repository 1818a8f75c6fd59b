"""Cases as a learner sees them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from radloom.base import Array
from radloom.learning.finder.tiled import Teacher

MOST_VALUES_HELD = 60_000_000  # half a gigabyte. A larger table stays on disk
BLOCK_ROWS = 16_384


@dataclass
class Labels:
    classes: list[str]
    y: Array  # positions in `classes`
    groups: Array  # integers

    def __getitem__(self, rows: Array | slice) -> Labels:
        return Labels(self.classes, self.y[rows], self.groups[rows])

    def groups_per_class(self) -> list[int]:
        return [len(np.unique(self.groups[self.y == at])) for at in range(len(self.classes))]


class Cases(Protocol):
    """A `Dataset`, or a large table on disk. Taking some of its rows brings their features into memory."""

    @property
    def labels(self) -> Labels: ...

    @property
    def columns(self) -> list[str]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Array | slice) -> Dataset: ...

    def with_columns(self, columns: list[str]) -> Cases: ...


def blocks_of(rows: Array, size: int = BLOCK_ROWS) -> list[Array]:
    """There is at least one block, which may be empty."""
    return np.split(rows, range(size, len(rows), size))


def in_blocks(cases: Cases, rows: Array | None = None) -> Iterator[Dataset]:
    """All the cases, or these `rows`, a few at a time."""
    return (cases[block] for block in blocks_of(np.arange(len(cases)) if rows is None else rows))


@dataclass
class Dataset:
    """Every array has a row per case."""

    features: Array  # (cases, columns); NaN where a table has gaps
    columns: list[str]
    labels: Labels
    sites: Array  # text; empty where unknown
    metadata: Array  # (cases, facts): what is known of a case without looking at its pixels
    covariates: Array  # (cases, columns), as `cohort.covariates.encode` gives them
    pictures: Array = field(default_factory=lambda: np.empty(0, object))  # of `Tiled`, or empty
    teachers: list[Teacher] = field(default_factory=list)  # which are no cases

    @classmethod
    def of(cls, features: Array, labels: Labels | None = None, columns: list[str] | None = None) -> Dataset:
        """Features alone. Without labels, these are new cases, to be scored."""
        size, width = features.shape
        labels = labels or Labels([], np.full(size, -1), np.arange(size))
        names = columns or [f"x{at}" for at in range(width)]
        return cls(
            features, names, labels, np.full(size, "", object), np.empty((size, 0)), np.empty((size, 0))
        )

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Array | slice) -> Dataset:
        return replace(
            self,
            features=self.features[rows],
            labels=self.labels[rows],
            sites=self.sites[rows],
            metadata=self.metadata[rows],
            covariates=self.covariates[rows],
            pictures=self.pictures[rows] if len(self.pictures) else self.pictures,
        )

    def with_columns(self, columns: list[str]) -> Dataset:
        if columns == self.columns:
            return self
        position = {name: at for at, name in enumerate(self.columns)}
        return replace(
            self, features=self.features.take([position[name] for name in columns], 1), columns=columns
        )

    def with_features(self, features: Array) -> Dataset:
        return replace(self, features=features)
