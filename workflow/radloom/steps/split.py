"""The table to folds.csv, which every classifier shares."""

import numpy as np

from radloom.base import Record
from radloom.evaluation import splits
from radloom.spreadsheet import to_csv
from radloom.steps.job import Job
from radloom.steps.study import Study


def run(job: Job) -> Record:
    study = Study(job)
    configurations = len(study.configurations)  # a wrong pattern fails here, once
    design = splits.design(study.labels, study.column("split"), study.column("site"), study.settings)
    ids, used = study.column("image_id"), design.assignment != splits.UNUSED
    repeats, images = np.nonzero(used)
    rows = zip(ids[images], (repeats + 1).tolist(), design.assignment[used].tolist(), strict=True)
    job.publish("folds.csv", to_csv(("image_id", "repeat", "fold"), rows))
    if design.scheme == "holdout" and not used.all():
        left_out = zip(ids[~used[0]], study.column("group")[~used[0]], strict=True)
        job.publish("metrics/left_out.csv", to_csv(("image_id", "group"), left_out))
    design.notes += splits.limits(design.folds(study.labels, study.settings.seed), study.settings.max_rows)
    return {
        "scheme": design.scheme,
        "description": design.description,
        "notes": design.notes,
        "repeats": len(design.assignment),
        "configurations": configurations,
    }
