"""A feature table from any tool to samples.csv and features.parquet, in place of the image steps."""

from pathlib import Path

import numpy as np

from radloom.base import Array
from radloom.cohort import copies
from radloom.cohort.table import read_table
from radloom.digests import file_sha256
from radloom.errors import RadloomError
from radloom.locations import STATE
from radloom.results.job import Job
from radloom.study.samples import Sample
from radloom.study.table import write_table


def run(job: Job) -> None:
    cohort, features = read_table(
        Path(job.plan.source), job.settings, labelled=True, scratch=job.root / STATE
    )
    if file_sha256(job.plan.source) != job.plan.source_sha256:
        raise RadloomError(f"{job.plan.source} changed during the run. Run the same command again.")
    repeats = copies.tie_copies(cohort.cases, copies.find_repeated_rows(features.values()))
    meanings = dict.fromkeys(features, "As in the given table")

    def values(start: int, stop: int) -> Array:
        return np.array([features.part(name, start, stop) for name in features]).T

    write_table(job, list(map(Sample, cohort.cases)), values, meanings, cohort.notes + repeats, cohort)
