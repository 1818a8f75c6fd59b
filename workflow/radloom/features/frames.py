"""Shrinking and filtering of small frames."""

from functools import lru_cache

import cv2
import numpy as np

from radloom.base import Array
from radloom.images.shrinking import resize

SIDE = 128  # lengths are given for a frame of this size; a smaller one is not enlarged


def shrink_mask(mask: Array, side: int = SIDE) -> Array:
    """Never empty, however thin the mask."""
    share = shrink(mask.astype(np.float32), side)
    return np.asarray(share >= min(0.5, share.max() / 2))


def slopes(values: Array) -> tuple[Array, Array]:
    """Central differences, down and across."""
    padded = np.pad(values / 2, 1, mode="edge")
    return padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]


def gradient(values: Array) -> Array:
    down, across = slopes(values)
    return np.asarray(np.sqrt(down * down + across * across))


def erode(image: Array, width: int) -> Array:
    """The least value in a square around each pixel."""
    return cv2.erode(image, np.ones((width, width), np.uint8))


def dilate(image: Array, width: int) -> Array:
    """The greatest value in a square around each pixel."""
    return cv2.dilate(image, np.ones((width, width), np.uint8))


def distance_inside(mask: Array) -> Array:
    """From each pixel to the nearest that is not in the mask."""
    found = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(np.sqrt(np.rint(found * found)))  # OpenCV's last bit varies with its build


def shrink(image: Array, side: int = SIDE) -> Array:
    factor = min(1, side / max(image.shape))
    return resize(image, tuple(max(1, round(size * factor)) for size in image.shape))


def blur(image: Array, sigma: float) -> Array:
    """A Gaussian mean. On a small frame, two matrix products beat any filter routine."""
    return np.asarray(_gaussian(image.shape[-2], sigma) @ image @ _gaussian(image.shape[-1], sigma).T)


@lru_cache(maxsize=512)
def _gaussian(size: int, sigma: float) -> Array:
    weights = np.exp(-0.5 * (np.arange(1 - size, size) / sigma) ** 2)
    weights = np.where(weights > 1e-6, weights, 0).astype(np.float32)
    matrix = np.lib.stride_tricks.sliding_window_view(weights, size)[::-1]
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))
