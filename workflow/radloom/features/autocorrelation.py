"""Moran's I and Geary's C, with each pair of voxels weighted by one over its distance.

A sum over pairs is a convolution, and so a sum over frequencies. The weights are even along each axis, so a
real transform of cosines and sines does it, as three matrix products. In a large region distant pairs
dominate, and the weights' spectrum is nearly flat at high frequencies. Those are then summed as one.
"""

import math
from functools import lru_cache

import numpy as np

from radloom.base import Array

EXACT_SIDE = 20  # a region of up to this many voxels cubed keeps every frequency
MOST_VALUES = 1 << 22  # of a spectrum that is held at one time


def moran_and_geary(values: Array, inside: Array, spacing: tuple[float, ...]) -> tuple[float, float]:
    """`values` are those of the mask `inside`. Both are undefined for a constant region."""
    count, centred = len(values), values - values.mean(dtype=np.float64)
    squares = float(centred @ centred)
    if not squares:
        return math.nan, math.nan
    centred *= math.sqrt(count / squares)
    fields = np.zeros((3, *inside.shape), np.float32)
    fields[0], fields[1][inside] = inside, centred
    np.square(fields[1], out=fields[2])

    share = min(1.0, EXACT_SIDE / count ** (1 / 3))
    kept = tuple(math.ceil(share * size) + 1 for size in inside.shape)
    (up, _, frequencies), (down, *_), (across, *_) = map(_basis, inside.shape, kept, strict=True)
    weights, rest = _weights(inside.shape, kept, spacing)
    planes = (down @ (fields.reshape(-1, across.shape[1]) @ across.T).reshape(*fields.shape[:3], -1)).reshape(
        3, len(inside), -1
    )
    # Over the pairs: the weights, the products of both values, and the square of one.
    sums, together = np.full(3, rest * count), max(MOST_VALUES // planes.shape[2], 1)
    for part in (slice(start, start + together) for start in range(0, len(up), together)):
        ones, plain, squared = (up[part] @ planes).reshape(3, -1)
        own = weights[frequencies[part]].ravel()
        weighted = own * ones
        sums += weighted @ ones, (own * plain) @ plain, weighted @ squared
    total, products, one_square = sums.tolist()
    return products / total, (count - 1) / count * (one_square - products) / total


@lru_cache(maxsize=256)
def _basis(size: int, kept: int) -> tuple[Array, Array, Array]:
    """For a line padded to twice its size: the lowest orthonormal cosines and sines, as rows; the transform
    of an even line of weights; and each row's frequency."""
    cosines, sines = np.arange(kept), np.arange(1, min(kept, size))
    angles = np.pi * np.arange(size) / size
    rows = np.concatenate([np.cos(np.outer(cosines, angles)), np.sin(np.outer(sines, angles))])
    even, frequencies = rows[:kept] * np.where(np.arange(size), 2, 1), np.concatenate([cosines, sines])
    rows *= np.sqrt(np.where(frequencies % size, 1, 0.5) / size)[:, None]
    return rows.astype(np.float32), even.astype(np.float32), frequencies


def _weights(
    shape: tuple[int, ...], kept: tuple[int, ...], spacing: tuple[float, ...]
) -> tuple[Array, float]:
    """The mean of their spectrum beyond the kept frequencies, and before it the kept part less that mean."""
    (_, up, first), (_, down, second), (_, across, third) = map(_basis, shape, kept, strict=True)
    z, y, x = (
        np.square(np.arange(size, dtype=np.float32) * np.float32(step))
        for size, step in zip(shape, spacing, strict=True)
    )
    squared = z[:, None, None] + y[:, None] + x
    squared[0, 0, 0] = np.inf  # a voxel is no pair with itself
    spectrum = up @ (down @ (1 / np.sqrt(squared) @ across.T)).reshape(len(z), -1)
    spectrum = spectrum.reshape(kept).take(second, axis=1).take(third, axis=2)
    if not (others := 8 * math.prod(shape) - len(first) * len(second) * len(third)):
        return spectrum, 0.0
    # The whole spectrum sums to the weight at no distance, which is 0.
    rest = -float(spectrum.sum(axis=(1, 2), dtype=np.float64)[first].sum()) / others
    return spectrum - np.float32(rest), rest
