"""The transposes and mirrorings that stand a file's stored array upright."""

from dataclasses import dataclass
from itertools import permutations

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

    def carry(self, affine: Array, shape: tuple[int, ...]) -> Array:
        """The affine of the upright array, from that of a stored one of this shape."""
        turned = affine[:, [*self.axes, 3]]
        for axis in self.mirrored:
            turned[:, 3] += turned[:, axis] * (shape[self.axes[axis]] - 1)
            turned[:, axis] *= -1
        return turned


def to_axial(affine: Array, shape: tuple[int, ...]) -> Turn:
    """To slices from inferior to superior, with anterior at the top and the patient's right on the left.

    A lone coronal or sagittal slice stays one slice, with superior at the top. `affine` leads to RAS.
    """
    cosines = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    # The stored axes that lie nearest to right, anterior and superior.
    sizes = np.abs(cosines).tolist()
    x, y, z = max(permutations(range(3)), key=lambda axes: sum(sizes[at][axes[at]] ** 2 for at in range(3)))
    if shape[z] == 1 or 1 not in (shape[x], shape[y]):
        wanted = [(z, cosines[2, z]), (y, -cosines[1, y]), (x, -cosines[0, x])]
    elif shape[y] == 1:
        wanted = [(y, -cosines[1, y]), (z, -cosines[2, z]), (x, -cosines[0, x])]
    else:
        wanted = [(x, -cosines[0, x]), (z, -cosines[2, z]), (y, -cosines[1, y])]
    mirrored = tuple(at for at, (_, direction) in enumerate(wanted) if direction < 0)
    return Turn(tuple(axis for axis, _ in wanted), mirrored)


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
