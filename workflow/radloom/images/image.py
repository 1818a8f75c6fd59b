"""The one image type: readers return it, preprocessing transforms it, and families measure it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage

MOST_PIXELS = 200_000_000
MOST_VOXELS = 2_000_000_000
# The affine of a file that has none: slices run upwards, rows backwards, and columns to the patient's left.
UPRIGHT = np.array([[0.0, 0, -1, 0], [0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])

# How much of the affine the file gave: none of it, so lengths are pixels; the pixels' size; or all of it.
Geometry: TypeAlias = Literal["none", "spacing", "position"]


@dataclass
class Encoding:
    """How a file held its pixels."""

    format: str = "NumPy"
    bits: int = 32
    nominal: tuple[float, float] | None = None  # the range that the file could hold
    inverted: bool = False  # low values are shown bright
    padding: Array | None = None  # pixels that are not part of the picture
    alpha: Array | None = None
    indices: Array | None = None  # a palette image's own numbers, which label maps use
    scout: bool = False  # a DICOM localizer or screen capture


@dataclass
class Image:
    values: Array  # (slices, rows, columns), with a last axis of three for colour
    affine: Array = field(default_factory=UPRIGHT.copy)  # 4 x 4: (slice, row, column) to RAS millimetres
    geometry: Geometry = "none"
    unit: str = ""  # of the values, such as HU. Empty where they have none
    encoding: Encoding = field(default_factory=Encoding)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:3]

    @property
    def spacing(self) -> tuple[float, float] | None:
        """Millimetres between rows, and between columns."""
        if self.geometry == "none":
            return None
        down, across = np.linalg.norm(self.affine[:3, 1:3], axis=0).tolist()
        return round(down, 10), round(across, 10)

    def set_spacing(self, down: float, across: float) -> None:
        """For a file that gives the size of its pixels, but no position."""
        self.affine, self.geometry = UPRIGHT * [1, down, across, 1], "spacing"

    def take_slices(self, start: int, stop: int) -> "Image":
        if (start, stop) == (0, len(self.values)):
            return self
        return self.regridded(self.values[start:stop], origin=(start, 0, 0))

    def regridded(
        self, values: Array, origin: tuple[float, ...] = (0, 0, 0), steps: tuple[float, ...] = (1, 1, 1)
    ) -> "Image":
        """With `values` that start at the index `origin` of this grid, and lie `steps` apart."""
        to_this_grid = np.diag([*steps, 1.0])
        to_this_grid[:3, 3] = origin
        return replace(self, values=values, affine=self.affine @ to_this_grid)


def check_size(rows: int, columns: int, slices: int = 1) -> None:
    """Readers call this with the header's numbers, before decoding."""
    if rows * columns > MOST_PIXELS:
        raise BadImage(f"its header claims {columns:,} x {rows:,} pixels, over the limit of 200 megapixels")
    if rows * columns * slices > MOST_VOXELS:
        raise BadImage(
            f"its header claims {rows * columns * slices:,} voxels, over the limit of 2 gigavoxels"
        )
    if rows * columns * slices <= 0:
        raise BadImage("it has no pixels")


def check_length(shape: tuple[int, ...], itemsize: int, available: int) -> None:
    """Refuse a short file before memory is set aside for what its header promises."""
    if math.prod(shape) * itemsize > available:
        raise BadImage("it is truncated: the file is shorter than its header says")


def from_samples(samples: Array, format: str, bits: int | None = None) -> Image:
    """An image from (slices, rows, columns, channels): grey or RGB, with or without alpha."""
    if samples.dtype.kind not in "buif":
        raise BadImage(f"its pixels are of type {samples.dtype}, not real numbers")
    if samples.dtype.kind == "b":
        samples, bits = samples.astype(np.uint8), 1
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    channels, bits = samples.shape[-1], bits or 8 * samples.itemsize
    if channels > 4:
        raise BadImage(f"it has {channels} channels; save the one to be measured")
    has_range = samples.dtype.kind != "f" and bits <= 16
    encoding = Encoding(
        format,
        bits,
        nominal=stored_range(bits, samples.dtype.kind == "i") if has_range else None,
        alpha=samples[..., -1] if channels in (2, 4) else None,
    )
    return Image(samples[..., :3] if channels >= 3 else samples[..., 0], encoding=encoding)


def stored_range(bits: int, signed: bool) -> tuple[float, float]:
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)


def upright(samples: Array, orientation: int) -> Array:
    """Undo an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(1, 2)
    if orientation in (3, 4, 7, 8):
        samples = samples[:, ::-1]
    return samples[:, :, ::-1] if orientation in (2, 3, 6, 7) else samples
