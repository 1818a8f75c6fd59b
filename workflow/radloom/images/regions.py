"""Brings masks onto an image's grid, as one region: by position if both have one, or else by index."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.images import labels
from radloom.images.by_index import place_by_index
from radloom.images.by_position import DRAWN_IN_SPACE, check_ends, place_by_position, share_a_space
from radloom.images.image import Image, bounding_box
from radloom.images.structures import Label, Mask, Structures, choose, is_drawn_on


def region(image: Image, masks: Sequence[Mask], label: Label) -> Array:
    """The union of the masks, as (slices, rows, columns)."""
    if acquired := image.encoding.acquired:
        return acquired.follow(region(acquired.grid, masks, label))
    maps = [mask for mask in masks if isinstance(mask, Image)]
    named = [mask for mask in masks if isinstance(mask, Structures)]
    if maps and isinstance(label, str):
        raise BadImage(
            f"mask_label is {label!r}, but its mask is a label map, which has no names; "
            "set mask_label to a value"
        )
    parts = [_place_map(image, mask, label) for mask in maps if not isinstance(label, str)]
    if named:
        chosen = choose([item for mask in named for item in mask.items], label)
        parts += [_place_structure(image, structure.draw(image)) for structure in chosen]
    if not (found := [part for part in parts if part is not None and part.any()]):
        raise EmptyMask(
            "its mask is empty" if label is None or named else f"its mask has no pixel of value {label}"
        )
    return reduce(np.logical_or, found)


def _place_map(image: Image, mask: Image, label: int | None) -> Array | None:
    inside = labels.select(mask, label)
    if not (box := bounding_box(inside)):
        return None
    inside = (
        place_by_position(image, mask, inside, box)
        if share_a_space(image, mask)
        else place_by_index(image, mask, inside)
    )
    if inside[0, 0, 0] and inside.all() and not labels.is_constant(mask):
        raise BadImage(
            "its mask has several values but none of them is 0, so it covers the whole image; "
            "save it with 0 outside, or set mask_label"
        )
    if label is None and _surrounds_a_hole(inside):
        raise BadImage(
            "its mask is a dark shape on a light background, so either could be the region; "
            "set mask_label to 0 for the shape, or to the background's value"
        )
    return inside


def _surrounds_a_hole(inside: Array) -> bool:
    """Whether it lines all four edges of every slice, and yet leaves something out."""
    return bool(inside[:, [0, -1]].all() and inside[:, :, [0, -1]].all() and not inside.all())


def _place_structure(image: Image, mask: Image) -> Array | None:
    if mask.encoding.format not in DRAWN_IN_SPACE:
        return _place_map(image, mask, None)
    if not (box := bounding_box(mask.values)):
        return None
    if not image.geometry == mask.geometry == "position":
        return place_by_index(image, mask, mask.values)
    if len(image.values) > 1 and is_drawn_on(image, mask.encoding.identity):
        check_ends(image, mask, box)
    return place_by_position(image, mask, mask.values, box)
