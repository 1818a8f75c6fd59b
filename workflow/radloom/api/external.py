"""Scores a model's predictions against the new images' labels."""

from collections.abc import Sequence

import numpy as np

from radloom.api.prediction import Prediction, StudyModel
from radloom.cohort.groups import assign_groups
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import Configuration
from radloom.notes import Note
from radloom.scoring.measures import Scored, measure, resample, with_intervals
from radloom.scoring.scores import Score
from radloom.scoring.verdict import few_groups
from radloom.wording import count, some

HEADER = (*Configuration._fields, "images_scored", "tested")


def external_test(model: StudyModel, predictions: Sequence[Prediction]) -> tuple[list[Score], list[Note]]:
    """The scores of labelled images that were not in training, and notes on them."""
    notes = []
    labels = {item.case.label for item in predictions} - {""}
    class_of = {label: name for label in labels if (name := model.class_of(label))}
    if unknown := sorted(labels - class_of.keys()):
        text = (
            f"Not scored against labels that the model lacks: {some(unknown)}. It has {some(model.classes)}."
        )
        notes.append(Note("classes", text, "warning"))
    tested = [item for item in predictions if not item.in_training and item.case.label in class_of]
    parts = {"all": tested}
    # Two hospitals can both have a patient 7, so such images are scored apart, not dropped.
    if shared := model.training_patients() & {item.case.ties.patient for item in tested}:
        parts = {
            "new patients": [item for item in tested if item.case.ties.patient not in shared],
            "with training patients' ids": tested,
        }
        text = (
            f"Training had {count(len(shared), 'patient id')} of these ({some(sorted(shared), 3)}). "
            "If they are the same people, the row that includes them is no external test."
        )
        notes.append(Note("patients", text, "warning"))
    scores: list[Score] = []
    configuration = Configuration(model.about.classifier, model.about.feature_set)
    for name, part in parts.items():
        if part:
            scored, truth = _arrange(model.classes, part, class_of)
            values = with_intervals(measure([scored], truth, resample(truth.groups, [scored.rows], seed=0)))
            if not scores and np.ptp(truth.y):
                notes += few_groups([scored], truth)
            scores.append(Score(configuration, values, {"images_scored": len(part), "tested": name}))
    return scores, notes


def _arrange(classes: list[str], part: list[Prediction], class_of: dict[str, str]) -> tuple[Scored, Labels]:
    y = np.array([classes.index(class_of[item.case.label]) for item in part])
    predicted = np.array([classes.index(item.predicted) for item in part])
    probabilities = np.array([list(item.probabilities.values()) for item in part])
    groups = np.unique(assign_groups([item.case for item in part]), return_inverse=True)[1]
    return Scored(np.arange(len(part)), probabilities, predicted), Labels(classes, y, groups)
