"""What the evaluation steps share: the labelled table, its folds, and the stored fits."""

import json
from collections import defaultdict
from functools import cached_property

import numpy as np

from radloom.base import Array, Record
from radloom.evaluation.feature_sets import Configuration, configurations
from radloom.evaluation.learning.folds import Fold, Labels
from radloom.evaluation.learning.outcome import Outcome
from radloom.evaluation.splits import UNUSED, Design
from radloom.spreadsheet import from_csv
from radloom.steps import tables
from radloom.steps.job import Job
from radloom.store import atomic

Fits = dict[str, list[Outcome]]  # an outcome per fold: under "", and under each value of a sweep
ARRAYS = ("probabilities", "predicted", "inner")


class Study:
    def __init__(self, job: Job) -> None:
        self.job, self.settings = job, job.settings.evaluation
        self.samples = [row for row in tables.read_samples(job.root) if row["status"] == "ok"]
        self.columns = tables.feature_names(job.root)
        classes = job.plan.classes or job.findings("ingest")["classes"]
        # Groups are numbered in order of appearance, so that renaming a patient moves no fold.
        numbers = {name: at for at, name in enumerate(dict.fromkeys(self.column("group")))}
        self.labels = Labels(
            classes,
            np.array([classes.index(row["label"]) for row in self.samples]),
            np.array([numbers[row["group"]] for row in self.samples]),
        )

    def column(self, name: str) -> Array:
        return np.array([row.get(name, "") for row in self.samples], object)

    def features(self, columns: list[str]) -> Array:
        return tables.read_features(self.job.root, columns)

    @cached_property
    def configurations(self) -> dict[Configuration, list[str]]:
        return configurations(self.settings, self.columns)

    @cached_property
    def design(self) -> Design:
        found = self.job.findings("split")
        position = {row["image_id"]: at for at, row in enumerate(self.samples)}
        assignment = np.full((found["repeats"], len(self.samples)), UNUSED)
        for row in from_csv((self.job.root / "folds.csv").read_bytes()):
            assignment[int(row["repeat"]) - 1, position[row["image_id"]]] = int(row["fold"])
        return Design(found["scheme"], assignment, found["description"], found["notes"])

    @cached_property
    def folds(self) -> list[Fold]:
        return self.design.folds(self.labels, self.settings.seed)

    @property
    def training_rows(self) -> Array:
        """All images, except under the user's split."""
        assigned = self.design.assignment[0]
        return np.flatnonzero(assigned == 0) if self.design.scheme == "holdout" else np.arange(len(assigned))

    def copies(self) -> list[Record]:
        pictures = defaultdict(list)
        for row in self.samples:
            if row.get("picture"):
                pictures[row["picture"]].append(row)
        return [
            {name: row[name] for name in ("picture", "image_id", "label")}
            | {"labels_conflict": any(other["label"] != members[0]["label"] for other in members)}
            for members in pictures.values()
            for row in members
        ]

    def read_fits(self, name: Configuration) -> Fits:
        path = self.job.findings("evaluate", name.classifier)["fits"][name.feature_set]
        with np.load(self.job.root / path) as file:
            about = json.loads(file["about"].tobytes())
            pieces = [np.split(file[part], file[f"{part}_ends"][:-1]) for part in ARRAYS]
        fits: Fits = {}
        for (variant, score, parameters), *arrays in zip(about, *pieces, strict=True):
            fits.setdefault(variant, []).append(Outcome(arrays[0], arrays[1], arrays[2], score, parameters))
        return fits

    def write_fits(self, path: str, fits: Fits) -> None:
        flat = [(variant, outcome) for variant, outcomes in fits.items() for outcome in outcomes]
        about = [(variant, outcome.inner_score, outcome.parameters) for variant, outcome in flat]
        arrays = {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)}
        for part in ARRAYS:
            pieces = [getattr(outcome, part) for _, outcome in flat]
            arrays |= {
                part: np.concatenate(pieces),
                f"{part}_ends": np.cumsum([len(piece) for piece in pieces]),
            }
        atomic.write_arrays(self.job.root / path, arrays)
