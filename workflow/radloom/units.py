"""The units that an image's features are in. Images in different units cannot share a column."""

from collections.abc import Iterable
from typing import Any

from radloom.features.family import Family
from radloom.images.facts import Facts
from radloom.images.image import GREY_LEVELS
from radloom.images.settings import PreprocessSettings

# By quantity, the setting with which every image has the same unit.
REMEDIES = {"lengths": "preprocess.lengths=pixels", "values": "preprocess.intensity=robust"}


def units_of(
    facts: Facts, settings: PreprocessSettings, masked: bool, families: Iterable[Family[Any]]
) -> dict[str, str]:
    """By quantity."""
    units = {}
    if settings.intensity == "auto":  # under any other setting, the user has chosen one scale for all
        physical = settings.scale_for(facts.intensity_unit, masked) == "physical"
        units["values"] = facts.intensity_unit if physical else GREY_LEVELS
    if any(family.lengths for family in families):
        units["lengths"] = "millimetres" if facts.spacing_mm and settings.lengths == "auto" else "pixels"
    return units
