"""How each feature differs between the classes, with a group as one observation."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Cases, Labels
from radloom.learning.ranking import scored_classes
from radloom.scoring.rank_test import rank_test, ranks
from radloom.scoring.scores import Difference

VALUES_AT_ONCE = 30_000_000


def differences(dataset: Cases, used: Array) -> list[Difference]:
    """Among the `used` rows: one per feature, and with more than two classes per class against the rest."""
    found: list[Difference] = []
    for names in batched(dataset.columns, max(1, VALUES_AT_ONCE // len(dataset)), strict=False):
        part = dataset.with_columns(list(names))[used]
        for name, values in zip(names, part.features.T, strict=True):
            known = ~np.isnan(values)
            with np.errstate(all="ignore"):
                found += _of_feature(name, values[known], part.labels[known])
    found.sort(key=lambda difference: dataset.labels.classes.index(difference.label))
    for difference, adjusted in zip(found, holm(np.array([item.p for item in found])), strict=True):
        difference.p_adjusted = float(adjusted)
    return found


def _of_feature(name: str, values: Array, labels: Labels) -> Iterator[Difference]:
    classes, ranked = labels.classes, ranks(values)
    means = np.bincount(labels.y, values, len(classes)) / np.bincount(labels.y, None, len(classes))
    by_class = dict(zip(classes, means.tolist(), strict=True))
    for at in scored_classes(len(classes)):
        inside = labels.y == at
        sides = [_group_means(values[side], labels.groups[side]) for side in (inside, ~inside)]
        if min(map(len, sides)) < 2 or values.min() == values.max():
            yield Difference(name, classes[at], by_class, "", np.nan, np.nan)
            continue
        effect, (z, p) = _hedges_g(*sides), rank_test(ranked, inside, labels.groups)
        # Large groups, or outliers, can tip one of these the other way. Then there is no plain direction.
        signs = np.sign([effect, z, means[at] - values[~inside].mean()])
        higher = ""
        if abs(effect) > 0 and not (signs == -signs[0]).any():
            rest = classes[0] if len(classes) == 2 else "the rest"
            higher = classes[at] if effect > 0 else rest
        yield Difference(name, classes[at], by_class, higher, effect, p)


def _group_means(values: Array, groups: Array) -> Array:
    sizes = np.bincount(groups)
    return np.asarray(np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0])


def _hedges_g(one: Array, other: Array) -> float:
    n = len(one) + len(other)
    pooled = np.sqrt((one.var() * len(one) + other.var() * len(other)) / (n - 2))
    return float((one.mean() - other.mean()) / pooled * (1 - 3 / (4 * n - 9)))


def holm(p: Array) -> Array:
    order = np.argsort(p)  # NaN sorts last, and stays NaN
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (np.isfinite(p).sum() - np.arange(len(p))))
    return np.asarray(np.minimum(adjusted, 1))
