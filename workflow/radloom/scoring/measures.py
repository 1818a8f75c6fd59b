"""Every measure, with a 95% interval from resampling groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from radloom.base import Array
from radloom.learning.dataset import Labels
from radloom.learning.ranking import rank_sums, scored_classes
from radloom.scoring.scores import Estimate

MEASURES = (
    *("accuracy", "precision", "sensitivity", "specificity", "balanced_accuracy", "auc"),
    *("f1", "mcc", "average_precision", "brier"),
)
WORK = 4_000_000  # predictions times resamples, per configuration
WEIGHTS_AT_ONCE = 8_000_000
# Across folds an image both trains and tests, which up to doubles a score's variance, unseen by resampling.
OVERLAP_VARIANCE = 1.5
FEW_GROUPS = 20  # in a class: with fewer, resampling alone gives too narrow an interval


@dataclass
class Scored:
    """Images that one fitted model scored."""

    rows: Array
    probabilities: Array
    predicted: Array


def resample(groups: Array, tested: Sequence[Array], seed: int) -> Array:
    """A weight per image and resample. Column 0 is the cohort as it is."""
    rows = np.concatenate(tested)
    present = np.unique(groups[rows])
    resamples = int(np.clip(WORK // len(rows), 200, 2000))
    weights = np.ones((groups.max() + 1, resamples + 1), np.float32)
    random = np.random.default_rng(seed)
    for column in range(1, resamples + 1):
        weights[present, column] = np.bincount(
            random.integers(len(present), size=len(present)), minlength=len(present)
        )
    return weights[groups]


def in_batches(weightings: int, rows: int) -> Iterator[slice]:
    """As many weightings at a time as keep the arrays of a large cohort small."""
    step = max(1, WEIGHTS_AT_ONCE // max(rows, 1))
    return (slice(start, min(start + step, weightings)) for start in range(0, weightings, step))


def confusion(parts: Sequence[Scored], labels: Labels, weights: Array) -> Array:
    """Weighted counts, as [true class, predicted class, weighting]."""
    size = len(labels.classes)
    rows = np.concatenate([part.rows for part in parts])
    cells = labels.y[rows] * size + np.concatenate([part.predicted for part in parts])
    tally = scipy.sparse.csr_array(
        (np.ones(len(rows), np.float32), (cells, rows)), (size * size, len(labels.y))
    )
    return np.asarray(tally @ weights, float).reshape(size, size, -1)


def _margins(table: Array) -> tuple[Array, Array, Array]:
    """For each class of a confusion table: those called rightly, those in it, and those called it."""
    return np.einsum("iij->ij", table), table.sum(axis=1), table.sum(axis=0)


def by_class(parts: Sequence[Scored], labels: Labels, weights: Array) -> dict[str, Array]:
    """Each scored class against the rest, as [class, weighting]. Undefined measures are NaN."""
    table, scored = confusion(parts, labels, weights), list(scored_classes(len(labels.classes)))
    hits, actual, called = (counts[scored] for counts in _margins(table))
    others = table.sum(axis=(0, 1)) - actual
    ranks = np.zeros((4, len(scored), weights.shape[1]))
    for part in parts:  # images are only ever ranked against those that the same model scored
        for batch in in_batches(weights.shape[1], len(part.rows)):
            own, y = weights[part.rows, batch].astype(float), labels.y[part.rows]
            for position, at in enumerate(scored):
                ranks[:, position, batch] += rank_sums(part.probabilities[:, at], y == at, own)
    values = {
        "precision": _ratio(hits, called),
        "sensitivity": _ratio(hits, actual),
        "specificity": _ratio(others - (called - hits), others),
        "f1": _ratio(2 * hits, actual + called),
        "auc": _ratio(ranks[0], ranks[1]),
        "average_precision": _ratio(ranks[2], ranks[3]),
        "npv": _ratio(others - (called - hits), others + actual - called),
    }
    values = _for_overlap(values, parts)
    return values | {"auc": _for_few_groups(values["auc"], parts, labels)}


def stretched(resampled: Array, parts: Sequence[Scored]) -> Array:
    """Stretch the resamples about the cohort's own value. One test part needs none of this."""
    extra = np.sqrt(OVERLAP_VARIANCE) - 1 if len(parts) > 1 else 0
    return np.asarray(resampled + extra * (resampled - resampled[..., :1]))


