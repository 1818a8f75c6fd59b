"""Pixels that are not part of the picture: those that the file declares so, and NaN."""

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage

WITHIN_A_SLICE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


def with_missing(grey: Array, declared: Array | None, mask: Array | None) -> tuple[Array, Array | None]:
    """Finite values, and the padding. NaN and infinity count as that outside the region."""
    if grey.dtype.kind != "f" or (finite := np.isfinite(grey)).all():
        return grey, declared
    if mask is not None and not finite[mask].all():
        raise BadImage("it has NaN or infinite pixels inside its mask; fill them, or take them out of it")
    if mask is None and not (finite.any() and _lie_around(~finite)):
        raise BadImage(
            "it has NaN or infinite pixels inside the picture, not only around it; "
            "fill them, or give a mask that leaves them out"
        )
    padding = ~finite if declared is None else declared | ~finite
    return np.where(finite, grey, grey[finite].min() if finite.any() else 0), padding


def filled(grey: Array, mask: Array) -> Array:
    """Outside the region, NaN and infinity repeat the nearest value, as the edges of an image do."""
    finite, missing = with_missing(grey, None, mask)
    if missing is None:
        return finite
    nearest = scipy.ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return np.asarray(grey[tuple(nearest)])


def _lie_around(missing: Array) -> bool:
    """Whether all are joined to the edge of their slice."""
    framed = np.pad(missing, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    return bool(scipy.ndimage.label(framed, WITHIN_A_SLICE)[1] == len(missing))
