"""Cuts a region and its surroundings out of an image, so that no filter can see anything farther."""

import math

import numpy as np
import scipy

from radloom.base import Array
from radloom.images.image import Image

# The surroundings reach this share of the region's radius, and this many pixels more.
# That holds the widest ring of the `margin` family.
SHARE, PIXELS = 0.6, 8


def isolate(image: Image, mask: Array) -> tuple[Image, Array]:
    """The crop, and the mask on it. In each slice, a pixel beyond the surroundings repeats the nearest."""
    reaches = SHARE * np.sqrt(mask.sum(axis=(1, 2)) / math.pi) + PIXELS
    border = int(reaches.max())
    ((slices, *sides),) = scipy.ndimage.find_objects(mask.view(np.uint8))
    box = (slices, *(slice(max(side.start - border, 0), side.stop + border) for side in sides))
    values, mask = image.values[box].copy(), mask[box]
    least = values[mask].min()
    for plane, inside, reach in zip(values, mask, reaches[slices], strict=True):
        if inside.any():
            repeat_beyond(plane, inside, reach)
        else:
            plane[:] = least
    return image.regridded(values, origin=tuple(side.start for side in box)), mask


def repeat_beyond(plane: Array, inside: Array, reach: float) -> None:
    """In place: each pixel that is farther than `reach` from the mask repeats the nearest that is not."""
    far = scipy.ndimage.distance_transform_edt(~inside) > reach
    nearest = scipy.ndimage.distance_transform_edt(far, return_distances=False, return_indices=True)
    plane[:] = plane[tuple(nearest)]
