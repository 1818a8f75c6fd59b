"""Finds a training table's rows in a new table, though they were rounded or stored as float32 since.

Two rows agree if each cell does, to the digits that both tables have. Coarse rows agree by chance, so
agreement counts only where chance does not explain it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtrc

from radloom.base import Array

FLOAT32 = 2e-7  # its relative error, with a margin
SEARCHED_COLUMNS, NEIGHBOURS, SAMPLE = 12, 3, 2000
ROW_CHANCE, TABLE_CHANCE = 1e-3, 1e-6
FEW_TWINS = 0.05  # of the training rows. If more agree with another patient's, one row proves nothing


def find_resaved(
    old: Array, new: Array, groups: Array, old_ids: Sequence[str], new_ids: Sequence[str]
) -> list[tuple[int, int]]:
    """Pairs of a new row and the old row that it repeats. `groups` are those of the old rows."""
    known = _OldRows(old, new)
    pairs = known.matches(new)
    if len(pairs):
        sample = np.arange(0, len(old), -(-len(old) // SAMPLE))
        at, other = known.matches(old[sample], every=True).T
        twins = (len(set(at[groups[sample[at]] != groups[other]])) + 1) / (len(sample) + 1)
        found = len(set(pairs[:, 1]))
        is_resaved_whole = found > len(new) / 2 and bdtrc(found - 1, len(new), min(twins, 1)) < TABLE_CHANCE
        if not is_resaved_whole:
            has_few_twins = twins <= FEW_TWINS + 1 / len(sample)
            pairs = pairs[has_few_twins & (known.chance(pairs[:, 1]) < ROW_CHANCE)]
    return [(at, row) for at, row in pairs.tolist()] + _with_one_id(known, new, old_ids, new_ids)


def _with_one_id(
    known: _OldRows, new: Array, old_ids: Sequence[str], new_ids: Sequence[str]
) -> list[tuple[int, int]]:
    """Any two tables have a row 7, so numbers count as ids only if nearly all of those rows agree."""
    row_of = {name: row for row, name in enumerate(old_ids)}
    pairs = np.array([(at, row_of[name]) for at, name in enumerate(new_ids) if name in row_of], int)
    if not len(pairs):
        return []
    pairs, shared = pairs[known.agree(new, pairs)], len(pairs)
    return [
        (at, row) for at, row in pairs.tolist() if len(pairs) >= 0.9 * shared or not new_ids[at].isdigit()
    ]


class _OldRows:
    """The old rows, at the precision of the coarser table."""

    def __init__(self, old: Array, new: Array) -> None:
        self._old = old
        self._absolute, self._digits = np.empty((2, old.shape[1]))
        self._spread, deviation, widest = np.zeros((3, old.shape[1]))
        for column, values in enumerate(old.T):
            steps, digits = zip(_precision(values), _precision(new[:, column]), strict=True)
            self._absolute[column], self._digits[column] = max(steps), min(digits)
            known = np.nan_to_num(values)
            self._spread[column] = np.ptp(np.percentile(known, [25, 75]))
            deviation[column], widest[column] = known.std(), self._tolerance(known, column).max()
        self._searched = np.argsort(-deviation / widest)[:SEARCHED_COLUMNS]
        self._scale = widest[self._searched]
        keys, self._first = np.unique(self._keys(old), axis=0, return_index=True)
        self._tree = KDTree(keys)

    def matches(self, rows: Array, every: bool = False) -> Array:
        """Pairs of a row and the nearest old row that agrees with it, or `every` near one that does."""
        distances, nearest = self._tree.query(
            self._keys(rows), NEIGHBOURS, p=np.inf, distance_upper_bound=1.1
        )
        near = np.isfinite(distances)
        pairs = np.column_stack([np.nonzero(near)[0], self._first[nearest[near]]])
        pairs = pairs[self.agree(rows, pairs)]
        return pairs if every else pairs[np.unique(pairs[:, 0], return_index=True)[1]]

    def agree(self, rows: Array, pairs: Array) -> Array:
        left = np.arange(len(pairs))
        for column in range(rows.shape[1]):
            one, other = rows[pairs[left, 0], column], self._old[pairs[left, 1], column]
            left = left[
                (abs(one - other) <= self._tolerance(other, column)) | (np.isnan(one) & np.isnan(other))
            ]
        return np.isin(np.arange(len(pairs)), left)

    def chance(self, rows: Array) -> Array:
        """How often a fresh row would agree with an old one as rare as these. Whole numbers do not count."""
        chance = np.full(len(rows), float(len(self._old)))
        for column in np.flatnonzero(self._spread).tolist():
            ordered, values = np.sort(self._old[:, column]), self._old[rows, column]
            reach = self._tolerance(values, column)
            others = ordered.searchsorted(values + reach, "right") - ordered.searchsorted(values - reach) - 1
            share = np.clip(2 * reach / self._spread[column], others / len(ordered), 1)
            chance *= np.where(values % 1 > 0, share, 1)
        return chance

    def _keys(self, rows: Array) -> Array:
        return np.asarray(np.nan_to_num(rows[:, self._searched]) / self._scale)

    def _tolerance(self, values: Array, column: int) -> Array:
        step = np.maximum(self._absolute[column], _magnitude(values) * 10 ** (1 - self._digits[column]))
        return np.asarray(step / 2 + FLOAT32 * abs(values))


def _precision(column: Array) -> tuple[float, int]:
    """The step of its last decimal place, and its significant digits, of which it has at least three."""
    values = column[abs(column) > 0]
    values = values[:: len(values) // 200 + 1]

    def is_round(step: Array | float) -> bool:
        return bool((abs(np.rint(values / step) * step - values) <= FLOAT32 * abs(values)).all())

    magnitude = _magnitude(values)
    return (
        next((10.0**-places for places in range(30) if is_round(10.0**-places)), 1e-30),
        next((digits for digits in range(3, 8) if is_round(magnitude * 10.0 ** (1 - digits))), 8),
    )


def _magnitude(values: Array) -> Array:
    """The power of ten of each value's first digit."""
    return np.asarray(10 ** np.floor(np.log10(np.maximum(abs(values), 1e-200))))
