"""Gabor magnitudes by the cropped-spectrum method.

A Gabor filter is a small Gaussian patch of the spectrum. Inverting that patch alone, at 1/stride of
the image's size, gives the response on a lattice. The patch's position only changes the phase.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Box

REACH = 4.5  # in σ: how far a filter sees, and so how much surrounding image is transformed
BAND = 5.0  # in spectral σ: beyond it, a filter passes under 4 parts in a million
TAP_REACH = 6.0  # in σ, for a filter that is applied as a matrix. A flat image then gives no response
FEW_ROWS = 80  # up to here, a matrix down the columns beats a transform, which would be mostly margin
WORTH_REDOING = 1.4  # a transform with this much more area than a scale needs is made again, smaller


class Piece(NamedTuple):
    """A run of bins: where it lies in the spectrum, and where in a filter's patch."""

    source: slice
    target: slice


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
        self._axes = (1,) if len(image) <= FEW_ROWS else (0, 1)  # those that are transformed
        self._spectrum = np.empty((0, 0), np.complex64)
        self._margin = 0

    def magnitudes(self, frequency: float, sigma: float, orientations: int, stride: int) -> Iterator[Array]:
        """Each orientation's magnitude on the lattice. `stride` is 1, or a power of two up to σ/2."""
        self._transform(math.ceil(REACH * sigma), stride)
        width = self._spectrum.shape[1]
        rows, columns = lattice(self._box, stride)
        left = columns.start - self._box[1].start + self._margin
        wide = np.empty((_length(rows), width // stride), np.complex64)
        for orientation in range(orientations):
            angle = orientation * math.pi / orientations
            first, across = _response(width, frequency * math.cos(angle), sigma, left, stride)
            tall = self._filter_down(
                rows, _wrapped(first, len(across), width), frequency * math.sin(angle), sigma
            )
            np.multiply(tall, across, out=wide[:, : len(across)])
            wide[:, len(across) :] = 0
            yield np.abs(scipy.fft.ifft(wide, overwrite_x=True, norm="forward")[:, : _length(columns)])

    def _filter_down(self, rows: slice, bins: list[Piece], frequency: float, sigma: float) -> Array:
        """(rows, bins): the response at these rows of the image, still as a spectrum along each."""
        height = len(self._spectrum)
        if 0 not in self._axes:
            patch = np.hstack([self._spectrum[:, piece.source] for piece in bins])
            return np.asarray(_mirrored_filter(height, frequency, sigma)[rows] @ patch)
        top = rows.start - self._box[0].start + self._margin
        first, down = _response(height, frequency, sigma, top, rows.step)
        patch = np.zeros((height // rows.step, bins[-1].target.stop), np.complex64)
        for vertical in _wrapped(first, len(down), height):
            for piece in bins:
                patch[vertical.target, piece.target] = self._spectrum[vertical.source, piece.source]
        patch[: len(down)] *= down[:, None]
        return np.asarray(scipy.fft.ifft(patch, axis=0, overwrite_x=True, norm="forward")[: _length(rows)])

    def _transform(self, margin: int, stride: int) -> None:
        sizes = {
            axis: _fast_size(self._box[axis].stop - self._box[axis].start + 2 * margin, stride)
            for axis in self._axes
        }
        held = [self._spectrum.shape[axis] for axis in self._axes]
        fits = self._margin >= margin and not any(size % stride for size in held)
        if fits and math.prod(held) < WORTH_REDOING * math.prod(sizes.values()):
            return
        window, padding = [slice(None)] * 2, [(0, 0)] * 2
        for axis, size in sizes.items():
            start = self._box[axis].start - margin
            window[axis] = slice(max(start, 0), start + size)
            padding[axis] = max(-start, 0), max(start + size - self._image.shape[axis], 0)
        padded = np.pad(self._image[*window], padding, mode="symmetric")
        self._spectrum, self._margin = scipy.fft.fftn(padded, axes=self._axes), margin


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
    offsets = np.arange(-math.ceil(TAP_REACH * sigma), math.ceil(TAP_REACH * sigma) + 1)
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


def _wrapped(first: int, length: int, size: int) -> list[Piece]:
    """For `length` bins that may run over the end of a periodic axis."""
    start = first % size
    head = min(length, size - start)
    pieces = [Piece(slice(start, start + head), slice(0, head))]
    return pieces if head == length else [*pieces, Piece(slice(0, length - head), slice(head, length))]


def _length(points: slice) -> int:
    return len(range(points.start, points.stop, points.step))
