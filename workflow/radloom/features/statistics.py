"""Statistics that several families share."""

import math
from functools import cache

import cv2
import numpy as np

from radloom.base import Array
from radloom.images.chunks import CACHED, chunks

FLAT = 0.001  # values that span less than this, on the 0 to 255 scale, count as constant
TOP_BIN = np.full(CACHED, 255, np.float32)  # NumPy is faster between two arrays than with a scalar

PERCENTILES = (1, 10, 50, 90, 99, 99.9)
SUBBAND = {
    "mean": "Mean",
    "variance": "Variance",
    "entropy": "Entropy, in bits over 256 equal bins,",
}


def to_levels(values: Array, levels: int) -> Array:
    """Grey levels counted from 0. At most 256."""
    scaled = values * np.float32(levels / 256)
    return np.clip(scaled, 0, levels - 1, out=scaled).astype(np.uint8)


def histogram(codes: Array) -> Array:
    """Counts of each value in a flat uint8 array. `np.bincount` would first widen every byte to 64 bits."""
    counts = np.zeros(256)
    for chunk in chunks(codes):
        counts += _count(chunk)
    return counts


def _count(codes: Array) -> Array:
    """In float32, which is exact for one chunk."""
    return cv2.calcHist([codes[None]], [0], None, [256], [0, 256]).ravel()


def entropy(shares: Array) -> Array:
    """Entropy in bits along the last axis."""
    return np.asarray(0.0 - np.vecdot(shares, np.log2(np.maximum(shares, 1e-300))))


def moments(values: Array, flat: float = FLAT) -> tuple[float, float, float, float]:
    """Mean, variance, skewness and excess kurtosis."""
    mean = float(values.mean(dtype=np.float64))
    sums = np.zeros(3)
    for chunk in chunks(values):
        centred = chunk.astype(np.float64)
        centred -= mean
        squared = centred * centred
        sums += (centred @ centred, squared @ centred, squared @ squared)
    second, third, fourth = (sums / len(values)).tolist()
    if second < flat**2 and values.max() - values.min() < flat:
        return mean, second, 0.0, 0.0
    return mean, second, third / second**1.5, fourth / second**2 - 3


def subband_statistics(name: str, values: Array, flat: float = FLAT) -> dict[str, float]:
    """Mean, variance and entropy of a sub-band's flat float32 values."""
    size = len(values)
    low, high = float(values.min()), float(values.max())
    mean = float(values.sum()) / size
    bin_width = max(high - low, flat) / 256
    counts, squares = np.zeros(256), 0.0
    for chunk in chunks(values):
        scratch = chunk - mean
        squares += float(scratch @ scratch)
        np.subtract(chunk, low, out=scratch)
        scratch /= bin_width
        counts += _count(np.minimum(scratch, TOP_BIN[: len(chunk)], out=scratch).astype(np.uint8))
    bits = float(entropy(counts / size)) if high - low >= flat else 0.0
    return {f"{name}_mean": mean, f"{name}_variance": squares / size, f"{name}_entropy": bits}


def subband_columns(name: str, subject: str) -> dict[str, str]:
    return {f"{name}_{statistic}": f"{text} of {subject}" for statistic, text in SUBBAND.items()}


def tails(name: str, values: Array, percentiles: tuple[float, ...] = PERCENTILES) -> dict[str, float]:
    """A map's percentiles, deviation, skewness and kurtosis: where a small lesion shows."""
    ordered = np.sort(values)
    found = ordered[[round(percentile / 100 * (len(ordered) - 1)) for percentile in percentiles]].tolist()
    _, variance, skewness, kurtosis = moments(ordered, flat=1e-4)
    found += [math.sqrt(variance), math.asinh(skewness), math.asinh(kurtosis)]
    return dict(zip(_tail_names(name, percentiles), found, strict=True))


@cache
def _tail_names(name: str, percentiles: tuple[float, ...]) -> list[str]:
    return list(tail_columns(name, "", percentiles))


def tail_columns(name: str, subject: str, percentiles: tuple[float, ...] = PERCENTILES) -> dict[str, str]:
    return {
        f"{name}_p{value:g}".replace(".", ""): f"Percentile {value:g} of {subject}" for value in percentiles
    } | {
        f"{name}_deviation": f"Standard deviation of {subject}",
        f"{name}_skewness": f"asinh of the skewness of {subject}",
        f"{name}_kurtosis": f"asinh of the excess kurtosis of {subject}",
    }
