"""All settings, and how they are layered: defaults, preset, the user's file, then `--set`."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import Field, ValidationError

from radloom.base import Record, Section
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.evaluation.settings import EvaluationSettings
from radloom.features.extractor import FeatureSettings
from radloom.images.settings import PreprocessSettings
from radloom.locations import PRESETS
from radloom.report.settings import ReportSettings


class Settings(CohortSettings):
    output: str = Field("results", min_length=1, description="The results folder")
    preset: str | None = Field(None, description="`mammography` or `brain-mri`")
    mode: Literal["run", "features", "evaluate"] = Field(
        "run", description="For plain Snakemake: which `radloom` command to act as"
    )
    on_bad_image: Literal["stop", "skip"] = Field(
        "stop", description="`stop` lists bad images and fails before evaluation; `skip` leaves them out"
    )
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)

    def sources(self) -> dict[str, str]:
        """The paths that the user gave as input, by setting."""
        built_in = self.input == "demo" and self.mode != "evaluate"
        given = {"input": None if built_in else self.input, "labels": self.labels}
        return {name: path for name, path in given.items() if path}


class _Loader(yaml.SafeLoader):
    """Leaves `no`, `007` and `1.50` as text, for each setting's own type to interpret."""

    yaml_implicit_resolvers: Any = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """PyYAML would let a repeated heading silently drop all that stood under the first."""
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"`{repeated[0]}` is given twice; put its settings in one place")
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^(0|-?[1-9]\d*)$"), list("-0123456789"))


def load(*layers: Mapping[str, Any]) -> Settings:
    """Check the layers, later ones winning, on top of the preset that they name."""
    given = _merge(Settings, layers)
    if preset := given.get("preset"):
        presets = {path.stem: path for path in sorted(PRESETS.glob("*.yaml"))}
        if str(preset) not in presets:
            raise RadloomError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
        given = _merge(Settings, [read_file(presets[preset]), given])
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise RadloomError(_explain(error)) from None


def read_file(path: Path) -> Record:
    try:
        content = yaml.load(path.read_bytes(), _Loader) or {}
    except OSError as error:
        raise RadloomError(f"{path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise RadloomError(f"{path} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise RadloomError(f"{path} must hold `key: value` lines, like config.yaml.")
    return content


def read_assignment(text: str) -> Record:
    """`a.b=1` as `{"a": {"b": 1}}`."""
    key, equals, value = text.partition("=")
    if not equals:
        raise RadloomError(f"--set {text}: expected KEY=VALUE, as in evaluation.folds=10.")
    try:
        nested = yaml.load(value, _Loader)
    except yaml.YAMLError:
        raise RadloomError(f"--set {text}: the value is not valid YAML. Put text in quotes.") from None
    for part in reversed(key.strip().split(".")):
        nested = {part: nested}
    return dict(nested)


def section_of(parent: type[Section], key: str) -> type[Section] | None:
    annotation = parent.model_fields[key].annotation if key in parent.model_fields else None
    return annotation if isinstance(annotation, type) and issubclass(annotation, Section) else None


def _merge(model: type[Section], layers: Iterable[Mapping[str, Any]]) -> Record:
    """Sections merge key by key. Lists and free mappings, such as `classes`, replace."""
    merged: Record = {}
    for layer in layers:
        for key, value in layer.items():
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


def _explain(error: ValidationError) -> str:
    known = _keys(Settings)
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
            shown = "" if isinstance(problem["input"], dict) else f" is {problem['input']!r}"
            lines[key] = f"{lines[key]}, or {reason}" if key in lines else f"Setting `{key}`{shown}: {reason}"
    return "\n".join(lines.values())
