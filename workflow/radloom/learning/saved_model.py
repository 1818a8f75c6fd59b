"""The model folder. Loading it runs no code from its files. docs/outputs.md describes them."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import sklearn
import skops.io
from sklearn.pipeline import Pipeline

from radloom import typed_json
from radloom.base import Array, Json
from radloom.cohort.case import Case
from radloom.errors import RadloomError
from radloom.learning.calibration import Calibration
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.fitting import Fitted, train
from radloom.learning.learners import Parameters
from radloom.learning.model import Model
from radloom.learning.novelty import Novelty
from radloom.learning.settings import EvaluationSettings
from radloom.wording import some

FORMAT_VERSION = 2
TRUSTED = [
    "numpy.dtype",
    "radloom.learning.forest.Forest",
    "radloom.learning.pairwise.Kernel",
    "radloom.learning.pairwise.Neighbours",
    "radloom.learning.pairwise.Pairwise",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.tree._tree.Tree",
]
FORMAT_1_PACKAGE = b'"radloom.evaluation.learning.'


@dataclass
class About:
    """What a model was trained on, and how."""

    classifier: str
    feature_set: str
    columns: list[str]
    settings: Json  # what a new image goes through, with the defaults of the day spelt out
    masked: bool
    from_images: bool
    synthetic: bool
    versions: dict[str, str]
    plugins: list[str] = field(default_factory=list)  # the names of the user's families that it needs
    # By kind of image, the value of each column for a built-in probe image. Format 1 has none.
    probes: dict[str, list[float]] | None = None


@dataclass
class _Member:
    classifier: str
    parameters: Parameters
    calibration: Calibration


@dataclass
class _Decision:
    classes: list[str]
    cutoffs: list[float] | None
    members: list[_Member]
    novelty: Novelty


@dataclass
class SavedModel:
    model: Model
    novelty: Novelty
    about: About
    training: Mapping[str, Array]  # the open training.npz, whose arrays load on demand
    refitted: bool


def dump(
    model: Model,
    novelty: Novelty,
    about: About,
    dataset: Dataset,
    rows: Array,
    cases: Sequence[Case],
    thumbnails: Sequence[bytes],
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. `cases` and `thumbnails` are those of the training `rows`, in order."""
    pipelines = [member.pipeline for member in model.members]
    yield "pipelines.skops", skops.io.dumps(pipelines, compression=ZIP_DEFLATED)

    used = np.unique(np.concatenate([member.rows for member in model.members]))
    ids, buffer = np.array([case.image_id for case in cases], str), io.BytesIO()
    np.savez(
        buffer,
        allow_pickle=False,
        X=dataset.features[used],
        y=dataset.labels.y[used],
        groups=dataset.labels.groups[used],
        image_id=ids,
        patient=np.array([case.ties.patient for case in cases], str),
        X_image_id=ids[np.searchsorted(rows, used)],
        thumbnail=np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(rows), -1),
        **{f"rows_{member.classifier}": np.searchsorted(used, member.rows) for member in model.members},
    )
    yield "training.npz", buffer.getvalue()

    members = [_Member(item.classifier, item.parameters, item.calibration) for item in model.members]
    described = {
        "format_version": FORMAT_VERSION,
        "threshold": model.cutoffs[1] if model.cutoffs and len(model.classes) == 2 else None,
        **asdict(about),
        **asdict(_Decision(model.classes, model.cutoffs, members, novelty)),
    }
    yield "model.json", json.dumps(described, indent=1).encode()


def load(path: Path) -> SavedModel:
    """`path` is a results folder, or its model folder. Another scikit-learn refits from the training rows."""
    folder = path if (path / "model.json").is_file() else path / "model"
    if not (folder / "model.json").is_file():
        raise RadloomError(
            f"{path} holds no model. Give the results folder of a finished study, or its model folder."
        )
    try:
        text = (folder / "model.json").read_bytes()
        version = json.loads(text)["format_version"]
        if version > FORMAT_VERSION:
            raise RadloomError(f"{folder} was written by a later radloom. Upgrade radloom to use it.")
        about, decision = typed_json.parse(text, About), typed_json.parse(text, _Decision)
        training = np.load(io.BytesIO((folder / "training.npz").read_bytes()), allow_pickle=False)
        refit = about.versions["scikit-learn"] != sklearn.__version__
        pipelines = _refit(about, decision, training) if refit else _read(folder / "pipelines.skops", version)
        members = [
            Fitted(item.classifier, pipeline, item.parameters, item.calibration, np.empty(0))
            for item, pipeline in zip(decision.members, pipelines, strict=True)
        ]
    except RadloomError:
        raise
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise RadloomError(
            f"The model in {folder} is damaged or incomplete ({error}). Copy it again."
        ) from None
    return SavedModel(
        Model(decision.classes, members, decision.cutoffs), decision.novelty, about, training, refit
    )


def _read(path: Path, version: int) -> list[Pipeline]:
    data = path.read_bytes() if version > 1 else _from_format_1(path)
    try:
        return list(skops.io.loads(data, trusted=TRUSTED))
    except skops.io.exceptions.UntrustedTypesFoundException:
        foreign = sorted(set(skops.io.get_untrusted_types(data=data)) - set(TRUSTED))
        raise RadloomError(
            f"{path} holds {some(foreign)}, which no radloom model does. It was not loaded."
        ) from None


def _from_format_1(path: Path) -> bytes:
    """skops names each class by its module, and format 1 had radloom's own in another package."""
    buffer = io.BytesIO()
    with ZipFile(path) as old, ZipFile(buffer, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(
                name, data.replace(FORMAT_1_PACKAGE, b'"radloom.learning.') if name == "schema.json" else data
            )
    return buffer.getvalue()


def _refit(about: About, decision: _Decision, training: Mapping[str, Array]) -> list[Pipeline]:
    settings = EvaluationSettings.model_validate(about.settings["evaluation"])
    dataset = Dataset.of(
        training["X"], Labels(decision.classes, training["y"], training["groups"]), about.columns
    )
    return [
        train(item.classifier, item.parameters, dataset[training[f"rows_{item.classifier}"]], settings)
        for item in decision.members
    ]
