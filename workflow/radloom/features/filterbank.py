"""Gabor magnitudes by the cropped-spectrum method.

A Gabor filter is a small Gaussian patch of the spectrum. Inverting that patch alone, at 1/stride of
the image's size, gives the response on a lattice. The patch's position only changes the phase.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Box

REACH = 4.5  # in σ: how far a filter sees, and so how much surrounding image is transformed
BAND = 5.0  # in spectral σ: beyond it, a filter passes under 4 parts in a million
WORTH_REDOING = 1.4  # a transform with this much more area than a scale needs is made again, smaller


def lattice(box: Box, stride: int) -> Box:
    """The rows and columns stride//2, stride//2 + stride, ... of the image that fall in the box."""
    rows, columns = (
        slice(side.start + (stride // 2 - side.start) % stride, side.stop, stride) for side in box
    )
    return rows, columns


class FilterBank:
    """Filters one box of an image, mirrored at the image's edges. Ask for the widest filters first."""

    def __init__(self, image: Array, box: Box) -> None:
        self._image, self._box = image, box
        self._spectrum = np.empty((0, 0), np.complex64)
        self._margin = 0

    def magnitudes(self, frequency: float, sigma: float, orientations: int, stride: int) -> Iterator[Array]:
        """Each orientation's magnitude on the lattice. `stride` is 1, or a power of two up to σ/2."""
        self._transform(math.ceil(REACH * sigma), stride)
        height, width = self._spectrum.shape
        rows, columns = lattice(self._box, stride)
        top = rows.start - self._box[0].start + self._margin
        left = columns.start - self._box[1].start + self._margin
        kept_rows, kept_columns = (len(range(side.start, side.stop, stride)) for side in (rows, columns))
        wide = np.empty((kept_rows, width // stride), np.complex64)
        for orientation in range(orientations):
            angle = orientation * math.pi / orientations
            first_row, down = _response(height, frequency * math.sin(angle), sigma, top, stride)
            first_column, across = _response(width, frequency * math.cos(angle), sigma, left, stride)
            tall = np.empty((height // stride, len(across)), np.complex64)
            tall[len(down) :] = 0
            for source_rows, target_rows in _wrapped(first_row, len(down), height):
                for source_columns, target_columns in _wrapped(first_column, len(across), width):
                    tall[target_rows, target_columns] = self._spectrum[source_rows, source_columns]
            tall[: len(down)] *= down[:, None]
            tall = scipy.fft.ifft(tall, axis=0, overwrite_x=True, norm="forward")
            np.multiply(tall[:kept_rows], across, out=wide[:, : len(across)])
            wide[:, len(across) :] = 0
            yield np.abs(scipy.fft.ifft(wide, overwrite_x=True, norm="forward")[:, :kept_columns])

    def _transform(self, margin: int, stride: int) -> None:
        sizes = [_fast_size(side.stop - side.start + 2 * margin, stride) for side in self._box]
        fits = self._margin >= margin and not any(size % stride for size in self._spectrum.shape)
        if fits and self._spectrum.size < WORTH_REDOING * math.prod(sizes):
            return
        window, padding = [], []
        for side, size, limit in zip(self._box, sizes, self._image.shape, strict=True):
            start = side.start - margin
            window.append(slice(max(start, 0), start + size))
            padding.append((max(-start, 0), max(start + size - limit, 0)))
        self._spectrum = scipy.fft.fft2(np.pad(self._image[tuple(window)], padding, mode="symmetric"))
        self._margin = margin


def slice_magnitudes(planes: Array, points: Box, sigma: float, orientations: int) -> Iterator[Array]:
    """Each orientation's magnitude at a wavelength of σ, at the same `points` of every slice.

    The filter is separable. For many small slices, a matrix product along each axis beats their transforms.
    """
    slices, rows, columns = planes.shape
    lines = planes.transpose(1, 0, 2).reshape(-1, columns)
    for orientation in range(orientations):
        angle = orientation * math.pi / orientations
        down = _mirrored_filter(rows, math.sin(angle) / sigma, sigma)[points[0]]
        across = np.ascontiguousarray(_mirrored_filter(columns, math.cos(angle) / sigma, sigma)[points[1]].T)
        filtered = (lines @ across.view(np.float32)).view(np.complex64)
        yield np.abs(down @ filtered.reshape(rows, -1)).reshape(len(down), slices, -1).transpose(1, 0, 2)


@lru_cache(maxsize=512)
def _mirrored_filter(size: int, frequency: float, sigma: float) -> Array:
    """(size, size): one axis of a filter, on a line that is mirrored at both ends."""
    offsets = np.arange(-math.ceil(REACH * sigma), math.ceil(REACH * sigma) + 1)
    taps = np.exp(-(offsets**2) / (2 * sigma**2) + 2j * math.pi * frequency * offsets)
    periodic = np.zeros(2 * size, np.complex64)
    np.add.at(periodic, offsets % (2 * size), taps / (math.sqrt(2 * math.pi) * sigma))
    at = np.arange(size)
    return np.asarray(periodic[at[:, None] - at] + periodic[at[:, None] + at + 1])


def _fast_size(least: int, stride: int) -> int:
    return int(stride * scipy.fft.next_fast_len(-(-least // stride), real=True))


@lru_cache(maxsize=1024)
def _response(size: int, centre: float, sigma: float, origin: int, stride: int) -> tuple[int, Array]:
    """One axis of a filter's spectrum: its first bin, and weights that put pixel `origin` first."""
    half = min(BAND / (2 * math.pi * sigma), 0.49 / stride)
    bins = np.arange(math.ceil((centre - half) * size), math.floor((centre + half) * size) + 1)
    gaussian = np.exp(-2 * (math.pi * sigma * (bins / size - centre)) ** 2) / size
    return int(bins[0]), (gaussian * np.exp(2j * math.pi * bins * origin / size)).astype(np.complex64)


def _wrapped(first: int, length: int, size: int) -> list[tuple[slice, slice]]:
    """Source and target slices for `length` bins that may run over the end of a periodic axis."""
    start = first % size
    head = min(length, size - start)
    pieces = [(slice(start, start + head), slice(0, head))]
    return pieces if head == length else [*pieces, (slice(0, length - head), slice(head, length))]
