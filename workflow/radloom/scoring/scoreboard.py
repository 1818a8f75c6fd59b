"""All configurations' held-out predictions, and the tables that are made from them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import Configuration, table_rows
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome, majority, threshold_of
from radloom.learning.patients import Patients
from radloom.learning.ranking import scored_classes
from radloom.learning.selection import CLINICAL, IMAGES, MAJORITY, METADATA, SELECTED, blended, fuse, select
from radloom.learning.settings import EvaluationSettings, Table
from radloom.scoring import measures
from radloom.scoring.measures import Scored, with_intervals
from radloom.scoring.scores import Estimate, Overview, Score
from radloom.spreadsheet import Row

type Said = Mapping[Configuration, list[Outcome]]  # an outcome for each fold
HEADLINES = (CLINICAL, IMAGES, SELECTED)
MOST_SITES = 50  # that are scored one by one, the largest first
COMPARED = ("auc", "accuracy", "balanced_accuracy")
OVERVIEW = ("accuracy", "precision", "sensitivity", "specificity", "auc")


class Scoreboard:
    def __init__(
        self, labels: Labels, folds: Sequence[Fold], outcomes: Said, settings: EvaluationSettings
    ) -> None:
        self.labels, self.folds, self.outcomes, self.settings = labels, folds, dict(outcomes), settings
        self.candidates = [name for name in outcomes if name.feature_set]
        self.headlines = [name for name in HEADLINES if name in outcomes]
        self.weights = measures.resample(labels.groups, [fold.test for fold in folds], settings.seed)

    @classmethod
    def of_study(
        cls,
        labels: Labels,
        folds: Sequence[Fold],
        candidates: Sequence[Configuration],
        said: Said,
        settings: EvaluationSettings,
    ) -> Scoreboard:
        """`said` has the candidates, their parts and the baselines that ran. This adds `selected`."""
        outcomes = {name: said[name] for name in candidates}
        outcomes[MAJORITY] = [majority(labels, fold) for fold in folds]
        if METADATA in said:
            outcomes[METADATA] = said[METADATA]
        for at, fold in enumerate(folds):
            _, made = select(
                candidates, {name: each[at] for name, each in said.items()}, labels, fold, settings
            )
            for name, outcome in made.items():
                outcomes.setdefault(name, []).append(outcome)
        return cls(labels, folds, outcomes, settings)

    @cached_property
    def values(self) -> dict[Configuration, dict[str, Array]]:
        return {name: self.measure(outcomes) for name, outcomes in self.outcomes.items()}

    def picks(self, among: Sequence[Configuration]) -> list[Configuration]:
        """For each fold, the configuration that did best on inner folds of its training part."""
        return [
            max(among, key=lambda name: self.outcomes[name][at].inner_score) for at in range(len(self.folds))
        ]

    def best_of_many(self, among: Sequence[Configuration]) -> list[Outcome]:
        """A nested pick: no test image has a say in the choice of the model that scores it."""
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
        return [self.row(name) for name in (*self.candidates, MAJORITY, METADATA, *self.headlines)]

    def change(self, name: Configuration, baseline: Configuration) -> dict[str, Estimate]:
        """The paired difference: both are measured on the same resamples."""
        own, other = self.values[name], self.values[baseline]
        return with_intervals({f"{measure}_change": own[measure] - other[measure] for measure in COMPARED})

    def gain(self) -> Estimate | None:
        """What the images add to the covariates' AUC, if there are covariates."""
        return self.change(SELECTED, CLINICAL)["auc_change"] if CLINICAL in self.outcomes else None

    def gain_beyond_metadata(self) -> Estimate:
        """What the images add to the AUC of `metadata`, and of any covariates with it."""
        known, images = (
            ([CLINICAL, METADATA], IMAGES) if CLINICAL in self.outcomes else ([METADATA], SELECTED)
        )
        without, with_images = (
            self.measure(self._fused(names))["auc"] for names in (known, [*known, images])
        )
        return with_intervals({"gain": with_images - without})["gain"]

    def _fused(self, names: Sequence[Configuration]) -> list[Outcome]:
        fused = []
        for fold, *sides in zip(self.folds, *(self.outcomes[name] for name in names), strict=True):
            fusion = fuse(sides, self.labels[fold.training(self.settings.max_rows)[0]])
            fused.append(blended(fusion, sides, self.labels, fold, self.settings))
        return fused

    def comparison(self) -> list[Score]:
        best = self.best(self.candidates)
        versus: Row = {
            "best_classifier": best.classifier,
            "best_feature_set": best.feature_set,
        }
        return [Score(name, self.change(name, best), versus) for name in self.values if name != SELECTED]

    def by_fold(self, name: Configuration) -> list[Row]:
        rows: list[Row] = []
        classes = self.labels.classes
        ones = self.weights[:, :1].copy()
        for fold, outcome in zip(self.folds, self.outcomes[name], strict=True):
            part = [Scored(fold.test, outcome.probabilities, outcome.predicted)]
            counts = measures.confusion(part, self.labels, ones).ravel().astype(int).tolist()
            cells = [f"{actual}_as_{called}" for actual in classes for called in classes]
            rows.append(
                name._asdict()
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
            rows[-1]["threshold"] = threshold_of(outcome.cutoffs)
        return rows

    def by_class(self, names: Sequence[Configuration]) -> list[Score]:
        rows, classes = [], self.labels.classes
        for name in names:
            each = measures.by_class(self.parts(self.outcomes[name]), self.labels, self.weights)
            for at, label in enumerate(classes[scored] for scored in scored_classes(len(classes))):
                rows.append(
                    Score(name, with_intervals({key: each[key][at] for key in each}), {"class": label})
                )
        return rows

    def by_site(self, sites: Array, names: Sequence[Configuration]) -> list[Score]:
        tested = np.unique(np.concatenate([fold.test for fold in self.folds]))
        largest = Counter(filter(None, sites[tested])).most_common(MOST_SITES)
        return [
            Score(
                name,
                with_intervals(
                    measures.measure(self._at_sites(name, sites, [site]), self.labels, self.weights)
                ),
                {"site": site, "cases": size},
            )
            for name in names
            for site, size in sorted(largest)
        ]

    def within_sites(self, sites: Array) -> dict[str, Estimate]:
        """The headline rows' AUCs over pairs of one site, to which telling the sites apart adds nothing.

        With covariates, also the `gain`.
        """
        aucs = {
            name.classifier: measures.measure(
                self._at_sites(name, sites, sorted(set(sites))), self.labels, self.weights
            )["auc"]
            for name in self.headlines
        }
        if CLINICAL in self.outcomes:
            aucs["gain"] = aucs[SELECTED.classifier] - aucs[CLINICAL.classifier]
        return with_intervals(aucs)

    def _at_sites(self, name: Configuration, sites: Array, wanted: Sequence[str]) -> list[Scored]:
        return [
            Scored(part.rows[inside], part.probabilities[inside], part.predicted[inside])
            for part in self.parts(self.outcomes[name])
            for site in wanted
            if (inside := sites[part.rows] == site).any()
        ]

    def by_patient(self, patients: Patients) -> Scoreboard:
        """Of each patient's mean probabilities."""
        outcomes = {
            name: [patients.outcome(*pair) for pair in zip(each, self.folds, strict=True)]
            for name, each in self.outcomes.items()
        }
        return Scoreboard(patients.labels, list(map(patients.fold, self.folds)), outcomes, self.settings)

    def table(self, table: Table) -> list[Score]:
        """Some configurations, each against its classifier on the baseline set, then the pick among them."""
        names, rows = table_rows(table, self.candidates), []
        for name in names:
            baseline = Configuration(name.classifier, table.baseline or "")
            rows.append(row := self.row(name))
            if baseline in self.candidates:
                row.measures |= self.change(name, baseline)
        if len(names) > 1:
            rows.append(Score(SELECTED, with_intervals(self.measure(self.best_of_many(names)))))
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
