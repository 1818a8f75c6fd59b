"""A volume's slices as planar filters see them: around the region, and with nothing far from it."""

import numpy as np

from radloom.base import Array
from radloom.features.voxels import Voxels
from radloom.images.grid import SURROUNDINGS
from radloom.images.surroundings import repeat_beyond


def surrounded(voxels: Voxels) -> tuple[Array, Array | None]:
    """The slices that hold the region, and its mask. They frame its box evenly, wherever the file ends."""
    if voxels.mask is None or voxels.outline is None:
        return voxels.image.values, None
    slices, *sides = voxels.box
    rows, columns = (
        np.arange(side.start - SURROUNDINGS, side.stop + SURROUNDINGS).clip(0, size - 1)
        for side, size in zip(sides, voxels.image.shape[1:], strict=True)
    )
    border = ((0, 0), (SURROUNDINGS,) * 2, (SURROUNDINGS,) * 2)
    held = voxels.inside.any(axis=(1, 2))
    values = voxels.image.values[slices][held].take(rows, axis=1).take(columns, axis=2)
    for plane, outline in zip(values, np.pad(voxels.outline[voxels.box][held], border), strict=True):
        repeat_beyond(plane, outline, SURROUNDINGS - 1)
    return values, np.pad(voxels.inside[held], border)
