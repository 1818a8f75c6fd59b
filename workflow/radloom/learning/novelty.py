"""How unlike the training images an image is: its distance to the nearest of them.

The distance is taken twice, in the model's features and in the thumbnail, since a model that uses few
features may not see another anatomy in them. Each is scaled by how far training cases lie from other groups.
"""

import math

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import blocks_of

MOST_DEVIATIONS = 6  # so that one wild feature does not decide
SAMPLE, ROWS_AT_ONCE = 1000, 5000
NEIGHBOURS = 3
USUAL_SHARE, MARGIN = 0.975, 0.1  # of the training cases, whose scores the limit passes by so much


def sample_of(cases: int) -> slice:
    """The training cases that others are compared with."""
    return slice(None, None, math.ceil(cases / SAMPLE))


class Novelty:
    def __init__(self, features: Array, thumbnails: Array, groups: Array) -> None:
        """A row per training case. `thumbnails` has no columns for a table."""
        kept = sample_of(len(features))
        features, self._groups = features[kept], groups[kept]
        percentiles = np.nanpercentile if np.isnan(features).any() else np.percentile
        filled = np.where(np.isnan(features).all(axis=0), 0, features)  # NumPy warns of an empty column
        low, self._centres, high = percentiles(filled, [10, 50, 90], axis=0)
        self._spreads = np.maximum((high - low) / 2.56, 1e-6 * np.abs(self._centres) + 1e-30)
        self._known = self._views(features, thumbnails[kept])
        own = self._distances(features, thumbnails[kept], self._groups)
        lower, self._typical, upper = np.percentile(own, [25, 50, 75], axis=0)
        self._ranges = np.maximum(upper - lower, 0.05 * self._typical + 1e-9)
        scores = ((own - self._typical) / self._ranges).mean(axis=1)
        self.limit = float(np.quantile(scores, USUAL_SHARE, method="higher")) + MARGIN

    def scores(self, features: Array, thumbnails: Array, groups: Array | None = None) -> Array:
        """0 is typical. With `groups`, a case is not compared with its own group."""
        parts = blocks_of(np.arange(len(features)), ROWS_AT_ONCE)
        distances = [
            self._distances(features[at], thumbnails[at], None if groups is None else groups[at])
            for at in parts
        ]
        return np.asarray(((np.concatenate(distances) - self._typical) / self._ranges).mean(axis=1))

    def _views(self, features: Array, thumbnails: Array) -> list[Array]:
        robust = np.nan_to_num((features - self._centres) / self._spreads).clip(
            -MOST_DEVIATIONS, MOST_DEVIATIONS
        )
        if not thumbnails.size:
            return [robust]
        return [robust, thumbnails.reshape(-1, 16, 2, 16, 2).mean(axis=(2, 4)).reshape(len(thumbnails), -1)]

    def _distances(self, features: Array, thumbnails: Array, groups: Array | None) -> Array:
        """(cases, views)."""
        found = []
        for new, known in zip(self._views(features, thumbnails), self._known, strict=True):
            squared = np.vecdot(new, new)[:, None] - 2 * new @ known.T + np.vecdot(known, known)
            if groups is not None:
                squared[groups[:, None] == self._groups] = squared.max()
            nearest = min(NEIGHBOURS, len(known))
            found.append(np.sqrt(np.partition(squared, nearest - 1)[:, :nearest].clip(0)).mean(axis=1))
        return np.column_stack(found)
