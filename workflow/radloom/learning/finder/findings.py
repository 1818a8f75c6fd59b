"""The peaks of a map."""

from typing import NamedTuple

import numpy as np

from radloom.base import Array

MOST_FINDINGS = 5
NEAR, APART = 1.5, 4  # in tiles: those that place a finding, and the least distance between two


class Finding(NamedTuple):
    x: float  # pixels of the upright input image, from its top left
    y: float
    score: float  # from 0 to 1. It ranks findings, and is no probability


class Heat(NamedTuple):
    """How much each tile of a picture looks like a lesion."""

    tiles: Array  # records of `x`, `y`, `width` and `height`
    odds: Array  # log odds

    @property
    def scores(self) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh(self.odds.astype(float) / 2))

    def findings(self) -> list[Finding]:
        """The best first."""
        x, y, scores = self.tiles["x"].astype(float), self.tiles["y"].astype(float), self.scores
        free, found = np.ones(len(x), bool), list[Finding]()
        for at in np.argsort(-self.odds, kind="stable").tolist():
            if not free[at]:
                continue
            steps = np.hypot((x - x[at]) / self.tiles["width"], (y - y[at]) / self.tiles["height"])
            near = steps < NEAR
            if self.odds[near].max() > self.odds[at]:  # the flank of a higher peak
                continue
            weights = np.exp(self.odds[near] - self.odds[at])
            across, down = (round(float(np.average(axis[near], weights=weights)), 1) for axis in (x, y))
            found.append(Finding(across, down, round(float(scores[at]), 6)))
            if len(found) == MOST_FINDINGS:
                break
            free &= steps >= APART
        return found
