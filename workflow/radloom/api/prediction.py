"""Scores new images with a study's model."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radloom import probes
from radloom.api.extraction import image_and_masks
from radloom.base import Array
from radloom.cohort import demo
from radloom.cohort.case import Case
from radloom.cohort.copies import find_copies, find_repeated_rows
from radloom.cohort.discover import discover
from radloom.errors import BadImage, RadloomError
from radloom.features.extractor import Extractor
from radloom.images.readers.npy import is_one_picture
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.measure import Source, measure
from radloom.notes import Note
from radloom.parallel import one_thread, parallel_map
from radloom.settings import Layer, Settings, load
from radloom.spreadsheet import Row
from radloom.wording import count, normalise, some

if TYPE_CHECKING:
    import pandas as pd

Pair = tuple[Source, list[Source]]  # an image and its masks
UPGRADE = "Run the study again with this radloom, and use the model that it writes."


@dataclass
class Batch:
    """New images, measured."""

    cases: list[Case]
    features: Array
    thumbnails: list[bytes] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)


@dataclass
class Prediction:
    case: Case
    predicted: str
    probabilities: dict[str, float]  # by class
    unusual: bool
    in_training: str  # the training image that it is a copy of, if any

    def cells(self) -> Row:
        scores = {f"probability_{name}": value for name, value in self.probabilities.items()}
        flags: Row = {"unusual": self.unusual, "in_training": self.in_training}
        return {"image_id": self.case.image_id, "predicted": self.predicted, **scores, **flags}


class StudyModel:
    """A study's model, with the preprocessing and features that it was trained on."""

    def __init__(
        self, results: str | os.PathLike[str], plugins: Sequence[str | os.PathLike[str]] = ()
    ) -> None:
        self._saved, self._plugins = saved_model.load(Path(results)), list(map(str, plugins))
        self._changed: dict[str, list[str]] = {}
        self.about = self._saved.about
        self.classes: list[str] = self._saved.model.classes
        self.notes = [demo.NOTE] if self.about.synthetic else []
        if self._saved.refitted:
            text = "The model was saved by another scikit-learn, so it was refitted from its training rows."
            self.notes.append(Note("model", text, "warning"))

    def predict(self, images: Source | Iterable[Any], cores: int = 1) -> "pd.DataFrame":
        """One row per image: image_id, predicted, probability_<class>..., unusual and in_training.

        `images` is a file, a folder, a sheet, an array, or a list of paths, arrays or (image, mask) pairs.
        """
        import pandas as pd

        batch = self.measure(images, [], cores)
        if batch.failures:
            raise BadImage("\n".join(batch.failures.values()))
        return pd.DataFrame([prediction.cells() for prediction in self.score(batch)])

    def measure(self, images: Source | Iterable[Any], overrides: list[Layer], cores: int) -> Batch:
        """`overrides` are settings about the new cohort, such as `labels`."""
        settings, columns = self._settings(overrides), self.about.columns
        if not self.about.from_images:
            return self._from_table(images, settings)
        cases, pairs = _list_images(images, settings)
        if self.about.masked and not all(masks for _, masks in pairs):
            raise RadloomError(
                "This model was trained with masks, so each new image needs one too: x_mask.png beside "
                "x.png, a sheet with a `mask` column, or in Python a list of (image, mask) tuples."
            )
        extractor = Extractor(settings.features, self.about.masked)
        if lost := [name for name in columns if name not in extractor.columns]:
            raise RadloomError(
                f"The model needs {some(lost)}, which this radloom does not compute. {UPGRADE}"
            )
        batch = Batch(cases, np.zeros((len(cases), len(columns))), [b""] * len(cases))
        with one_thread():
            for at, result in enumerate(
                parallel_map(partial(_measure, settings, extractor, columns), pairs, cores)
            ):
                if isinstance(result, str):
                    batch.failures[at] = result
                    continue
                batch.features[at], batch.thumbnails[at], kind = result
                if changed := self._changed_for(kind, settings):
                    raise RadloomError(
                        f"{cases[at].image_id} cannot be scored. For a {kind}, this radloom computes "
                        f"{count(len(changed), 'feature')} differently than when the model was trained "
                        f"({some(changed, 3)}). {UPGRADE}"
                    )
        return batch

    def score(self, batch: Batch) -> list[Prediction]:
        probabilities, predicted = self._saved.model.predict(
            Dataset.of(batch.features, None, self.about.columns)
        )
        unusual = self._saved.novelty.distances(batch.features) > self._saved.novelty.limit
        seen = self._seen_images(batch) if batch.thumbnails else self._seen_rows(batch)
        return [
            Prediction(
                case,
                self.classes[predicted[at]],
                dict(zip(self.classes, probabilities[at].tolist(), strict=True)),
                bool(unusual[at]),
                seen[at],
            )
            for at, case in enumerate(batch.cases)
            if at not in batch.failures
        ]

    def class_of(self, label: str) -> str | None:
        """The model's class for a label, through any merging that the study did."""
        merges = self.about.settings["classes"]
        known: dict[str, str] = {}
        for name, parts in merges.items() if isinstance(merges, dict) else ():
            known |= {normalise(str(part)): name for part in (parts if isinstance(parts, list) else [])}
        return (known | {normalise(name): name for name in self.classes}).get(normalise(label))

    def training_patients(self) -> set[str]:
        """Those with an id of the user's. A DICOM patient is only named after an image."""
        training = self._saved.training
        return set(training["patient"].tolist()) - {"", *training["image_id"].tolist()}

    def _settings(self, overrides: list[Layer]) -> Settings:
        """A model's files never say which plugin to run. Only its user does."""
        if absent := sorted(set(self.about.plugins) - {Path(path).stem for path in self._plugins}):
            files = ", ".join(f"{name}.py" for name in absent)
            raise RadloomError(
                f"This model needs the study's plugin {files}, and never loads one by itself. "
                f"Give its path: --set 'features.plugins=[{files}]', or load_model(..., plugins=[...])."
            )
        fixed: Layer = {"classes": None, "preset": None, "features": {"plugins": self._plugins}}
        return load(self.about.settings, fixed, {} if self.about.masked else {"masks": "none"}, *overrides)

    def _changed_for(self, kind: str, settings: Settings) -> list[str]:
        """The model's columns that now come out differently for this kind of image."""
        if kind not in self._changed:
            about = self.about
            if about.probes is None:
                references = probes.of_format_1(kind, settings, about.masked, about.columns)
            else:  # if it was not trained on this kind, those that it was trained on must still hold
                kinds = [kind] if kind in about.probes else list(about.probes)
                references = [
                    probes.Reference(each, settings, about.masked, about.columns, about.probes[each])
                    for each in kinds
                ]
            self._changed[kind] = list(dict.fromkeys(name for each in references for name in each.changed()))
        return self._changed[kind]

    def _seen_rows(self, batch: Batch) -> list[str]:
        ids, rows = self._saved.training["X_image_id"].tolist(), self._saved.training["X"]
        heads = find_repeated_rows(np.concatenate([rows, batch.features]).T)[len(ids) :]
        again = {(name, row.tobytes()): name for name, row in zip(ids, rows, strict=True)}
        return [
            again.get((case.image_id, row.tobytes()), ids[head] if head < len(ids) else "")
            for case, row, head in zip(batch.cases, batch.features, heads, strict=True)
        ]

    def _seen_images(self, batch: Batch) -> list[str]:
        training = self._saved.training
        ids, thumbnails = training["image_id"].tolist(), [row.tobytes() for row in training["thumbnail"]]
        same = dict(zip(thumbnails, ids, strict=True))
        heads = find_copies(thumbnails + batch.thumbnails, str(self.about.settings["copies"]))[len(ids) :]
        pairs = zip(batch.thumbnails, heads, strict=True)
        return [same.get(small, ids[head]) if head < len(ids) else "" for small, head in pairs]

    def _from_table(self, table: Any, settings: Settings) -> Batch:
        from radloom.cohort.table import read_table

        if not isinstance(table, str | os.PathLike) or not Path(table).is_file():
            raise RadloomError(
                "This model was trained on a feature table, so it needs the path of such a table."
            )
        cohort, features = read_table(Path(table), settings, labelled=False)
        if lost := [name for name in self.about.columns if name not in features]:
            raise RadloomError(
                f"{table} lacks {count(len(lost), 'column')} that the model needs: {some(lost)}."
            )
        return Batch(cohort.cases, np.column_stack([features[name] for name in self.about.columns]))


