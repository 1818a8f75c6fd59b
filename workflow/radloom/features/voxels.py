"""A region's voxels, pooled over its slices: what a family that works in 3D is given."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from radloom.base import Array, Section
from radloom.errors import BadImage
from radloom.features.bins import DEFAULT_BINS, Bins
from radloom.features.statistics import FLAT
from radloom.images.boxes import Box, box_around
from radloom.images.image import Image
from radloom.images.working import Scope


@dataclass
class Voxels:
    image: Image  # the working image, as (slices, rows, columns)
    outline: Array | None = None  # IBSI's morphological mask. None for every voxel
    mask: Array | None = None  # its intensity mask: what re-segmentation leaves of the outline
    scope: Scope = field(default_factory=Scope)
    bins: Bins | None = None  # as set
    dimensions: int = 3  # with 2 there is one slice, and nothing above or below it
    given_span: tuple[float, float] | None = None  # for one slice of a volume: the range over all of them
    options: Mapping[str, Section] = field(default_factory=dict)
    _shared: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    @cached_property
    def box(self) -> Box:
        """The outline's bounding box."""
        if self.outline is None:
            return tuple(slice(0, size) for size in self.image.shape)
        return box_around(self.outline)

    @cached_property
    def inside(self) -> Array:
        """The intensity mask, within that box."""
        return np.ones(self.image.shape, bool) if self.mask is None else self.mask[self.box].copy()

    @cached_property
    def values(self) -> Array:
        """Of the intensity mask, as a flat array. The compiled loops rely on their being finite."""
        own = self.image.values.ravel() if self.mask is None else self.image.values[self.box][self.inside]
        if not np.isfinite(own).all():
            raise BadImage(
                "it has values in or near its region that are too large to compute with; "
                "if they stand for missing ones, save them as NaN"
            )
        return own

    @cached_property
    def span(self) -> tuple[float, float]:
        return self.given_span or (float(self.values.min()), float(self.values.max()))

    @cached_property
    def flat(self) -> float:
        """Values that span less than this count as constant. It follows the unit, which may be tiny."""
        low, high = self.span
        return FLAT * (high - low or abs(high) or 256) / 256 if self.image.is_physical else FLAT

    @cached_property
    def spacing(self) -> tuple[float, ...]:
        """A voxel's sides: in millimetres, or else in pixels."""
        if not (self.image.spacing or self.scope.in_3d):
            return 1.0, 1.0, 1.0
        sides = self.image.voxel_size
        return tuple((sides if self.image.spacing else sides / sides[1:].min()).round(9).tolist())

    @cached_property
    def distinct(self) -> tuple[Array, Array]:
        """The distinct values in rising order, and how often each occurs. Both are float64."""
        ordered = np.sort(self.values)
        is_edge = np.ones(len(ordered) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
        (edges,) = is_edge.nonzero()
        return ordered[edges[:-1]].astype(np.float64), (edges[1:] - edges[:-1]).astype(np.float64)

    @property
    def discretised(self) -> Levels:
        return self.shared(discretise, self.bins or DEFAULT_BINS)

    def framed(self, held: Array, dtype: type, border: int = 1) -> Array:
        """An array of the box's shape, within a border of zeros."""
        borders = self.borders(border)
        frame: Array = np.zeros(
            [size + 2 * each for size, each in zip(held.shape, borders, strict=True)], dtype
        )
        frame[tuple(slice(each, each + size) for size, each in zip(held.shape, borders, strict=True))] = held
        return frame

    def borders(self, border: int) -> tuple[int, ...]:
        """A wider one than the box itself would add nothing."""
        slices, rows, columns = (min(border, size) for size in self.inside.shape)
        return slices if self.dimensions == 3 else 0, rows, columns

    def shared[Shared](self, make: Callable[..., Shared], *arguments: Any) -> Shared:
        """Compute `make(voxels, *arguments)` once, for all the families that need it."""
        key = make, *arguments
        if key not in self._shared:
            self._shared[key] = make(self, *arguments)
        return cast(Shared, self._shared[key])


@dataclass
class Levels:
    """The region's grey levels, in the form that the compiled loops take."""

    values: Array  # of the intensity mask, from 1
    top: int  # the number of levels
    shape: tuple[int, ...]  # of the frame
    flat: Array  # the frame, with 0 outside the region
    spans: Array
    shifts: Array  # one for each direction


def discretise(voxels: Voxels, bins: Bins) -> Levels:
    top = bins.top(voxels.span, voxels.scope.lowest)
    return frame_levels(voxels, bins.discretise(voxels.values, voxels.span, voxels.scope.lowest), top)


def frame_levels(voxels: Voxels, values: Array, top: int, distance: int = 1) -> Levels:
    from radloom.features.compiled import textures

    values, held = values.astype(np.uint16, copy=False), np.zeros(voxels.inside.shape, np.uint16)
    held[voxels.inside] = values
    frame = voxels.framed(held, np.uint16, distance)
    strides = np.multiply(frame.strides, voxels.borders(distance)) // frame.itemsize
    shifts, flat = (directions(voxels.dimensions) @ strides).astype(np.uint64), frame.ravel()
    return Levels(values, top, frame.shape, flat, textures.spans_of(flat), shifts)


@cache
def directions(dimensions: int) -> Array:
    """The steps to half of a voxel's neighbours: 4 in a plane, and 13 in space. (0, 0, 1) is first."""
    steps = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
    return np.array(steps if dimensions == 3 else steps[:4])
