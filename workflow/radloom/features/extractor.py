"""Runs the chosen families on a working image."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, RadloomError
from radloom.features.family import View
from radloom.features.slices import over_slices
from radloom.features.voxels import Voxels
from radloom.images.image import Image
from radloom.images.working import scope_of

if TYPE_CHECKING:
    from radloom.features.registry import FeatureSettings


class Extractor:
    """The families that some settings choose, for images with or without masks."""

    def __init__(self, settings: FeatureSettings, masked: bool, same_slices: bool = False) -> None:
        """`same_slices` is for models of format 1: a slice too small for one family is left out of all."""
        self.bins, self.same_slices = settings.bins, same_slices
        self.families = {name: settings.known[name] for name in settings.chosen(masked)}
        self.options = {name: settings.options_of(name) for name in self.families}
        self.columns_of = {name: family.columns(self.options[name]) for name, family in self.families.items()}
        self.columns = {column: text for own in self.columns_of.values() for column, text in own.items()}
        for name, family in self.families.items():
            if family.needs_masks and not masked:
                raise RadloomError(
                    f"The {name} family needs masks. Give masks, or take it out of features.families."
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
        if planar := {name: self.families[name] for name in names if name not in values}:
            values |= {name: np.full(len(self.columns_of[name]), np.nan) for name in planar}
            values |= over_slices(voxels, planar, self._of_slice, self.same_slices)
        for name in names:
            has_gaps = scope.in_3d or self.families[name].gaps
            if np.isinf(values[name]).any() or (not has_gaps and np.isnan(values[name]).any()):
                raise BadImage(
                    f"the {name} family gives NaN or infinity for it; "
                    "if its values are extreme, set a window in preprocess.intensity"
                )
        return {name: values[name] for name in names}

    def _of_slice(self, name: str, view: View) -> list[float]:
        compute = self.families[name].compute
        assert compute
        return self._in_order(name, compute(view, self.options[name]))

    def _in_order(self, name: str, found: Mapping[str, float]) -> list[float]:
        try:
            return [found[column] for column in self.columns_of[name]]
        except KeyError as error:
            raise RadloomError(
                f"The {name} family lists the column {error}, but gave no value for it."
            ) from None
