"""A picture as the finder sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from radloom.base import Array
from radloom.cohort.mark import Mark, distance_to_marks

MIDDLE = 0.6  # as a distance from a mark
MOST_KEPT = 10**9  # bytes of tile features in memory. The rest are read from their files each time


@dataclass
class Tiled:
    """Tiles are records of `x`, `y`, `width`, `height` and `features`."""

    source: Path | Array  # the tiles, or their .npy file
    marks: list[Mark] = field(default_factory=list)
    kept: Array | None = None

    @property
    def tiles(self) -> Array:
        return np.asarray(np.load(self.source)) if isinstance(self.source, Path) else self.source

    def loaded(self) -> Tiled:
        """A copy that does not read its file again."""
        return Tiled(self.tiles, self.marks)

    @property
    def features(self) -> Array:
        """(tiles, features), in float32."""
        return self.tiles["features"].astype(np.float32) if self.kept is None else self.kept

    @cached_property
    def distances(self) -> Array:
        """(marks, tiles): 0 in a mark's middle, and 1 on its edge."""
        tiles = self.tiles
        return distance_to_marks(self.marks, tiles["x"], tiles["y"]).astype(np.float16)

    @cached_property
    def lesions(self) -> list[Array]:
        """For each mark that lies on the tissue, the tiles in its middle, the nearest first."""
        tiles, found = self.tiles, []
        for mark, distances in zip(self.marks, self.distances, strict=True):
            steps = np.hypot((tiles["x"] - mark.x) / tiles["width"], (tiles["y"] - mark.y) / tiles["height"])
            if distances.min() <= 1:
                found.append(
                    np.argsort(distances, kind="stable")[: max(1, np.sum(distances < MIDDLE))].copy()
                )
            elif steps.min() <= 1:  # it is smaller than a tile
                found.append(steps.argmin(keepdims=True))
        return found


@dataclass
class Teacher:
    """A marked picture of a class that the study leaves out. It is never scored."""

    picture: Tiled
    label: str
    group: int  # as in `Labels`, or -1 if no case is in its group
    fold: int | None = None  # whose test part it belongs to, by its site or the user's split


def keep_in_memory(pictures: Iterable[Tiled]) -> None:
    """As many as fit. Workers that are forked afterwards share them."""
    room = MOST_KEPT
    for picture in pictures:
        features = picture.features
        if (room := room - features.nbytes) < 0:
            return
        picture.kept = features
