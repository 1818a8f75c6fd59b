"""Platt scaling for any number of classes: probabilities = softmax(slope × scores + offsets)."""

from dataclasses import dataclass

import numpy as np
import scipy

from radloom.base import Array

LEAST_SLOPE = 0.01  # in standard deviations. Above 0, so that calibration never reverses a ranking


@dataclass
class Calibration:
    slope: float
    offsets: list[float]

    def __call__(self, scores: Array) -> Array:
        return np.asarray(scipy.special.softmax(self.slope * scores + self.offsets, axis=1))


def calibrate(scores: Array, y: Array) -> Calibration:
    """`scores` must be held out from the model that gave them."""
    classes, sizes = scores.shape[1], np.bincount(y)
    # Platt's softened targets keep the slope finite when the classes separate.
    own = ((sizes + 1) / (sizes + 2))[y, None]
    targets = np.where(y[:, None] == np.arange(classes), own, (1 - own) / (classes - 1))
    centre = scores.mean(axis=0)
    relative = scores - centre
    relative -= relative.mean(axis=1, keepdims=True)
    spread = float(relative.std()) if relative.std() > 1e-12 else 1.0
    relative /= spread

    def loss(point: Array) -> tuple[float, Array]:
        logs = scipy.special.log_softmax(point[0] * relative + point[1:], axis=1)
        error = (np.exp(logs) - targets) / len(y)
        return -float(np.sum(targets * logs)) / len(y), np.r_[np.sum(error * relative), error.sum(axis=0)]

    bounds = [(LEAST_SLOPE, None)] + [(None, None)] * classes
    point = scipy.optimize.minimize(loss, np.r_[0.5, np.log(sizes / len(y))], jac=True, bounds=bounds).x
    return Calibration(float(point[0] / spread), (point[1:] - point[0] / spread * centre).tolist())
