"""A fitted configuration: one learner, or the members that it averages."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Dataset
from radloom.learning.fitting import Fitted, fit
from radloom.learning.folds import Fold
from radloom.learning.learners import fitted_parts
from radloom.learning.outcome import answer, cutoffs
from radloom.learning.settings import EvaluationSettings


@dataclass
class Model:
    classes: list[str]
    members: list[Fitted]
    cutoffs: list[float] | None  # None where the classifier's own answer stands

    @classmethod
    def fit(cls, name: str, dataset: Dataset, fold: Fold, settings: EvaluationSettings) -> "Model":
        members = [fit(member, dataset, fold, settings)[0] for member in fitted_parts(name)]
        bars = (
            None if settings.is_textbook(name) else cutoffs(dataset.labels.y[fold.train], settings).tolist()
        )
        return cls(dataset.labels.classes, members, bars)

    def predict(self, dataset: Dataset) -> tuple[Array, Array]:
        """Each case's probabilities, and its class as a position in `classes`."""
        scores = [member.scores(dataset) for member in self.members]
        each = [member.calibration(own) for member, own in zip(self.members, scores, strict=True)]
        probabilities = np.mean(each, axis=0)
        if self.cutoffs is None:
            return probabilities, scores[0].argmax(axis=1)
        return probabilities, answer(probabilities, np.array(self.cutoffs))
