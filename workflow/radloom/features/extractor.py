"""Runs the chosen families on a working image."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask, RadloomError
from radloom.features.family import RegionTooSmall, View, select
from radloom.features.voxels import Voxels
from radloom.images.grid import SURROUNDINGS
from radloom.images.image import Image
from radloom.images.surroundings import repeat_beyond
from radloom.images.working import scope_of

if TYPE_CHECKING:
    from radloom.features.registry import FeatureSettings


class Extractor:
    """The families that some settings choose, for images with or without masks."""

    def __init__(self, settings: "FeatureSettings", masked: bool, same_slices: bool = False) -> None:
        """`same_slices` is for models of format 1: a slice too small for one family is left out of all."""
        self.bins, self.same_slices = settings.bins, same_slices
        self.families = {name: settings.known[name] for name in settings.chosen(masked)}
        self.options = {name: settings.options_of(name) for name in self.families}
        self.columns_of = {name: family.columns(self.options[name]) for name, family in self.families.items()}
        self.columns = {column: text for own in self.columns_of.values() for column, text in own.items()}
        for name, family in self.families.items():
            if family.needs_masks and not masked:
                raise RadloomError(
                    f"The {name} family needs masks. Give masks, or drop it from the families."
                )
            if strays := [column for column in self.columns_of[name] if not column.startswith(f"{name}_")]:
                raise RadloomError(
                    f"The {name} family's columns must start with {name}_, unlike {strays[0]}."
                )

    def families_behind(self, columns: Collection[str]) -> list[str]:
        return [name for name, own in self.columns_of.items() if not own.keys().isdisjoint(columns)]

    @property
    def codes(self) -> dict[str, str]:
        """By column, IBSI's identifier, where it defines the feature."""
        own = (family.codes(self.options[name]) for name, family in self.families.items() if family.codes)
        return {column: code for codes in own for column, code in codes.items() if column in self.columns}

    def __call__(
        self, image: Image, mask: Array | None, wanted: Collection[str] | None = None
    ) -> dict[str, Array]:
        """By family, a value per column, for the `wanted` families or all.

        In 3D, a value that is undefined for the region is NaN. A family that knows only planes gives its
        mean over the slices in which the region is large enough for it.
        """
        names, scope = list(self.families if wanted is None else wanted), scope_of(image)
        kept = None if mask is None else scope.resegment(image.values, mask)
        voxels = Voxels(image, mask, kept, scope, self.bins, options=self.options)
        values = {}
        for name in names:
            family = self.families[name]
            if family.pooled and (scope.in_3d or not family.planar):
                values[name] = np.array(
                    self._in_order(name, family.pooled(voxels, self.options[name])), float
                )
        if by_slice := [name for name in names if name not in values]:
            values |= self._over_slices(image, mask, kept, by_slice)
        for name in names:
            has_gaps = scope.in_3d or self.families[name].gaps
            if np.isinf(values[name]).any() if has_gaps else not np.isfinite(values[name]).all():
                raise BadImage(
                    f"the {name} family gives NaN or infinity for it; "
                    "if its values are extreme, set a window in preprocess.intensity"
                )
        return {name: values[name] for name in names}

    def views(
        self, image: Image, mask: Array | None, wanted: Collection[str], outline: Array | None = None
    ) -> Iterator[View]:
        """`outline` is the mask before re-segmentation, if that is another."""
        span, scope = None, scope_of(image)
        if image.is_physical:
            region = select(image.values, mask)
            span = float(region.min()), float(region.max())
        for at in range(len(image.values)):
            if mask is None or mask[at].any():
                plane = image.take_slices(at, at + 1)
                inside, drawn = (None if stack is None else stack[at] for stack in (mask, outline))
                if scope.in_3d and inside is not None:
                    plane = plane.regridded(plane.values.copy())
                    repeat_beyond(plane.values[0], inside if drawn is None else drawn, SURROUNDINGS - 1)
                yield View(plane, inside, self.options, wanted, span, drawn, scope, self.bins)

    def _over_slices(
        self, image: Image, outline: Array | None, mask: Array | None, names: list[str]
    ) -> dict[str, Array]:
        if mask is outline:
            return self._averaged(self.views(image, mask, names), names, scope_of(image).in_3d)
        drawn = [name for name in names if self.families[name].outline]
        others = [name for name in names if name not in drawn]
        in_3d = scope_of(image).in_3d
        return self._averaged(self.views(image, outline, drawn), drawn, in_3d) | self._averaged(
            self.views(image, mask, others, outline), others, in_3d
        )

    def _averaged(self, views: Iterator[View], names: list[str], in_3d: bool) -> dict[str, Array]:
        """In 3D each slice weighs as much as its part of the region."""
        rows: dict[str, list[tuple[list[float], int]]] = {name: [] for name in names}
        failures: dict[str, BadImage] = {}
        for view in views:
            found = {}
            for name in names:
                compute = self.families[name].compute
                assert compute
                try:
                    found[name] = self._in_order(name, compute(view, self.options[name]))
                except RegionTooSmall as error:
                    failures |= dict.fromkeys(names if self.same_slices else [name], error)
            if len(found) == len(names) or not self.same_slices:
                for name, row in found.items():
                    rows[name].append((row, len(view.values) if in_3d else 1))
        values = {}
        for name, measured in rows.items():
            if measured:
                table, weights = map(np.array, zip(*measured, strict=True))
                values[name] = _mean(table, weights, self.families[name].gaps)
            elif in_3d:
                values[name] = np.full(len(self.columns_of[name]), np.nan)
            else:
                raise failures.get(name, EmptyMask("its mask is empty in the chosen slice"))
        return values

    def _in_order(self, name: str, found: Mapping[str, float]) -> list[float]:
        try:
            return [found[column] for column in self.columns_of[name]]
        except KeyError as error:
            raise RadloomError(
                f"The {name} family lists the column {error}, but gave no value for it."
            ) from None


def _mean(rows: Array, weights: Array, gaps: bool) -> Array:
    """Of each column. With `gaps`, over the rows in which it is not NaN."""
    each = np.where(np.isnan(rows) & gaps, 0, weights[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(each, rows * each, 0).sum(axis=0) / each.sum(axis=0))
