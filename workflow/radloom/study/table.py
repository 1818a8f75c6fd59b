"""Writes the merged table with its companions, and reads its columns."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from radloom import typed_json
from radloom.base import Array
from radloom.cache.feature_files import number_column, text_column
from radloom.cache.paths import FORMAT_VERSION
from radloom.cohort.case import Cohort
from radloom.cohort.groups import assign_groups
from radloom.cohort.tally import Reason
from radloom.notes import Note
from radloom.results.job import Job
from radloom.spreadsheet import rows_to_csv, to_csv
from radloom.study.findings import StabilityFindings, TableFindings
from radloom.study.samples import Sample

KEYS = {
    "image_id": "The image's id, as in samples.csv",
    "label": "Its class",
    "group": "Images of one patient or one picture share a group, which no split divides",
}
ROWS_PER_GROUP = 8192


def write_table(
    job: Job,
    samples: list[Sample],
    features: Mapping[str, Array],
    meanings: Mapping[str, str],
    notes: list[Note],
    given: Cohort | None = None,
    codes: Mapping[str, str] | None = None,
    stability: StabilityFindings | None = None,
) -> None:
    """`features` has a value for each sample that is scored. `given` is a user's table's cohort.

    `codes` has IBSI's identifier of each feature that it defines.
    """
    good = [sample for sample in samples if not sample.reason]
    for sample, group in zip(good, assign_groups([sample.case for sample in good]), strict=True):
        sample.group = group
    kept = [sample for sample in good if not sample.case.teaches]
    groups = [sample.group for sample in kept]
    keys = ([sample.case.image_id for sample in kept], [sample.case.label for sample in kept], groups)
    table = pa.Table.from_arrays(
        [*map(text_column, keys), *map(number_column, features.values())],
        [*KEYS, *features],
        metadata={"radloom": json.dumps({"format_version": FORMAT_VERSION})},
    )
    with job.writing(job.output("table")) as path:
        pq.write_table(
            table, path, ROWS_PER_GROUP, use_dictionary=False, write_statistics=False, compression="none"
        )
    job.write(job.output("samples"), rows_to_csv([sample.cells() for sample in samples]))
    if parts := [part.cells_as_part() for sample in samples for part in sample.parts]:
        job.write(job.output("parts"), rows_to_csv(parts))
    dictionary = [(name, "", meaning, "") for name, meaning in KEYS.items()]
    dictionary += [
        (name, name.partition("_")[0], meaning, (codes or {}).get(name, ""))
        for name, meaning in meanings.items()
    ]
    job.write(job.output("dictionary"), to_csv(("column", "family", "description", "ibsi_code"), dictionary))
    findings = TableFindings(
        len(kept), len(features), notes, [], {}, skipped=_skipped(samples), stability=stability
    )
    if given:
        findings.classes, findings.roles, findings.tally = given.classes, given.roles, given.tally
    job.write(job.output("table_findings"), typed_json.dump(findings, TableFindings))


def _skipped(samples: list[Sample]) -> dict[Reason, int]:
    lost = (sample for sample in samples if sample.reason and not sample.case.teaches)
    return Counter("empty_masks" if sample.empty_mask else "bad" for sample in lost)


def feature_names(path: Path) -> list[str]:
    return list(pq.read_schema(path).names[len(KEYS) :])
