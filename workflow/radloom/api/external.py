"""Scores a model's predictions against the new images' labels."""

from collections.abc import Sequence

import numpy as np

from radloom.api.prediction import StudyModel
from radloom.base import Record
from radloom.cohort.groups import assign_groups
from radloom.cohort.sample import Sample
from radloom.errors import count, some
from radloom.evaluation.learning.folds import Labels
from radloom.evaluation.scoring.measures import Scored, measure, resample, with_intervals
from radloom.evaluation.scoring.verdict import few_groups

HEADER = ("classifier", "feature_set", "images_scored", "tested")


def external_test(
    model: StudyModel, samples: Sequence[Sample], rows: list[Record]
) -> tuple[list[Record], list[str]]:
    """The scores of labelled images that were not in training, and notes on them."""
    by_id, notes = {sample.image_id: sample for sample in samples}, []
    classes = {label: model.class_of(label) for label in {sample.label for sample in samples} if label}
    if unknown := sorted(label for label, name in classes.items() if name is None):
        notes.append(
            f"Not scored against labels that the model lacks: {some(unknown)}. It has {some(model.classes)}."
        )
    pairs = [(by_id[row["image_id"]], row) for row in rows if not row["in_training"]]
    pairs = [(sample, row | {"label": name}) for sample, row in pairs if (name := classes.get(sample.label))]
    parts = {"all": pairs}
    # Two hospitals can both have a patient 7, so such images are scored apart, not dropped.
    if shared := model.training_patients() & {sample.patient for sample, _ in pairs}:
        parts = {
            "new patients": [pair for pair in pairs if pair[0].patient not in shared],
            "with training patients' ids": pairs,
        }
        notes.append(
            f"Training had {count(len(shared), 'patient id')} of these ({some(sorted(shared), 3)}). "
            "If they are the same people, the row that includes them is no external test."
        )
    scores: list[Record] = []
    for name, part in parts.items():
        if part:
            scored, labels = _arrange(model.classes, part)
            values = with_intervals(measure([scored], labels, resample(labels.groups, [scored.rows], seed=0)))
            about = (model.about["classifier"], model.about["feature_set"], len(part), name)
            notes += few_groups([scored], labels) if not scores and np.ptp(labels.y) else []
            scores.append(dict(zip(HEADER, about, strict=True)) | values)
    return scores, notes


def _arrange(classes: list[str], pairs: list[tuple[Sample, Record]]) -> tuple[Scored, Labels]:
    ties = [{"image_id": s.image_id, "patient": s.patient, "group": s.group} for s, _ in pairs]
    assign_groups(ties)
    y, predicted = (np.array([classes.index(row[key]) for _, row in pairs]) for key in ("label", "predicted"))
    probabilities = np.array([[row[f"probability_{name}"] for name in classes] for _, row in pairs])
    groups = np.unique([tie["group"] for tie in ties], return_inverse=True)[1]
    return Scored(np.arange(len(pairs)), probabilities, predicted), Labels(classes, y, groups)
