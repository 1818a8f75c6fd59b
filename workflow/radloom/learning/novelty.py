"""How unlike the training images an image is."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array

MOST_DEVIATIONS = 10  # so that one wild feature does not decide
SAMPLE = 5000


@dataclass
class Novelty:
    centres: list[float]
    spreads: list[float]
    limit: float

    @classmethod
    def of(cls, X: Array) -> "Novelty":
        X = X[:: 1 + len(X) // SAMPLE]
        low, centres, high = np.nan_to_num(np.nanpercentile(X, [10, 50, 90], axis=0))
        spreads = np.maximum((high - low) / 2.56, 1e-6 * np.abs(centres) + 1e-30)
        made = cls(centres.tolist(), spreads.tolist(), np.inf)
        lower, upper = np.percentile(made.distances(X), [25, 75])
        made.limit = float(upper + 3 * (upper - lower))  # Tukey's far fence
        return made

    def distances(self, X: Array) -> Array:
        """The mean absolute robust z-score of each row."""
        blocks = (
            np.abs(X[at : at + SAMPLE] - self.centres) / self.spreads for at in range(0, len(X), SAMPLE)
        )
        return np.concatenate(
            [np.nan_to_num(block).clip(0, MOST_DEVIATIONS).mean(axis=1) for block in blocks]
        )
