"""From a picture to the working image. An image's result never depends on other images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from radloom.base import Array, Record
from radloom.errors import BadImage
from radloom.images import intensity, masks
from radloom.images.picture import MOST_PIXELS, MOST_VOXELS, Picture
from radloom.images.settings import PreprocessSettings

THUMBNAIL = 32


@dataclass
class Working:
    image: Array  # float32; (rows, columns), or (slices, rows, columns)
    mask: Array | None
    facts: Record  # about the file, and what was done to it
    middle: Array  # the middle slice, before flipping and filtering

    @property
    def thumbnail(self) -> bytes:
        """By which copies are recognised."""
        size = (THUMBNAIL, THUMBNAIL)
        small = np.asarray(
            Image.fromarray(self.middle).resize(size, Image.Resampling.BILINEAR, reducing_gap=4)
        )
        stretch = 255 / np.ptp(small) if np.ptp(small) > 1e-3 else 0
        return bytes(np.rint((small - small.min()) * stretch).astype(np.uint8).tobytes())


def preprocess(
    picture: Picture,
    mask_pictures: Sequence[Picture],
    settings: PreprocessSettings,
    mask_label: int | None = None,
    watch: Callable[[str, Array, Array | None], None] = lambda step, image, mask: None,
) -> Working:
    """Run each step in order. `watch` sees the stack of slices after each one."""
    mask = masks.region(picture, mask_pictures, mask_label) if mask_pictures else None
    kept = _slices(len(picture.pixels), mask, settings.slices)
    mask, padding = (None if stack is None else stack[kept] for stack in (mask, picture.padding))
    grey, colour = intensity.to_grey(picture.pixels[kept], settings.channel)
    image = intensity.scale(grey, picture, padding, settings.intensity)
    watch("scaled", image, mask)

    shape = _resized_shape(image.shape, picture.spacing, settings, masked=mask is not None)
    if shape != image.shape[1:]:
        image = np.stack([resize(plane, shape) for plane in image])
        if mask is not None:
            mask = np.stack([resize(plane.astype(np.float32), shape) >= 0.5 for plane in mask])
            if not mask.any():
                raise BadImage("its mask vanishes when resized; raise preprocess.size")
        watch("resized", image, mask)
    middle = image[len(image) // 2]

    flipped = settings.flip and _right_is_brighter(image)
    if flipped:
        image, mask = image[..., ::-1], None if mask is None else mask[..., ::-1]
    if settings.flip:
        watch("flipped", image, mask)
    if settings.enhance:
        image = np.stack([intensity.enhance(plane, settings.enhancement) for plane in image])
        watch("enhanced", image, mask)
    if settings.equalize:
        image = intensity.equalize(image)
        watch("equalised", image, mask)

    slices, height, width = picture.pixels.shape[:3]
    facts = {
        "format": picture.format,
        "width": width,
        "height": height,
        "slices": slices,
        "bits": picture.bits,
        "spacing_mm": picture.spacing and picture.spacing[1],
        "colour": colour,
        "scout": picture.scout,
        "blank": bool(grey.min() == grey.max()),
        "flipped": flipped,
    }
    return Working(_packed(image), None if mask is None else _packed(mask), facts, middle)


def resize(plane: Array, shape: tuple[int, int]) -> Array:
    """Linear interpolation. Pillow widens the filter when shrinking, which is the anti-aliasing."""
    return np.asarray(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BILINEAR))


def _slices(total: int, mask: Array | None, choice: str) -> slice:
    if choice == "all" or total == 1:
        return slice(None)
    if choice == "middle":
        return slice(total // 2, total // 2 + 1)
    if mask is None:
        raise BadImage("preprocess.slices is `largest`, which needs a mask")
    largest = int(mask.sum(axis=(1, 2)).argmax())
    return slice(largest, largest + 1)


def _resized_shape(
    shape: tuple[int, ...], spacing: tuple[float, float] | None, settings: PreprocessSettings, masked: bool
) -> tuple[int, int]:
    slices, rows, columns = shape
    extent = np.multiply((rows, columns), spacing or 1.0)
    if settings.spacing_mm:
        if spacing is None:
            raise BadImage("it has no pixel spacing, which preprocess.spacing_mm needs")
        extent /= settings.spacing_mm
    elif longer := settings.longer_side(masked):
        extent *= longer / extent.max()
    else:
        return rows, columns
    rows, columns = (max(round(side), 1) for side in extent.tolist())
    if rows * columns > MOST_PIXELS or rows * columns * slices > MOST_VOXELS:
        raise BadImage(f"it would be resampled to {columns:,} x {rows:,} pixels, which is over the limit")
    return rows, columns


def _right_is_brighter(image: Array) -> bool:
    half = image.shape[-1] // 2
    return bool(half and image[..., -half:].sum(dtype=np.float64) > image[..., :half].sum(dtype=np.float64))


def _packed(stack: Array) -> Array:
    return np.ascontiguousarray(stack[0] if len(stack) == 1 else stack)
