"""A fitted configuration: one classifier, or the ensemble's three."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.evaluation.learning.fitting import Fitted, fit, is_textbook
from radloom.evaluation.learning.folds import Fold, Labels
from radloom.evaluation.learning.outcome import cutoffs
from radloom.evaluation.settings import ENSEMBLE, EvaluationSettings


@dataclass
class Model:
    classes: list[str]
    members: list[Fitted]
    cutoffs: list[float] | None  # None where the classifier's own answer stands

    @classmethod
    def fit(cls, name: str, X: Array, labels: Labels, fold: Fold, settings: EvaluationSettings) -> "Model":
        names = ENSEMBLE if name == "ensemble" else (name,)
        members = [fit(member, X, labels, fold, settings)[0] for member in names]
        bars = None if is_textbook(name, settings) else cutoffs(labels.y[fold.train], settings).tolist()
        return cls(labels.classes, members, bars)

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Each row's probabilities, and its class as a position in `classes`."""
        scores = [member.scores(X) for member in self.members]
        each = [member.calibration(own) for member, own in zip(self.members, scores, strict=True)]
        probabilities = np.mean(each, axis=0)
        return probabilities, (scores[0] if self.cutoffs is None else probabilities / self.cutoffs).argmax(
            axis=1
        )
