"""A fitted configuration: one learner, or the members that it averages."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Dataset
from radloom.learning.finder.model import Finder
from radloom.learning.fitting import Fitted, fit
from radloom.learning.folds import Fold
from radloom.learning.learners import LEARNERS, fitted_parts
from radloom.learning.outcome import answer, cutoffs
from radloom.learning.settings import EvaluationSettings


@dataclass
class Model:
    classes: list[str]
    members: list[Fitted]  # those that see columns
    cutoffs: list[float] | None  # None where the classifier's own answer stands
    finder: Finder | None = None  # it gives the findings, whether or not it votes
    finder_votes: bool = False

    @classmethod
    def fit(cls, name: str, dataset: Dataset, fold: Fold, settings: EvaluationSettings) -> Model:
        """Without its finder, which is fitted by itself."""
        parts = [part for part in fitted_parts(name) if not LEARNERS[part].finds]
        members = [fit(part, dataset, fold, settings)[0] for part in parts]
        bars = (
            None if settings.is_textbook(name) else cutoffs(dataset.labels.y[fold.train], settings).tolist()
        )
        return cls(dataset.labels.classes, members, bars)

    def predict(self, dataset: Dataset, finder_scores: Array | None = None) -> tuple[Array, Array]:
        """Each case's probabilities, and its class as a position in `classes`.

        With `finder_scores`, the dataset need not hold its pictures' tiles.
        """
        scores = [member.scores(dataset) for member in self.members]
        each = [member.calibration(own) for member, own in zip(self.members, scores, strict=True)]
        if self.finder and self.finder_votes:
            seen = self.finder.scores(dataset) if finder_scores is None else finder_scores
            each.append(self.finder.calibration(seen))
        probabilities = np.mean(each, axis=0)
        if self.cutoffs is None:
            return probabilities, scores[0].argmax(axis=1)
        return probabilities, answer(probabilities, np.array(self.cutoffs))