def _for_overlap(values: dict[str, Array], parts: Sequence[Scored]) -> dict[str, Array]:
    return {name: stretched(each, parts).clip(-1 if name == "mcc" else 0, 1) for name, each in values.items()}


def ranked_groups(parts: Sequence[Scored], labels: Labels) -> list[int]:
    """Per class, the groups that an AUC rests on. A test part of one class ranks nothing."""
    mixed = [part.rows for part in parts if np.ptp(labels.y[part.rows])]
    return labels[np.concatenate(mixed)].groups_per_class() if mixed else [0] * len(labels.classes)


def _for_few_groups(auc: Array, parts: Sequence[Scored], labels: Labels) -> Array:
    """Where a class has few groups, each resample gets one more of them, ranked all right or all wrong.

    A model that scores every image alike would tie that patient too.
    """
    if auc.shape[1] == 1:
        return auc
    sizes = ranked_groups(parts, labels)
    for row, at in zip(auc, scored_classes(len(sizes)), strict=True):
        constant = not any(np.ptp(part.probabilities[:, at]) for part in parts)
        if not constant and 0 < (fewest := min(sizes[at], sum(sizes) - sizes[at])) < FEW_GROUPS:
            row[:] = with_one_more(row, fewest)
    return auc


def with_one_more(resampled: Array, groups: int) -> Array:
    """Each resample of a share gets one more group, all right or all wrong. That is the mid-p interval.

    Resampling cannot show a kind of patient that it never saw. Two models need not agree on that patient,
    so each share seeds its own draws.
    """
    random, size = np.random.default_rng(round(1e6 * np.nan_to_num(resampled[0]))), len(resampled) - 1
    pull = random.beta(1, max(groups, 1), size) * (random.integers(2, size=size) - resampled[1:])
    return np.asarray(resampled + np.r_[0, pull])


def measure(parts: Sequence[Scored], labels: Labels, weights: Array) -> dict[str, Array]:
    """One value per weighting. With more than two classes, macro averages."""
    table = confusion(parts, labels, weights)
    hits, actual, called = _margins(table)
    total = actual.sum(axis=0)
    squared_error = np.zeros(len(labels.y))
    for part in parts:
        truth = labels.y[part.rows, None] == np.arange(len(labels.classes))
        squared_error[part.rows] += ((part.probabilities - truth) ** 2).sum(axis=1)
    spread = np.sqrt((total**2 - (actual**2).sum(axis=0)) * (total**2 - (called**2).sum(axis=0)))
    each = by_class(parts, labels, weights)
    values = {name: _macro(per_class) for name, per_class in each.items()}
    values["precision"] = each["precision"].mean(axis=0)  # never calling a class must not raise it
    overall = {
        "accuracy": _ratio(hits.sum(axis=0), total),
        "balanced_accuracy": _ratio(hits, actual).mean(axis=0)
        if len(hits) == 2
        else _macro(_ratio(hits, actual)),
        "mcc": _ratio(hits.sum(axis=0) * total - (actual * called).sum(axis=0), spread),
        "brier": _ratio(np.einsum("i,ij->j", squared_error, weights), total) / (2 if len(hits) == 2 else 1),
    }
    values |= _for_overlap(overall, parts)
    return {name: values[name] for name in MEASURES}


def with_intervals(values: dict[str, Array]) -> dict[str, Estimate]:
    """From each measure's value for the cohort, followed by its values for the resamples."""
    estimates = {}
    for name, resampled in values.items():
        defined = resampled[1:][~np.isnan(resampled[1:])]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
        value = resampled[0]  # the interval is extended to it, if nearly all resamples fall to one side
        estimates[name] = Estimate(
            float(value), float(np.minimum(low, value)), float(np.maximum(high, value))
        )
    return estimates


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0))


def _macro(each: Array) -> Array:
    """The mean over the classes for which a measure is defined.

    A resample that misses a class takes the cohort's value for it, so that all average the same classes.
    """
    each = np.where(np.isnan(each), each[:, :1], each)
    return _ratio(np.nansum(each, axis=0), np.sum(~np.isnan(each), axis=0))
