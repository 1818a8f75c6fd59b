"""Platt scaling for any number of classes: probabilities = softmax(slope × scores + offsets)."""

from dataclasses import dataclass

import numpy as np
import scipy

from radloom.base import Array

LEAST_SLOPE = 0.01  # in standard deviations. Above 0, so that calibration never reverses a ranking
NO_SPREAD = 1e-12


@dataclass
class Calibration:
    slope: float
    offsets: list[float]

    def __call__(self, scores: Array) -> Array:
        return np.asarray(scipy.special.softmax(self.slope * scores + self.offsets, axis=1))


def align(scores: Array, own: Array, target: Array) -> Array:
    """One model's `scores` on the scale of another. `own` and `target` are their scores of the same rows.

    A refit needs this: a heavily penalised SVM's scale grows with the rows, and its offset is arbitrary.
    """
    own_spread, target_spread = _relative(own).std(), _relative(target).std()
    stretch = target_spread / own_spread if min(own_spread, target_spread) > NO_SPREAD else 1
    return np.asarray((scores - own.mean(axis=0)) * stretch + target.mean(axis=0))


def _relative(scores: Array) -> Array:
    """Without what is common to a class or to a row."""
    centred = scores - scores.mean(axis=0)
    return np.asarray(centred - centred.mean(axis=1, keepdims=True))


def calibrate(scores: Array, y: Array) -> Calibration:
    """`scores` must be held out from the model that gave them."""
    classes, sizes = scores.shape[1], np.bincount(y)
    # Platt's softened targets keep the slope finite when the classes separate.
    own = ((sizes + 1) / (sizes + 2))[y]
    targets = np.where(y == np.arange(classes)[:, None], own, (1 - own) / (classes - 1))
    centre, relative = scores.mean(axis=0), _relative(scores)
    spread = float(relative.std()) if relative.std() > NO_SPREAD else 1.0
    by_class = np.ascontiguousarray(relative.T) / spread

    def loss(point: Array) -> tuple[float, Array]:
        logs = _log_softmax(point[0] * by_class + point[1:, None])
        error = np.exp(logs) - targets
        gradient = np.append(np.vdot(error, by_class), error.sum(axis=1))
        return -float(np.vdot(targets, logs)) / len(y), gradient / len(y)

    bounds = [(LEAST_SLOPE, None)] + [(None, None)] * classes
    point = scipy.optimize.minimize(loss, np.r_[0.5, np.log(sizes / len(y))], jac=True, bounds=bounds).x
    return Calibration(float(point[0] / spread), (point[1:] - point[0] / spread * centre).tolist())


def _log_softmax(scores: Array) -> Array:
    """Of (classes, rows). NumPy is quickest along long rows, and SciPy's has a large fixed cost."""
    shifted = scores - scores.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))
