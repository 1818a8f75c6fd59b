"""The one image type: readers return it, preprocessing transforms it, and families measure it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.turns import Turn

MOST_PIXELS = 200_000_000
MOST_VOXELS = 2_000_000_000
# The affine of a file that has none: slices run upwards, rows backwards, and columns to the patient's left.
UPRIGHT = np.array([[0.0, 0, -1, 0], [0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
GREY_LEVELS = "grey level"  # the unit of the scale from 0 to 255
HOUNSFIELD = "HU"
SUV = "SUV"  # the standardised uptake value, by body weight
ARBITRARY = "arbitrary units"  # the file's own values, where it names no unit

VOXEL_FORMATS = ("NIfTI", "NRRD", "MetaImage")  # their arrays run x, y, z, and have an affine

# How much of the affine the file gave: none of it; the pixels' proportions; their size; or all of it.
# With the first two, lengths are in pixels.
type Geometry = Literal["none", "aspect", "spacing", "position"]


@dataclass
class Frames:
    """Where a DICOM file's frames lie. They need be neither in order nor evenly spaced."""

    order: Array  # for each slice, the number of its frame in the file
    origins: Array  # (slices, 3): the first pixel of each, in RAS millimetres
    depth: float  # the millimetres that one frame stands for


class Identity(NamedTuple):
    """Which DICOM series an image is, or an outline was drawn on. These ids never reach the results."""

    series: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()  # frames of reference
    patient: str = ""
    is_emission: bool = False  # PET or SPECT, whose scanner records a CT or MR in the same space

    def shares_series(self, other: Identity) -> bool:
        return not set(self.series).isdisjoint(other.series)

    def shares_space(self, other: Identity) -> bool:
        return self.patient == other.patient and not set(self.spaces).isdisjoint(other.spaces)


@dataclass
class Acquired:
    """The uneven slices that a volume was resampled from. Masks are placed on those first."""

    grid: Image  # its values are a placeholder
    follow: Callable[[Array], Array]  # from a region on that grid to one on the volume's


@dataclass
class Encoding:
    """How a file held its pixels."""

    format: str = "NumPy"
    bits: int = 32
    nominal: tuple[float, float] | None = None  # the range that the file could hold
    inverted: bool = False  # low values are shown bright
    padding: Array | None = None  # pixels that are not part of the picture
    alpha: Array | None = None
    stored: Array | None = None  # the numbers before a palette or a rescale, which are a mask's labels
    colour: bool = True  # whether channels, if there are any, are red, green and blue
    turn: Turn | None = None  # what stood the stored array upright. None if the file states no orientation
    frames: Frames | None = None
    acquired: Acquired | None = None
    identity: Identity = field(default_factory=Identity)
    scout: bool = False  # a DICOM localizer or screen capture
    no_suv: str = ""  # why a PET is not in SUV


@dataclass
class Image:
    values: Array  # (slices, rows, columns), with a last axis for colours or other channels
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
        return self.pixel_size if self.geometry in ("spacing", "position") else None

    @property
    def pixel_size(self) -> tuple[float, float]:
        """A pixel's height and width, in millimetres if there is a `spacing`."""
        down, across = np.linalg.norm(self.affine[:3, 1:3], axis=0).tolist()
        return round(down, 10), round(across, 10)

    @property
    def voxel_size(self) -> Array:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def origins(self) -> Array:
        """(slices, 3): where each slice's first pixel lies."""
        if self.encoding.frames:
            return self.encoding.frames.origins
        return np.asarray(self.affine[:3, 3] + np.outer(np.arange(len(self.values)), self.affine[:3, 0]))

    @property
    def depth(self) -> float:
        """The millimetres that one slice stands for."""
        return self.encoding.frames.depth if self.encoding.frames else float(self.voxel_size[0])

    @property
    def is_physical(self) -> bool:
        """Whether the values are in a unit of their own, as opposed to grey levels."""
        return self.unit not in ("", GREY_LEVELS)

    def set_spacing(self, down: float, across: float) -> None:
        """For a file that gives the size of its pixels, but no position."""
        self.affine, self.geometry = UPRIGHT * [1, down, across, 1], "spacing"

    def set_aspect(self, down: float, across: float) -> None:
        """For a file that gives only the proportions of its pixels."""
        self.affine, self.geometry = UPRIGHT * [1, down / across, 1, 1], "aspect"

    def round_voxel_size(self) -> None:
        """To a nanometre. Some formats hold it in single precision, and all should give one grid."""
        steps, sizes = self.affine[:3, :3], self.voxel_size
        factors, longest = sizes.round(6) / sizes, int(sizes.argmax())
        if np.count_nonzero(np.abs(steps[:, longest] @ steps) > 1e-3 * sizes[longest] * sizes) > 1:
            factors[longest] = 1  # under a tilt, it is the gap across the slices that is a round number
        steps *= factors

    def rearrange(self, move: Callable[[Array], Array]) -> None:
        """For readers: move the pixels, and all that the encoding holds about each. The affine stays."""
        encoding = self.encoding
        self.values = move(self.values)
        encoding.padding, encoding.alpha, encoding.stored = (
            None if stack is None else move(stack)
            for stack in (encoding.padding, encoding.alpha, encoding.stored)
        )

    def stand_upright(self, turn: Turn) -> None:
        self.rearrange(turn.apply)
        self.encoding.turn = turn

    def take_slices(self, start: int, stop: int) -> Image:
        if (start, stop) == (0, len(self.values)):
            return self
        return self.regridded(self.values[start:stop], origin=(start, 0, 0))

    def regridded(
        self, values: Array, origin: tuple[float, ...] = (0, 0, 0), steps: tuple[float, ...] = (1, 1, 1)
    ) -> Image:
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


def from_samples(samples: Array, format: str, bits: int | None = None, colour: bool = True) -> Image:
    """An image from (slices, rows, columns, channels).

    With `colour`, up to four channels are grey or RGB, with or without alpha. Others are separate pictures.
    """
    if samples.dtype.kind not in "buif":
        raise BadImage(f"its pixels are of type {samples.dtype}, not real numbers")
    if samples.dtype.kind == "b":
        samples, bits = samples.astype(np.uint8), 1
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    channels, bits = samples.shape[-1], bits or 8 * samples.itemsize
    colour = colour and channels <= 4
    has_range = samples.dtype.kind != "f" and bits <= 16
    encoding = Encoding(
        format,
        bits,
        nominal=stored_range(bits, samples.dtype.kind == "i") if has_range else None,
        colour=colour,
    )
    if colour and channels in (2, 4):
        samples, encoding.alpha = samples[..., :-1], samples[..., -1]
    return Image(samples[..., 0] if samples.shape[-1] == 1 else samples, encoding=encoding)


def stored_range(bits: int, signed: bool) -> tuple[float, float]:
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)


def bounding_box(stack: Array) -> tuple[slice, slice, slice] | None:
    """Of what is not zero in (slices, rows, columns). It makes no copy of a large stack."""
    slices = np.flatnonzero(stack.any(axis=(1, 2)))
    if not len(slices):
        return None
    held_slices = stack[slices[0] : slices[-1] + 1]
    shadow = held_slices[0] if len(held_slices) == 1 else np.asarray(held_slices.any(axis=0))
    rows = np.flatnonzero(shadow.any(axis=1))
    columns = np.flatnonzero(shadow[rows[0] : rows[-1] + 1].any(axis=0))
    first, second, third = (slice(int(held[0]), int(held[-1]) + 1) for held in (slices, rows, columns))
    return first, second, third
