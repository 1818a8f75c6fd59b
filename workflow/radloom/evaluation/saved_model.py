"""The model folder. Loading it runs no code from its files. docs/outputs.md describes them."""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np
import sklearn
import skops.io

from radloom.base import Array, Record
from radloom.errors import RadloomError, some
from radloom.evaluation.learning.calibration import Calibration
from radloom.evaluation.learning.classifiers import learner
from radloom.evaluation.learning.fitting import Fitted, train
from radloom.evaluation.learning.folds import Labels
from radloom.evaluation.model import Model
from radloom.evaluation.novelty import Novelty
from radloom.evaluation.settings import EvaluationSettings

FORMAT_VERSION = 1
TRUSTED = [
    "numpy.dtype",
    "radloom.evaluation.learning.forest.Forest",
    "radloom.evaluation.learning.pairwise.Kernel",
    "radloom.evaluation.learning.pairwise.Neighbours",
    "radloom.evaluation.learning.pairwise.Pairwise",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.tree._tree.Tree",
]


@dataclass
class SavedModel:
    model: Model
    novelty: Novelty
    about: Record
    training: Any  # the open training.npz, whose arrays load on demand
    refitted: bool


def dump(
    model: Model,
    novelty: Novelty,
    about: Record,
    X: Array,
    labels: Labels,
    rows: Array,
    known: dict[str, list[Any]],
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. `rows` are the training rows, in order, which `known` describes."""
    yield (
        "pipelines.skops",
        skops.io.dumps([member.pipeline for member in model.members], compression=ZIP_DEFLATED),
    )
    used = np.unique(np.concatenate([member.rows for member in model.members]))
    buffer = io.BytesIO()
    np.savez(
        buffer,
        allow_pickle=False,
        X=X[used],
        y=labels.y[used],
        groups=labels.groups[used],
        image_id=np.array(known["image_id"], str),
        patient=np.array(known["patient"], str),
        X_image_id=np.array(known["image_id"], str)[np.searchsorted(rows, used)],
        thumbnail=np.frombuffer(b"".join(known["thumbnail"]), np.uint8).reshape(len(rows), -1),
        **{f"rows_{member.classifier}": np.searchsorted(used, member.rows) for member in model.members},
    )
    yield "training.npz", buffer.getvalue()
    described = {
        "format_version": FORMAT_VERSION,
        "classes": model.classes,
        "threshold": model.cutoffs[1] if model.cutoffs and len(model.classes) == 2 else None,
        "cutoffs": model.cutoffs,
        **about,
        "members": [
            {
                "classifier": item.classifier,
                "parameters": item.parameters,
                "calibration": asdict(item.calibration),
            }
            for item in model.members
        ],
        "novelty": asdict(novelty),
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
        about = json.loads((folder / "model.json").read_bytes())
        if about["format_version"] > FORMAT_VERSION:
            raise RadloomError(f"{folder} was written by a later radloom. Upgrade radloom to use it.")
        training = np.load(io.BytesIO((folder / "training.npz").read_bytes()), allow_pickle=False)
        refit = about["versions"]["scikit-learn"] != sklearn.__version__
        pipelines = _refit(about, training) if refit else _read_pipelines(folder / "pipelines.skops")
        members = [
            Fitted(
                item["classifier"],
                pipeline,
                item["parameters"],
                Calibration(**item["calibration"]),
                np.empty(0),
            )
            for item, pipeline in zip(about["members"], pipelines, strict=True)
        ]
        model = Model(about["classes"], members, about["cutoffs"])
        return SavedModel(model, Novelty(**about["novelty"]), about, training, refit)
    except RadloomError:
        raise
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise RadloomError(
            f"The model in {folder} is damaged or incomplete ({error}). Copy it again."
        ) from None


def _read_pipelines(path: Path) -> list[Any]:
    try:
        return list(skops.io.load(path, trusted=TRUSTED))
    except skops.io.exceptions.UntrustedTypesFoundException:
        foreign = sorted(set(skops.io.get_untrusted_types(file=path)) - set(TRUSTED))
        raise RadloomError(
            f"{path} holds {some(foreign)}, which no radloom model does. It was not loaded."
        ) from None


def _refit(about: Record, training: Any) -> list[Any]:
    settings = EvaluationSettings.model_validate(about["settings"]["evaluation"])
    X, labels = training["X"], Labels(about["classes"], training["y"], training["groups"])
    pipelines = []
    for item in about["members"]:
        rows = training[f"rows_{item['classifier']}"]
        pipelines.append(
            train(
                learner(item["classifier"], X.shape[1], settings), item["parameters"], X[rows], labels[rows]
            )
        )
    return pipelines
