"""Shard tables to samples.csv and features.parquet. Copies are found here, and groups settled."""

import base64
import json
import re

import numpy as np

from radloom.base import Record
from radloom.cohort import copies
from radloom.cohort.groups import assign_groups
from radloom.errors import RadloomError, count
from radloom.features.extractor import Extractor
from radloom.steps.job import Job
from radloom.steps.tables import as_notes, write_tables
from radloom.store import artifacts, shard_tables
from radloom.store.plan import COHORT

# A sheet's own column of one of these names is carried along as `sheet_NAME`.
RESERVED = re.compile(
    "image_id|image|label|group|status|reason|mask|patient|split|site|picture|format|width|height|slices|bits"
    "|spacing_mm|colour|scout|blank|flipped|sha256|(array|features|mask_array)(_sha256)?"
)


def run(job: Job) -> Record:
    cohort = json.loads((job.root / COHORT).read_bytes())
    records: dict[str, Record] = {}
    for shard in job.plan.shards:
        records |= {record["key"]: record for record in shard_tables.read_records(job.root, shard)}
    samples = [_row(sample, records[sample["features_key"]]) for sample in cohort]
    keys = [sample["features_key"] for sample in cohort if "reason" not in records[sample["features_key"]]]
    good = [row for row in samples if row["status"] == "ok"]
    _stop_on_bad(job, samples, good)
    thumbnails = [base64.b64decode(records[key]["thumbnail"]) for key in keys]
    repeats = copies.mark_copies(good, copies.find_copies(thumbnails, job.settings.copies))
    assign_groups(good)

    rows_of: dict[str, list[int]] = {key: [] for key in records}
    for at, key in enumerate(keys):
        rows_of[key].append(at)
    del records, cohort
    columns = Extractor(job.settings.features, job.plan.masked).columns
    values, in_shard_order = np.empty((len(good), len(columns)), order="F"), iter(rows_of.values())
    for shard in job.plan.shards:
        for row in shard_tables.read_values(job.root, shard):
            values[next(in_shard_order)] = row
    write_tables(job, samples, dict(zip(columns, values.T, strict=True)), columns)
    findings = {
        "Skipped as bad (see samples.csv)": [row for row in samples if row["reason"]],
        "Blank": [row for row in good if row["blank"]],
        "Localizers or screen captures, which you may want to remove": [row for row in good if row["scout"]],
        "In colour, and turned to grey": [row for row in good if row["colour"]],
        copies.NOTE: repeats,
    }
    return {"notes": as_notes(findings), "rows": len(good), "columns": len(columns)}


def _row(sample: Record, record: Record) -> Record:
    row = {name: sample[name] for name in ("image_id", "image", "label", "group")} | {
        "status": "skipped" if "reason" in record else "ok",
        "sha256": sample["hashes"][0],
        "array": "",
        "features": "",
        "reason": record.get("reason", ""),
        "mask": ";".join(sample["masks"]),
        **{name: sample[name] for name in ("patient", "split", "site")},
        "picture": "",
    }
    if "reason" not in record:
        row["array"] = artifacts.array_path(sample["array_key"])
        row["features"] = artifacts.features_path(sample["features_key"])
        row |= record["facts"] | {name: record[name] for name in ("array_sha256", "features_sha256")}
        if sample["masks"]:
            row["mask_array"] = artifacts.array_path(sample["array_key"], "mask.npy")
            row["mask_array_sha256"] = record["mask_array_sha256"]
    return row | {
        f"sheet_{name}" if RESERVED.fullmatch(name) else name: text for name, text in sample["extra"].items()
    }


def _stop_on_bad(job: Job, samples: list[Record], good: list[Record]) -> None:
    bad = [f"  {row['image']}: {row['reason']}" for row in samples if row["reason"]]
    if bad and (job.settings.on_bad_image == "stop" or not good):
        remedy = "The others are cached. Mend or remove these, or --set on_bad_image=skip." if good else ""
        raise RadloomError("\n".join([f"{count(len(bad), 'image')} cannot be used:", *bad, remedy]))
