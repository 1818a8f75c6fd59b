"""Which of a mask's pixels are inside. Its values are labels, unless they fade from inside to outside."""

from dataclasses import replace

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image, bounding_box

NEAR_INTEGER = 0.05  # labels that were scaled to fit 8 bits come back this far off
NOTHING = 1e-3  # values that are all below this are rounding error
LEAST_HEIGHT = 16  # whole numbers that span less than this are labels, except in a JPEG
MANY_LEVELS = 32
MANY_SPECKS = 20
MOST_LABELS = 1000  # of a label map that was scaled to fractions
SAMPLE = 100_000  # pixels
BULKY = 1 << 26  # bytes
LARGE = 1 << 20  # voxels
MANY_FRACTIONS = 8  # a probability that was rounded to tenths has more
FAINT = 0.1  # of a soft mask's height
RIPPLE = 0.03  # likewise: how far lossy compression moves a flat region
NEIGHBOURS = (1, 3, 3)
PATCH = (1, 5, 5)  # wider than a JPEG's ripples
BLOCK = 64  # pixels that JPEG compresses together
RIPPLE_LEVELS = 2  # JPEG moves the values near an edge by this much
LOST_IN_RIPPLES = (
    "its mask is a JPEG with labels as low as 1 or 2, which cannot be told from the compression's noise; "
    "save the original mask as PNG"
)
SIDE_BY_SIDE = np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool)  # neighbours, without the diagonal ones


def select(mask: Image, label: int | None) -> Array:
    """On the mask's own grid: the pixels of that label, or of any."""
    values = _numbers(mask)
    if values.size < LARGE or len(values) == 1 or label == 0:
        return _select(values, mask, label)
    # Of a large volume, only the labels are looked at, with enough of the outside to judge them.
    inside = np.zeros(values.shape, bool)
    if box := bounding_box(values):
        margins = [(side.stop - side.start) // 2 + 4 for side in box]
        near = tuple(
            slice(max(side.start - margin, 0), side.stop + margin)
            for side, margin in zip(box, margins, strict=True)
        )
        inside[near] = _select(values[near], mask, label)
    return inside


def _select(values: Array, mask: Image, label: int | None) -> Array:
    values = _rounded(values)
    top, lossy = values.max(), mask.encoding.format == "JPEG"
    if lossy and values.min() == 0 < top <= RIPPLE_LEVELS:
        raise BadImage(LOST_IN_RIPPLES)
    if np.count_nonzero(values == top) == np.count_nonzero(values):  # one label, as in most masks
        return np.asarray(values != 0 if label is None else values == label)
    if _is_soft(values, lossy):
        if _finds_nothing(values):
            return np.zeros(values.shape, bool)
        if label is None and not lossy and _is_cut_out(values):
            return np.asarray(values != 0)
        return _cut(values, label)
    if lossy and values.min() == 0 < top:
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
    return is_grey and _is_soft(shown, lossy=False)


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
            return None if _is_soft(labels, lossy=False) else labels
    return None


def _is_soft(values: Array, lossy: bool) -> bool:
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
    return bool(specks >= MANY_SPECKS and np.count_nonzero(pixels) < BLOCK * specks)


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())


def _finds_nothing(values: Array) -> bool:
    """Whether it is a probability map that is unlikely everywhere, so that its height is only noise."""
    low, top = float(values.min()), float(values.max())
    if top >= 0.5 or not _has_fractions(values):
        return False
    # A drawn mask that was scaled down, as by 255, is still flat on top.
    if scipy.ndimage.minimum_filter(values >= top - 1e-5 * (top - low), NEIGHBOURS).any():
        return False
    stands_out = np.median(values) < low + FAINT * (top - low)
    return top < FAINT or not stands_out


def _is_cut_out(values: Array) -> bool:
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


def _without_ripples(values: Array) -> Array:
    """A JPEG of small labels, cleared below half of the lowest one. A lone label gets its value back."""
    values = values.astype(np.int16)
    # The outside's ripples keep touching zero, and an edge is steep. What remains lies within a label.
    least, most = scipy.ndimage.minimum_filter(values, PATCH), scipy.ndimage.maximum_filter(values, PATCH)
    within = (least > 0) & (most <= 1.5 * least)
    if not within.any():  # too small to have an interior
        within = 2 * values > values.max()
    counts = np.bincount(values[within])
    lowest = int(np.argmax(counts >= min(0.2 * counts.max(), BLOCK)))
    usual = int(np.argmax(counts))
    if lowest <= RIPPLE_LEVELS:
        raise BadImage(LOST_IN_RIPPLES)
    if lowest >= 0.75 * usual and values[within].max() <= 1.35 * usual:
        return np.where(2 * values >= usual, usual, 0)
    return np.where(2 * values >= lowest, values, 0)


def _ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values, and each pixel's place among them, in a box around all but the least."""
    near = values[_around(values > values.min())]
    levels = np.unique(near)
    return levels.astype(float), np.searchsorted(levels, near).astype(np.int32)


def _around(pixels: Array) -> tuple[slice, ...]:
    """Their box, with a margin of one."""
    box = bounding_box(pixels)
    assert box
    return tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)


def _cut(values: Array, label: int | None) -> Array:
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
