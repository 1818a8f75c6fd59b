"""The Fourier spectrum of the region's bounding box."""

import itertools
import math
from functools import lru_cache

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Family, NoOptions, RegionTooSmall, View
from radloom.features.voxels import Voxels

BLOCK = (199, 499)  # in 1024ths of an axis
RING_EDGES = 0.5 * 2.0 ** np.arange(-6, 1)  # octaves, in cycles per pixel

COLUMNS = {
    "fft_dc": "The DC term over the pixel count",
    "fft_block_mean": "Mean orthonormal magnitude from 199/1024 to 499/1024 cycles per pixel on both axes",
    **{
        f"fft_ring_{ring}": f"log2(1 + the variance carried by {low:.3g} to {high:.3g} cycles per pixel)"
        for ring, (low, high) in enumerate(itertools.pairwise(RING_EDGES), 1)
    },
    "fft_slope": "Slope of log mean power against log frequency, over the rings",
}


def _block(size: int) -> slice:
    return slice(-(-BLOCK[0] * size // 1024), BLOCK[1] * size // 1024 + 1)


@lru_cache(maxsize=4)
def _rings(height: int, width: int) -> tuple[Array, Array, Array, Array]:
    """The half spectrum as runs that lie in one ring: starts, rings, weights; and each ring's size."""
    across = np.fft.rfftfreq(width)
    radius = np.hypot(np.fft.fftfreq(height)[:, None], across)
    ring = np.searchsorted(RING_EDGES, radius.ravel())
    # Every column but the first and the Nyquist one also stands for its mirror image.
    weight = np.tile(np.where((across == 0) | (across == 0.5), 1, 2), height)
    starts = np.flatnonzero(np.diff(3 * ring + weight, prepend=-1))
    return starts, ring[starts], weight[starts], np.bincount(ring, weight, len(RING_EDGES) + 1)[1:-1]


def compute(view: View, _: NoOptions) -> dict[str, float]:
    mean = float(view.values.mean(dtype=np.float64))
    centred = view.image[view.box] - np.float32(mean)
    if min(centred.shape) < 3:
        raise RegionTooSmall("fft", "3 rows and 3 columns")
    if view.inside is not None:
        centred *= view.inside
    return _describe(mean, *_spectrum(centred), centred.size)


def pooled(voxels: Voxels, _: NoOptions) -> dict[str, float]:
    """The slices of the region's box share one spectrum: the mean of their magnitudes, and of their power."""
    mean = float(voxels.values.mean(dtype=np.float64))
    if min(voxels.inside.shape[1:]) < 3:
        return dict.fromkeys(COLUMNS, math.nan) | {"fft_dc": mean}
    planes = zip(voxels.image.values[voxels.box], voxels.inside, strict=True)
    block_means, powers, sizes = zip(
        *(_spectrum((plane - np.float32(mean)) * inside) for plane, inside in planes if inside.any()),
        strict=True,
    )
    return _describe(
        mean,
        float(np.mean(block_means)),
        np.mean(powers, axis=0),
        sizes[0],
        voxels.inside[0].size,
        voxels.flat**2,
    )


def _spectrum(centred: Array) -> tuple[float, Array, Array]:
    """The block's mean magnitude, and each ring's power and size."""
    magnitude = np.abs(scipy.fft.rfft2(centred, norm="ortho"))
    block_mean = magnitude[_block(centred.shape[0]), _block(centred.shape[1])].mean()

    starts, ring, weight, sizes = _rings(*centred.shape)
    runs = np.add.reduceat(np.square(magnitude, out=magnitude).ravel(), starts)
    power = np.bincount(ring, runs * weight, len(RING_EDGES) + 1)[1:-1]
    return block_mean, power, sizes


def _describe(
    mean: float, block_mean: float, power: Array, sizes: Array, pixels: int, least: float = 1e-6
) -> dict[str, float]:
    filled = np.flatnonzero(power > least * sizes)
    slope = np.polyfit(filled, np.log2(power[filled] / sizes[filled]), 1)[0] if len(filled) > 1 else 0
    values = (mean, block_mean, *np.log2(1 + power / pixels), slope)
    return dict(zip(COLUMNS, map(float, values), strict=True))


FAMILY = Family(
    NoOptions,
    compute,
    lambda _: COLUMNS,
    lambda _: "the Fourier DC term, a high-frequency block mean, the power in six octaves and its slope",
    pooled=pooled,
)
