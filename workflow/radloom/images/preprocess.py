"""From a file's image to the working image. An image's result never depends on other images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.images import intensity, regions, surroundings
from radloom.images.facts import Facts, kind_of_image
from radloom.images.image import ARBITRARY, GREY_LEVELS, MOST_PIXELS, MOST_VOXELS, Image
from radloom.images.padding import with_missing
from radloom.images.settings import PreprocessSettings
from radloom.images.structures import Label, Mask

THUMBNAIL = 32

Watch = Callable[[str, Array, Array | None], None]


@dataclass
class Preprocessed:
    image: Image  # the working image, in float32
    mask: Array | None  # on its grid
    facts: Facts
    kind: str
    source: Image  # as it was read
    middle: Array  # the whole middle slice in grey levels, before flipping and filtering

    @property
    def thumbnail(self) -> bytes:
        """By which copies are recognised."""
        size = (THUMBNAIL, THUMBNAIL)
        small = np.asarray(
            PIL.Image.fromarray(self.middle).resize(size, PIL.Image.Resampling.BILINEAR, reducing_gap=4)
        )
        stretch = 255 / np.ptp(small) if np.ptp(small) > 1e-3 else 0
        return bytes(np.rint((small - small.min()) * stretch).astype(np.uint8).tobytes())


def preprocess(
    source: Image,
    masks: Sequence[Mask],
    settings: PreprocessSettings,
    mask_label: Label = None,
    watch: Watch | None = None,
) -> Preprocessed:
    """Run each step in order. `watch` sees the step's name, and the grey levels and mask after it."""
    mask = regions.region(source, masks, mask_label) if masks else None
    kept = _slices(len(source.values), mask, settings.slices)
    chosen = source.take_slices(kept.start, kept.stop)
    mask, padding = (None if stack is None else stack[kept] for stack in (mask, source.encoding.padding))
    if mask is not None and len(mask) < len(source.values) and not mask.any():
        raise EmptyMask("its mask is empty in the chosen slice")
    grey, colour = intensity.to_grey(chosen, settings.channel)
    grey, padding = with_missing(grey, padding, mask)
    scale = settings.scale_for(source.unit, masked=mask is not None)
    if scale == "physical":
        values, unit = intensity.physical(grey, source, padding, mask), source.unit or ARBITRARY
    else:
        values, unit = intensity.scale(grey, source.encoding, padding, scale), GREY_LEVELS
    image = Image(values, chosen.affine, chosen.geometry, unit)

    def done(step: str) -> None:
        if watch:
            watch(step, intensity.for_display(image), mask)

    done("scaled")
    shape = _resized_shape(image, settings, masked=mask is not None)
    if shape != image.shape[1:]:
        image, mask = _resized(image, mask, shape)
        done("resized")
    halfway = len(image.values) // 2
    middle = intensity.for_display(image.take_slices(halfway, halfway + 1))[0]

    flipped = settings.flip and _right_is_brighter(image.values)
    if flipped:
        image, mask = _mirrored(image, mask)
    if settings.flip:
        done("flipped")
    if image.is_physical and mask is not None:
        image, mask = surroundings.isolate(image, mask)
        done("cropped")
    if settings.enhance:
        image.values = np.stack([intensity.enhance(plane, settings.enhancement) for plane in image.values])
        done("enhanced")
    if settings.equalize:
        image.values = intensity.equalize(image.values)
        done("equalised")

    if settings.lengths == "pixels" and image.spacing:
        image.geometry = "aspect"

    slices, height, width = source.shape
    facts = Facts(
        format=source.encoding.format,
        width=width,
        height=height,
        slices=slices,
        bits=source.encoding.bits,
        spacing_mm=source.spacing[1] if source.spacing else None,
        colour=colour,
        scout=source.encoding.scout,
        blank=bool(grey.min() == grey.max()),
        flipped=flipped,
        intensity_unit=source.unit,
    )
    image.values = np.ascontiguousarray(image.values)
    mask = None if mask is None else np.ascontiguousarray(mask)
    return Preprocessed(
        image, mask, facts, kind_of_image(source, settings.intensity == "auto"), source, middle
    )


def _resized(image: Image, mask: Array | None, shape: tuple[int, int]) -> tuple[Image, Array | None]:
    if mask is not None:
        mask = np.stack([resize(plane.astype(np.float32), shape) >= 0.5 for plane in mask])
        if not mask.any():
            raise BadImage("its mask vanishes when resized; raise preprocess.size")
    down, across = image.shape[1] / shape[0], image.shape[2] / shape[1]
    values = np.stack([resize(plane, shape) for plane in image.values])
    return image.regridded(values, (0, (down - 1) / 2, (across - 1) / 2), (1, down, across)), mask


def _mirrored(image: Image, mask: Array | None) -> tuple[Image, Array | None]:
    mirrored = image.regridded(image.values[..., ::-1], (0, 0, image.shape[2] - 1), (1, 1, -1))
    return mirrored, None if mask is None else mask[..., ::-1]


def resize(plane: Array, shape: tuple[int, int]) -> Array:
    """Linear interpolation. Pillow widens the filter when shrinking, which is the anti-aliasing."""
    return np.asarray(PIL.Image.fromarray(plane).resize(shape[::-1], PIL.Image.Resampling.BILINEAR))


def _slices(total: int, mask: Array | None, choice: str) -> slice:
    if choice == "all" or total == 1:
        return slice(0, total)
    if choice == "middle":
        return slice(total // 2, total // 2 + 1)
    if mask is None:
        raise BadImage("preprocess.slices is `largest`, which needs a mask")
    largest = int(mask.sum(axis=(1, 2)).argmax())
    return slice(largest, largest + 1)


def _resized_shape(image: Image, settings: PreprocessSettings, masked: bool) -> tuple[int, int]:
    """Rows and columns of square pixels."""
    slices, rows, columns = image.shape
    pixel_size = image.pixel_size
    extent = np.multiply((rows, columns), pixel_size)
    if settings.spacing_mm:
        if image.spacing is None:
            raise BadImage("it has no pixel spacing, which preprocess.spacing_mm needs")
        extent /= settings.spacing_mm
    elif longer := settings.longer_side(masked):
        extent *= longer / extent.max()
    else:
        extent /= min(pixel_size)
    rows, columns = (max(round(side), 1) for side in extent.tolist())
    if rows * columns > MOST_PIXELS or rows * columns * slices > MOST_VOXELS:
        raise BadImage(f"it would be resampled to {columns:,} x {rows:,} pixels, which is over the limit")
    return rows, columns


def _right_is_brighter(image: Array) -> bool:
    half = image.shape[-1] // 2
    return bool(half and image[..., -half:].sum(dtype=np.float64) > image[..., :half].sum(dtype=np.float64))
