"""Which of a mask's pixels are inside. Its values are labels, unless they fade from inside to outside."""

from dataclasses import replace

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.boxes import widened
from radloom.images.image import Image, bounding_box
from radloom.images.soft_masks import (
    JPEG_BLOCK,
    LEAST_HEIGHT,
    cut_at_half,
    finds_nothing,
    is_cut_out,
    is_soft,
)

NEAR_INTEGER = 0.05  # labels that were scaled to fit 8 bits come back this far off
NOTHING = 1e-3  # values that are all below this are rounding error
BULKY = 1 << 26  # bytes
LARGE = 1 << 20  # voxels
PATCH = (1, 5, 5)  # wider than a JPEG's ripples
RIPPLE_LEVELS = 2  # JPEG moves the values near an edge by this much
LOST_IN_RIPPLES = (
    "its mask is a JPEG with labels as low as 1 or 2, which cannot be told from the compression's noise; "
    "save the original mask as PNG"
)


def select(mask: Image, label: int | None) -> Array:
    """On the mask's own grid: the pixels of that label, or of any."""
    values = _numbers(mask)
    if values.size < LARGE or label == 0:
        return _select(values, mask, label)
    # Of a large mask, only the labels are looked at, with enough of the outside to judge them.
    inside = np.zeros(values.shape, bool)
    if box := bounding_box(values):
        margins = tuple((side.stop - side.start) // 2 + 4 for side in box)
        near = widened(box, margins, values.shape)
        inside[near] = _select(values[near], mask, label)
    return inside


def _select(values: Array, mask: Image, label: int | None) -> Array:
    """`values` are the mask's numbers, or those of a box of it."""
    values = _rounded(values)
    top, lossy = values.max(), mask.encoding.format == "JPEG"
    has_ripples = lossy and values.min() == 0 < top
    if has_ripples and top <= RIPPLE_LEVELS:
        raise BadImage(LOST_IN_RIPPLES)
    if np.count_nonzero(values == top) == np.count_nonzero(values):  # one label, as in most masks
        return np.asarray(values != 0 if label is None else values == label)
    if is_soft(values, lossy):
        if finds_nothing(values):
            return np.zeros(values.shape, bool)
        if label is None and not lossy and is_cut_out(values):
            return np.asarray(values != 0)
        return cut_at_half(values, label)
    if has_ripples:
        values = _without_ripples(values)
    if label is not None:
        return np.asarray(values == label)
    if mask.values.ndim == 4 and values.all() and np.ptp(mask.values, axis=3).any():
        raise BadImage(
            "its mask is in colours, with no black outside; save it in black and white, or set mask_label"
        )
    return np.asarray(values != 0)


def compacted(mask: Image) -> Image:
    """A large mask whose zeros take no memory, since they were never written."""
    values = mask.values
    if values.nbytes < BULKY or values.ndim > 3 or mask.encoding.stored is not None:
        return mask
    sparse = np.zeros(values.shape, values.dtype)
    if box := bounding_box(values):
        sparse[box] = values[box]
    return replace(mask, values=sparse)


def is_constant(mask: Image) -> bool:
    stored = mask.values if mask.encoding.stored is None else mask.encoding.stored
    return bool((stored == stored[0, 0, 0]).all())


def _numbers(mask: Image) -> Array:
    """A number for each pixel, with zero outside."""
    encoding = mask.encoding
    if encoding.format == "DICOM" and encoding.stored is not None:
        return encoding.stored
    shown = mask.values.max(axis=3) if mask.values.ndim == 4 else mask.values
    stored = encoding.stored
    if encoding.inverted and encoding.nominal:
        stored, shown = shown, sum(encoding.nominal) - shown
    if encoding.alpha is not None and not encoding.alpha.all():  # painted on a transparent layer
        painted = select(Image(encoding.alpha), None)
        shown = shown * painted if shown[painted].any() else painted.astype(np.uint8)
    return shown if stored is None or _is_a_picture(stored, shown, mask) else stored


def _is_a_picture(stored: Array, shown: Array, mask: Image) -> bool:
    """Whether a palette or an inverted file was made to look right, and its stored numbers mean nothing.

    A program that saves a white shape on black may give white the number 0. The outside is then told
    by which of the two lines the mask's edges.
    """
    zero, black = stored == 0, shown == 0
    if (black & ~zero).any() and (zero & ~black).any():
        edge = np.ones(stored.shape[1:], bool)
        edge[1:-1, 1:-1] = False
        as_stored, as_shown = (np.count_nonzero(outside[:, edge]) for outside in (zero, black))
        if as_stored < 3 * as_shown and as_shown < 3 * as_stored:
            raise BadImage(
                "its mask stores 0 for pixels that it does not show as black, and either could be the "
                "outside; save it as plain grey, with 0 outside"
            )
        return bool(as_shown > as_stored)
    if black.any() and not zero.any():
        return True
    is_grey = mask.values.ndim == 3 or not np.ptp(mask.values, axis=3).any()
    return is_grey and is_soft(shown, lossy=False)


def _rounded(values: Array) -> Array:
    if values.dtype.kind != "f":
        return values
    values = np.nan_to_num(values, posinf=0, neginf=0)
    whole = np.rint(values)
    error = np.abs(values - whole).max()
    if error >= (NEAR_INTEGER if whole.any() else NOTHING):
        return values
    rounding_loses_pixels = np.count_nonzero(whole) < np.count_nonzero(values)
    if rounding_loses_pixels and whole.max() == 1 and (labels := _before_division(values)) is not None:
        return labels
    return whole


def _before_division(values: Array) -> Array | None:
    """The labels of an 8-bit label map that was divided by 255 or 256. None for anything else."""
    for divisor in (255, 256):
        labels = np.rint(values * divisor)
        if np.abs(values * divisor - labels).max() < NOTHING and np.any(
            (labels > 0) & (labels < LEAST_HEIGHT)
        ):
            return None if is_soft(labels, lossy=False) else labels
    return None


def _without_ripples(values: Array) -> Array:
    """A JPEG of small labels, cleared below half of the lowest one. A lone label gets its value back."""
    values = values.astype(np.int16)
    # The outside's ripples keep touching zero, and an edge is steep. What remains lies within a label.
    least, most = scipy.ndimage.minimum_filter(values, PATCH), scipy.ndimage.maximum_filter(values, PATCH)
    within = (least > 0) & (most <= 1.5 * least)
    if not within.any():  # too small to have an interior
        within = 2 * values > values.max()
    counts = np.bincount(values[within])
    lowest = int(np.argmax(counts >= min(0.2 * counts.max(), JPEG_BLOCK)))
    usual = int(np.argmax(counts))
    if lowest <= RIPPLE_LEVELS:
        raise BadImage(LOST_IN_RIPPLES)
    if lowest >= 0.75 * usual and values[within].max() <= 1.35 * usual:
        return np.where(2 * values >= usual, usual, 0)
    return np.where(2 * values >= lowest, values, 0)
