"""Writes the merged table with its companions, and names its columns."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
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
from radloom.spreadsheet import Row, headings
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
    values: Callable[[int, int], Array],
    meanings: Mapping[str, str],
    notes: list[Note],
    given: Cohort | None = None,
    codes: Mapping[str, str] | None = None,
    stability: StabilityFindings | None = None,
) -> None:
    """`values(start, stop)` gives those rows of the samples that are scored, with a column per meaning.

    `given` is the cohort of a user's table. `codes` has IBSI's identifier of each feature that it defines.
    """
    good = [sample for sample in samples if not sample.reason]
    for sample, group in zip(good, assign_groups([sample.case for sample in good]), strict=True):
        sample.group = group
    kept = [sample for sample in good if not sample.case.teaches]
    with job.writing(job.output("table")) as path:
        _write_features(path, kept, list(meanings), values)
    _write_cells(job, "samples", samples, Sample.cells)
    if parts := [part for sample in samples for part in sample.parts]:
        _write_cells(job, "parts", parts, Sample.cells_as_part)
    dictionary = [(name, "", meaning, "") for name, meaning in KEYS.items()]
    dictionary += [
        (name, name.partition("_")[0], meaning, (codes or {}).get(name, ""))
        for name, meaning in meanings.items()
    ]
    job.write_csv(job.output("dictionary"), ("column", "family", "description", "ibsi_code"), dictionary)
    findings = TableFindings(
        len(kept), len(meanings), notes, [], {}, skipped=_skipped(samples), stability=stability
    )
    if given:
        findings.classes, findings.roles, findings.tally = given.classes, given.roles, given.tally
    job.write(job.output("table_findings"), typed_json.dump(findings, TableFindings))


def _write_features(
    path: Path, samples: list[Sample], names: list[str], values: Callable[[int, int], Array]
) -> None:
    schema = pa.schema(
        [*((name, pa.string()) for name in KEYS), *((name, pa.float64()) for name in names)],
        {"radloom": json.dumps({"format_version": FORMAT_VERSION})},
    )
    with pq.ParquetWriter(
        path, schema, use_dictionary=False, write_statistics=False, compression="none"
    ) as file:
        for start in range(0, len(samples), ROWS_PER_GROUP):
            own = samples[start : start + ROWS_PER_GROUP]
            keys = zip(*((each.case.image_id, each.case.label, each.group) for each in own), strict=True)
            columns = [*map(text_column, keys), *map(number_column, values(start, start + len(own)).T)]
            file.write_table(pa.Table.from_arrays(columns, schema=schema))


def _write_cells(job: Job, output: str, samples: Sequence[Sample], cells: Callable[[Sample], Row]) -> None:
    """The rows are made twice, since all of them at once would take more memory than the samples."""
    header = headings(map(cells, samples))
    job.write_csv(job.output(output), header, (map(cells(sample).get, header) for sample in samples))


def _skipped(samples: list[Sample]) -> dict[Reason, int]:
    lost = (sample for sample in samples if sample.reason and not sample.case.teaches)
    return Counter("empty_masks" if sample.empty_mask else "bad" for sample in lost)


def feature_names(path: Path) -> list[str]:
    return list(pq.read_schema(path).names[len(KEYS) :])
