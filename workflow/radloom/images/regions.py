"""Brings mask files onto an image's grid, as one region."""

from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image


def region(image: Image, masks: Sequence[Image], label: int | None) -> Array:
    """The union of the masks, as (slices, rows, columns)."""
    inside = np.zeros(image.shape, bool)
    for mask in masks:
        if mask.shape != inside.shape:
            raise BadImage(f"its mask is {_size(mask)} but the image is {_size(image)}")
        placed = mask.encoding.format == image.encoding.format == "NIfTI"
        if placed and not np.allclose(mask.affine, image.affine, atol=0.01):
            raise BadImage("its mask has another NIfTI geometry; resample the mask onto the image")
        inside |= _inside(mask, label)
    if not inside.any():
        raise BadImage("its mask is empty" if label is None else f"its mask has no pixel of value {label}")
    return inside


def _inside(mask: Image, label: int | None) -> Array:
    values = mask.values.max(axis=3) if mask.values.ndim == 4 else mask.values
    if mask.encoding.inverted and mask.encoding.nominal and mask.encoding.format == "TIFF":
        values = sum(mask.encoding.nominal) - values
    if label is not None:
        return np.asarray((values if mask.encoding.indices is None else mask.encoding.indices) == label)
    if mask.encoding.format == "JPEG":  # compression leaves faint ripples around the outline
        return np.asarray(values > values.max() / 2)
    if mask.encoding.alpha is not None and not mask.encoding.alpha.all():  # painted on a transparent layer
        painted = (mask.encoding.alpha != 0) & (values != 0)
        return np.asarray(painted if values.any() else mask.encoding.alpha != 0)
    if mask.values.ndim == 4 and values.all() and np.ptp(mask.values, axis=3).any() and np.ptp(values):
        raise BadImage(
            "its mask is in colours, with no black outside; save it in black and white, or set mask_label"
        )
    return np.asarray(values != 0)


def _size(image: Image) -> str:
    slices, rows, columns = image.shape
    return f"{columns} x {rows}" + (f" x {slices}" if slices > 1 else "")
