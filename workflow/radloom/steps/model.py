"""The best configuration to model/, and what it relies on to metrics/importance.csv."""

from functools import partial

import numpy as np

from radloom import typed_json
from radloom.cohort.recognising import Likenesses
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.finder import fitting as finder_fitting
from radloom.learning.finder.model import Finder
from radloom.learning.folds import Fold, training_fold
from radloom.learning.learners import needs_tiles
from radloom.learning.model import Model
from radloom.learning.novelty import Novelty
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.scoring import importance
from radloom.scoring.scores import Importance
from radloom.spreadsheet import to_csv
from radloom.study import model_record
from radloom.study.findings import ModelFindings, ScoreFindings
from radloom.study.pictures import Pictures
from radloom.study.samples import Sample
from radloom.study.study import Study

IMPORTANCE_FOLDS = 5
OUTLIER = 3.5  # interquartile ranges above the median: about Tukey's far fence
OUTPUT_OF = {"model.json": "about", "pipelines.skops": "pipelines", "training.npz": "training"}


def run(job: Job) -> None:
    study, best = Study(job), typed_json.read(job.input("score_findings"), ScoreFindings).best
    dataset, rows = study.dataset(study.configurations[best]), study.training_rows
    if study.design.scheme == "holdout":  # the model that was scored is the one that is saved
        folds = study.folds
    else:
        everything = training_fold(0, 0, rows, rows[:0], study.labels, 5, study.settings.seed)
        folds = [everything, *study.folds[:IMPORTANCE_FOLDS]]
    fitted = list(
        parallel_map(partial(_fit, study, best.classifier, dataset), list(enumerate(folds)), job.threads)
    )
    model = fitted[0][0]
    assert model

    about = model_record.about(study, best, dataset.columns)
    about.finder_votes = model.finder_votes
    training = model_record.likenesses(study, [*(study.samples[row] for row in rows), *_teachers(study)])
    for name, data in saved_model.dump(model, about, dataset, rows, training):
        job.write(job.output(OUTPUT_OF[name]), data)

    small = Likenesses.of(study.cases, thumbnails=model_record.thumbnails(study, study.samples)).thumbnails
    groups = study.labels.groups
    novelty = Novelty(dataset.features[rows], small[rows], groups[rows])
    scores = novelty.scores(dataset.features, small, groups)
    unusual = [at for at in np.argsort(-scores, kind="stable").tolist() if scores[at] > OUTLIER]
    findings = ModelFindings(
        importance.average([found for _, found in fitted]), [study.cases[at].image_id for at in unusual]
    )
    job.write(job.output("importance"), to_csv(Importance._fields, findings.importance))
    job.write(job.output("model_findings"), typed_json.dump(findings, ModelFindings))


def _fit(
    study: Study, classifier: str, dataset: Dataset, numbered: tuple[int, Fold]
) -> tuple[Model | None, list[Importance]]:
    """Only the first fold's model is sent back."""
    at, fold = numbered
    model = Model.fit(classifier, dataset, fold, study.settings)
    found = importance.permute(model, dataset, fold) if len(fold.test) and model.members else []
    if at == 0 and study.tiled:
        model.finder, model.finder_votes = _finder(study, fold), needs_tiles(classifier)
    return model if at == 0 else None, found


def _finder(study: Study, fold: Fold) -> Finder:
    pictures = Pictures(study)
    if study.design.scheme == "holdout":
        return pictures.finders[0]
    return finder_fitting.fit(pictures.dataset(), fold, study.settings)[0]


def _teachers(study: Study) -> list[Sample]:
    """Those that taught the saved finder."""
    teachers = Pictures(study).teaching if study.tiled else []
    return [each for each in teachers if study.design.scheme != "holdout" or each.case.split != "test"]
