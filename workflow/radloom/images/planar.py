"""Resizes and mirrors an image within its slices."""

import numpy as np
import PIL.Image

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import MOST_PIXELS, MOST_VOXELS, Image
from radloom.images.settings import Interpolation, PreprocessSettings

FILTERS = {
    "linear": PIL.Image.Resampling.BILINEAR,
    "cubic": PIL.Image.Resampling.BICUBIC,
    "nearest": PIL.Image.Resampling.NEAREST,
}


def resized_shape(image: Image, settings: PreprocessSettings, masked: bool) -> tuple[int, int]:
    """Rows and columns of square pixels."""
    slices, rows, columns = image.shape
    pixel_size = image.pixel_size
    extent = np.multiply((rows, columns), pixel_size)
    if settings.spacing_mm:
        if image.spacing is None:
            raise BadImage(
                "it has no pixel spacing, which preprocess.spacing_mm needs; set preprocess.size instead"
            )
        extent /= settings.spacing_mm
    elif longer := settings.longer_side(masked):
        extent *= longer / extent.max()
    else:
        extent /= min(pixel_size)
    rows, columns = (max(round(side), 1) for side in extent.tolist())
    if rows * columns > MOST_PIXELS or rows * columns * slices > MOST_VOXELS:
        raise BadImage(
            f"it would be resampled to {columns:,} x {rows:,} pixels, which is over the limit; lower "
            "preprocess.size, or raise preprocess.spacing_mm"
        )
    return rows, columns


def resized(
    image: Image, mask: Array | None, shape: tuple[int, int], interpolation: Interpolation
) -> tuple[Image, Array | None]:
    if mask is not None:
        mask = np.stack([_resize(plane.astype(np.float32), shape) >= 0.5 for plane in mask])
        if not mask.any():
            raise BadImage(
                "its mask vanishes when resized; raise preprocess.size, or lower preprocess.spacing_mm"
            )
    down, across = image.shape[1] / shape[0], image.shape[2] / shape[1]
    values = np.stack([_resize(plane, shape, interpolation) for plane in image.values])
    return image.regridded(values, (0, (down - 1) / 2, (across - 1) / 2), (1, down, across)), mask


def _resize(plane: Array, shape: tuple[int, int], interpolation: Interpolation = "linear") -> Array:
    """Pillow widens the filter when shrinking, which is the anti-aliasing."""
    return np.asarray(PIL.Image.fromarray(plane).resize(shape[::-1], FILTERS[interpolation]))


def right_is_brighter(image: Array) -> bool:
    half = image.shape[-1] // 2
    return bool(half and image[..., -half:].sum(dtype=np.float64) > image[..., :half].sum(dtype=np.float64))


def mirrored(image: Image, mask: Array | None) -> tuple[Image, Array | None]:
    turned = image.regridded(image.values[..., ::-1], (0, 0, image.shape[2] - 1), (1, 1, -1))
    return turned, None if mask is None else mask[..., ::-1]
