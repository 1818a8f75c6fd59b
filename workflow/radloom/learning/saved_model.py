"""The model folder. Loading it runs no code from its files. docs/outputs.md describes them."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from radloom import typed_json
from radloom.base import Array, Json
from radloom.cohort.likenesses import Likenesses
from radloom.digests import file_sha256, sha256
from radloom.errors import RadloomError
from radloom.learning import format_1, pipelines_file
from radloom.learning.about import SETTINGS, About
from radloom.learning.blend import Blend
from radloom.learning.calibration import Calibration
from radloom.learning.combat import ComBat
from radloom.learning.dataset import Cases, Dataset, Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.finder.model import Finder
from radloom.learning.fitting import Fitted, harmonised, train, unchecked
from radloom.learning.learners import LEARNERS, Parameters
from radloom.learning.model import Cutoffs, Model
from radloom.learning.model_checks import check_finder, check_parameters, check_pipeline, require
from radloom.learning.outcome import threshold_of
from radloom.learning.selection import SELECTED, Selection
from radloom.learning.settings import EvaluationSettings
from radloom.wording import some

FORMAT_VERSION = 2
FINDER = "finder_"  # how its arrays in training.npz start


@dataclass
class _Member:
    classifier: str
    parameters: Parameters
    calibration: Calibration
    columns: list[int] | None = None  # positions among the model's. None for all
    sites: list[str] | None = None  # that its ComBat corrects


@dataclass
class _Decision:
    """Format 1 has only the first three fields: it took the mean of its members."""

    classes: list[str]
    cutoffs: list[float] | None
    members: list[_Member]  # with covariates, the last is `clinical`
    selection: Selection | None = None
    side_cutoffs: Cutoffs = field(default_factory=dict)  # of `clinical` and `images`
    patient_cutoffs: Cutoffs = field(default_factory=dict)


@dataclass
class SavedModel:
    model: Model
    about: About
    training: Likenesses  # of every training case
    rows: Array  # those of them whose features are kept
    dataset: Dataset  # of those rows
    refitted: bool


def dump(
    model: Model, about: About, dataset: Cases, rows: Array, training: Likenesses
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. `training` describes the training `rows` in order, then any teachers."""
    fitted = [*model.members, *([model.clinical] if model.clinical else [])]
    used = np.unique(np.concatenate([member.rows for member in fitted] or [rows]))
    kept = dataset[used]
    arrays = training.to_arrays() | (model.finder.to_arrays(FINDER) if model.finder else {})
    arrays |= {"X": kept.features, "y": kept.labels.y, "groups": kept.labels.groups}
    arrays |= {"sites": kept.sites.astype(str), "covariates": kept.covariates}
    arrays["X_image_id"] = arrays["image_id"][np.searchsorted(rows, used)]
    position, members = {name: at for at, name in enumerate(about.columns)}, []
    for at, each in enumerate(fitted):
        members.append(member := _Member(each.classifier, each.parameters, each.calibration))
        arrays[f"rows_{each.classifier}"] = np.searchsorted(used, each.rows)
        if each.columns != about.columns:
            member.columns = [position[name] for name in each.columns]
        if each.combat:
            member.sites = each.combat.sites
            arrays[f"combat_{at}"] = np.array([each.combat.scales, each.combat.shifts])
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    yield "training.npz", buffer.getvalue()

    sides = dict(model.cutoffs)
    cutoffs = sides.pop(SELECTED.classifier)
    described = {
        "format_version": FORMAT_VERSION,
        "threshold": threshold_of(cutoffs),
        **asdict(about),
        **asdict(_Decision(model.classes, cutoffs, members, model.selection, sides, model.patient_cutoffs)),
        "training_sha256": sha256(buffer.getbuffer()),
    }
    yield "model.json", (text := _text(described))

    # skops writes other bytes each time. So it holds model.json's hash, and not the other way round.
    yield "pipelines.skops", pipelines_file.dump([member.pipeline for member in fitted], sha256(text))


def _text(described: Json) -> bytes:
    """What is hashed, so that line endings and spacing may change on the way."""
    return json.dumps(described, indent=1).encode()


def load(path: Path) -> SavedModel:
    """`path` is a results folder, or its model folder. Another scikit-learn refits from the training rows."""
    folder = path if (path / "model.json").is_file() else path / "model"
    if not (folder / "model.json").is_file():
        raise RadloomError(
            f"{path} holds no model. Give the results folder of a finished study, or its model folder."
        )
    try:
        with unchecked():
            return _load(folder)
    except RadloomError, MemoryError:
        raise
    except Exception as error:  # whatever a file's content makes the libraries raise
        cause = " ".join(str(error).split())[:200]
        raise RadloomError(
            f"The model in {folder} is damaged or incomplete ({cause}). Copy it again."
        ) from None


