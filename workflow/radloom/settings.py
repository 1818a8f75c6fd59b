"""All settings, and how they are layered: defaults, preset, the user's file, then `--set`."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import Field, ValidationError, create_model

from radloom import plain_yaml
from radloom.base import Section
from radloom.cohort.parts import Part
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.features.family import Family
from radloom.features.registry import FeatureSettings, settings_for
from radloom.images.settings import PreprocessSettings
from radloom.learning.settings import EvaluationSettings
from radloom.locations import PRESETS
from radloom.network.family import NAME as NETWORK
from radloom.network.family import Choice, family_of
from radloom.plugins import load_plugins

type Layer = Mapping[str, object]  # settings as someone gave them, not yet checked


class ReportSettings(Section):
    thumbnails: bool = Field(True, description="Show images. Turn off if text burnt into them is private")
    figures: list[Literal["wavelets", "filter_bank", "responses"]] = Field(
        [], description="Extra figures: `wavelets`, `filter_bank`, `responses`"
    )


class StabilitySettings(Section):
    measure: bool = Field(
        False, description="Measure each feature under four small changes of each mask, and give its ICC"
    )
    min_icc: float | None = Field(
        None, ge=0, le=1, description="Also hide the features whose ICC is below this from every classifier"
    )
    dice: float = Field(0.9, ge=0.5, lt=1, description="The overlap of each changed mask with the given one")
    seed: int = Field(0, ge=0, description="Of the random changes")

    @property
    def wanted(self) -> bool:
        return self.measure or self.min_icc is not None


class Settings(CohortSettings):
    output: str = Field("results", min_length=1, description="The results folder")
    preset: str | None = Field(None, description="`mammography` or `brain-mri`")
    mode: Literal["run", "features", "evaluate"] = Field(
        "run", description="For plain Snakemake: which `radloom` command to act as"
    )
    on_bad_image: Literal["stop", "skip"] = Field(
        "stop", description="`stop` lists bad images and fails before evaluation; `skip` leaves them out"
    )
    on_empty_mask: Literal["stop", "skip"] = Field(
        "stop", description="`skip` leaves out images whose mask is empty, but no other bad ones"
    )
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    stability: StabilitySettings = Field(default_factory=StabilitySettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)

    @property
    def is_demo(self) -> bool:
        return self.input == "demo" and self.mode != "evaluate"

    @property
    def network(self) -> Choice | None:
        name = self.features.network
        return Choice(name, self.features.network_precision) if name else None

    def sources(self) -> list[str]:
        """The paths that the user gave as input."""
        return [
            path for path in (None if self.is_demo else self.input, self.labels, self.marks_sheet) if path
        ]

    def for_masked(self, volumes: bool) -> Settings:
        """With what depends on whether the images that have masks are volumes spelt out."""
        slices = self.preprocess.slices
        if slices == "auto":
            slices = "3d" if volumes else "all"
        parts = {
            "preprocess": self.preprocess.model_copy(update={"slices": slices}),
            "features": self.features,
        }
        if slices == "3d":
            families = self.features.chosen(masked=True, volumes=True)
            parts["features"] = self.features.model_copy(update={"families": families})
        return self.model_copy(update=parts)

    def parts(self, masked: bool, scans: Sequence[str] = ()) -> list[Part]:
        """In the order of their columns."""
        kinds = scans, self.preprocess.channels, self.regions if masked and self.masks != "none" else ()
        parts = [Part(*names) for names in product(*(list(kind) or [""] for kind in kinds))]
        by_name = {part.name: part for part in parts}
        if clash := next((part for part in parts if by_name[part.name] != part), None):
            raise RadloomError(
                f"The columns of {clash.description} and of {by_name[clash.name].description} "
                "would have the same names. Rename one."
            )
        return parts

    def for_part(self, part: Part) -> Settings:
        """Those of a study of that channel and region alone."""
        steps, changes = self.preprocess, dict[str, object]()
        if self.regions:
            changes["mask_label"] = self.regions.get(part.region)
        if steps.channels:
            changes["preprocess"] = steps.model_copy(update={"channel": steps.channels.get(part.channel)})
        return self.model_copy(update=changes) if changes else self

    def skips(self, empty_mask: bool) -> bool:
        """Whether a bad image is left out. `empty_mask` is whether that is its only fault."""
        return self.on_bad_image == "skip" or (empty_mask and self.on_empty_mask == "skip")

    def with_absolute_paths(self) -> Settings:
        """For a process that starts in another folder."""
        plugins = list(map(os.path.abspath, self.features.plugins))
        network = self.features.network
        network = os.path.abspath(network) if network and os.path.isdir(network) else network
        paths = {
            "input": self.input if self.is_demo else os.path.abspath(self.input),
            "labels": self.labels and os.path.abspath(self.labels),
            "marks": os.path.abspath(self.marks) if self.marks_sheet else self.marks,
            "output": os.path.abspath(self.output),
            "features": self.features.model_copy(update={"plugins": plugins, "network": network}),
        }
        return self.model_copy(update=paths)


@cache
def settings_model(*plugins: tuple[str, Family[Any]]) -> type[Settings]:
    """`Settings`, with a section for each family's options."""
    features = settings_for(dict(plugins))
    return create_model("Settings", __base__=Settings, features=(features, Field(default_factory=features)))


