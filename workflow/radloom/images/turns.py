"""The transposes and mirrorings that stand a file's stored array upright."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array


@dataclass(frozen=True)
class Turn:
    """Acts on the first three axes of an array."""

    axes: tuple[int, ...] = (0, 1, 2)  # the stored axes that become slices, rows and columns
    mirrored: tuple[int, ...] = ()  # those of the three that then run backwards

    def apply(self, stored: Array) -> Array:
        return np.flip(np.moveaxis(stored, self.axes, (0, 1, 2)), self.mirrored)

    def undo(self, upright: Array) -> Array:
        return np.moveaxis(np.flip(upright, self.mirrored), (0, 1, 2), self.axes)


# By the value of the EXIF or TIFF orientation tag.
ORIENTATIONS = {
    1: Turn(),
    2: Turn(mirrored=(2,)),
    3: Turn(mirrored=(1, 2)),
    4: Turn(mirrored=(1,)),
    5: Turn((0, 2, 1)),
    6: Turn((0, 2, 1), (2,)),
    7: Turn((0, 2, 1), (1, 2)),
    8: Turn((0, 2, 1), (1,)),
}
