"""The best configuration to model/, and what it relies on to metrics/importance.csv."""

import base64
from functools import partial
from pathlib import Path

import numpy as np

from radloom import probes, typed_json
from radloom.cache import arrays
from radloom.features.extractor import Extractor
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.feature_sets import Configuration
from radloom.learning.folds import Fold, training_fold
from radloom.learning.model import Model
from radloom.learning.novelty import Novelty
from radloom.notes import is_synthetic
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.scoring import importance
from radloom.scoring.scores import Importance
from radloom.spreadsheet import to_csv
from radloom.study.findings import ModelFindings, ScoreFindings
from radloom.study.run import library_versions
from radloom.study.study import Study

IMPORTANCE_FOLDS = 5
FILES = {
    "model.json": "about",
    "pipelines.skops": "pipelines",
    "training.npz": "training",
}  # and their outputs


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
    model, novelty = fitted[0][0], Novelty.of(dataset.features[rows])
    assert model

    described = [
        arrays.read_description(job.root, study.samples[row].array_key) if job.plan.shards else None
        for row in rows
    ]
    thumbnails = [base64.b64decode(about.thumbnail) if about else b"" for about in described]
    about = _about(job, best, dataset.columns, {about.kind for about in described if about})
    cases = [study.cases[row] for row in rows]
    for name, data in saved_model.dump(model, novelty, about, dataset, rows, cases, thumbnails):
        job.write(job.output(FILES[name]), data)

    distances = novelty.distances(dataset.features)
    unusual = [at for at in np.argsort(-distances, kind="stable").tolist() if distances[at] > novelty.limit]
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
    return model if at == 0 else None, importance.permute(model, dataset, fold) if len(fold.test) else []


def _about(job: Job, best: Configuration, columns: list[str], kinds: set[str]) -> saved_model.About:
    settings = job.settings
    kept = settings.model_dump(
        mode="json", include={"preprocess", "mask_label", "copies", "evaluation", "classes"}
    )
    about = saved_model.About(
        *best,
        columns,
        kept,
        job.plan.masked,
        bool(job.plan.shards),
        is_synthetic(job.plan.notes),
        library_versions(job),
    )
    if job.plan.shards:
        extractor = Extractor(settings.features, job.plan.masked)
        needed = extractor.families_behind(columns)
        plugins = [Path(path).stem for path in settings.features.plugins]
        about.plugins = [name for name in plugins if name in needed]
        left_out = {"plugins", *(name for name in plugins if name not in needed)}
        families = [name for name in extractor.families if name not in left_out]
        kept["features"] = settings.features.model_dump(mode="json", exclude=left_out) | {
            "families": families
        }
        about.settings = kept
        about.probes = {
            kind: probes.measure_probe(kind, settings, job.plan.masked, columns) for kind in sorted(kinds)
        }
    return about
