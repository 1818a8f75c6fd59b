"""Lays the working grid over a region of a volume.

Lengths are along three perpendicular axes of the volume's own: its slices' normal, and two within the slices.
They start at its first voxel. So an oblique volume is not turned, and a sheared one is set straight.
"""

import math
from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.images.boxes import Box
from radloom.images.image import Image

Triple = tuple[float, ...]  # along the normal, down the rows, and across the columns

SURROUNDINGS = 8  # working voxels that are kept around the region
PEAK_RADIUS = (3000 / (4 * math.pi)) ** (1 / 3)  # mm, of IBSI's sphere of 1 cm³
WIDEST_PEAK = 32  # voxels: on a finer grid that sphere is not measured
UPRIGHT = 0.02  # of a voxel: a shear of less than this over the whole volume is rounding
TOLERANCE = 1e-3  # of a voxel, for the rounding in headers


@dataclass
class Stack:
    """Where a volume's voxels lie along those axes."""

    shape: tuple[int, ...]
    axes: Array  # (3, 3): each row is a unit vector in the patient
    sizes: Triple  # of a voxel
    skew: float  # how far across a step down goes
    starts: Array | None  # (slices, 3): each slice's first pixel. None unless it is sheared

    @classmethod
    def of(cls, image: Image) -> Stack:
        steps = image.affine[:3, :3].T
        products = (steps @ steps.T).tolist()
        sizes = [math.sqrt(products[axis][axis]) for axis in range(3)]
        # How far the far end of each axis strays along each other one.
        stray = max(
            abs(products[one][other]) / sizes[other] * image.shape[one]
            for one, other in ((0, 1), (0, 2), (1, 2))
        )
        if stray <= UPRIGHT * min(sizes):
            rounded = tuple(np.round(sizes, 6).tolist())
            return cls(image.shape, steps / np.array(sizes)[:, None], rounded, 0.0, None)
        # Gram-Schmidt, from the columns' axis back to the slices'.
        basis, lengths = np.linalg.qr(steps[::-1].T)
        axes = (basis * np.sign(np.diag(lengths))).T[::-1]
        along = (steps @ axes.T).round(6)
        starts = np.outer(np.arange(len(image.values)), along[0])
        return cls(image.shape, axes, tuple(np.diag(along).tolist()), float(along[1, 2]), starts)

    def extent(self, box: Box, mask: Array | None = None) -> list[tuple[float, float]]:
        """Along each axis, the outer edges of the voxels in a box, or of those of a mask within it."""
        if self.starts is None:
            return [
                ((side.start - 0.5) * size, (side.stop - 0.5) * size)
                for side, size in zip(box, self.sizes, strict=True)
            ]
        inside = np.broadcast_to(True, self.shape)[box][..., :1] if mask is None else mask[box]
        at, row = np.nonzero(inside.any(axis=2))
        first = box[2].start + inside.argmax(axis=2)[at, row]
        last = box[2].stop - 1 - inside[..., ::-1].argmax(axis=2)[at, row]
        rows = self.starts[at + box[0].start] + np.outer(row + box[1].start, (0, self.sizes[1], self.skew))
        low = (rows + np.outer(first, (0, 0, self.sizes[2]))).min(axis=0) - np.divide(self.sizes, 2)
        high = (rows + np.outer(last, (0, 0, self.sizes[2]))).max(axis=0) + np.divide(self.sizes, 2)
        return list(zip(low.tolist(), high.tolist(), strict=True))


@dataclass
class Grid:
    first: Triple  # the centre of its first voxel
    steps: Triple
    shape: tuple[int, ...]

    def points(self, axis: int) -> Array:
        return self.first[axis] + self.steps[axis] * np.arange(self.shape[axis])

    def affine(self, stack: Stack, origin: Array) -> Array:
        """`origin` is the volume's first voxel, in the patient."""
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = stack.axes.T * self.steps, origin + self.first @ stack.axes
        return affine


def lay(
    steps: Triple,
    anchor: list[tuple[float, float]],
    region: list[tuple[float, float]],
    whole: list[tuple[float, float]],
    in_millimetres: bool,
) -> Grid:
    """IBSI's grid over the extent `anchor`, cut down to the `region` with its surroundings, within `whole`.

    That grid has the ceiling of the fractional number of voxels, and the same centre as the extent.
    """
    reach = SURROUNDINGS * min(steps)
    if in_millimetres and WIDEST_PEAK * min(steps) >= PEAK_RADIUS:
        reach = max(reach, PEAK_RADIUS)
    first, shape = [], []
    for step, (low, high), own, limits in zip(steps, anchor, region, whole, strict=True):
        size = max(math.ceil((high - low) / step - TOLERANCE), 1)
        zero = (low + high - (size - 1) * step) / 2
        start = math.ceil((max(own[0] - reach, limits[0]) - zero) / step - TOLERANCE)
        stop = math.floor((min(own[1] + reach, limits[1]) - zero) / step + TOLERANCE) + 1
        first.append(zero + start * step)
        shape.append(stop - start)
    return Grid(tuple(first), steps, tuple(shape))
