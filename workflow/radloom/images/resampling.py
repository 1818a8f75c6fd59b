"""Interpolates a volume and its mask onto a grid: within each slice, and then between the slices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from radloom.base import Array
from radloom.images.boxes import Box
from radloom.images.grid import Grid, Stack
from radloom.images.settings import Interpolation

ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}
# How many voxels on each side take part. A spline's weights fall to a ten-millionth over twelve.
SUPPORT = {"nearest": 0, "linear": 0, "cubic": 12}
# Positions are rounded to this share of a voxel, so that float error cannot decide a tie.
FINENESS = 2.0**-24
HALF = 0.5 - 1e-5  # a mask's voxel is inside from this share on
CACHED = 1 << 15  # this many values and their temporaries stay in the processor's cache


@dataclass
class Resampler:
    box: Box  # the part of the volume that is read
    heights: Array  # of the grid's slices, as fractional indices in that box
    rows: Array  # likewise. If the volume is sheared, these two are (slices, rows) and (slices, columns)
    columns: Array
    slant: float  # columns that each row of the volume is shifted by

    @classmethod
    def of(cls, stack: Stack, grid: Grid, region: Box, interpolation: Interpolation) -> Resampler:
        def read(indices: Array, axis: int) -> slice:
            low = min(math.floor(indices.min()) - SUPPORT[interpolation], region[axis].start)
            high = max(math.ceil(indices.max()) + SUPPORT[interpolation] + 1, region[axis].stop)
            return slice(max(low, 0), min(high, stack.shape[axis]))

        gap, down, across = stack.sizes
        heights, rows, columns = map(grid.points, range(3))
        heights = _snapped(heights / gap)
        slices = read(heights, 0)
        if stack.starts is not None:
            rows, columns = rows - stack.starts[slices, 1:2], columns - stack.starts[slices, 2:3]
        rows, columns, slant = _snapped(rows / down), _snapped(columns / across), stack.skew / across
        band = read(rows, 1)
        reached = columns - slant * np.array([rows.min(), rows.max()])[:, None, None] if slant else columns
        box = slices, band, read(reached, 2)
        columns = columns - box[2].start - slant * band.start
        return cls(box, heights - slices.start, rows - band.start, columns, slant)

    def values(self, crop: Array, interpolation: Interpolation, rounded: bool) -> Array:
        """`crop` is the volume's `box`. Beyond its edges, the nearest value is repeated."""
        result = np.empty(self._shape, np.float32)
        for part, block in self._interpolated(crop, interpolation, np.float64):
            result.reshape(len(result), -1)[:, part] = np.rint(block, out=block) if rounded else block
        return result

    def mask(self, crop: Array) -> Array:
        """Interpolated linearly and cut at a half. A speck that this would lose keeps its fullest voxels."""
        inside = np.empty(self._shape, bool)
        for part, block in self._interpolated(crop, "linear", np.float32):
            inside.reshape(len(inside), -1)[:, part] = block >= HALF
        if inside.any():
            return inside
        shares = self.values(crop, "linear", rounded=False)
        if (fullest := shares.max()) > 0:
            return np.asarray(shares >= fullest * (1 - 1e-5))
        at, row, column = np.argwhere(crop)[np.count_nonzero(crop) // 2]
        rows, columns = (each[at] if each.ndim == 2 else each for each in (self.rows, self.columns))
        apart = self.heights - at, rows - row, columns - column - self.slant * row
        inside[tuple(np.abs(each).argmin() for each in apart)] = True
        return inside

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.heights), self.rows.shape[-1], self.columns.shape[-1]

    def _interpolated(
        self, crop: Array, interpolation: Interpolation, dtype: type
    ) -> Iterator[tuple[slice, Array]]:
        """All of the grid's slices, for one stretch of their pixels after another."""
        planes: Array = np.empty((len(crop), *self._shape[1:]), dtype)
        if self.rows.ndim == 1:
            down = _weights(self.rows, crop.shape[1], interpolation, dtype)
            across = _weights(self.columns, crop.shape[2], interpolation, dtype).T
            for part in _parts(len(crop), crop[0].size):
                np.matmul(down, crop[part].astype(dtype) @ across, out=planes[part])
        else:
            for plane, out, rows, columns in zip(crop, planes, self.rows, self.columns, strict=True):
                points = np.broadcast_arrays(rows[:, None], columns - self.slant * rows[:, None])
                scipy.ndimage.map_coordinates(
                    plane.astype(dtype), points, out, ORDERS[interpolation], mode="nearest"
                )
        between, flat = _weights(self.heights, len(crop), interpolation, dtype), planes.reshape(len(crop), -1)
        for part in _parts(flat.shape[1], len(between)):
            yield part, between @ flat[:, part]


def _snapped(indices: Array) -> Array:
    return np.asarray(np.rint(indices / FINENESS) * FINENESS)


def _parts(items: int, size: int) -> Iterator[slice]:
    together = max(CACHED // size, 1)
    return (slice(start, start + together) for start in range(0, items, together))


def _weights(points: Array, size: int, interpolation: Interpolation, dtype: type) -> Array:
    """(points, size): the share that each of a line's voxels has in the value at each point."""
    if interpolation == "cubic":
        pad = SUPPORT["cubic"]
        knots = np.arange(-pad, size + pad)
        repeating = np.eye(size)[knots.clip(0, size - 1)]
        coefficients = scipy.ndimage.spline_filter1d(repeating, 3, axis=0)
        apart = np.abs(points[:, None] - knots)
        basis = ((2 - apart).clip(0) ** 3 - 4 * (1 - apart).clip(0) ** 3) / 6
        return np.asarray(basis @ coefficients, dtype)
    if interpolation == "nearest":
        points = np.floor(points + 0.5)
    apart = np.abs(np.minimum(np.maximum(points, 0), size - 1)[:, None] - np.arange(size))
    return np.asarray(np.maximum(1 - apart, 0), dtype)
