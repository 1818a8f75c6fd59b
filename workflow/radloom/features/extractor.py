"""Finds the families, and runs the chosen ones on an image or a volume."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, create_model, field_validator

from radloom.base import Array, Section
from radloom.errors import BadImage, RadloomError
from radloom.features import families
from radloom.features.family import Family, RegionTooSmall, View

FAMILIES: dict[str, Family[Any]] = {
    module.name: importlib.import_module(f"{families.__name__}.{module.name}").FAMILY
    for module in pkgutil.iter_modules(families.__path__)
}


def _suited(masked: bool) -> list[str]:
    kinds = ("any", "masks" if masked else "whole images")
    return [name for name, family in FAMILIES.items() if family.suits in kinds]


class _Chosen(Section):
    families: list[str] | None = Field(
        None,
        min_length=1,
        description=f"By default {', '.join(_suited(False))}; with masks {', '.join(_suited(True))}",
    )

    @field_validator("families")
    @classmethod
    def _exist(cls, names: list[str] | None) -> list[str] | None:
        if unknown := [name for name in names or () if name not in FAMILIES]:
            raise ValueError(f"there is no family {unknown[0]!r}; choose from {', '.join(FAMILIES)}")
        return names


if TYPE_CHECKING:
    FeatureSettings = _Chosen
else:  # one section of settings for each family that has any
    FeatureSettings = create_model(
        "FeatureSettings",
        __base__=_Chosen,
        **{
            name: (family.options, Field(default_factory=family.options))
            for name, family in FAMILIES.items()
            if family.options.model_fields
        },
    )


class Extractor:
    """The families that some settings choose, for images with or without masks."""

    def __init__(self, settings: FeatureSettings, masked: bool) -> None:
        names = settings.families or _suited(masked)
        for name in names:
            if FAMILIES[name].suits == "masks" and not masked:
                raise RadloomError(
                    f"The {name} family needs masks. Give masks, or drop it from the families."
                )
        self.options: dict[str, Section] = {
            name: getattr(settings, name, None) or FAMILIES[name].options() for name in names
        }
        self.columns = {
            column: description
            for name, options in self.options.items()
            for column, description in FAMILIES[name].columns(options).items()
        }

    def __call__(self, image: Array, mask: Array | None) -> Array:
        """One value per column. A volume gives the mean over its slices with a large enough region."""
        planes = image.reshape(-1, *image.shape[-2:])
        masks: Iterable[Array | None] = [None] * len(planes) if mask is None else mask.reshape(planes.shape)
        rows, failure = [], BadImage("the mask is empty")
        for plane, region in zip(planes, masks, strict=True):
            if region is None or region.any():
                try:
                    rows.append(self._measure(View(plane, region, self.options)))
                except RegionTooSmall as error:
                    failure = error
        if not rows:
            raise failure
        values: Array = np.mean(rows, axis=0)
        if not np.isfinite(values).all():
            raise BadImage("its values are too extreme to measure; set a window in preprocess.intensity")
        return values

    def _measure(self, view: View) -> list[float]:
        features: dict[str, float] = {}
        for name, options in self.options.items():
            features |= FAMILIES[name].compute(view, options)
        return [features[column] for column in self.columns]
