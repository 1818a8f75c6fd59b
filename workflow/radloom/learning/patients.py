"""From images to patients: a patient's probabilities are the mean of their images'."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radloom.base import Array
from radloom.cohort.case import Case
from radloom.learning.dataset import Labels
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome, answer, at_operating_point, cutoffs
from radloom.learning.settings import EvaluationSettings


def patient_names(cases: Sequence[Case]) -> Array:
    """Without a patient, the user's group or the DICOM study stands in. A copied picture does not."""
    return np.array(
        [case.ties.patient or case.ties.group or case.ties.study or case.image_id for case in cases]
    )


def unit_of(cases: Sequence[Case]) -> str:
    return "patient" if any(case.ties.patient or case.ties.study for case in cases) else "group"


def patient_means(probabilities: Array, patients: Array) -> Array:
    """In the order of `np.unique(patients)`. Rounded, or rounding error would break ties."""
    member = np.unique(patients, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(member, column) for column in probabilities.T])
    return np.asarray((sums / np.bincount(member)[:, None]).round(12))


class Patients:
    """A cohort's labels, folds and outcomes, with a row for each patient."""

    def __init__(self, names: Array, labels: Labels, settings: EvaluationSettings) -> None:
        _, first, self._patient_of = np.unique(names, return_index=True, return_inverse=True)
        self.labels, self._image_labels, self._settings = labels[first], labels, settings
        self.have_one_label = bool((self.labels.y[self._patient_of] == labels.y).all())
        self.have_several_images = len(first) < len(names)

    def fold(self, fold: Fold) -> Fold:
        rows, inner = fold.training(self._settings.max_rows)
        train, first = np.unique(self._patient_of[rows], return_index=True)
        return Fold(fold.repeat, fold.number, train, inner[first], np.unique(self._patient_of[fold.test]))

    def outcome(self, outcome: Outcome, fold: Fold) -> Outcome:
        """An operating point is set again, since means vary less than images."""
        probabilities = patient_means(outcome.probabilities, self._patient_of[fold.test])
        bars = np.array(outcome.cutoffs or cutoffs(self._image_labels.y[fold.train], self._settings))
        made = replace(
            outcome, probabilities=probabilities, predicted=answer(probabilities, bars), cutoffs=bars.tolist()
        )
        if not len(outcome.inner):
            return made
        made.inner = patient_means(outcome.inner, self._patient_of[fold.training(self._settings.max_rows)[0]])
        return at_operating_point(made, self.labels, self.fold(fold), self._settings)
