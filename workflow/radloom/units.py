"""The units that an image's features are in. Images in different units cannot share a column."""

from collections.abc import Iterable
from typing import Any

from radloom.features.family import Family
from radloom.images.facts import Facts
from radloom.images.image import ARBITRARY, GREY_LEVELS
from radloom.images.settings import PreprocessSettings

# By quantity, the setting with which every image has the same unit.
REMEDIES = {"lengths": "preprocess.lengths=pixels", "values": "preprocess.intensity=robust"}


def units_of(
    facts: Facts, settings: PreprocessSettings, masked: bool, families: Iterable[Family[Any]]
) -> dict[str, str]:
    """By quantity."""
    units = {}
    if settings.intensity == "auto":  # under any other setting, the user has chosen one scale for all
        if settings.scale_for(facts.intensity_unit, masked, facts.slices) != "physical":
            units["values"] = GREY_LEVELS
        elif facts.intensity_unit or facts.format == "DICOM":  # other formats may hold any unit
            units["values"] = facts.intensity_unit or ARBITRARY
    if any(family.lengths for family in families):
        known = facts.slice_mm if masked and settings.in_3d(facts.slices, masked) else facts.spacing_mm
        units["lengths"] = "millimetres" if known and settings.lengths == "auto" else "pixels"
    return units
