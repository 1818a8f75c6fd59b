"""IBSI's intensity peaks: means over a sphere of 1 cm³, which may reach outside the region.

A picture has a disc of the same radius. Without a spacing, a pixel counts as a millimetre.
"""

import math
from functools import lru_cache

import numpy as np

from radloom.base import Array
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels
from radloom.images.boxes import widened
from radloom.images.grid import PEAK_RADIUS, WIDEST_PEAK

FEATURES = {
    "loc_peak_loc": ("VJGA", "Local intensity peak: the mean of 1 cm³ around the region's highest value"),
    "loc_peak_glob": ("0F91", "Global intensity peak: the highest mean of 1 cm³ around any of its voxels"),
}


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    from radloom.features.compiled import shapes, textures

    spacing = voxels.spacing if voxels.dimensions == 3 else (2 * PEAK_RADIUS, *voxels.spacing[1:])
    if voxels.dimensions == 3 and WIDEST_PEAK * min(spacing) < PEAK_RADIUS:
        return [math.nan] * 2
    reach, rows = _sphere(spacing)
    margins = (reach[0], reach[1], reach[2] + 1)
    shape = [size + 2 * margin for size, margin in zip(voxels.inside.shape, margins, strict=True)]
    seen = widened(voxels.box, reach, voxels.image.shape)
    place = tuple(
        slice(part.start - own.start + margin, part.stop - own.start + margin)
        for part, own, margin in zip(seen, voxels.box, margins, strict=True)
    )
    region = np.zeros(shape, np.uint16)
    region[tuple(slice(margin, size - margin) for margin, size in zip(margins, shape, strict=True))] = (
        voxels.inside
    )
    spans = textures.spans_of(region.ravel()).view(np.int64)
    centres = (rows[:, 0] * shape[1] + rows[:, 1]) * shape[2]

    def sums(values: Array | float) -> Array:
        frame = np.zeros(shape, np.float32)
        frame[place] = values
        return shapes.window_sums(
            frame.reshape(-1, shape[2]), spans, centres - rows[:, 2] - 1, centres + rows[:, 2]
        )

    # Where the image ends within a sphere, the mean is over the voxels that there are.
    is_whole = all(
        part.stop - part.start == size + 2 * each
        for part, size, each in zip(seen, voxels.inside.shape, reach, strict=True)
    )
    means = sums(voxels.image.values[seen]) / (2 * rows[:, 2].sum() + len(rows) if is_whole else sums(1.0))
    return [float(means[voxels.values == voxels.values.max()].max()), float(means.max())]


@lru_cache(maxsize=16)
def _sphere(spacing: tuple[float, ...]) -> tuple[tuple[int, ...], Array]:
    """Its reach along each axis, and its rows: the slice, the row, and the reach across."""
    reach = tuple(int(PEAK_RADIUS / step) for step in spacing)
    z, y = (np.indices((2 * reach[0] + 1, 2 * reach[1] + 1)).reshape(2, -1).T - reach[:2]).T
    left = PEAK_RADIUS**2 - (z * spacing[0]) ** 2 - (y * spacing[1]) ** 2
    held = left >= 0
    return reach, np.column_stack([z[held], y[held], (np.sqrt(left[held]) / spacing[2]).astype(int)])


FAMILY = ibsi_family(FEATURES, compute, lambda _: "the local and global intensity peaks", lengths=True)
