"""The table to folds.csv, which every classifier shares."""

import numpy as np

from radloom import typed_json
from radloom.learning import splits
from radloom.notes import Note
from radloom.results.job import Job
from radloom.study.findings import SplitFindings
from radloom.study.study import Study


def run(job: Job) -> None:
    study = Study(job)
    assert study.configurations  # a wrong pattern fails here, once
    parts = np.array([case.split for case in study.cases], object)
    design = splits.design(study.labels, parts, study.sites, study.settings)
    ids, used = np.array([case.image_id for case in study.cases], object), design.assignment != splits.UNUSED
    repeats, images = np.nonzero(used)
    rows = zip(ids[images], (repeats + 1).tolist(), design.assignment[used].tolist(), strict=True)
    job.write_csv(job.output("folds"), ("image_id", "repeat", "fold"), rows)
    if design.scheme == "holdout" and not used.all():
        left_out = ((ids[at], study.samples[at].group) for at in np.flatnonzero(~used[0]))
        job.write_csv(job.root / "metrics/left_out.csv", ("image_id", "group"), left_out)
    notes = [Note("splits", text) for text in design.notes]
    findings = SplitFindings(design.scheme, design.description, len(design.assignment), notes)
    job.write(job.output("split_findings"), typed_json.dump(findings, SplitFindings))