def load_model(results: str | os.PathLike[str], plugins: Sequence[str | os.PathLike[str]] = ()) -> StudyModel:
    """The model of a results folder, or a model folder on its own. `plugins` are those that its study had."""
    model = StudyModel(results, plugins)
    for note in model.notes:
        if note.kind != "synthetic":
            warnings.warn(note.text, stacklevel=2)
    return model


def _list_images(images: Any, settings: Settings) -> tuple[list[Case], list[Pair]]:
    if isinstance(images, str | os.PathLike):
        cohort = discover(Path(images), settings, labelled=False)
        root = cohort.root
        return cohort.cases, [
            (root / case.image, [root / mask for mask in case.masks]) for case in cohort.cases
        ]
    single = isinstance(images, np.ndarray) and images.dtype.kind not in "OU" and is_one_picture(images)
    pairs = [image_and_masks(item) for item in ([images] if single else images)]
    if not pairs:
        raise RadloomError("There are no images to score.")
    names = (
        str(image) if isinstance(image, str | os.PathLike) else str(at) for at, (image, _) in enumerate(pairs)
    )
    return list(map(Case, names)), pairs


def _measure(
    settings: Settings, extractor: Extractor, columns: list[str], pair: Pair
) -> tuple[list[float], bytes, str] | str:
    """The values, the thumbnail and the kind of image, or why it is bad."""
    try:
        features, working = measure(*pair, settings, extractor, extractor.families_behind(columns))
    except BadImage as error:
        return str(error)
    return [features[name] for name in columns], working.thumbnail, working.kind
