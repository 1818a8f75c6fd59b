"""All configurations' held-out predictions, and the tables that are made from them."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import NO_SET, Configuration, table_rows
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome, answer, cutoffs, majority
from radloom.learning.settings import EvaluationSettings, Table
from radloom.scoring import measures
from radloom.scoring.measures import Scored, with_intervals
from radloom.scoring.scores import Estimate, Overview, Score
from radloom.spreadsheet import Row

SELECTED = Configuration("selected", NO_SET)
METADATA = Configuration("metadata", NO_SET)
MAJORITY = Configuration("majority", NO_SET)
COMPARED = ("auc", "accuracy", "balanced_accuracy")
OVERVIEW = ("accuracy", "precision", "sensitivity", "specificity", "auc")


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

    def row(self, name: Configuration) -> Score:
        return Score(name, with_intervals(self.values.get(name, {})))

    def summary(self) -> list[Score]:
        return [self.row(name) for name in (*self.candidates, MAJORITY, METADATA, SELECTED)]

    def change(self, name: Configuration, baseline: Configuration) -> dict[str, Estimate]:
        """The paired difference: both are measured on the same resamples."""
        own, other = self.values[name], self.values[baseline]
        return with_intervals({f"{measure}_change": own[measure] - other[measure] for measure in COMPARED})

    def comparison(self) -> list[Score]:
        best = self.best(self.candidates)
        versus: dict[str, str | int] = {
            "best_classifier": best.classifier,
            "best_feature_set": best.feature_set,
        }
        return [Score(name, self.change(name, best), versus) for name in self.values if name != SELECTED]

    def by_fold(self, name: Configuration) -> list[Row]:
        rows: list[Row] = []
        classes = self.labels.classes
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

    def by_class(self) -> list[Score]:
        rows = []
        for name, outcomes in self.outcomes.items():
            each = measures.by_class(self.parts(outcomes), self.labels, self.weights)
            for at, label in enumerate(self.labels.classes):
                rows.append(
                    Score(name, with_intervals({key: each[key][at] for key in each}), {"class": label})
                )
        return rows

    def by_site(self, sites: Array) -> list[Score]:
        """Where each fold is one site."""
        return [
            Score(
                name,
                with_intervals(measures.measure([part], self.labels, self.weights)),
                {"site": sites[part.rows[0]]},
            )
            for name, outcomes in self.outcomes.items()
            for part in self.parts(outcomes)
        ]

    def by_patient(self, patients: Array, settings: EvaluationSettings) -> list[Score]:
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
                bars = cutoffs(self.labels.y[fold.train], settings)
                parts.append(Scored(tested, mean, answer(mean, bars)))
            rows.append(Score(name, with_intervals(measures.measure(parts, labels, weights))))
        return rows

    def table(self, table: Table) -> list[Score]:
        """Some configurations, each against its classifier on the baseline set, then the pick among them."""
        names, rows = table_rows(table, self.candidates), []
        for name in names:
            baseline = Configuration(name.classifier, table.baseline or "")
            rows.append(row := self.row(name))
            if baseline in self.candidates:
                row.measures |= self.change(name, baseline)
        if len(names) > 1:
            rows.append(Score(SELECTED, with_intervals(self.measure(self.selection(names)))))
        return rows

    def overview(self, title: str, table: list[Score]) -> Overview:
        """A table's last row is the pick among the others, or its only one."""
        listed = {score.configuration: score.measures for score in table if score.configuration != SELECTED}
        best = self.best(list(listed))
        return Overview(
            title,
            len(listed),
            best.feature_set,
            {name: float(np.mean([row[name].value for row in listed.values()])) for name in OVERVIEW},
            {name: listed[best][name].value for name in OVERVIEW},
            {name: table[-1].measures[name].value for name in OVERVIEW},
        )
