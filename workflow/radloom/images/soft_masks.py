"""Soft masks, whose values fade from inside to outside: how they differ from label maps, and where to cut."""

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.boxes import Box, box_around, widened

LEAST_HEIGHT = 16  # whole numbers that span less than this are labels, except in a JPEG
MANY_LEVELS = 32
MANY_SPECKS = 20
MOST_LABELS = 1000  # of a label map that was scaled to fractions
SAMPLE = 100_000  # pixels
MANY_FRACTIONS = 8  # a probability that was rounded to tenths has more
FAINT = 0.1  # of a soft mask's height
RIPPLE = 0.03  # likewise: how far lossy compression moves a flat region
NEIGHBOURS = (1, 3, 3)
JPEG_BLOCK = 64  # pixels that JPEG compresses together
SIDE_BY_SIDE = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool)  # neighbours, without the diagonal ones


def is_soft(values: Array, lossy: bool) -> bool:
    """Whether the values between the least and the greatest are an edge or noise, rather than regions."""
    low, top = float(values.min()), float(values.max())
    fractions = _has_fractions(values)
    if fractions and (low != 0 or len(np.unique(values[values != 0][:SAMPLE])) > MOST_LABELS):
        return True
    if not fractions and top - low < LEAST_HEIGHT:
        return False
    if lossy:
        return True
    levels, ranks = _ranked(values)
    if len(levels) > 2 and levels[-2] - low < FAINT * (top - low) and _has_a_rim(ranks):
        return False
    if len(levels) == 3 and levels[1] - low < RIPPLE * (top - low) and _is_scattered(ranks == 1):
        return True
    if len(levels) < (3 if fractions else 4):
        return False
    highest = scipy.ndimage.maximum_filter(ranks, NEIGHBOURS)
    lowest = scipy.ndimage.minimum_filter(ranks, NEIGHBOURS)
    # A gentle slope has wide bands of each value, but it reaches the outside only by its lowest ones.
    outline = ranks[(lowest == 0) & (ranks > 0)]
    many = MANY_FRACTIONS if fractions else MANY_LEVELS
    if len(levels) >= many and outline.mean() < max(FAINT * len(levels), 2):
        return True

    def share(pixels: Array) -> Array:
        return np.bincount(ranks[pixels], minlength=len(levels)) / np.bincount(ranks.ravel())

    # A label has an interior, or else stands alone. An edge's values lie in threads between others.
    lowest_inside = scipy.ndimage.minimum_filter(np.where(ranks > 0, ranks, len(levels)), NEIGHBOURS)
    thin, between_others = share(lowest == highest) < 0.1, share(lowest_inside != highest) > 0.75
    stray = thin & (between_others | (levels - low < FAINT * (top - low)))
    return bool(stray[1:-1].mean() > 0.5)


def _has_a_rim(ranks: Array) -> bool:
    """Whether the highest value runs round the others, as 255 does round PASCAL VOC's labels."""
    inside, highest = ranks > 0, ranks == ranks.max()
    outline = inside & ~scipy.ndimage.minimum_filter(inside, footprint=SIDE_BY_SIDE)
    others = inside & ~highest
    return bool(
        highest[outline].mean() > 0.9 and outline[others].mean() < 0.1 and others.sum() > outline.sum() / 4
    )


def _is_scattered(pixels: Array) -> bool:
    """Whether they lie in many specks, as noise does and no structure."""
    specks = scipy.ndimage.label(pixels)[1]
    return bool(specks >= MANY_SPECKS and np.count_nonzero(pixels) < JPEG_BLOCK * specks)


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())


def finds_nothing(values: Array) -> bool:
    """Whether it is a probability map that is unlikely everywhere, so that its height is only noise."""
    low, top = float(values.min()), float(values.max())
    if top >= 0.5 or not _has_fractions(values):
        return False
    # A drawn mask that was scaled down, as by 255, is still flat on top.
    if scipy.ndimage.minimum_filter(values >= top - 1e-5 * (top - low), NEIGHBOURS).any():
        return False
    stands_out = np.median(values) < low + FAINT * (top - low)
    return top < FAINT or not stands_out


def is_cut_out(values: Array) -> bool:
    """Whether it is an image times its mask: texture that ends at a hard edge, with zero outside."""
    inside = values != 0
    if inside.mean() > 0.95:
        return False
    box = _around(inside)
    inside, heights = inside[box], np.abs(values[box].astype(float))
    core = scipy.ndimage.minimum_filter(inside, NEIGHBOURS)
    side_by_side = core[..., 1:] & core[..., :-1]
    if side_by_side.sum() <= 0.2 * inside.sum() or (np.diff(heights)[side_by_side] == 0).mean() > 0.6:
        return False  # specks of noise, or the flat top of a drawn mask
    outline, behind = inside & ~core, core & ~scipy.ndimage.minimum_filter(core, NEIGHBOURS)
    if not outline.any():
        return False
    step = np.median(heights[outline])
    return bool(step > FAINT * heights.max() and step > 0.7 * np.median(heights[behind]))


def _ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values, and each pixel's place among them, in a box around all but the least."""
    near = values[_around(values > values.min())]
    levels = np.unique(near)
    return levels.astype(float), np.searchsorted(levels, near).astype(np.int32)


def _around(pixels: Array) -> Box:
    """Their box, with a margin of one."""
    return widened(box_around(pixels), (1, 1, 1), pixels.shape)


def cut_at_half(values: Array, label: int | None) -> Array:
    """At half the height."""
    low, top = float(values.min()), float(values.max())
    if lowest := _lowest_label(values, low, top):
        # What rises a little above a lone label, and has no interior, is its ringing.
        higher = scipy.ndimage.minimum_filter(values > 1.15 * lowest, NEIGHBOURS)
        if label is not None and (top > 1.5 * lowest or higher.any()):
            raise BadImage(
                "its mask holds several labels that were blurred by resizing or lossy compression, so "
                "mask_label cannot pick one; resize it by nearest neighbour, and save it losslessly"
            )
        top = lowest
    # Ringing overshoots the label, and a probability may fall short of it.
    if label is not None and not 0.7 * top <= label <= 1.6 * top:
        return np.zeros(values.shape, bool)
    return np.asarray(values >= (low + top) / 2)


def _lowest_label(values: Array, low: float, top: float) -> float | None:
    """Of a label map that was blurred: the first value short of the top at which many pixels gather."""
    height = top - low
    raised = np.sort(values[values > low + FAINT * height])
    if len(raised) > 0.75 * values.size:  # with so little outside, they gather at the background
        return None
    levels = np.unique(np.rint(low + height * np.linspace(0.2, 0.75, 56)))
    levels = levels[(levels > low + 1.5 * FAINT * height) & (levels < low + 0.8 * height)]
    near, wider = (
        np.searchsorted(raised, levels + reach, "right") - np.searchsorted(raised, levels - reach)
        for reach in (RIPPLE * height, 3 * RIPPLE * height)
    )
    for level in levels[(near > 0.1 * len(raised)) & (near > 0.6 * wider)]:
        # An edge that is one pixel wide may gather too, but it has no interior.
        held = np.abs(values - level) <= 2 * RIPPLE * height
        if scipy.ndimage.minimum_filter(held, NEIGHBOURS).any():
            return float(np.median(values[held]))
    return None
