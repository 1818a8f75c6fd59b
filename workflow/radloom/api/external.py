"""Scores a model's predictions against the new images' labels."""

from collections.abc import Sequence

import numpy as np

from radloom.api.prediction import Prediction, StudyModel
from radloom.cohort.case import warn_about
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import Configuration
from radloom.notes import Note
from radloom.scoring.measures import Scored, measure, resample, with_intervals
from radloom.scoring.scores import Score
from radloom.scoring.verdict import few_groups
from radloom.wording import count, some

HEADER = (*Configuration._fields, "images_scored", "tested")
EXTERNAL = ("all", "new patients")  # the values of `tested` that are an external test
UNCHECKED, WITH_SHARED_IDS = "overlap not checked", "with training patients' ids"


def external_test(model: StudyModel, predictions: Sequence[Prediction]) -> tuple[list[Score], list[Note]]:
    """The scores of labelled images that are not tied to a training case, and notes on them."""
    notes = []
    labels = {item.case.label for item in predictions} - {""}
    class_of = {label: name for label in labels if (name := model.class_of(label))}
    if unknown := sorted(labels - class_of.keys()):
        text = (
            f"Not scored against labels that the model lacks: {some(unknown)}. It has {some(model.classes)}."
        )
        notes.append(Note("classes", text, "warning"))
    labelled = [item for item in predictions if item.case.label in class_of]
    new = [item for item in labelled if not item.seen.image_id]
    namesakes = [item for item in labelled if item.seen.image_id and item.seen.only_by_name]
    unchecked = [item.case for item in new if not item.seen.comparable]
    parts = {UNCHECKED if unchecked else "new patients" if namesakes else "all": new}
    if namesakes:
        # Two hospitals can both have a patient 7, so their score is given too, if there is a test at all.
        parts[WITH_SHARED_IDS] = new + namesakes if new else []
        shared = sorted({item.case.ties.patient or item.case.ties.group for item in namesakes})
        text = (
            f"Training had {count(len(shared), 'patient id')} of these ({some(shared, 3)}), so their "
            "images are no part of an external test. If they are other people, give them ids of their own."
        )
        notes.append(Note("patients", text, "warning"))
    if labelled and not new:
        notes.append(
            Note("patients", "No external test: every labelled image was seen in training.", "warning")
        )
    finding = (
        "May be of training patients, since they have no id that can be compared. Give them the "
        "same kind of id as in the study; DICOM ids also need the key of the user who trained the model"
    )
    notes += warn_about(unchecked, "patients", finding)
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
    groups = np.unique([item.seen.group for item in part], return_inverse=True)[1]
    return Scored(np.arange(len(part)), probabilities, predicted), Labels(classes, y, groups)
