"""Scores new images with a study's model."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radloom.api.extraction import Source, image_and_masks, measure
from radloom.base import Array, Record
from radloom.cohort import demo
from radloom.cohort.copies import find_copies, find_repeated_rows
from radloom.cohort.discover import discover
from radloom.cohort.labels import fold
from radloom.cohort.sample import Sample
from radloom.errors import BadImage, RadloomError, count, some
from radloom.evaluation import saved_model
from radloom.features.extractor import Extractor
from radloom.parallel import parallel_map
from radloom.settings import Settings, load
from radloom.store.keys import source_digest

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Batch:
    """New images, measured."""

    samples: list[Sample]
    X: Array
    thumbnails: list[bytes] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)


class StudyModel:
    """A study's model, with the preprocessing and features that it was trained on."""

    def __init__(self, results: str | os.PathLike[str]) -> None:
        self._saved = saved_model.load(Path(results))
        self.about: Record = self._saved.about
        self.classes: list[str] = self._saved.model.classes
        self.notes = [demo.NOTE] if self.about["synthetic"] else []
        if self._saved.refitted:
            self.notes.append(
                "The model was saved by another scikit-learn, so it was refitted from its training rows."
            )
        if self.about["from_images"] and any(
            source_digest(kind) != old for kind, old in self.about["code"].items()
        ):
            self.notes.append(
                "The feature code has changed since this model was trained. Rerun the study to be sure."
            )

    def predict(self, images: Source | Iterable[Any], cores: int = 1) -> "pd.DataFrame":
        """One row per image: image_id, predicted, probability_<class>..., unusual and in_training.

        `images` is a file, a folder, a sheet, an array, or a list of paths, arrays or (image, mask) pairs.
        """
        import pandas as pd

        batch = self.measure(images, [], cores)
        if batch.failures:
            raise BadImage("\n".join(batch.failures.values()))
        return pd.DataFrame(self.score(batch))

    def measure(self, images: Source | Iterable[Any], overrides: list[Record], cores: int) -> Batch:
        """`overrides` are settings about the new cohort, such as `labels`."""
        ignored = {} if self.about["masked"] else {"masks": "none"}
        settings = load(self.about["settings"], {"classes": None}, ignored, *overrides)
        if not self.about["from_images"]:
            return self._from_table(images, settings)
        samples, pairs = _list_images(images, settings)
        if self.about["masked"] and not all(masks for _, masks in pairs):
            raise RadloomError(
                "This model was trained with masks, so each new image needs one too: x_mask.png beside "
                "x.png, a sheet with a `mask` column, or in Python a list of (image, mask) tuples."
            )
        extractor = Extractor(settings.features, self.about["masked"])
        position = {name: at for at, name in enumerate(extractor.columns)}
        if lost := [name for name in self.about["columns"] if name not in position]:
            raise RadloomError(
                f"The model needs {some(lost)}, which this radloom does not compute. Rerun the study."
            )
        wanted = [position[name] for name in self.about["columns"]]
        batch = Batch(samples, np.zeros((len(samples), len(wanted))), [b""] * len(samples))
        for at, result in enumerate(parallel_map(partial(_measure, settings, extractor), pairs, cores)):
            if isinstance(result, str):
                batch.failures[at] = result
            else:
                batch.X[at], batch.thumbnails[at] = result[0][wanted], result[1]
        return batch

    def score(self, batch: Batch) -> list[Record]:
        probabilities, predicted = self._saved.model.predict(batch.X)
        unusual = self._saved.novelty.distances(batch.X) > self._saved.novelty.limit
        seen = self._seen(batch)
        return [
            {"image_id": sample.image_id, "predicted": self.classes[predicted[at]]}
            | {
                f"probability_{name}": float(p)
                for name, p in zip(self.classes, probabilities[at], strict=True)
            }
            | {"unusual": bool(unusual[at]), "in_training": seen[at]}
            for at, sample in enumerate(batch.samples)
            if at not in batch.failures
        ]

    def class_of(self, label: str) -> str | None:
        """The model's class for a label, through any merging that the study did."""
        merges = self.about["settings"]["classes"]
        pairs = (
            [(part, name) for name, parts in merges.items() for part in parts]
            if isinstance(merges, dict)
            else []
        )
        return {
            fold(part): name for part, name in (*pairs, *zip(self.classes, self.classes, strict=True))
        }.get(fold(label))

    def training_patients(self) -> set[str]:
        """Those with an id of the user's. A DICOM patient is only named after an image."""
        training = self._saved.training
        return set(training["patient"].tolist()) - {"", *training["image_id"].tolist()}

    def _seen(self, batch: Batch) -> list[str]:
        """For each new image, the training image that it is a copy of, if any."""
        training = self._saved.training
        if not batch.thumbnails:
            ids = training["X_image_id"].tolist()
            heads = find_repeated_rows(np.concatenate([training["X"], batch.X]).T)[len(ids) :]
            again = {(name, row.tobytes()): name for name, row in zip(ids, training["X"], strict=True)}
            return [
                again.get((sample.image_id, row.tobytes()), ids[head] if head < len(ids) else "")
                for sample, row, head in zip(batch.samples, batch.X, heads, strict=True)
            ]
        ids, thumbnails = training["image_id"].tolist(), [row.tobytes() for row in training["thumbnail"]]
        same = dict(zip(thumbnails, ids, strict=True))
        heads = find_copies(thumbnails + batch.thumbnails, self.about["settings"]["copies"])[len(ids) :]
        pairs = zip(batch.thumbnails, heads, strict=True)
        return [same.get(small, ids[head]) if head < len(ids) else "" for small, head in pairs]

    def _from_table(self, table: Any, settings: Settings) -> Batch:
        from radloom.cohort.table import read_table

        if not isinstance(table, str | os.PathLike) or not Path(table).is_file():
            raise RadloomError(
                "This model was trained on a feature table, so it needs the path of such a table."
            )
        cohort, features = read_table(Path(table), settings, labelled=False)
        if lost := [name for name in self.about["columns"] if name not in features]:
            raise RadloomError(
                f"{table} lacks {count(len(lost), 'column')} that the model needs: {some(lost)}."
            )
        return Batch(cohort.samples, np.column_stack([features[name] for name in self.about["columns"]]))


def load_model(results: str | os.PathLike[str]) -> StudyModel:
    """The model of a results folder, or a model folder on its own."""
    model = StudyModel(results)
    for note in model.notes:
        if note != demo.NOTE:
            warnings.warn(note, stacklevel=2)
    return model


def _list_images(images: Any, settings: Settings) -> tuple[list[Sample], list[tuple[Source, list[Source]]]]:
    if isinstance(images, str | os.PathLike):
        cohort = discover(Path(images), settings, labelled=False)
        root = cohort.root
        return cohort.samples, [(root / s.image, [root / mask for mask in s.masks]) for s in cohort.samples]
    single = isinstance(images, np.ndarray) and images.dtype.kind not in "OU"
    single = single and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4)))
    pairs = [image_and_masks(item) for item in ([images] if single else images)]
    if not pairs:
        raise RadloomError("There are no images to score.")
    names = (
        str(image) if isinstance(image, str | os.PathLike) else str(at) for at, (image, _) in enumerate(pairs)
    )
    return list(map(Sample, names)), pairs


def _measure(
    settings: Settings, extractor: Extractor, pair: tuple[Source, list[Source]]
) -> tuple[Array, bytes] | str:
    try:
        values, working = measure(*pair, settings, extractor)
    except BadImage as error:
        return str(error)
    return values, working.thumbnail
