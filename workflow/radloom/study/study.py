"""A job's inputs, from the merged table on, as objects."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import arrays
from radloom.cohort.covariates import Covariate, describe_covariates, encode
from radloom.images.facts import Facts
from radloom.learning.dataset import MOST_VALUES_HELD, Cases, Dataset, Labels
from radloom.learning.feature_sets import Configuration, configurations
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome, Outcomes, at_operating_point
from radloom.learning.patients import Patients, patient_names, unit_of
from radloom.learning.selection import CLINICAL, METADATA, parts_of
from radloom.learning.splits import TRAIN_ONLY, UNUSED, Design
from radloom.results.job import Job
from radloom.scoring.scores import Known
from radloom.spreadsheet import from_csv
from radloom.study import metadata, outcomes, table
from radloom.study.findings import SplitFindings, TableFindings
from radloom.study.samples import TEACHER, Sample, read_samples
from radloom.study.stored_cases import StoredCases, read_features


class Study:
    def __init__(self, job: Job) -> None:
        self.job, self.settings = job, job.settings.evaluation
        parts = job.input("parts") if "parts" in job.inputs else None
        self.samples = read_samples(job.input("samples"), covariates=job.settings.covariates, parts=parts)
        self.cases = [sample.case for sample in self.samples]
        self.table_findings = typed_json.read(job.input("table_findings"), TableFindings)
        self._unstable = self.table_findings.unstable
        self.columns = [
            name for name in table.feature_names(job.input("table")) if name not in self._unstable
        ]
        classes = job.plan.classes or self.table_findings.classes
        # Groups are numbered in order of appearance, so that renaming a patient moves no fold.
        numbers: dict[str, int] = {}
        self.labels = Labels(
            classes,
            np.array([classes.index(case.label) for case in self.cases]),
            np.array([numbers.setdefault(sample.group, len(numbers)) for sample in self.samples]),
        )
        self.sites = np.array([case.site for case in self.cases], object)

    def dataset(self, columns: Sequence[str]) -> Dataset:
        """With these columns in memory."""
        features = read_features(self.job.input("table"), columns, np.arange(len(self.cases)))
        return Dataset(features, list(columns), self.labels, self.sites, self._metadata, self._clinical)

    def with_features(self, columns: Sequence[str]) -> Cases:
        """The same, except that a large table stays on disk."""
        if len(self.cases) * len(columns) <= MOST_VALUES_HELD:
            return self.dataset(columns)
        return StoredCases(self.job.input("table"), list(columns), self.dataset([]))

    @cached_property
    def covariates(self) -> list[Covariate]:
        return describe_covariates(self.job.settings.covariates, self.cases)

    @cached_property
    def trained_covariates(self) -> list[Covariate]:
        return [each.as_in([self.cases[row] for row in self.training_rows]) for each in self.covariates]

    @cached_property
    def _clinical(self) -> Array:
        return encode(self.trained_covariates, self.cases)

    @cached_property
    def configurations(self) -> dict[Configuration, list[str]]:
        return configurations(self.settings, self.columns, self.tiled, self._unstable)

    @cached_property
    def tiled(self) -> bool:
        """Whether the finder runs. Only reading them shows that some images are volumes."""
        return self.job.plan.finds and all(map(_is_flat, self.samples))

    @cached_property
    def facts(self) -> list[Facts]:
        """Of every scan."""
        return [scan.facts for sample in self.samples for scan in sample.scans.values() if scan.facts]

    @cached_property
    def teachers(self) -> list[Sample]:
        return list(filter(_is_flat, read_samples(self.job.input("samples"), TEACHER)))

    @cached_property
    def descriptions(self) -> dict[str, arrays.Description | None]:
        """Of each image's array, by its key. None if it has been altered."""
        keys = (
            each.array_key for sample in (*self.samples, *self.teachers) for each in sample.scans.values()
        )
        return {key: arrays.read_description(self.job.root, key) for key in keys}

    @cached_property
    def split_findings(self) -> SplitFindings:
        return typed_json.read(self.job.input("split_findings"), SplitFindings)

    @cached_property
    def design(self) -> Design:
        found = self.split_findings
        position = {case.image_id: at for at, case in enumerate(self.cases)}
        assignment = np.full((found.repeats, len(self.cases)), UNUSED)
        for row in from_csv(self.job.input("folds").read_bytes()):
            assignment[int(row["repeat"]) - 1, position[row["image_id"]]] = int(row["fold"])
        return Design(found.scheme, assignment, found.description)

    @cached_property
    def folds(self) -> list[Fold]:
        return self.design.folds(self.labels, self.settings.seed)

    @cached_property
    def fitted_folds(self) -> list[Fold]:
        """The folds. The last is that of the saved model, which tests nothing unless it is the only one."""
        final = self.design.final_fold(self.labels, self.settings.seed)
        return [*self.folds, final] if final else self.folds

    @property
    def training_rows(self) -> Array:
        """All images, except under the user's split."""
        assigned = self.design.assignment[0]
        return (
            np.flatnonzero(assigned == TRAIN_ONLY)
            if self.design.scheme == "holdout"
            else np.arange(len(assigned))
        )

    def outcomes_path(self, classifier: str) -> Path:
        return next(path for path in self.job.inputs["outcomes"] if path.stem == classifier)

    def outcomes(self, name: Configuration) -> Outcomes:
        """For each of the `fitted_folds`."""
        with np.load(self.outcomes_path(name.classifier)) as file:
            return outcomes.unpack(file, outcomes.prefix_of(name.feature_set))

    def decided(self, said: Sequence[Outcome]) -> list[Outcome]:
        """Those of the folds that test, at the study's operating point."""
        pairs = zip(said, self.folds, strict=False)
        return [at_operating_point(outcome, self.labels, fold, self.settings) for outcome, fold in pairs]

    @cached_property
    def fitted(self) -> dict[Configuration, list[str]]:
        """The configurations, their parts and the baselines that ran, each with its columns."""
        parts = {part: columns for name, columns in self.configurations.items() for part in parts_of(name)}
        baselines = [
            name for name, ran in ((METADATA, self.known.baseline), (CLINICAL, self.covariates)) if ran
        ]
        return parts | self.configurations | {name: [] for name in baselines}

    @cached_property
    def patients(self) -> Patients | None:
        """If patients or the user's groups are known, and each has one label."""
        patients = Patients(patient_names(self.cases), self.labels, self.settings)
        return patients if self.known.patients and patients.have_one_label else None

    @cached_property
    def known(self) -> Known:
        return Known(
            patients=any(case.ties.knows_patient for case in self.cases),
            sites=len(set(self.sites)) > 1,
            files=any(sample.facts for sample in self.samples),
            covariates=tuple(self.job.settings.covariates),
            gaps=any(part.reason for sample in self.samples for part in sample.parts),
            unit=unit_of(self.cases),
        )

    @cached_property
    def _metadata(self) -> Array:
        return metadata.encode(self.samples, self.known.sites)


def _is_flat(sample: Sample) -> bool:
    return sample.facts is not None and sample.facts.slices == 1
