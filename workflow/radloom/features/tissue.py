"""Finds the tissue, and frames it at a standard size so that scales follow the organ or lesion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Box, View, bounding_box
from radloom.features.frames import SIDE, blur, dilate, distance_inside, erode, gradient, shrink, shrink_mask
from radloom.images.shrinking import resize

SCALES = {1: 0.7, 2: 1.5, 3: 3, 4: 6, 5: 12}  # Gaussian σ
RIM = 0.22  # of the tissue's greatest depth: skull or skin, left out of the core
BACKGROUND = 0.3  # of the mean of the brighter pixels
GAP = 9
ALL_TISSUE = 0.92  # an image that is this full has no outline worth finding
SMALLEST = 0.02  # of the image: anything less is a label or a speck
LEAST_LEVEL = 8.0  # keeps ratios finite in dark tissue


@dataclass
class Tissue:
    box: Box  # the frame, in the working image
    image: Array  # the frame, over the core's median
    depth: Array  # distance from the outline, as a share of the greatest
    core: Array
    level: float  # that median, in grey levels

    @property
    def unit(self) -> float:
        return float(max(self.image.shape) / SIDE)

    def pixels(self, length: float) -> int:
        return max(1, round(length * self.unit))

    @cached_property
    def smoothed(self) -> dict[int, Array]:
        """By scale, Gaussian means over the core alone, so that the rim does not bleed in."""
        weights = self.core.astype(np.float32)
        pair = np.stack([self.image * weights, weights])
        sums = {scale: blur(pair, sigma * self.unit) for scale, sigma in SCALES.items()}
        return {scale: total / np.maximum(weight, 1e-6) for scale, (total, weight) in sums.items()}

    def slope(self, scale: int) -> Array:
        return gradient(self.smoothed[scale]) * np.float32(SCALES[scale] * self.unit)

    def core_at(self, points: Box) -> Array:
        """The core, on a lattice of the working image."""
        found = np.pad(self.core, 1)
        for axis, (own, asked, size) in enumerate(zip(self.box, points, self.core.shape, strict=True)):
            position = (np.arange(asked.start, asked.stop, asked.step) - own.start + 0.5) / (
                own.stop - own.start
            )
            found = found.take(np.floor(position * size).astype(int) + 1, axis, mode="clip")
        return found


def find_tissue(view: View) -> Tissue:
    """The mask, if there is one. Otherwise the largest bright object, with its holes filled."""
    if view.inside is not None:
        box, image = view.box, shrink(view.grey[view.box])
        core = shrink_mask(view.inside)
        depth = _depth(core)
    else:
        found = _foreground(shrink(view.grey))
        box = enlarge(bounding_box(found), found.shape, view.grey.shape)
        image = shrink(view.grey[box])
        depth = resize(_depth(found[bounding_box(found)]), image.shape)
        core = depth > (0 if found.all() else RIM * depth.max())
    level = max(float(np.median(image[core])), LEAST_LEVEL)
    return Tissue(box, image / np.float32(level), depth / depth.max(), core, level)


def enlarge(box: Box, small: tuple[int, ...], large: tuple[int, ...]) -> Box:
    """A box of a shrunken image, in the image itself."""
    rows, columns = (
        slice(side.start * whole // part, -(-side.stop * whole // part))
        for side, whole, part in zip(box, large, small, strict=True)
    )
    return rows, columns


def log_level(values: Array) -> Array:
    """Ratios are compared on a log scale, which tames a very bright lesion."""
    return np.asarray(np.log(np.maximum(values, 0) + np.float32(0.1)))


def _depth(inside: Array) -> Array:
    return distance_inside(np.pad(inside, 1))[1:-1, 1:-1].copy()


def bright_parts(image: Array) -> tuple[Array, Array]:
    """The bright objects, numbered from 1, and their sizes."""
    smooth = blur(image, 1.0)
    bright = smooth[smooth >= smooth.mean()]
    # Opening cuts the thin bridges by which burnt-in text would join the tissue.
    found = smooth > BACKGROUND * (bright.mean() if len(bright) else 0)
    parts, _ = scipy.ndimage.label(dilate(erode(found.view(np.uint8), 3), 3))
    return parts, np.bincount(parts.ravel(), minlength=2)[1:]


def _foreground(image: Array) -> Array:
    parts, sizes = bright_parts(image)
    if sizes.max() < SMALLEST * image.size:
        return np.ones(image.shape, bool)
    # Closing seals gaps in a rim, such as a skull, so that what it encloses is a hole.
    largest = np.pad(parts == sizes.argmax() + 1, GAP)
    gaps, _ = scipy.ndimage.label(dilate(largest.view(np.uint8), GAP) == 0)
    filled = erode((gaps != gaps[0, 0]).view(np.uint8), GAP)[GAP:-GAP, GAP:-GAP] > 0
    return np.asarray(filled | (filled.mean() > ALL_TISSUE))
