"""The selected model to model/, and what it relies on to metrics/importance.csv."""

from dataclasses import replace
from functools import partial

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cohort.likenesses import Likenesses
from radloom.learning import saved_model
from radloom.learning.dataset import Cases, blocks_of
from radloom.learning.model import Model
from radloom.learning.novelty import Novelty, sample_of
from radloom.learning.outcome import at_operating_point
from radloom.learning.selection import METADATA, SELECTED, Selection, select
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.scoring import importance
from radloom.scoring.scoreboard import Said
from radloom.scoring.scores import Importance
from radloom.study import looking, model_record
from radloom.study.findings import ModelFindings
from radloom.study.pictures import Pictures
from radloom.study.samples import Sample
from radloom.study.study import Study

FINAL = -1  # among the fitted folds
IMPORTANCE_FOLDS, IMPORTANCE_TREES = 5, 200
OUTLIER = 3.5  # interquartile ranges above the median: about Tukey's far fence
OUTPUT_OF = {"model.json": "about", "pipelines.skops": "pipelines", "training.npz": "training"}


def run(job: Job) -> None:
    study = Study(job)
    outcomes = {name: study.outcomes(name).folds for name in study.fitted if name != METADATA}
    positions = [FINAL, *range(min(IMPORTANCE_FOLDS, len(study.folds)))]
    (model, _), *measured = parallel_map(partial(_fit, study, outcomes), positions, job.threads)
    assert model

    dataset, rows = study.with_features(_columns(study, model.selection)), study.training_rows
    only = next(iter(study.configurations)) if len(study.configurations) == 1 else SELECTED
    about = model_record.about(study, only, dataset.columns)
    about.finder_votes = model.finder_votes
    training = model_record.likenesses(study, [*(study.samples[row] for row in rows), *_teachers(study)])
    for name, data in saved_model.dump(model, about, dataset, rows, training):
        job.write(job.output(OUTPUT_OF[name]), data)

    small = Likenesses.of(study.cases, thumbnails=model_record.thumbnails(study, study.samples)).thumbnails
    scores = _novelty(dataset, small, rows)
    unusual = [at for at in np.argsort(-scores, kind="stable").tolist() if scores[at] > OUTLIER]
    findings = ModelFindings(
        model.selection.shares,
        importance.average([found for _, found in measured]),
        [study.cases[at].image_id for at in unusual],
    )
    job.write_csv(job.output("importance"), Importance._fields, findings.importance)
    job.write(job.output("model_findings"), typed_json.dump(findings, ModelFindings))


def _fit(study: Study, outcomes: Said, position: int) -> tuple[Model | None, list[Importance]]:
    """The final fold's model, or what another fold's model relies on."""
    fold, settings = study.fitted_folds[position], study.settings
    said = {
        name: at_operating_point(each[position], study.labels, fold, settings)
        for name, each in outcomes.items()
    }
    selection, headlines = select(list(study.configurations), said, study.labels, fold, settings)
    dataset = study.with_features(_columns(study, selection))
    if position != FINAL:
        quick = settings.model_copy(
            update={"trees": min(settings.trees, IMPORTANCE_TREES), "tree_counts": []}
        )
        model = Model.restore(replace(selection, fusion=None), said, study.fitted, dataset, fold, quick)
        of_finder = said[looking.CONFIGURATION].probabilities if model.finder_votes else None
        return None, importance.permute(model, dataset, fold, of_finder) if model.members else []
    model = Model.restore(selection, said | headlines, study.fitted, dataset, fold, settings)
    model.finder = Pictures(study).finders[FINAL] if study.tiled else None
    if patients := study.patients:
        model.patient_cutoffs = {
            name.classifier: patients.outcome(each, fold).cutoffs for name, each in headlines.items()
        }
    return model, []


def _novelty(cases: Cases, thumbnails: Array, training: Array) -> Array:
    """How unlike the training cases of other groups each case is."""
    known, groups = training[sample_of(len(training))], cases.labels.groups
    novelty = Novelty(cases[known].features, thumbnails[known], groups[known])
    blocks = blocks_of(np.arange(len(cases)))
    return np.concatenate([novelty.scores(cases[at].features, thumbnails[at], groups[at]) for at in blocks])


def _columns(study: Study, selection: Selection) -> list[str]:
    used = {column for name in selection.members for column in study.fitted[name]}
    return [column for column in study.columns if column in used]


def _teachers(study: Study) -> list[Sample]:
    """Those that taught the saved finder."""
    teachers = Pictures(study).teaching if study.tiled else []
    return [each for each in teachers if study.design.scheme != "holdout" or each.case.split != "test"]
