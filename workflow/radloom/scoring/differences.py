"""How each feature differs between the classes, with a group as one observation."""

import numpy as np
import scipy

from radloom.base import Array
from radloom.learning.dataset import Dataset
from radloom.learning.ranking import scored_classes
from radloom.scoring.scores import Difference


def differences(dataset: Dataset, used: Array) -> list[Difference]:
    """Among the `used` rows: one per feature, and with more than two classes per class against the rest."""
    found, classes = [], dataset.labels.classes
    for at in scored_classes(len(classes)):
        rest = classes[0] if len(classes) == 2 else "the rest"
        for name, values in zip(dataset.columns, dataset.features.T, strict=True):
            known = used[~np.isnan(values[used])]
            values, part = values[known], dataset.labels[known]
            with np.errstate(all="ignore"):
                means = np.bincount(part.y, values, len(classes)) / np.bincount(part.y, None, len(classes))
                effect, p = _test(values, part.y == at, part.groups)
                gap = means[at] - values[part.y != at].mean() if (part.y != at).any() else np.nan
            # A few large groups can tip the images' means the other way. Then there is no plain direction.
            higher = (classes[at] if effect > 0 else rest) if effect * gap > 0 else ""
            by_class = dict(zip(classes, means.tolist(), strict=True))
            found.append(Difference(name, classes[at], by_class, higher, effect, p))
    for difference, adjusted in zip(found, holm(np.array([item.p for item in found])), strict=True):
        difference.p_adjusted = float(adjusted)
    return found


def _test(values: Array, inside: Array, groups: Array) -> tuple[float, float]:
    """Hedges' g and a p-value, from each group's mean on each side.

    This is Welch's test where no group is on both sides, and the paired t-test where all are.
    """
    size = groups.max(initial=0) + 1
    influence, sides = np.zeros(size), []
    for sign, side in ((1, inside), (-1, ~inside)):
        images = np.bincount(groups[side], minlength=size)
        each = np.bincount(groups[side], values[side], size)[images > 0] / images[images > 0]
        if len(each) < 2 or values.min() == values.max():
            return np.nan, np.nan
        influence[images > 0] += sign * (each - each.mean()) / np.sqrt(len(each) * (len(each) - 1))
        sides.append((each.mean(), each.var(ddof=1), len(each)))
    means, variance, n = np.array(sides).T
    difference = means[0] - means[1]
    welch = np.sum(variance / n) ** 2 / np.sum((variance / n) ** 2 / (n - 1))
    freedom = np.fmin(welch, np.count_nonzero(np.bincount(groups)) - 1)
    pooled = np.sqrt(variance @ (n - 1) / (n.sum() - 2))
    p = 2 * scipy.special.stdtr(freedom, -abs(difference) / np.linalg.norm(influence))
    return float(difference / pooled * (1 - 3 / (4 * n.sum() - 9))), float(p)


def holm(p: Array) -> Array:
    order = np.argsort(p)  # NaN sorts last, and stays NaN
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (np.isfinite(p).sum() - np.arange(len(p))))
    return np.asarray(np.minimum(adjusted, 1))
