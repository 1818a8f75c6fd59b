"""A feature table from any tool to samples.csv and features.parquet, in place of the image steps."""

from pathlib import Path

from radloom.cohort import copies
from radloom.cohort.table import read_table
from radloom.digests import file_sha256
from radloom.errors import RadloomError
from radloom.results.job import Job
from radloom.study.samples import Sample
from radloom.study.table import write_table


def run(job: Job) -> None:
    cohort, features = read_table(Path(job.plan.source), job.settings, labelled=True)
    if file_sha256(job.plan.source) != job.plan.source_sha256:
        raise RadloomError(f"{job.plan.source} changed during the run. Run the same command again.")
    repeats = copies.tie_copies(cohort.cases, copies.find_repeated_rows(features.values()))
    meanings = dict.fromkeys(features, "As in the given table")
    write_table(job, list(map(Sample, cohort.cases)), features, meanings, cohort.notes + repeats, cohort)
