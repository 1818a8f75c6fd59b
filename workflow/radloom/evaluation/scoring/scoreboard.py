"""All configurations' held-out predictions, and the tables that are made from them."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from radloom.base import Array, Record
from radloom.evaluation.feature_sets import Configuration, table_rows
from radloom.evaluation.learning.folds import Fold, Labels
from radloom.evaluation.learning.outcome import Outcome, cutoffs, majority
from radloom.evaluation.scoring import measures
from radloom.evaluation.scoring.measures import Scored, with_intervals
from radloom.evaluation.settings import EvaluationSettings, Table

SELECTED = Configuration("selected", "")
METADATA = Configuration("metadata", "")
MAJORITY = Configuration("majority", "")
COMPARED = ("auc", "accuracy", "balanced_accuracy")


class Scoreboard:
    def __init__(
        self,
        labels: Labels,
        folds: Sequence[Fold],
        candidates: Mapping[Configuration, list[Outcome]],
        metadata: list[Outcome] | None,
        seed: int,
    ) -> None:
        self.labels, self.folds, self.candidates, self.seed = labels, folds, list(candidates), seed
        self.weights = measures.resample(labels.groups, [fold.test for fold in folds], seed)
        self.outcomes = dict(candidates)
        self.outcomes[MAJORITY] = [majority(labels, fold) for fold in folds]
        if metadata:
            self.outcomes[METADATA] = metadata
        self.outcomes[SELECTED] = self.selection(self.candidates)
        self.values = {name: self.measure(outcomes) for name, outcomes in self.outcomes.items()}

    def picks(self, among: Sequence[Configuration]) -> list[Configuration]:
        """For each fold, the configuration that did best on inner folds of its training part."""
        return [
            max(among, key=lambda name: self.outcomes[name][at].inner_score) for at in range(len(self.folds))
        ]

    def selection(self, among: Sequence[Configuration]) -> list[Outcome]:
        """Nested selection: no test image has a say in the choice of the model that scores it."""
        return [self.outcomes[name][at] for at, name in enumerate(self.picks(among))]

    def best(self, among: Sequence[Configuration]) -> Configuration:
        """By held-out AUC. A single test part is never used for choosing."""
        if len(self.folds) == 1:
            return self.picks(among)[0]
        return max(among, key=lambda name: (self.values[name]["auc"][0], -self.values[name]["brier"][0]))

    def parts(self, outcomes: Sequence[Outcome]) -> list[Scored]:
        pairs = zip(self.folds, outcomes, strict=True)
        return [Scored(fold.test, outcome.probabilities, outcome.predicted) for fold, outcome in pairs]

    def measure(self, outcomes: Sequence[Outcome]) -> dict[str, Array]:
        return measures.measure(self.parts(outcomes), self.labels, self.weights)

    def row(self, name: Configuration) -> Record:
        return name._asdict() | (with_intervals(self.values[name]) if name in self.values else {})

    def summary(self) -> list[Record]:
        return [self.row(name) for name in (*self.candidates, MAJORITY, METADATA, SELECTED)]

    def change(self, name: Configuration, baseline: Configuration) -> Record:
        """The paired difference: both are measured on the same resamples."""
        own, other = self.values[name], self.values[baseline]
        return with_intervals({f"{measure}_change": own[measure] - other[measure] for measure in COMPARED})

    def comparison(self) -> list[Record]:
        best = self.best(self.candidates)
        versus = {"best_classifier": best.classifier, "best_feature_set": best.feature_set}
        return [name._asdict() | versus | self.change(name, best) for name in self.values if name != SELECTED]

    def by_fold(self, name: Configuration) -> list[Record]:
        rows, classes = [], self.labels.classes
        ones = self.weights[:, :1].copy()
        sources = self.picks(self.candidates) if name == SELECTED else [name] * len(self.folds)
        for fold, outcome, source in zip(self.folds, self.outcomes[name], sources, strict=True):
            part = [Scored(fold.test, outcome.probabilities, outcome.predicted)]
            counts = measures.confusion(part, self.labels, ones).ravel().astype(int).tolist()
            cells = [f"{actual}_as_{called}" for actual in classes for called in classes]
            rows.append(
                source._asdict()
                | {
                    "repeat": fold.repeat,
                    "fold": fold.number,
                    "train": len(fold.train),
                    "test": len(fold.test),
                }
                | {key: float(value[0]) for key, value in measures.measure(part, self.labels, ones).items()}
                | dict(zip(("tn", "fp", "fn", "tp") if len(classes) == 2 else cells, counts, strict=True))
                | {"inner_auc": round(outcome.inner_score, 8), "parameters": json.dumps(outcome.parameters)}
            )
        return rows

    def by_class(self) -> list[Record]:
        rows = []
        for name, outcomes in self.outcomes.items():
            each = measures.by_class(self.parts(outcomes), self.labels, self.weights)
            for at, label in enumerate(self.labels.classes):
                rows.append(
                    name._asdict() | {"class": label} | with_intervals({key: each[key][at] for key in each})
                )
        return rows

    def by_site(self, sites: Array) -> list[Record]:
        """Where each fold is one site."""
        return [
            name._asdict()
            | {"site": sites[part.rows[0]]}
            | with_intervals(measures.measure([part], self.labels, self.weights))
            for name, outcomes in self.outcomes.items()
            for part in self.parts(outcomes)
        ]

    def by_patient(self, patients: Array, settings: EvaluationSettings) -> list[Record]:
        """Scores of each patient's mean probabilities. Empty unless each patient has one label."""
        _, first, patient = np.unique(patients, return_index=True, return_inverse=True)
        if len(first) == len(patient) or (self.labels.y[first][patient] != self.labels.y).any():
            return []
        rows, labels, weights = [], self.labels[first], self.weights[first]
        for name, outcomes in self.outcomes.items():
            parts = []
            for fold, outcome in zip(self.folds, outcomes, strict=True):
                tested, member = np.unique(patient[fold.test], return_inverse=True)
                sums = np.column_stack([np.bincount(member, column) for column in outcome.probabilities.T])
                mean = (sums / np.bincount(member)[:, None]).round(12)  # or rounding error would break ties
                bars = 1 if name == MAJORITY else cutoffs(self.labels.y[fold.train], settings)
                parts.append(Scored(tested, mean, (mean / bars).argmax(axis=1)))
            rows.append(name._asdict() | with_intervals(measures.measure(parts, labels, weights)))
        return rows

    def table(self, table: Table) -> list[Record]:
        """Some configurations, each against its classifier on the baseline set, then the pick among them."""
        names, rows = table_rows(table, self.candidates), []
        for name in names:
            baseline = Configuration(name.classifier, table.baseline or "")
            rows.append(self.row(name) | (self.change(name, baseline) if baseline in self.candidates else {}))
        if len(names) > 1:
            rows.append(SELECTED._asdict() | with_intervals(self.measure(self.selection(names))))
        return rows
