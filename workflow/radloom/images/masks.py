"""Turns mask files into one region."""

from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.picture import Picture


def region(image: Picture, masks: Sequence[Picture], label: int | None) -> Array:
    """The union of the masks, as (slices, rows, columns)."""
    inside = np.zeros(image.pixels.shape[:3], bool)
    for mask in masks:
        if mask.pixels.shape[:3] != inside.shape:
            raise BadImage(f"its mask is {_size(mask)} but the image is {_size(image)}")
        placed = mask.affine is not None and image.affine is not None
        if placed and not np.allclose(np.asarray(mask.affine), np.asarray(image.affine), atol=0.01):
            raise BadImage("its mask has another NIfTI geometry; resample the mask onto the image")
        inside |= _inside(mask, label)
    if not inside.any():
        raise BadImage("its mask is empty" if label is None else f"its mask has no pixel of value {label}")
    return inside


def _inside(mask: Picture, label: int | None) -> Array:
    values = mask.pixels.max(axis=3) if mask.pixels.ndim == 4 else mask.pixels
    if mask.inverted and mask.nominal and mask.format == "TIFF":
        values = sum(mask.nominal) - values
    if label is not None:
        return np.asarray((values if mask.indices is None else mask.indices) == label)
    if mask.format == "JPEG":  # compression leaves faint ripples around the outline
        return np.asarray(values > values.max() / 2)
    if mask.alpha is not None and not mask.alpha.all():  # painted on a transparent layer
        painted = (mask.alpha != 0) & (values != 0)
        return np.asarray(painted if values.any() else mask.alpha != 0)
    if mask.pixels.ndim == 4 and values.all() and np.ptp(mask.pixels, axis=3).any() and np.ptp(values):
        raise BadImage(
            "its mask is in colours, with no black outside; save it in black and white, or set mask_label"
        )
    return np.asarray(values != 0)


def _size(picture: Picture) -> str:
    slices, rows, columns = picture.pixels.shape[:3]
    return f"{columns} x {rows}" + (f" x {slices}" if slices > 1 else "")
