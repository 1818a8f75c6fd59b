"""The families that are known, and the settings that choose among them."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, create_model, field_validator

from radloom.base import Section
from radloom.features import families, ibsi
from radloom.features.bins import MOST_LEVELS, Bins
from radloom.features.family import Family

type Families = Mapping[str, Family[Any]]

BUILT_IN: Families = {
    module.name: importlib.import_module(f"{families.__name__}.{module.name}").FAMILY
    for module in pkgutil.iter_modules(families.__path__)
}


IBSI = "ibsi"  # stands for all of IBSI's families


def default_families(masked: bool, volumes: bool = False) -> list[str]:
    if masked and volumes:
        others = [name for name, family in BUILT_IN.items() if family.pooled and name not in ibsi.FAMILIES]
        return [*others, IBSI]
    kinds = ("any", "masks" if masked else "whole images")
    return [name for name, family in BUILT_IN.items() if family.suits in kinds]


class FeatureSettings(Section):
    """`settings_for` adds a section for each family that has options."""

    known: ClassVar[Families] = BUILT_IN

    families: list[str] | None = Field(
        None,
        min_length=1,
        description=f"By default {', '.join(default_families(False))}; "
        f"with masks {', '.join(default_families(True))}; "
        f"for volumes with masks {', '.join(default_families(True, True))}. "
        f"`{IBSI}` stands for {', '.join(ibsi.FAMILIES)}",
    )
    bins: Bins | None = Field(
        None,
        description="Grey levels of `glcm` and IBSI's families: `{count: 32}` (default) or `{width: 25}`",
    )
    plugins: list[str] = Field([], description="Python files of your own, each of which adds a family")
    network: str | None = Field(
        None,
        description="A frozen Hugging Face vision model, by name or folder, such as `facebook/dinov2-small`. "
        "Needs `radloom[network]`",
    )
    network_precision: Literal["float32", "bfloat16"] = Field(
        "float32", description="`bfloat16` is faster on recent GPUs and processors, and far slower on others"
    )

    @field_validator("families")
    @classmethod
    def _exist(cls, names: list[str] | None) -> list[str] | None:
        if unknown := [name for name in names or () if name not in (*cls.known, IBSI)]:
            raise ValueError(
                f"there is no family {unknown[0]!r}; choose from {', '.join([*cls.known, IBSI])}"
            )
        return names

    @field_validator("bins")
    @classmethod
    def _fit_a_matrix(cls, bins: Bins | None) -> Bins | None:
        if bins and (bins.count or 0) > MOST_LEVELS:
            raise ValueError(f"a texture matrix has at most {MOST_LEVELS} levels")
        return bins

    def options_of(self, name: str) -> Section:
        options: type[Section] = self.known[name].options
        return getattr(self, name) if options.model_fields else options()

    def chosen(self, masked: bool, volumes: bool = False) -> list[str]:
        """In the table's order. A plugin's family is always on. IBSI's morphology is only for volumes."""
        standard = [name for name in ibsi.FAMILIES if BUILT_IN[name].planar or (masked and volumes)]
        names = self.families or default_families(masked, volumes)
        own = [each for name in names for each in (standard if name == IBSI else [name])]
        plugins = [name for name in self.known if name not in BUILT_IN]
        return list(dict.fromkeys([*own, *plugins]))


def settings_for(plugins: Families) -> type[FeatureSettings]:
    known = {**BUILT_IN, **plugins}
    sections: dict[str, Any] = {
        name: (family.options, Field(default_factory=family.options))
        for name, family in known.items()
        if family.options.model_fields
    }
    model = create_model("FeatureSettings", __base__=FeatureSettings, **sections)
    model.known = known
    return model
