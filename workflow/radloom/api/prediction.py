"""Scores new images with a study's model."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radloom.api.batch import Batch, Location, Measurer
from radloom.cohort import demo
from radloom.cohort.case import Case
from radloom.cohort.copies import find_repeated_rows
from radloom.cohort.recognising import Seen, recognise
from radloom.cohort.resaved import find_resaved
from radloom.errors import BadImage
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.novelty import Novelty
from radloom.measure import Source
from radloom.notes import Note
from radloom.spreadsheet import Row
from radloom.wording import canonical

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Prediction:
    case: Case
    predicted: str
    probabilities: dict[str, float]  # by class
    unusual: bool
    seen: Seen
    place: Row  # `x` and `y` of the top finding, if the model has a finder

    def cells(self) -> Row:
        scores = {f"probability_{name}": value for name, value in self.probabilities.items()}
        flags: Row = {"unusual": self.unusual, "in_training": self.seen.image_id}
        return {"image_id": self.case.image_id, "predicted": self.predicted, **scores, **flags, **self.place}


class StudyModel:
    """A study's model, with the preprocessing and features that it was trained on."""

    def __init__(
        self, results: Location, plugins: Sequence[Location] = (), network: Location | None = None
    ) -> None:
        self._saved = saved_model.load(Path(results))
        self.measure = Measurer(self._saved, plugins, network)
        self.about = self._saved.about
        self.classes: list[str] = self._saved.model.classes
        self.notes = [demo.NOTE] if self.about.synthetic else []
        if self._saved.refitted:
            text = "The model was saved by another scikit-learn, so it was refitted from its training rows."
            self.notes.append(Note("model", text, "warning"))

    def predict(
        self, images: Source | Iterable[Any], cores: int = 1, maps: Location | None = None
    ) -> pd.DataFrame:
        """One row per image: image_id, predicted, probability_<class>..., unusual and in_training.

        `images` is a folder, a sheet, a DataFrame, one image, or a list of images or (image, mask) tuples.
        An image is a path, an array, a PIL image or a nibabel image. The result has the index of a
        DataFrame or Series that is given. A model with a finder adds x and y, its top finding, and
        draws its maps into the folder `maps`.
        """
        import pandas as pd

        batch = self.measure(images, [], cores, maps)
        if batch.failures:
            raise BadImage("\n".join(map(str, batch.failures.values())))
        for note in batch.notes:
            warnings.warn(note.text, stacklevel=2)
        index = (
            images.index if isinstance(images, pd.DataFrame | pd.Series) and not self.about.scans else None
        )
        return pd.DataFrame([prediction.cells() for prediction in self.score(batch)], index)

    def score(self, batch: Batch) -> list[Prediction]:
        saved, new = self._saved, batch.likenesses
        probabilities, predicted = saved.model.predict(
            Dataset.of(batch.features, None, self.about.columns),
            np.array([look.scores for look in batch.looks if look]),
        )
        places: list[Row] = [{"x": look and look.top.x, "y": look and look.top.y} for look in batch.looks]
        unusual = self._novelty.scores(batch.features, new.thumbnails) > self._novelty.limit
        repeated = [] if self.about.from_images else self._repeated_rows(batch)
        seen = recognise(saved.training, new, str(self.about.settings["copies"]), repeated)
        return [
            Prediction(
                case,
                self.classes[predicted[at]],
                dict(zip(self.classes, probabilities[at].tolist(), strict=True)),
                bool(unusual[at]),
                seen[at],
                places[at] if places else {},
            )
            for at, case in enumerate(new.cases)
        ]

    def class_of(self, label: str) -> str | None:
        """The model's class for a label, through any merging that the study did."""
        merges = self.about.settings["classes"]
        known: dict[str, str] = {}
        for name, parts in merges.items() if isinstance(merges, dict) else ():
            known |= {canonical(str(part)): name for part in (parts if isinstance(parts, list) else [])}
        return (known | {canonical(name): name for name in self.classes}).get(canonical(label))

    @cached_property
    def _novelty(self) -> Novelty:
        dataset = self._saved.dataset
        return Novelty(
            dataset.features, self._saved.training.thumbnails[self._saved.rows], dataset.labels.groups
        )

    def _repeated_rows(self, batch: Batch) -> list[tuple[int, int]]:
        """Links between rows with the same values, with new cases numbered after the training."""
        saved, old = self._saved, len(self._saved.training.cases)
        places = [*saved.rows.tolist(), *range(old, old + len(batch.features))]
        heads = find_repeated_rows(np.concatenate([saved.dataset.features, batch.features]).T)
        resaved = find_resaved(
            saved.dataset.features,
            batch.features,
            saved.dataset.labels.groups,
            [saved.training.cases[at].image_id for at in saved.rows],
            [case.image_id for case in batch.likenesses.cases],
        )
        return [(places[at], places[head]) for at, head in enumerate(heads)] + [
            (old + at, places[row]) for at, row in resaved
        ]


def load_model(
    results: Location, plugins: Sequence[Location] = (), network: Location | None = None
) -> StudyModel:
    """The model of a results folder, or a model folder on its own.

    `plugins` are those that its study had. `network` is where its network is now, if that has moved.
    """
    model = StudyModel(results, plugins, network)
    for note in model.notes:
        if note.kind != "synthetic":
            warnings.warn(note.text, stacklevel=2)
    return model
