"""Scores a model's predictions against the new images' labels."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from radloom.api.batch import Batch
from radloom.api.prediction import Prediction, StudyModel
from radloom.base import Array
from radloom.cohort.case import warn_about
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome
from radloom.learning.patients import Patients, patient_names, unit_of
from radloom.learning.selection import SELECTED
from radloom.learning.settings import EvaluationSettings
from radloom.notes import Note
from radloom.scoring.characteristics import characteristics
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Known, Score
from radloom.scoring.shift import shifts
from radloom.scoring.tested import Tested
from radloom.scoring.verdict import SUPPORTED, judge_external
from radloom.spreadsheet import Row
from radloom.wording import count, some

HEADER = (*Configuration._fields, "images_scored", "tested")
EXTERNAL = ("all", "new patients")  # the values of `tested` that are an external test
UNCHECKED, WITH_SHARED_IDS = "overlap not checked", "with training patients' ids"


@dataclass
class ExternalTest:
    scores: list[Score] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    tested: Tested | None = None  # all that is known of the first score's cases


def external_test(model: StudyModel, batch: Batch, predictions: Sequence[Prediction]) -> ExternalTest:
    """The scores of labelled images that are not tied to a training case, and notes on them."""
    labels = {item.case.label for item in predictions} - {""}
    class_of = {label: name for label in labels if (name := model.class_of(label))}
    parts, notes = _parts(
        predictions, [at for at, item in enumerate(predictions) if item.case.label in class_of]
    )
    test = ExternalTest(notes=_unknown_classes(labels, class_of, model.classes) + notes)
    saved = Configuration(model.about.classifier, model.about.feature_set)
    outcomes = model.outcomes(batch) if parts else {}
    for name, rows in parts.items():
        items = [predictions[at] for at in rows]
        y = np.array([model.classes.index(class_of[item.case.label]) for item in items])
        groups = np.unique([item.seen.group for item in items], return_inverse=True)[1]
        board = _scoreboard(outcomes, rows, Labels(model.classes, y, groups))
        context: Row = {"images_scored": len(rows), "tested": name}
        for row in map(board.row, reversed(board.headlines)):
            test.scores.append(
                Score(saved if row.configuration == SELECTED else row.configuration, row.measures, context)
            )
        if not test.tested:
            test.tested = _describe(model, board, items, batch.features[rows], name)
            test.notes += test.tested.notes
    return test


def _unknown_classes(labels: set[str], class_of: dict[str, str], classes: list[str]) -> list[Note]:
    if not (unknown := sorted(labels - class_of.keys())):
        return []
    merges = {name: sorted(label for label in class_of if class_of[label] == name) for name in classes}
    lacking = [name for name in classes if not merges[name]]
    guess = unknown if len(lacking) == 1 == len(unknown) else ["YOUR LABEL"]
    merges |= dict.fromkeys(lacking, guess)
    if not lacking:
        merges[classes[-1]] += guess
    setting = shlex.quote(f"classes={json.dumps(merges, ensure_ascii=False)}")
    text = (
        f"Not scored against labels that the model lacks: {some(unknown)}. It has {some(classes)}. "
        f"If they are other names for those, say which is which, as in --set {setting}."
    )
    return [Note("classes", text, "warning")]


def _parts(predictions: Sequence[Prediction], labelled: list[int]) -> tuple[dict[str, list[int]], list[Note]]:
    """The rows of each score, by its value of `tested`."""
    new = [at for at in labelled if not predictions[at].seen.image_id]
    namesakes = [at for at in labelled if predictions[at].seen.image_id and predictions[at].seen.only_by_name]
    unchecked = [predictions[at].case for at in new if not predictions[at].seen.comparable]
    tested = "new patients" if namesakes else "all"
    parts, notes = {UNCHECKED if unchecked else tested: new}, []
    if namesakes:
        # Two hospitals can both have a patient 7, so their score is given too, if there is a test at all.
        parts[WITH_SHARED_IDS] = new + namesakes
        ties = (predictions[at].case.ties for at in namesakes)
        shared = sorted({each.patient or each.group for each in ties})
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
    return parts if new else {}, notes + warn_about(unchecked, "patients", finding)


def _scoreboard(of_batch: dict[Configuration, Outcome], rows: list[int], labels: Labels) -> Scoreboard:
    everyone = np.arange(len(rows))
    outcomes = {
        name: [replace(said, probabilities=said.probabilities[rows], predicted=said.predicted[rows])]
        for name, said in of_batch.items()
    }
    return Scoreboard(
        labels, [Fold(1, 1, everyone[:0], everyone[:0], everyone)], outcomes, EvaluationSettings()
    )


def _describe(
    model: StudyModel, board: Scoreboard, items: list[Prediction], features: Array, tested: str
) -> Tested:
    cases, covariates = [item.case for item in items], model.about.covariates
    patients = Patients(patient_names(cases), board.labels, board.settings)
    by_patient = None
    if model.about.by_patient and patients.have_one_label and patients.have_several_images:
        outcomes = {
            name: [replace(said, cutoffs=model.patient_cutoffs(name))]
            for name, (said,) in board.outcomes.items()
        }
        by_patient = Scoreboard(board.labels, board.folds, outcomes, board.settings).by_patient(patients)
    known = Known(
        patients=any(case.ties.knows_patient for case in cases),
        sites=False,
        files=False,
        covariates=tuple(each.name for each in covariates),
        unit=unit_of(cases),
    )
    kind = "External test" if tested in EXTERNAL else f"Not an external test ({tested})"
    sites = np.array([case.site for case in cases], object)
    verdict = judge_external(board, known, by_patient, sites)
    if tested not in EXTERNAL:  # its scores support nothing
        verdict = replace(verdict, conclusion="", text=f"{kind}. {verdict.text.partition('. ')[2]}")
    return Tested(
        f"{kind}: {count(len(cases), 'case')}",
        verdict.text,
        verdict.conclusion == SUPPORTED,
        verdict.warnings,
        board,
        by_patient,
        known.unit,
        sites,
        characteristics(covariates, cases, board.labels) if covariates else [],
        shifts(model.about.columns, model.training_features, features),
    )
