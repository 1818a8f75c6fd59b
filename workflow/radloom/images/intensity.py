"""From a file's values to the working image's: to grey, and then in their own unit or on a scale."""

from itertools import accumulate

import cv2
import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.chunks import chunks
from radloom.images.image import HOUNSFIELD, Encoding, Image
from radloom.images.settings import Scale

LUMINANCE = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601, as JPEG and DICOM use
CHANNELS = {"red": 0, "green": 1, "blue": 2}
TAIL = 0.001
# Scaled values are rounded to this many steps per grey level. Otherwise float error would move
# pixels across level boundaries, and a picture's features would depend on its file type.
STEPS = 4096
WORTH_A_TABLE = 500_000  # pixels of 16 bits
AIR, BELOW_AIR = -1000, -1500  # HU. Scanners fill the corners with values such as -2000 and -3024


def to_grey(image: Image, channel: str | int | None) -> tuple[Array, bool]:
    """The grey pixels, and whether they came from true colour."""
    pixels, colour = image.values, image.encoding.colour
    count = pixels.shape[3] if pixels.ndim == 4 else len(CHANNELS)  # grey stands for any colour
    number = CHANNELS[channel] if isinstance(channel, str) else channel
    if number is not None and number >= count:
        raise BadImage(f"it has no channel {number}; preprocess.channel counts from 0")
    if pixels.ndim == 3:
        return pixels, False
    if all(np.array_equal(pixels[..., 0], pixels[..., other]) for other in range(1, count)):
        return pixels[..., 0], False
    if number is not None:
        return pixels[..., number], colour
    if not colour:
        raise BadImage(
            f"it has {count} channels that are not colours; choose one with preprocess.channel, "
            f"from 0 to {count - 1}"
        )
    return pixels @ LUMINANCE, True


def physical(grey: Array, source: Image, padding: Array | None, mask: Array | None) -> Array:
    """Float32, in the file's own units. Outside the region, padding becomes air, or else zero."""
    values = grey.astype(np.float32)
    if source.encoding.inverted and source.encoding.nominal and not source.is_physical:
        values = np.float32(sum(source.encoding.nominal)) - values
    background = 0
    in_a_volume = not source.unit and len(values) > 1
    if source.unit == HOUNSFIELD or (in_a_volume and mask is not None and _has_padding_of_a_ct(values, mask)):
        background, below_air = AIR, values < BELOW_AIR
        padding = below_air if padding is None else padding | below_air
    if padding is not None:
        values[padding if mask is None else padding & ~mask] = background
    return values


def _has_padding_of_a_ct(values: Array, mask: Array) -> bool:
    """For a volume that names no unit: one lone value lies far below air, and only outside the region."""
    if (lowest := values.min()) >= BELOW_AIR:
        return False
    return bool((values[values < BELOW_AIR] == lowest).all() and values[mask].min() > lowest)


def for_display(image: Image) -> Array:
    """A working image's values on the scale of 0 to 255, whatever their unit."""
    return scale(image.values, Encoding(), None, "robust") if image.is_physical else image.values


def scale(grey: Array, encoding: Encoding, padding: Array | None, mode: Scale) -> Array:
    """Float32, with the chosen range at 0 to 255 and brighter always higher."""
    flat = grey.ravel()
    if isinstance(mode, tuple):
        low, high = mode
    elif mode == "nominal":
        low, high = encoding.nominal or (0, 1 if flat.dtype.kind == "f" and flat.max() <= 1 else 255)
    else:
        low, high = _robust_range(flat if padding is None or padding.all() else grey[~padding])
    if low == high:
        return np.zeros(grey.shape, np.float32)
    scaled = _stretch(flat, *((high, low) if encoding.inverted else (low, high))).reshape(grey.shape)
    if padding is not None:
        scaled[padding] = 0
    return scaled.clip(0, 255, out=scaled) if isinstance(mode, tuple) else scaled


def _stretch(values: Array, black: float, white: float) -> Array:
    if (black, white) == (0, 255) and values.dtype.kind != "f":
        return values.astype(np.float32)
    scaled = np.empty(len(values), np.float32)
    pairs = zip(chunks(values), chunks(scaled), strict=True)
    if values.dtype == np.uint8 or (values.dtype in (np.uint16, np.int16) and len(values) > WORTH_A_TABLE):
        codes = np.arange(256**values.itemsize).astype(f"u{values.itemsize}")
        table = _stretch(codes.view(values.dtype).astype(int), black, white)
        for chunk, out in pairs:
            cv2.LUT(chunk.view(codes.dtype)[None], table, out[None])
        return scaled
    for chunk, out in pairs:
        steps = chunk.astype(np.float64)
        steps -= black
        steps *= 255 * STEPS / (white - black)
        out[:] = np.rint(steps, out=steps)
        out /= STEPS
    return scaled


def _robust_range(values: Array) -> tuple[float, float]:
    """`np.percentile(values, [0.1, 99.9])`, sorting only what lies beyond a sample's tails."""
    position = TAIL * (len(values) - 1)
    needed = min(int(position) + 2, len(values))
    step = min(1 + len(values) // 4096, 512) | 1  # odd, or it might keep to one column
    sample = _sorted(values[::step])
    rank = min(int(TAIL * len(sample) * 1.5) + 30, len(sample) - 1)  # nearly always past the percentile
    limits = []
    for direction, beyond in ((1, np.less), (-1, np.greater)):
        bound = sample[::direction][rank]
        tail = np.concatenate([chunk[beyond(chunk, bound)] for chunk in chunks(values)])
        if len(tail) < needed:
            ties = accumulate(np.count_nonzero(chunk == bound) for chunk in chunks(values))
            are_enough = any(len(tail) + so_far >= needed for so_far in ties)
            tail = np.append(tail, np.full(needed, bound)) if are_enough else values
        ordered = _sorted(tail)[::direction]
        limits.append(float(np.interp(position, np.arange(needed), ordered[:needed])))
    return (limits[0], limits[1]) if limits[0] < limits[1] else (float(values.min()), float(values.max()))


def _sorted(values: Array) -> Array:
    """For small integers, NumPy's stable sort is a radix sort, which is faster."""
    return np.sort(values, stable=values.itemsize <= 2)