def load(*layers: Layer) -> Settings:
    """Check the layers, later ones winning, on top of the preset that they name."""
    given = _merge(Settings, layers)
    features = given.get("features")
    paths = features.get("plugins") if isinstance(features, Mapping) else None
    plugins = load_plugins(map(str, paths)) if isinstance(paths, list) else {}
    if isinstance(features, Mapping) and (name := features.get("network")):
        plugins[NETWORK] = family_of(Choice(str(name), str(features.get("network_precision", "float32"))))
    model = settings_model(*plugins.items())
    if preset := given.get("preset"):
        presets = {path.stem: path for path in sorted(PRESETS.glob("*.yaml"))}
        if str(preset) not in presets:
            raise RadloomError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
        layers = (read_file(presets[preset]), *layers)
    try:
        return model.model_validate(_merge(model, layers))
    except ValidationError as error:
        raise RadloomError(_explain(error, model)) from None


def without_strangers(config: Layer) -> Layer:
    """Leave out the keys of a workflow that imports this one. What looks like a slip stays, to be refused."""
    return {
        key: value
        for key, value in config.items()
        # Many workflows have a `model` of their own.
        if key != "model"
        and difflib.get_close_matches(_undotted(Settings, key, value)[0], Settings.model_fields, cutoff=0.8)
    }


def read_file(path: Path) -> Layer:
    try:
        content = plain_yaml.parse(path.read_bytes()) or {}
    except OSError as error:
        raise RadloomError(f"{path}: {error.strerror}.") from None
    except plain_yaml.TooLarge as error:
        raise RadloomError(f"{path} {error}.") from None
    except yaml.YAMLError as error:
        raise RadloomError(f"{path} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise RadloomError(f"{path} must hold `key: value` lines, like config.yaml.")
    return content


def read_assignment(text: str) -> Layer:
    """`a.b=1` as `{"a": {"b": 1}}`."""
    key, equals, value = text.partition("=")
    if not equals:
        raise RadloomError(f"--set {text}: expected KEY=VALUE, as in evaluation.folds=10.")
    try:
        nested = plain_yaml.parse(value, depth=key.count("."))
    except plain_yaml.TooLarge as error:
        raise RadloomError(f"--set {key[:60]} {error}.") from None
    except yaml.YAMLError:
        raise RadloomError(f"--set {text}: the value is not valid YAML. Put text in quotes.") from None
    for part in reversed(key.strip().split(".")):
        nested = {part: nested}
    return dict(nested)


def section_of(parent: type[Section], key: str) -> type[Section] | None:
    annotation = parent.model_fields[key].annotation if key in parent.model_fields else None
    return annotation if isinstance(annotation, type) and issubclass(annotation, Section) else None


def _undotted(model: type[Section], key: str, value: object) -> tuple[str, object]:
    """A file may name a setting as the manual does, such as `evaluation.folds: 10`."""
    section, dot, rest = str(key).partition(".")
    return (section, {rest: value}) if dot and section_of(model, section) else (key, value)


def _merge(model: type[Section], layers: Iterable[Layer]) -> dict[str, Any]:
    """Sections merge key by key. Lists and free mappings, such as `classes`, replace."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in (_undotted(model, *pair) for pair in layer.items()):
            section = section_of(model, key)
            if section and isinstance(value, Mapping) and isinstance(merged.get(key, {}), Mapping):
                merged[key] = _merge(section, [merged.get(key, {}), value])
            elif not section or value is not None:  # a heading with nothing under it sets nothing
                merged[key] = value
    return merged


def _keys(annotation: Any, prefix: str = "") -> list[str]:
    if not (isinstance(annotation, type) and issubclass(annotation, Section)):
        return [key for inner in get_args(annotation) for key in _keys(inner, prefix)]
    fields = annotation.model_fields.items()
    return [
        key for name, item in fields for key in (prefix + name, *_keys(item.annotation, f"{prefix}{name}."))
    ]


def _explain(error: ValidationError, model: type[Settings]) -> str:
    known = _keys(model)
    lines: dict[str, str] = {}
    for problem in error.errors():
        parts = [str(part) for part in problem["loc"]]
        key = ""
        for part in parts:  # skipping list positions and the names of union members
            key = longer if (longer := f"{key}.{part}".lstrip(".")) in known else key
        if problem["type"] == "extra_forbidden":
            wrong = f"{key}.{parts[-1]}".lstrip(".")
            moved = [name for name in known if name.rpartition(".")[2] == parts[-1]]
            nearest = (moved or difflib.get_close_matches(wrong, known, 1, 0))[0]
            lines[wrong] = f"Unknown setting `{wrong}`. Did you mean `{nearest}`?"
        else:
            reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if isinstance(problem["input"], bool) and problem["type"] == "string_type":
                reason += "; put yes and no in quotes"
            if problem["type"] == "list_type" and isinstance(problem["input"], str):
                reason = f"should be a list in brackets, such as [{problem['input']}]"
            shown = "" if isinstance(problem["input"], dict) else f" is {problem['input']!r}"
            if key not in lines:
                lines[key] = f"Setting `{key}`{shown}: {reason}"
            elif reason not in lines[key]:
                lines[key] += f", or {reason}"
    return "\n".join(lines.values())
