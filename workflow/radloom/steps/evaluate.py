"""One classifier on each of its feature sets, over every fold. Fits are stored by what went into them."""

from functools import partial

import numpy as np

from radloom.base import Array, Record
from radloom.evaluation.feature_sets import Configuration, expand
from radloom.evaluation.learning.outcome import average
from radloom.evaluation.settings import ENSEMBLE
from radloom.parallel import parallel_map
from radloom.steps.job import Job
from radloom.steps.study import Fits, Study
from radloom.store import atomic
from radloom.store.keys import code_digest, digest, sha256
from radloom.store.plan import FITS


def run(job: Job) -> Record:
    study = Study(job)
    items = study.settings.jobs().get(job.name, [])
    sets = {name: part for item in items for name, part in expand(item, study.columns).items()}
    cohort = [
        sha256(array.tobytes()) for array in (study.labels.y, study.labels.groups, study.design.assignment)
    ]
    recipe = [cohort, study.design.scheme, study.settings.for_fitting(job.name), code_digest("fit")]
    paths: dict[str, str] = {}
    for name, columns in ({"": []} if job.name == "metadata" else sets).items():
        X = study.features(columns) if columns else _file_metadata(study)
        sweep = not paths  # on a classifier's first set only
        paths[name] = path = f"{FITS}/{digest(recipe, X.shape, sha256(X.data), sweep)}.npz"
        if not atomic.holds_arrays(job.root / path):
            study.write_fits(
                path, _ensemble(study, name) if job.name == "ensemble" else _fit(study, X, sweep)
            )
        job.vouch_for(path)
    return {"fits": paths}


def _fit(study: Study, X: Array, sweep: bool) -> Fits:
    from radloom.evaluation.learning.fitting import evaluate  # scikit-learn takes over a second to load

    on_fold = partial(evaluate, study.job.name, X, study.labels, study.settings, sweep)
    folds = list(parallel_map(on_fold, study.folds, study.job.threads))
    return {variant: [outcomes[variant] for outcomes in folds] for variant in folds[0]}


def _ensemble(study: Study, feature_set: str) -> Fits:
    members = [study.read_fits(Configuration(name, feature_set))[""] for name in ENSEMBLE]
    by_fold = zip(study.folds, *members, strict=True)
    return {"": [average(outcomes, study.labels, fold, study.settings) for fold, *outcomes in by_fold]}


def _file_metadata(study: Study) -> Array:
    """What can be known of an image without looking at it."""
    names = ("width", "height", "slices", "bits", "spacing_mm")
    numbers = np.array([[float(row[name] or 0) for name in names] for row in study.samples])
    formats = study.column("format")
    return np.column_stack(
        [numbers, numbers[:, 0] / numbers[:, 1], formats[:, None] == np.unique(formats)]
    ).copy()
