"""Gabor magnitudes by the cropped-spectrum method.

A Gabor filter is a small Gaussian patch of the spectrum. Inverting that patch alone, at 1/stride of
the image's size, gives the response on a lattice. The patch's position only changes the phase.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Box

REACH = 4.5  # in σ: how far a filter sees, and so how much surrounding image is transformed
BAND = 5.0  # in spectral σ: beyond it, a filter passes under 4 parts in a million
TAP_REACH = 6.0  # in σ, for a filter that is applied as a matrix. A flat image then gives no response
FEW_ROWS = 80  # up to here, a matrix down the columns beats a transform, which would be mostly margin
TOGETHER = 100_000  # points of the lattice, over the orientations that are filtered at once
FILTERING_COST = 20  # of a scale at every pixel, in transforms of the same area


class Piece(NamedTuple):
    """A run of bins: where it lies in the spectrum, and where in a filter's patch."""

    source: slice
    target: slice


type Band = list[Piece]  # the bins that a filter passes along one axis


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
        angles = [orientation * math.pi / orientations for orientation in range(orientations)]
        horizontal = tuple(frequency * math.cos(angle) for angle in angles)
        vertical = tuple(frequency * math.sin(angle) for angle in angles)
        bands, across = _responses(width, horizontal, sigma, left, stride)
        # Small patches are inverted together, since each call has a cost of its own.
        together = min(max(1, TOGETHER * stride**2 // self._spectrum.size), orientations)
        buffer = np.empty((together, _length(rows), width // stride), np.complex64)  # fresh memory is slow
        passed = across.shape[1]
        for group in (slice(start, start + together) for start in range(0, orientations, together)):
            wide = buffer[: len(bands[group])]
            np.multiply(
                self._filter_down(rows, bands, vertical, sigma, group),
                across[group, None],
                out=wide[..., :passed],
            )
            wide[..., passed:] = 0
            yield from np.abs(scipy.fft.ifft(wide, overwrite_x=True, norm="forward")[..., : _length(columns)])

    def _filter_down(
        self, rows: slice, bands: list[Band], frequencies: tuple[float, ...], sigma: float, group: slice
    ) -> Array:
        """(filters, rows, bins): a group's responses at these rows of the image, as spectra along each."""
        height, bands = len(self._spectrum), bands[group]
        if 0 not in self._axes:
            matrices = [_mirrored_filter(height, each, sigma)[rows] for each in frequencies[group]]
            held = [np.hstack([self._spectrum[:, piece.source] for piece in band]) for band in bands]
            return np.asarray(np.array(matrices) @ np.array(held))
        top = rows.start - self._box[0].start + self._margin
        row_bands, down = _responses(height, frequencies, sigma, top, rows.step)
        width = sum(_length(piece.source) for piece in bands[0])
        patches = np.zeros((len(bands), height // rows.step, width), np.complex64)
        for patch, own_rows, own_columns in zip(patches, row_bands[group], bands, strict=True):
            for row, column in product(own_rows, own_columns):
                patch[row.target, column.target] = self._spectrum[row.source, column.source]
        patches[:, : down.shape[1]] *= down[group, :, None]
        return np.asarray(
            scipy.fft.ifft(patches, axis=1, overwrite_x=True, norm="forward")[:, : _length(rows)]
        )

    def _transform(self, margin: int, stride: int) -> None:
        sizes = {
            axis: _fast_size(self._box[axis].stop - self._box[axis].start + 2 * margin, stride)
            for axis in self._axes
        }
        held = [self._spectrum.shape[axis] for axis in self._axes]
        fits = self._margin >= margin and not any(size % stride for size in held)
        needed = math.prod(sizes.values())
        wasted = (math.prod(held) - needed) * FILTERING_COST / stride**2
        if fits and wasted < needed:  # a smaller transform would cost more than it saves
            return
        window, padding = [slice(None)] * 2, [(0, 0)] * 2
        for axis, size in sizes.items():
            start = self._box[axis].start - margin
            window[axis] = slice(max(start, 0), start + size)
            padding[axis] = max(-start, 0), max(start + size - self._image.shape[axis], 0)
        del self._spectrum  # so that the new one can take its memory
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


@lru_cache(maxsize=128)
def _responses(
    size: int, centres: tuple[float, ...], sigma: float, origin: int, stride: int
) -> tuple[list[Band], Array]:
    """One axis of each filter's spectrum: its bins, and weights that put pixel `origin` first."""
    half = min(BAND / (2 * math.pi * sigma), 0.49 / stride)
    centre, length = np.array(centres)[:, None], math.floor(2 * half * size) + 1
    bins = np.ceil((centre - half) * size) + np.arange(length)
    gaussian = np.exp(-2 * (math.pi * sigma * (bins / size - centre)) ** 2) / size
    gaussian[bins > (centre + half) * size] = 0
    weights = (gaussian * np.exp(2j * math.pi * bins * origin / size)).astype(np.complex64)
    return [_wrapped(int(first), length, size) for first in bins[:, 0]], weights


def _wrapped(first: int, length: int, size: int) -> Band:
    """For `length` bins that may run over the end of a periodic axis."""
    start = first % size
    head = min(length, size - start)
    pieces = [Piece(slice(start, start + head), slice(0, head))]
    return pieces if head == length else [*pieces, Piece(slice(0, length - head), slice(head, length))]


def _length(points: slice) -> int:
    return len(range(points.start, points.stop, points.step or 1))
