"""AUC and average precision, under any number of weightings of the images at once."""

from collections.abc import Iterable

import numpy as np

from radloom.base import Array
from radloom.learning.folds import held_out_folds


def rank_sums(scores: Array, positive: Array, weights: Array) -> Array:
    """For images scored by one model: concordant pairs, all pairs, summed precision and positives.

    `weights` has a column per weighting, and so has the result. Sums over models may be added up.
    """
    order = np.argsort(-scores, kind="stable")
    scores, positive = scores[order], positive[order]
    hit_weights, miss_weights = weights[order[positive]], weights[order[~positive]]
    start = np.zeros((1, weights.shape[1]))
    hits, misses = (np.concatenate([start, part.cumsum(axis=0)]) for part in (hit_weights, miss_weights))
    own, others = -scores[positive], -scores[~positive]
    misses_above = misses[np.searchsorted(others, own, "left")]
    misses_reached = misses[np.searchsorted(others, own, "right")]
    hits_reached = hits[np.searchsorted(own, own, "right")]
    pairs = hits[-1] * misses[-1]
    discordant = np.einsum("ij,ij->j", hit_weights, misses_above + misses_reached) / 2
    precision = np.einsum(
        "ij,ij->j", hit_weights, hits_reached / np.maximum(hits_reached + misses_reached, 1e-9)
    )
    mixed = pairs > 0
    return np.array([pairs - discordant, pairs, precision * mixed, hits[-1] * mixed])


def scored_classes(classes: int) -> Iterable[int]:
    """Of two classes only the positive one is scored. Of more, each is, against the rest."""
    return [1] if classes == 2 else range(classes)


def inner_auc(scores: Array, y: Array, folds: Array) -> float:
    """The AUC within inner folds, by which parameters and configurations are chosen."""
    ones = np.ones((len(y), 1))
    centred = scores - scores[:, :1] if scores.shape[1] == 2 else scores
    parts = [folds == fold for fold in held_out_folds(folds)]
    if not parts:
        return 0.5
    aucs = []
    for at in scored_classes(scores.shape[1]):
        sums = np.sum([rank_sums(centred[part, at], y[part] == at, ones[part]) for part in parts], axis=0)
        aucs.append(sums[0, 0] / sums[1, 0] if sums[1, 0] else 0.5)
    return float(np.mean(aucs))
