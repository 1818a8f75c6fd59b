"""Boxes of voxels."""

from radloom.base import Array
from radloom.images.image import bounding_box

type Box = tuple[slice, ...]  # along slices, rows and columns


def box_around(mask: Array) -> Box:
    """The bounding box of a (slices, rows, columns) mask that is not empty."""
    box = bounding_box(mask)
    assert box
    return box


def widened(box: Box, margins: tuple[int, ...], shape: tuple[int, ...]) -> Box:
    """As far as an array of that shape goes."""
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(box, margins, shape, strict=True)
    )
