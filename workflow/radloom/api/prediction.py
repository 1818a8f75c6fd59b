"""Scores new images with a study's model."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from radloom.api.batch import Batch, Location, Measurer
from radloom.base import Array
from radloom.cohort import demo
from radloom.cohort.case import Case, warn_about
from radloom.cohort.copies import find_repeated_rows
from radloom.cohort.covariates import encode
from radloom.cohort.recognising import Seen, recognise
from radloom.cohort.resaved import find_resaved
from radloom.errors import BadImage, RadloomError
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.feature_sets import Configuration
from radloom.learning.novelty import Novelty
from radloom.learning.outcome import Outcome, answer
from radloom.learning.patients import patient_means, patient_names
from radloom.learning.selection import SELECTED
from radloom.measure import Source
from radloom.notes import Note
from radloom.spreadsheet import Row
from radloom.wording import canonical, some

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
        self,
        images: Source | Iterable[Any],
        cores: int = 1,
        maps: Location | None = None,
        by: Literal["image", "patient"] = "image",
    ) -> pd.DataFrame:
        """One row per image: image_id, predicted, probability_<class>..., unusual and in_training.

        `images` is a folder, a sheet, a DataFrame, one image, or a list of images or (image, mask) tuples.
        An image is a path, an array, a PIL image or a nibabel image. The result has the index of a
        DataFrame or Series that is given. A model with a finder adds x and y, its top finding, and
        draws its maps into the folder `maps`. With `by="patient"` there is one row per patient instead.
        """
        import pandas as pd

        if by not in ("image", "patient"):
            raise RadloomError(f"`by` is {by!r}, but must be 'image' or 'patient'.")
        if by == "patient" and not self.about.by_patient:
            raise RadloomError(
                "This model's labels are not known to be of whole patients, so it scores images."
            )
        batch = self.measure(images, [], cores, maps)
        if batch.failures:
            raise BadImage("\n".join(map(str, batch.failures.values())))
        for note in (*batch.notes, *self.strangers(batch)):
            warnings.warn(note.text, stacklevel=2)
        if by == "patient":
            return pd.DataFrame(self.by_patient(self.score(batch)))
        index = (
            images.index if isinstance(images, pd.DataFrame | pd.Series) and not self.about.scans else None
        )
        return pd.DataFrame([prediction.cells() for prediction in self.score(batch)], index)

    def score(self, batch: Batch) -> list[Prediction]:
        saved, new = self._saved, batch.likenesses
        selected = self.outcomes(batch)[SELECTED]
        places: list[Row] = [{"x": look and look.top.x, "y": look and look.top.y} for look in batch.looks]
        unusual = self._novelty.scores(batch.features, new.thumbnails) > self._novelty.limit
        repeated = [] if self.about.from_images else self._repeated_rows(batch)
        seen = recognise(saved.training, new, str(self.about.settings["copies"]), repeated)
        return [
            Prediction(
                case,
                self.classes[selected.predicted[at]],
                dict(zip(self.classes, selected.probabilities[at].tolist(), strict=True)),
                bool(unusual[at]),
                seen[at],
                places[at] if places else {},
            )
            for at, case in enumerate(new.cases)
        ]

    def outcomes(self, batch: Batch) -> dict[Configuration, Outcome]:
        """What `selected` says of the batch, and with covariates, what `clinical` and `images` say."""
        cases = batch.likenesses.cases
        dataset = replace(
            Dataset.of(batch.features, None, self.about.columns),
            sites=self._sites(cases),
            covariates=encode(self.about.covariates, cases),
        )
        return self._saved.model.predict(dataset, np.array([look.scores for look in batch.looks if look]))

    def strangers(self, batch: Batch) -> list[Note]:
        """Warnings about sites and values of covariates that the training cases lacked."""
        cases = batch.likenesses.cases
        notes = [
            Note("columns", text, "warning")
            for each in self.about.covariates
            if (text := each.surprise(cases))
        ]
        if (known := self._saved.model.sites) is not None:
            strange = [case for case, site in zip(cases, self._sites(cases), strict=True) if not site]
            finding = f"Not harmonised, since their `site` is none of the study's ({some(known)})"
            notes += warn_about(strange, "model", finding)
        return notes

    def patient_cutoffs(self, name: Configuration = SELECTED) -> list[float]:
        model, even = self._saved.model, [1 / len(self.classes)] * len(self.classes)
        return model.patient_cutoffs.get(name.classifier) or model.cutoffs[name.classifier] or even

    def by_patient(self, predictions: Sequence[Prediction]) -> list[Row]:
        """A row for each, from the mean probabilities of their images."""
        names = patient_names([item.case for item in predictions])
        means = patient_means(np.array([[*item.probabilities.values()] for item in predictions]), names)
        called = answer(means, np.array(self.patient_cutoffs()))
        of_patient = defaultdict(list)
        for name, item in zip(names.tolist(), predictions, strict=True):
            of_patient[name].append(item)
        return [
            {
                "patient": name,
                "images": len(items),
                "predicted": self.classes[called[at]],
                **{
                    f"probability_{label}": mean
                    for label, mean in zip(self.classes, means[at].tolist(), strict=True)
                },
                "unusual": any(item.unusual for item in items),
                "in_training": max(item.seen.image_id for item in items),
            }
            for at, (name, items) in enumerate(sorted(of_patient.items()))
        ]

    @property
    def training_features(self) -> Array:
        return self._saved.dataset.features

    def _sites(self, cases: Sequence[Case]) -> Array:
        """As the study spelt them. Empty for one that it does not correct for."""
        known = {canonical(site): site for site in self._saved.model.sites or ()}
        return np.array([known.get(canonical(case.site), "") for case in cases], object)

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
