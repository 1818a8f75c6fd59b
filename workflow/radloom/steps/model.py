"""The best configuration to model/, and what it relies on to metrics/importance.csv."""

import base64
from functools import partial
from pathlib import Path

import numpy as np

from radloom.base import Array, Record
from radloom.cohort import demo
from radloom.evaluation import importance, saved_model
from radloom.evaluation.feature_sets import Configuration
from radloom.evaluation.learning.folds import Fold, training_fold
from radloom.evaluation.model import Model
from radloom.evaluation.novelty import Novelty
from radloom.features.extractor import Extractor
from radloom.parallel import parallel_map
from radloom.spreadsheet import records_to_csv
from radloom.steps.job import Job
from radloom.steps.study import Study
from radloom.store import artifacts, keys

IMPORTANCE_FOLDS = 5


def run(job: Job) -> Record:
    study = Study(job)
    best = Configuration(*job.findings("summarise")["best"])
    columns = study.configurations[best]
    X, rows = study.features(columns), study.training_rows
    if study.design.scheme == "holdout":  # the model that was scored is the one that is saved
        folds = study.folds
    else:
        everything = training_fold(0, 0, rows, rows[:0], study.labels, 5, study.settings.seed)
        folds = [everything, *study.folds[:IMPORTANCE_FOLDS]]
    fitted = list(parallel_map(partial(_fit, study, best.classifier, X, columns), folds, job.threads))
    job.publish("metrics/importance.csv", records_to_csv(importance.average([found for _, found in fitted])))

    model, novelty = fitted[0][0], Novelty.of(X[rows])
    assert model
    about = best._asdict() | {
        "columns": columns,
        "settings": _settings(job),
        "masked": job.plan.masked,
        "from_images": bool(job.plan.shards),
        "synthetic": demo.NOTE in job.plan.notes,
        "versions": keys.versions("array", "features", "study"),
        "code": {kind: keys.source_digest(kind) for kind in ("array", "features")},
    }
    known = {name: study.column(name)[rows].tolist() for name in ("image_id", "patient")}
    known["thumbnail"] = [_thumbnail(job.root, study.samples[row]) for row in rows]
    for name, data in saved_model.dump(model, novelty, about, X, study.labels, rows, known):
        job.publish(f"model/{name}", data)
    distances = novelty.distances(X)
    unusual = [at for at in np.argsort(-distances, kind="stable").tolist() if distances[at] > novelty.limit]
    return {"outliers": [study.samples[at]["image_id"] for at in unusual]}


def _fit(
    study: Study, classifier: str, X: Array, columns: list[str], fold: Fold
) -> tuple[Model | None, list[Record]]:
    model = Model.fit(classifier, X, study.labels, fold, study.settings)
    found = importance.permute(model, X, columns, study.labels, fold) if len(fold.test) else []
    return model if fold.number == 0 or study.design.scheme == "holdout" else None, found


def _settings(job: Job) -> Record:
    """What a new image goes through, with today's defaults spelt out."""
    kept = {
        name: job.plan.settings[name]
        for name in ("preprocess", "mask_label", "copies", "evaluation", "classes")
    }
    if job.plan.shards:
        families = list(Extractor(job.settings.features, job.plan.masked).options)
        kept["features"] = job.plan.settings["features"] | {"families": families}
    return kept


def _thumbnail(root: Path, sample: dict[str, str]) -> bytes:
    about = artifacts.read_description(root, Path(sample["array"]).stem) if "array" in sample else None
    return base64.b64decode(about["thumbnail"]) if about else b""
