"""Grows classification trees by Gini impurity (Breiman et al. 1984), and walks them. Compiled by Numba.

scikit-learn sorts a node's values for each feature that it tries. Here each column is ranked once for all the
trees, and a node's rows are put in order by setting a bit for each rank. That is several times quicker.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from radloom.base import Array
from radloom.compiling import kernel

LEAF = -1  # in place of a node's feature
NOBODY = np.uint32(2**32 - 1)
# Indices are unsigned, which spares Numba a check for negative ones.
ONE, BITS = np.uint64(1), np.uint64(64)


class Nodes(NamedTuple):
    """The root is first, and a child comes after its parent."""

    feature: Array
    threshold: Array  # a greater value goes right
    children: Array  # (nodes, 2)
    weights: Array  # (nodes, classes), of the training rows that reach it


class Grower:
    """`X` is (rows, features), and `y` counts the classes from 0."""

    def __init__(self, X: Array, y: Array) -> None:
        self._columns, self._y = np.ascontiguousarray(X.T, np.float32), y.astype(np.uint32)
        self._ranks = _dense_ranks(self._columns, self._columns.argsort(axis=1))

    def grow(self, weights: Array, tried: int, leaf: int, depth: int | None, seed: int) -> Nodes:
        """Each node tries `tried` random features. A leaf has at least `leaf` rows of some weight."""
        rows = np.flatnonzero(weights).astype(np.uint32)
        limits = tried, leaf, depth or len(rows)
        return Nodes(*_grow(self._columns, self._ranks, self._y, weights, rows, *limits, seed))


@kernel
def add_votes(
    votes: Array,
    X: Array,
    rows: Array,
    root: int,
    feature: Array,
    threshold: Array,
    children: Array,
    shares: Array,
) -> None:
    """Each of these rows gets the class shares of its leaf in one tree."""
    for row in rows:
        node = root
        while feature[node] >= 0:
            node = children[node, int(X[row, feature[node]] > threshold[node])]
        for kind in range(shares.shape[1]):
            votes[row, kind] += shares[node, kind]


@kernel
def _dense_ranks(columns: Array, order: Array) -> Array:
    """Equal values share a rank."""
    ranks = np.zeros(columns.shape, np.uint32)
    for column in range(len(columns)):
        for at in range(1, columns.shape[1]):
            before, row = order[column, at - 1], order[column, at]
            ranks[column, row] = ranks[column, before] + (columns[column, row] > columns[column, before])
    return ranks


@kernel
def _grow(
    columns: Array,
    ranks: Array,
    y: Array,
    weights: Array,
    rows: Array,
    tried: int,
    leaf: int,
    depth: int,
    seed: int,
) -> tuple[Array, Array, Array, Array]:
    """Breadth first. `rows` is rearranged as it goes, so that each node's rows lie together."""
    np.random.seed(seed)  # noqa: NPY002 (this is Numba's own generator)
    most = 2 * len(rows)
    feature, threshold = np.full(most, LEAF), np.zeros(most)
    children, totals = np.zeros((most, 2), np.intp), np.zeros((most, y.max() + 1))
    starts, ends, depths = np.zeros(most, np.intp), np.full(most, len(rows)), np.zeros(most, np.intp)
    candidates = np.arange(len(columns))
    node, count = 0, 1
    while node < count:
        own = rows[starts[node] : ends[node]]
        mixed = False
        for row in own:
            totals[node, y[row]] += weights[row]
            mixed |= y[row] != y[own[0]]
        if mixed and depths[node] < depth and len(own) >= 2 * leaf:
            feature[node], rank = _best_split(ranks, y, weights, own, totals[node], candidates, tried, leaf)
            if feature[node] != LEAF:
                left, threshold[node] = _partition(own, columns[feature[node]], ranks[feature[node]], rank)
                starts[count], ends[count] = starts[node], starts[node] + left
                starts[count + 1], ends[count + 1] = ends[count], ends[node]
                for side in range(2):
                    children[node, side], depths[count + side] = count + side, depths[node] + 1
                count += 2
        node += 1
    return feature[:count].copy(), threshold[:count].copy(), children[:count].copy(), totals[:count].copy()


@kernel
def _best_split(
    ranks: Array,
    y: Array,
    weights: Array,
    rows: Array,
    totals: Array,
    candidates: Array,
    tried: int,
    leaf: int,
) -> tuple[int, int]:
    """The feature, and the highest rank that goes left. If none of those tried can split, more are tried.

    Gini impurity is least where the sum over both sides of Σ (class weight)² / (side's weight) is greatest.
    """
    present = np.zeros(ranks.shape[1] // 64 + 1, np.uint64)  # a bit for each rank
    # The rows of one rank form a chain, from the rank's first row through each row's next.
    first, following = np.full(ranks.shape[1], NOBODY), np.empty(ranks.shape[1], np.uint32)
    left = np.empty(len(totals))
    whole, squares = 0.0, 0.0
    for total in totals:
        whole, squares = whole + total, squares + total * total
    best, best_feature, best_rank = 0.0, LEAF, np.uint64(0)
    for draw in range(len(candidates)):
        if draw >= tried and best_feature != LEAF:
            break
        pick = draw + int(np.random.random() * (len(candidates) - draw))  # noqa: NPY002
        feature = candidates[pick]
        candidates[pick], candidates[draw] = candidates[draw], feature
        rank_of = ranks[feature]
        for row in rows:
            rank = np.uint64(rank_of[row])
            present[rank // BITS] |= ONE << (rank % BITS)
            following[row], first[rank] = first[rank], row
        left[:] = 0
        size, weight, left_squares, right_squares = 0, 0.0, 0.0, squares
        for word in range(len(present)):
            bits, present[word] = present[word], 0
            while bits:
                rank = BITS * np.uint64(word) + trailing_zeros(bits)
                bits &= bits - ONE
                row, first[rank] = first[rank], NOBODY
                while row != NOBODY:
                    kind, moved = y[row], weights[row]
                    left_squares += moved * (2 * left[kind] + moved)
                    right_squares -= moved * (2 * (totals[kind] - left[kind]) - moved)
                    left[kind] += moved
                    size, weight, row = size + 1, weight + moved, following[row]
                above, below = (
                    left_squares * (whole - weight) + right_squares * weight,
                    weight * (whole - weight),
                )
                if above > best * below and leaf <= size <= len(rows) - leaf:
                    best, best_feature, best_rank = above / below, feature, rank
    return best_feature, int(best_rank)


@kernel
def _partition(rows: Array, values: Array, ranks: Array, rank: int) -> tuple[int, float]:
    """Moves the rows up to this rank to the front. Returns their number, and a value midway to the rest."""
    left, highest, lowest = 0, -np.inf, np.inf
    for at in range(len(rows)):
        row = rows[at]
        if ranks[row] <= rank:
            rows[at], rows[left] = rows[left], row
            left, highest = left + 1, max(highest, values[row])
        else:
            lowest = min(lowest, values[row])
    return left, (highest + lowest) / 2
