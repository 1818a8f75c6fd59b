"""What every reader returns."""

import math
from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage

MOST_PIXELS = 200_000_000
MOST_VOXELS = 2_000_000_000


@dataclass
class Picture:
    """Upright pixels in the file's real units."""

    pixels: Array  # (slices, rows, columns), with a last axis of three for colour
    format: str
    bits: int
    nominal: tuple[float, float] | None = None  # the range that the file could hold
    inverted: bool = False  # low values are shown bright
    spacing: tuple[float, float] | None = None  # millimetres between rows, and between columns
    padding: Array | None = None  # pixels that are not part of the picture
    alpha: Array | None = None
    indices: Array | None = None  # a palette image's own numbers, which label maps use
    scout: bool = False  # a DICOM localizer or screen capture
    affine: Array | None = None  # NIfTI voxel to world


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


def from_samples(samples: Array, format: str, bits: int | None = None) -> Picture:
    """A picture from (slices, rows, columns, channels): grey or RGB, with or without alpha."""
    if samples.dtype.kind not in "buif":
        raise BadImage(f"its pixels are of type {samples.dtype}, not real numbers")
    if samples.dtype.kind == "b":
        samples, bits = samples.astype(np.uint8), 1
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    channels, bits = samples.shape[-1], bits or 8 * samples.itemsize
    if channels > 4:
        raise BadImage(f"it has {channels} channels; save the one to be measured")
    return Picture(
        pixels=samples[..., :3] if channels >= 3 else samples[..., 0],
        format=format,
        bits=bits,
        nominal=stored_range(bits, samples.dtype.kind == "i")
        if samples.dtype.kind != "f" and bits <= 16
        else None,
        alpha=samples[..., -1] if channels in (2, 4) else None,
    )


def stored_range(bits: int, signed: bool) -> tuple[float, float]:
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)


def upright(samples: Array, orientation: int) -> Array:
    """Undo an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(1, 2)
    if orientation in (3, 4, 7, 8):
        samples = samples[:, ::-1]
    return samples[:, :, ::-1] if orientation in (2, 3, 6, 7) else samples
