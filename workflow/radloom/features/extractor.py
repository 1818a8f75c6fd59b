"""Runs the chosen families on a working image."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask, RadloomError
from radloom.features.family import RegionTooSmall, View, select
from radloom.images.image import Image

if TYPE_CHECKING:
    from radloom.features.registry import FeatureSettings


class Extractor:
    """The families that some settings choose, for images with or without masks."""

    def __init__(self, settings: "FeatureSettings", masked: bool) -> None:
        self.families = {name: settings.known[name] for name in settings.chosen(masked)}
        self.options = {name: settings.options_of(name) for name in self.families}
        self.columns_of = {name: family.columns(self.options[name]) for name, family in self.families.items()}
        self.columns = {column: text for own in self.columns_of.values() for column, text in own.items()}
        for name, family in self.families.items():
            if family.suits == "masks" and not masked:
                raise RadloomError(
                    f"The {name} family needs masks. Give masks, or drop it from the families."
                )
            if strays := [column for column in self.columns_of[name] if not column.startswith(f"{name}_")]:
                raise RadloomError(
                    f"The {name} family's columns must start with {name}_, unlike {strays[0]}."
                )

    def families_behind(self, columns: Collection[str]) -> list[str]:
        return [name for name, own in self.columns_of.items() if not own.keys().isdisjoint(columns)]

    def __call__(
        self, image: Image, mask: Array | None, wanted: Collection[str] | None = None
    ) -> dict[str, Array]:
        """By family, a value per column, for the `wanted` families or all.

        A volume gives the mean over the slices in which the region is large enough for that family.
        """
        rows: dict[str, list[list[float]]] = {
            name: [] for name in (self.families if wanted is None else wanted)
        }
        failures: dict[str, BadImage] = {}
        for view in self.views(image, mask, rows.keys()):
            for name, measured in rows.items():
                try:
                    measured.append(self._compute(name, view))
                except RegionTooSmall as error:
                    failures[name] = error
        values = {}
        for name, measured in rows.items():
            if not measured:
                raise failures.get(name, EmptyMask("its mask is empty in the chosen slice"))
            values[name] = np.mean(measured, axis=0)
            if not np.isfinite(values[name]).all():
                raise BadImage(
                    f"the {name} family gives NaN or infinity for it; "
                    "if its values are extreme, set a window in preprocess.intensity"
                )
        return values

    def views(self, image: Image, mask: Array | None, wanted: Collection[str]) -> Iterator[View]:
        span = None
        if image.is_physical:
            region = select(image.values, mask)
            span = float(region.min()), float(region.max())
        for at in range(len(image.values)):
            if mask is None or mask[at].any():
                plane = image.take_slices(at, at + 1)
                yield View(plane, None if mask is None else mask[at], self.options, wanted, span)

    def _compute(self, name: str, view: View) -> list[float]:
        found = self.families[name].compute(view, self.options[name])
        try:
            return [found[column] for column in self.columns_of[name]]
        except KeyError as error:
            raise RadloomError(
                f"The {name} family lists the column {error}, but gave no value for it."
            ) from None
