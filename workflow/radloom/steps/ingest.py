"""A feature table from any tool to samples.csv and features.parquet, in place of the image steps."""

from pathlib import Path

from radloom.base import Record
from radloom.cohort import copies
from radloom.cohort.groups import assign_groups
from radloom.cohort.table import read_table
from radloom.steps.job import Job
from radloom.steps.tables import as_notes, write_tables

CARRIED = ("image_id", "label", "group", "patient", "split", "site")


def run(job: Job) -> Record:
    cohort, features = read_table(Path(job.plan.source), job.settings, labelled=True)
    rows = [{name: getattr(sample, name) for name in CARRIED} | {"status": "ok"} for sample in cohort.samples]
    repeats = copies.mark_copies(rows, copies.find_repeated_rows(features.values()))
    assign_groups(rows)
    write_tables(job, rows, features, dict.fromkeys(features, "As in the given table"))
    notes = cohort.notes + as_notes({copies.NOTE: repeats})
    return {"notes": notes, "classes": cohort.classes, "rows": len(rows), "columns": len(features)}
