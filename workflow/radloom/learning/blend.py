"""Weighs several models by their held-out probabilities, as far as that evidence goes.

Inner folds are too noisy to pick a winner among a dozen. So this is stacking (Wolpert 1992) with a firm
prior: the weights start at the prior, and move only where that buys enough likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from radloom.base import Array
from radloom.learning.calibration import NO_SPREAD, Calibration, calibrate
from radloom.learning.dataset import Labels

LEAST_PROBABILITY = 1e-12
LEAST_WEIGHT, MOST_MEMBERS = 0.02, 8


class Prior(NamedTuple):
    """The costs are in units of log likelihood."""

    weights: Array  # they add up to 1
    firmness: float  # the cost of a squared distance of 1 from them
    entry: float = 0  # the cost of giving all the weight to models that start with none
    levelling: float = 0  # from 0, which leaves each model as sure as it is, to 1, which makes all as sure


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


def fit_blend(held_out: Sequence[Array], labels: Labels, prior: Prior) -> Blend:
    """`held_out` has each model's probabilities of the cases in `labels`. Some weights may be 0."""
    logs = _logs(held_out)
    scores = logs - logs.mean(axis=1, keepdims=True)
    scores -= scores.mean(axis=2, keepdims=True)
    spreads = scores.std(axis=(1, 2))
    if not (spreads > NO_SPREAD).any():  # nothing could be held out
        return Blend(_fewer(prior.weights).tolist())
    units = np.where(spreads > NO_SPREAD, spreads, 1) ** prior.levelling
    scores /= units[:, None, None]
    weights = _fewer(_stack(scores / scores.std(axis=(1, 2)).max(), labels, prior))
    return Blend(
        weights.tolist(), calibrate(np.tensordot(weights / units, logs, 1), labels.y), units.tolist()
    )


def _logs(probabilities: Sequence[Array]) -> Array:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def _fewer(weights: Array) -> Array:
    """Without those that would cost more to keep than they add."""
    kept = np.argsort(-weights, kind="stable")[:MOST_MEMBERS]
    fewer = np.zeros(len(weights))
    fewer[kept] = np.where(weights[kept] >= LEAST_WEIGHT * weights[kept].sum(), weights[kept], 0)
    return np.asarray(fewer / fewer.sum())


def _stack(scores: Array, labels: Labels, prior: Prior) -> Array:
    """The most probable weights of (models, cases, classes) scores, under a common slope and offsets."""
    models, _, classes = scores.shape
    flat, truth = scores.reshape(models, -1), np.eye(classes)[labels.y]
    # A group's images say more than one image, but less than as many strangers.
    worth = np.bincount(labels.groups)[labels.groups, None] ** -0.5
    entry = prior.entry * (prior.weights == 0)

    def loss(point: Array) -> tuple[float, Array]:
        slope, offsets, loose = point[0], point[1 : 1 + classes], point[1 + classes :]
        total = loose.sum() + NO_SPREAD
        weights = loose / total
        blended, moved = (weights @ flat).reshape(truth.shape), weights - prior.weights
        logs = scipy.special.log_softmax(slope * blended + offsets, axis=1)
        error = worth * (np.exp(logs) - truth)
        pull = slope * (flat @ error.ravel()) + 2 * prior.firmness * moved + entry
        # The last two terms keep the slope finite, and the loose weights near a sum of 1.
        value = prior.firmness * moved @ moved + entry @ weights - np.sum(worth * truth * logs)
        value += slope**2 / 50 + (total - 1) ** 2
        gradient = np.sum(error * blended) + slope / 25, error.sum(axis=0), (pull - pull @ weights) / total
        return value, np.r_[gradient[0], gradient[1], gradient[2] + 2 * (total - 1)]

    start = np.r_[0.5, np.log(truth.mean(axis=0) + LEAST_PROBABILITY), prior.weights]
    bounds = [(0.01, None), *[(None, None)] * classes, *[(0, None)] * models]
    return np.asarray(scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x[1 + classes :])
