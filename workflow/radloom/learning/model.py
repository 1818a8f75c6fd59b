"""What `selected` is in one fold, with its members fitted so that it can score new cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Cases, Dataset
from radloom.learning.feature_sets import Configuration
from radloom.learning.finder.model import Finder
from radloom.learning.fitting import Fitted, restore
from radloom.learning.folds import Fold
from radloom.learning.learners import LEARNERS
from radloom.learning.outcome import Outcome, answer
from radloom.learning.selection import CLINICAL, Selection
from radloom.learning.settings import EvaluationSettings

type Cutoffs = dict[str, list[float] | None]  # by row of the summary. None where its own answer stands


@dataclass
class Model:
    classes: list[str]
    selection: Selection
    members: list[Fitted]  # those of the selection that see columns
    cutoffs: Cutoffs
    patient_cutoffs: Cutoffs = field(default_factory=dict)
    clinical: Fitted | None = None
    finder: Finder | None = None  # it gives the findings, whether or not it votes

    @classmethod
    def restore(
        cls,
        selection: Selection,
        said: Mapping[Configuration, Outcome],
        columns: Mapping[Configuration, list[str]],
        dataset: Cases,
        fold: Fold,
        settings: EvaluationSettings,
    ) -> Model:
        """From what each configuration `said` of the fold. The finder is fitted by itself."""

        def fitted(name: Configuration, own: list[str]) -> Fitted:
            return restore(name.classifier, dataset.with_columns(own), fold, said[name], settings)

        return cls(
            dataset.labels.classes,
            selection,
            [
                fitted(name, columns[name])
                for name in selection.members
                if not LEARNERS[name.classifier].finds
            ],
            {name.classifier: outcome.cutoffs for name, outcome in said.items() if not name.feature_set},
            clinical=fitted(CLINICAL, []) if selection.fusion else None,
        )

    @property
    def finder_votes(self) -> bool:
        return len(self.members) < len(self.selection.members)

    @property
    def sites(self) -> list[str] | None:
        """Those that it corrects for, if it is harmonised."""
        return next((member.combat.sites for member in self.members if member.combat), None)

    def votes(self, of_members: Sequence[Array], of_finder: Array | None) -> list[Array]:
        """The probabilities in the order of the selection's members."""
        others = iter(of_members)
        votes = [
            of_finder if LEARNERS[name.classifier].finds else next(others) for name in self.selection.members
        ]
        return [each for each in votes if each is not None]

    def predict(self, dataset: Dataset, finder_scores: Array | None = None) -> dict[Configuration, Outcome]:
        """What `selected` says of each case, and with covariates, what its two sides say.

        With `finder_scores`, the dataset need not hold its pictures' tiles.
        """
        scores, of_finder = [member.scores(dataset) for member in self.members], None
        if self.finder and self.finder_votes:
            of_finder = self.finder.calibration(
                self.finder.scores(dataset) if finder_scores is None else finder_scores
            )
        of_members = [member.calibration(own) for member, own in zip(self.members, scores, strict=True)]
        clinical = self.clinical.probabilities(dataset) if self.clinical else None
        outcomes = {}
        for name, probabilities in self.selection(self.votes(of_members, of_finder), clinical).items():
            bars = self.cutoffs[name.classifier]
            predicted = answer(probabilities, np.array(bars)) if bars else scores[0].argmax(axis=1)
            outcomes[name] = Outcome(probabilities, predicted, np.empty(0), np.nan, {}, bars)
        return outcomes
