"""Which of a mask's pixels are inside. Its values are labels, unless they fade from inside to outside."""

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image

NEAR_INTEGER = 0.05  # labels that were scaled to fit 8 bits come back this far off
NOTHING = 1e-3  # values that are all below this are rounding error
LEAST_HEIGHT = 16  # whole numbers that span less than this are always labels
MANY_LEVELS = 32
FAINT = 0.1  # of a soft mask's height
RIPPLE = 0.03  # likewise: how far lossy compression moves a flat region
NEIGHBOURS = (1, 3, 3)


def select(mask: Image, label: int | None) -> Array:
    """On the mask's own grid: the pixels of that label, or of any."""
    values = _rounded(_numbers(mask))
    top = values.max()
    if np.count_nonzero(values == top) == np.count_nonzero(values):  # one label, as in most masks
        return np.asarray(values != 0 if label is None else values == label)
    if _is_soft(values, lossy=mask.encoding.format == "JPEG"):
        return _cut(values, label)
    if label is not None:
        return np.asarray(values == label)
    if mask.values.ndim == 4 and values.all() and np.ptp(mask.values, axis=3).any():
        raise BadImage(
            "its mask is in colours, with no black outside; save it in black and white, or set mask_label"
        )
    return np.asarray(values != 0)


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
    return whole if error < (NEAR_INTEGER if whole.any() else NOTHING) else values


def _is_soft(values: Array, lossy: bool) -> bool:
    """Whether the values between the least and the greatest are an edge or noise, rather than regions."""
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        return True
    low, top = float(values.min()), float(values.max())
    if top - low < LEAST_HEIGHT:
        return False
    if lossy:
        return True
    levels, ranks = _ranked(values)
    if len(levels) < 4:
        return False
    highest = scipy.ndimage.maximum_filter(ranks, NEIGHBOURS)
    lowest = scipy.ndimage.minimum_filter(ranks, NEIGHBOURS)
    # A gentle slope has wide bands of each value, but it reaches the outside only by its lowest ones.
    outline = ranks[(lowest == 0) & (ranks > 0)]
    if len(levels) >= MANY_LEVELS and outline.mean() < FAINT * len(levels):
        return True

    def share(pixels: Array) -> Array:
        return np.bincount(ranks[pixels], minlength=len(levels)) / np.bincount(ranks.ravel())

    # A label has an interior, or else stands alone. An edge's values lie in threads between others.
    lowest_inside = scipy.ndimage.minimum_filter(np.where(ranks > 0, ranks, len(levels)), NEIGHBOURS)
    thin, between_others = share(lowest == highest) < 0.1, share(lowest_inside != highest) > 0.75
    stray = thin & (between_others | (levels - low < FAINT * (top - low)))
    return bool(stray[1:-1].mean() > 0.5)


def _ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values, and each pixel's place among them, in a box around all but the least."""
    (box,) = scipy.ndimage.find_objects((values > values.min()).view(np.uint8))
    near = values[tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)]
    levels = np.unique(near)
    return levels.astype(float), np.searchsorted(levels, near).astype(np.int32)


def _cut(values: Array, label: int | None) -> Array:
    """At half the height."""
    low, top = float(values.min()), float(values.max())
    if lowest := _lowest_label(values, low, top):
        if label is not None:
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
