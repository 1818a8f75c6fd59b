"""What a feature family is, and what it is given."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from radloom.base import Array, Section
from radloom.errors import BadImage
from radloom.features.bins import Bins
from radloom.features.voxels import Voxels
from radloom.images.image import Image
from radloom.images.working import Scope

if TYPE_CHECKING:
    from radloom.images.preprocess import Preprocessed

type Box = tuple[slice, slice]


class RegionTooSmall(BadImage):
    def __init__(self, family: str, need: str) -> None:
        super().__init__(f"the region is too small for the {family} family, which needs {need}")


class NoOptions(Section):
    """For a family with nothing to set."""


@dataclass
class View:
    """One slice of a working image, with its region: the mask, or else every pixel."""

    plane: Image  # of one slice, with its affine, spacing and unit
    mask: Array | None = None  # (rows, columns)
    options: Mapping[str, Section] = field(default_factory=dict)  # of the families that are switched on
    wanted: Collection[str] = ()  # those of them that are being computed now
    span: tuple[float, float] | None = None  # in physical units: the range of the region, over all slices
    outline: Array | None = None  # the mask before re-segmentation, if that took pixels from it
    scope: Scope = field(default_factory=Scope)
    bins: Bins | None = None
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, pixels: Array) -> View:
        """All of a bare (rows, columns) array."""
        return cls(Image(pixels[None]))

    @cached_property
    def image(self) -> Array:
        """The slice's pixels: float32, (rows, columns), in `plane.unit`."""
        return np.asarray(self.plane.values[0])

    @cached_property
    def grey(self) -> Array:
        """The same as grey levels. In physical units, the region's own range is spread over the 256."""
        return self.image if self.span is None else to_grey_levels(self.image, *self.span)

    @property
    def gain(self) -> float:
        """Grey levels per unit of `image`."""
        return 1.0 if self.span is None else 256 / (self.span[1] - self.span[0] or 1)

    @property
    def pixel_length(self) -> float:
        """The side of a pixel: in millimetres, or 1 if the file gives no spacing."""
        return math.sqrt(math.prod(self.plane.spacing or (1, 1)))

    @cached_property
    def box(self) -> Box:
        """The region's bounding box."""
        if self.mask is None:
            return slice(0, self.image.shape[0]), slice(0, self.image.shape[1])
        return bounding_box(self.mask)

    @cached_property
    def inside(self) -> Array | None:
        """The mask within its bounding box."""
        return None if self.mask is None else self.mask[self.box]

    @cached_property
    def values(self) -> Array:
        return select(self.image[self.box], self.inside)

    @cached_property
    def voxels(self) -> Voxels:
        """The same slice, for a family that is written for two and three dimensions."""
        mask = None if self.mask is None else self.mask[None]
        outline = mask if self.outline is None else self.outline[None]
        return Voxels(self.plane, outline, mask, self.scope, self.bins, 2, self.span, self.options)

    def around(self, margin: int, align: int = 1) -> Box:
        """The bounding box with a margin, starting at a multiple of `align`."""
        rows, columns = (
            slice(max(side.start - margin, 0) // align * align, min(side.stop + margin, size))
            for side, size in zip(self.box, self.image.shape, strict=True)
        )
        return rows, columns

    def shared[Shared](self, make: Callable[[View], Shared]) -> Shared:
        """Compute something that several families need, once."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(Shared, self._shared[make])


@dataclass(frozen=True)
class Family[Options: Section]:
    options: type[Options]
    compute: Callable[[View, Options], dict[str, float]] | None
    columns: Callable[[Options], dict[str, str]]  # name and description, in the table's order
    method: Callable[[Options], str]  # a noun phrase for the methods paragraph
    reference: str = ""
    # Where it is on by default. `masks` needs them, and `volumes` means those with masks.
    suits: Literal["any", "masks", "whole images", "volumes"] = "any"
    borrows: tuple[str, ...] = ()  # other families whose options change this one's values
    lengths: bool = False  # some values are in millimetres if the file gives a spacing, and else in pixels
    # Instead of `compute`, for a network: every column's value, from the image at its full size.
    whole: Callable[[Preprocessed], Array] | None = None
    # For a volume as a whole. Without it, each slice is computed and the values are averaged.
    pooled: Callable[[Voxels, Options], dict[str, float]] | None = None
    planar: bool = True  # if not, even a picture is given to `pooled`, as a volume of one slice
    outline: bool = False  # it describes the mask as it was drawn, so needs one, and is not re-segmented
    binned: bool = False  # `features.bins` changes its values
    gaps: bool = False  # a value that is undefined for a region may be NaN, also in a picture
    codes: Callable[[Options], dict[str, str]] | None = None  # by column, IBSI's identifier
    method_for: Callable[[Options, bool, Bins | None], str] | None = None  # if 3D or the bins change `method`

    @property
    def needs_masks(self) -> bool:
        return self.suits == "masks" or self.outline


def to_grey_levels(values: Array, low: float, high: float) -> Array:
    """With 256 equal bins from `low` to `high`, and unclipped."""
    return ((values.astype(np.float64) - low) * 256 / (high - low or 1)).astype(np.float32)


def bounding_box(mask: Array) -> Box:
    rows = np.flatnonzero(mask.any(axis=1))
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def select(values: Array, mask: Array | None) -> Array:
    return values.ravel() if mask is None else values[mask]
