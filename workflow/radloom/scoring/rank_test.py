"""A rank test of one class against the rest, with a group as one observation.

Groups on one side are compared with each other: with one image each, that is the Mann-Whitney test. A group
on both sides is compared within itself: with pairs, that is the sign test. The two statistics are added.
A t-test would not do, since on skewed features its far tails are wrong, and Holm's method reads only those.
"""

from typing import NamedTuple

import numpy as np
import scipy

from radloom.base import Array


class Statistic(NamedTuple):
    """A sum that is 0 on average where the classes do not differ, with its moments there."""

    value: float = 0.0
    variance: float = 0.0
    third_moment: float = 0.0
    step: float = 0.0  # between its possible values, for the correction for continuity


def ranks(values: Array) -> Array:
    """From 1. Tied values share their mean rank."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[level])


def rank_test(ranked: Array, inside: Array, groups: Array) -> tuple[float, float]:
    """A z-score, positive where the `inside` images rank higher, and its two-sided p-value."""
    on_both_sides = np.bincount(groups, inside) * np.bincount(groups, ~inside) > 0
    mixed = on_both_sides[groups]
    between = _between(ranked[~mixed] / len(ranked), inside[~mixed], groups[~mixed])
    within = _within(ranked[mixed], inside[mixed], groups[mixed])
    variance = between.variance + within.variance
    if variance < 1e-20:
        return 0.0, 1.0
    value = between.value + within.value
    continuity = min(filter(None, (between.step, within.step))) / 2
    z, sign = max(abs(value) - continuity, 0) / np.sqrt(variance), np.sign(value)
    return float(sign * z), min(1.0, 2 * _tail(z, sign * between.third_moment / variance**1.5))


def _between(ranked: Array, inside: Array, groups: Array) -> Statistic:
    """The sum of the inside groups' mean ranks, with its moments when the groups' labels are permuted."""
    sizes = np.bincount(groups)
    present = sizes > 0
    means = np.bincount(groups, ranked) / sizes.clip(1)
    scatter = np.sum((ranked - means[groups]) ** 2)
    is_inside, means, sizes = np.bincount(groups, inside)[present] > 0, means[present], sizes[present]
    n = len(sizes)
    if n < 3 or is_inside.all() or not is_inside.any():
        return Statistic()
    side, means = is_inside - is_inside.mean(), means - means.mean()
    # A small group's mean varies more, which matters where one class has the smaller groups.
    variances = means.var(ddof=1) + scatter / max(len(ranked) - n, 1) * (1 / sizes - np.mean(1 / sizes))
    variance = max(side**2 @ variances, side @ side * means.var(ddof=1))
    third_moment = (side**2 @ side) * (means**2 @ means) * n / ((n - 1) * (n - 2))
    return Statistic(side @ means, variance, third_moment, step=1 / n)


def _within(ranked: Array, inside: Array, groups: Array) -> Statistic:
    """From each group's own AUC, whose side of 0.5 is a coin's toss. It weighs as much as a pair."""
    if not len(ranked):
        return Statistic()
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    own_ranks = ranks(member * (ranked.max() + 1) + ranked) - (sizes.cumsum() - sizes)[member]
    hits = np.bincount(member, inside)
    aucs = (np.bincount(member, own_ranks * inside) - hits * (hits + 1) / 2) / (hits * (sizes - hits))
    terms = (aucs - 0.5) / 2
    return Statistic(terms.sum(), float(terms @ terms), step=0.5 / np.max(hits * (sizes - hits)))


def _tail(z: float, skewness: float) -> float:
    """The normal tail, or Pearson's type III if heavier, as when most values tie and a class is rare."""
    normal = float(scipy.special.ndtr(-z))
    if skewness < 1e-3:
        return normal
    shape = 4 / skewness**2
    return max(normal, float(scipy.special.gammaincc(shape, shape + z * np.sqrt(shape))))