def _load(folder: Path) -> SavedModel:
    described = json.loads((folder / "model.json").read_bytes())
    text = _text(described)
    if (version := described["format_version"]) > FORMAT_VERSION:
        raise RadloomError(f"{folder} was written by a later radloom. Upgrade radloom to use it.")
    if version > 1:
        require(
            file_sha256(folder / "training.npz") == described["training_sha256"],
            "training.npz is another model's",
        )
    about, decision = typed_json.parse(text, About), typed_json.parse(text, _Decision)
    require(about.settings.keys() <= SETTINGS, f"it sets {some(about.settings.keys() - SETTINGS)}")
    settings = EvaluationSettings.model_validate(about.settings["evaluation"])
    with (folder / "training.npz").open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    dataset = Dataset.of(arrays["X"], Labels(decision.classes, arrays["y"], arrays["groups"]), about.columns)
    if "sites" in arrays:
        dataset = replace(dataset, sites=arrays["sites"].astype(object), covariates=arrays["covariates"])
    _check_training(about, decision, dataset, arrays)

    path = folder / "pipelines.skops"
    require(
        pipelines_file.seal_of(path) == (sha256(text) if version > 1 else ""),
        "pipelines.skops is another model's, or model.json was edited",
    )
    refit = about.versions["scikit-learn"] != sklearn.__version__
    stored: Sequence[Pipeline | format_1.Stored | None]
    if version == 1:
        stored = format_1.read(path)
    else:
        stored = [None] * len(decision.members) if refit else pipelines_file.read(path)
    members = [
        _member(item, own, dataset[arrays[f"rows_{item.classifier}"]], arrays.get(f"combat_{at}"), settings)
        for at, (item, own) in enumerate(zip(decision.members, stored, strict=True))
    ]
    model = _model(decision, members, about)
    if f"{FINDER}weights" in arrays:
        model.finder = Finder.from_arrays(arrays, FINDER)
        check_finder(model.finder, len(decision.classes))
    require(model.finder or not model.finder_votes, "it lacks its finder")
    position = {name: at for at, name in enumerate(arrays["image_id"].tolist())}
    rows = np.array([position[name] for name in arrays["X_image_id"].tolist()])
    return SavedModel(model, about, Likenesses.from_arrays(arrays), rows, dataset, refit)


def _member(
    item: _Member,
    stored: Pipeline | format_1.Stored | None,
    training: Dataset,
    combat: Array | None,
    settings: EvaluationSettings,
) -> Fitted:
    """Whatever is not `stored` is fitted again."""
    columns = training.columns if item.columns is None else [training.columns[at] for at in item.columns]
    correction = None if combat is None else ComBat(item.sites or [], *combat)
    training = harmonised(training.with_columns(columns), correction)
    width = LEARNERS[item.classifier].sees(training).shape[1]
    check_parameters(item.classifier, item.parameters, len(training), width, settings)
    pipeline = (
        stored
        if isinstance(stored, Pipeline)
        else train(item.classifier, item.parameters, training, settings)
    )
    if isinstance(stored, format_1.Stored):
        stored.put_into(pipeline)
    check_pipeline(pipeline, item.classifier, training, settings)
    return Fitted(
        item.classifier, pipeline, item.parameters, item.calibration, np.empty(0), columns, correction
    )


def _model(decision: _Decision, members: list[Fitted], about: About) -> Model:
    names = [Configuration(member.classifier, about.feature_set) for member in members]
    selection = decision.selection or Selection(names, Blend.mean_of(len(members)))
    clinical = members.pop() if selection.fusion else None
    voters = [name.classifier for name in selection.members if not LEARNERS[name.classifier].finds]
    require(voters == [member.classifier for member in members], "its selection has other members")
    require(0 < len(selection.members) == len(selection.blend.weights), "it lacks a decision")
    cutoffs = {SELECTED.classifier: decision.cutoffs} | decision.side_cutoffs
    return Model(decision.classes, selection, members, cutoffs, decision.patient_cutoffs, clinical)


def _check_training(about: About, decision: _Decision, dataset: Dataset, arrays: Mapping[str, Array]) -> None:
    """Format 1 has no hashes, so its files must at least fit each other."""
    classes = len(decision.classes)
    require(dataset.features.shape[1] == len(about.columns), "training.npz has other columns")
    require(set(dataset.labels.y.tolist()) == set(range(classes)), "training.npz has other classes")
    require(bool(arrays["thumbnail"].size) == about.from_images, "training.npz is of another kind of study")
    require(len(decision.cutoffs or decision.classes) == classes, "it lacks a decision")
    require(
        all(len(item.calibration.offsets) == classes for item in decision.members),
        "its calibration has other classes",
    )
