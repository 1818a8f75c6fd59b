"""Weighs several models by their held-out probabilities, as far as that evidence goes.

Inner folds are too noisy to pick a winner among a dozen. So this averages proposals, each a set of weights,
by their prior times their likelihood on the inner folds (pseudo-Bayesian model averaging).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from radloom.base import Array
from radloom.learning.calibration import NO_SPREAD, Calibration, calibrate
from radloom.learning.dataset import Labels

LEAST_PROBABILITY = 1e-12
LEAST_WEIGHT, MOST_MEMBERS = 0.02, 8
PARTS = 4  # a mix is made of quarters
TEMPER = 0.7  # the likelihood counts for less, since the same folds tuned the models


class Proposals(NamedTuple):
    weights: Array  # (proposals, models). Each row adds up to 1
    prior: Array


def mixes(models: int) -> Array:
    """Every way to share the weight among so many."""
    ways = combinations_with_replacement(range(models), PARTS)
    return np.array([np.bincount(way, minlength=models) for way in ways]) / PARTS


@dataclass
class Blend:
    """The calibrated, weighted sum of log probabilities. Without a calibration, their weighted mean."""

    weights: list[float]  # they add up to 1
    calibration: Calibration | None = None
    units: list[float] | None = None  # by which each model's log probabilities are divided first

    @classmethod
    def mean_of(cls, members: int) -> Blend:
        return cls([1 / members] * members)

    def __call__(self, probabilities: Sequence[Array]) -> Array:
        if self.calibration is None:
            return np.average(probabilities, axis=0, weights=self.weights)
        factors = np.divide(self.weights, self.units or 1)
        return self.calibration(np.tensordot(factors, _logs(probabilities), 1))

    def without_zeros(self) -> Blend:
        kept = [at for at, weight in enumerate(self.weights) if weight]
        return Blend(
            [self.weights[at] for at in kept],
            self.calibration,
            self.units and [self.units[at] for at in kept],
        )


def fit_blend(held_out: Sequence[Array], labels: Labels, proposals: Proposals) -> Blend:
    """`held_out` has each model's probabilities of the cases in `labels`. Some weights may be 0."""
    logs = _logs(held_out)
    spreads = (logs - logs.mean(axis=2, keepdims=True)).std(axis=1).mean(axis=1)
    if not (spreads > NO_SPREAD).any():  # nothing could be held out
        return Blend(_fewer(proposals.prior @ proposals.weights).tolist())
    units = np.where(spreads > NO_SPREAD, spreads, 1)
    scores = logs / units[:, None, None]
    evidence = np.array(
        [_log_likelihood(np.tensordot(each, scores, 1), labels) for each in proposals.weights]
    )
    weights = _fewer(scipy.special.softmax(np.log(proposals.prior) + TEMPER * evidence) @ proposals.weights)
    return Blend(weights.tolist(), calibrate(np.tensordot(weights, scores, 1), labels.y), units.tolist())


def _logs(probabilities: Sequence[Array]) -> Array:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def _log_likelihood(scores: Array, labels: Labels) -> float:
    """A group's images say more than one image, but less than as many strangers."""
    of_label = calibrate(scores, labels.y)(scores)[np.arange(len(scores)), labels.y]
    return float(np.log(of_label.clip(LEAST_PROBABILITY)) @ np.bincount(labels.groups)[labels.groups] ** -0.5)


def _fewer(weights: Array) -> Array:
    """Without those that would cost more to keep than they add."""
    kept = np.argsort(-weights, kind="stable")[:MOST_MEMBERS]
    fewer = np.zeros(len(weights))
    fewer[kept] = np.where(weights[kept] >= LEAST_WEIGHT * weights[kept].sum(), weights[kept], 0)
    return np.asarray(fewer / fewer.sum())
