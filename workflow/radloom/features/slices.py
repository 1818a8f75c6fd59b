"""Runs the families that know only planes: on each slice, and then averaged."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.features.family import Family, RegionTooSmall, View
from radloom.features.voxels import Voxels
from radloom.images.grid import SURROUNDINGS
from radloom.images.surroundings import repeat_beyond


def over_slices(
    voxels: Voxels,
    families: Mapping[str, Family[Any]],
    row_of: Callable[[str, View], list[float]],
    same_slices: bool,
) -> dict[str, Array]:
    """By family, its mean over the slices in which the region is large enough for it.

    In 3D a slice weighs as much as its part of the region, and a family that fits no slice is left out.
    With `same_slices`, a slice that is too small for one family counts for none.
    """
    rows: dict[str, list[tuple[list[float], int]]] = {name: [] for name in families}
    failures: dict[str, BadImage] = {}
    drawn = [name for name in families if families[name].outline and voxels.mask is not voxels.outline]
    others = [name for name in families if name not in drawn]
    for names, mask in ((drawn, voxels.outline), (others, voxels.mask)):
        for view in views(voxels, mask, names) if names else ():
            found = {}
            for name in names:
                try:
                    found[name] = row_of(name, view)
                except RegionTooSmall as error:
                    failures |= dict.fromkeys(names if same_slices else [name], error)
            if len(found) == len(names) or not same_slices:
                for name, row in found.items():
                    rows[name].append((row, len(view.values) if voxels.scope.in_3d else 1))
    if not voxels.scope.in_3d and (lost := [name for name in families if not rows[name]]):
        raise failures.get(lost[0], EmptyMask("its mask is empty in the chosen slice"))
    return {name: _mean(own, families[name].gaps) for name, own in rows.items() if own}


def views(voxels: Voxels, mask: Array | None, wanted: Collection[str]) -> Iterator[View]:
    """The slices that hold `mask`, which is the region as it was drawn or as it was re-segmented."""
    image, outline = voxels.image, None if mask is voxels.outline else voxels.outline
    span = Voxels(image, mask, mask).span if image.is_physical else None
    for at in range(len(image.values)):
        if mask is None or mask[at].any():
            plane = image.take_slices(at, at + 1)
            inside, drawn = (None if stack is None else stack[at] for stack in (mask, outline))
            if voxels.scope.in_3d and inside is not None:
                plane = plane.regridded(plane.values.copy())
                repeat_beyond(plane.values[0], inside if drawn is None else drawn, SURROUNDINGS - 1)
            yield View(plane, inside, voxels.options, wanted, span, drawn, voxels.scope, voxels.bins)


def _mean(weighted_rows: list[tuple[list[float], int]], gaps: bool) -> Array:
    """Of each column. With `gaps`, over the rows in which it is not NaN."""
    rows, weights = map(np.array, zip(*weighted_rows, strict=True))
    each = np.where(np.isnan(rows) & gaps, 0, weights[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(each, rows * each, 0).sum(axis=0) / each.sum(axis=0))
