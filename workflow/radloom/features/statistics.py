"""Statistics that several families share."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image

from radloom.base import Array

FLAT = 0.001  # values that span less than this, on the 0 to 255 scale, count as constant
CACHED = 1 << 16  # this many values and their temporaries stay in the processor's cache
TOP_BIN = np.full(CACHED, 255, np.float32)  # NumPy is faster between two arrays than with a scalar

PERCENTILES = (1, 10, 50, 90, 99, 99.9)
SUBBAND = {
    "mean": "Mean",
    "variance": "Variance",
    "entropy": "Entropy, in bits over 256 equal bins,",
}


def chunks(values: Array) -> Iterator[Array]:
    return (values[start : start + CACHED] for start in range(0, len(values), CACHED))


def to_levels(values: Array, levels: int) -> Array:
    """Grey levels counted from 0. At most 256."""
    scaled = values * np.float32(levels / 256)
    return np.clip(scaled, 0, levels - 1, out=scaled).astype(np.uint8)


def histogram(codes: Array) -> Array:
    """Counts of each value in a flat uint8 array. `np.bincount` would first widen every byte to 64 bits."""
    if len(codes) < CACHED:
        return np.array(Image.frombuffer("L", (len(codes), 1), codes, "raw", "L", 0, 1).histogram(), np.intp)
    # Read as four channels, so that runs of one value do not queue on a single counter.
    whole = len(codes) // 4
    channels = Image.frombuffer("RGBA", (whole, 1), codes, "raw", "RGBA", 0, 1).histogram()
    rest = np.bincount(codes[4 * whole :], minlength=256)
    return np.asarray(np.array(channels, np.intp).reshape(4, 256).sum(axis=0) + rest)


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
    if values.max() - values.min() < flat:
        return mean, second, 0.0, 0.0
    return mean, second, third / second**1.5, fourth / second**2 - 3


def subband_statistics(name: str, values: Array, flat: float = FLAT) -> dict[str, float]:
    """Mean, variance and entropy of a sub-band's flat float32 values."""
    size = len(values)
    low, high = float(values.min()), float(values.max())
    mean = float(values.sum()) / size
    bin_width = np.float32(max(high - low, flat) / 256)
    codes = np.empty(size, np.uint8)
    squares = 0.0
    for chunk, out in zip(chunks(values), chunks(codes), strict=True):
        scratch = chunk - np.float32(mean)
        squares += float(scratch @ scratch)
        np.subtract(chunk, np.float32(low), out=scratch)
        scratch /= bin_width
        out[:] = np.minimum(scratch, TOP_BIN[: len(chunk)], out=scratch)
    bits = float(entropy(histogram(codes) / size)) if high - low >= flat else 0.0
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
