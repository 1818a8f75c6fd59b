"""Shard tables to samples.csv and features.parquet. Copies are found here, and groups settled."""

import base64
from collections import defaultdict

import numpy as np

from radloom import typed_json
from radloom.cache import shards
from radloom.cache.keys import Address
from radloom.cache.paths import array_path, features_path
from radloom.cohort import copies
from radloom.cohort.case import Case, warn_about
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.notes import Note
from radloom.results.job import Job
from radloom.study.samples import Sample, Stored
from radloom.study.table import write_table
from radloom.wording import count


def run(job: Job) -> None:
    in_shards = [shards.read_measured(path) for path in job.inputs["shards"]]
    measured = {record.features_key: record for records in in_shards for record in records}
    samples, good = [], []
    for case, (address,) in typed_json.read(job.input("cohort"), shards.AddressedCases):
        samples.append(_sample(case, address, record := measured[address.features_key]))
        if not record.reason:
            good.append((case, record))
    _stop_on_bad(samples, skip=job.settings.on_bad_image == "skip")
    thumbnails = [base64.b64decode(record.thumbnail) for _, record in good]
    repeats = copies.tie_copies(
        [case for case, _ in good], copies.find_copies(thumbnails, job.settings.copies)
    )

    rows_of = defaultdict(list)  # identical files were measured once
    for at, (_, record) in enumerate(good):
        rows_of[record.features_key].append(at)
    columns = Extractor(job.settings.features, job.plan.masked).columns
    values = np.empty((len(good), len(columns)), order="F")
    for path, records in zip(job.inputs["shards"], in_shards, strict=True):
        for record, row in zip(records, shards.read_values(path), strict=True):
            values[rows_of[record.features_key]] = row
    del in_shards, measured, good, thumbnails, rows_of
    write_table(
        job, samples, dict(zip(columns, values.T, strict=True)), columns, _notes(samples) + repeats, []
    )


def _sample(case: Case, address: Address, record: shards.Measured) -> Sample:
    sample = Sample(case, case.ties.group, address.hashes[0], record.reason, record.facts)
    if not record.reason:
        sample.array = Stored(array_path(address.array_key), record.array_sha256)
        sample.features = Stored(features_path(address.features_key), record.features_sha256)
    if record.mask_array_sha256:
        sample.mask_array = Stored(array_path(address.array_key, "mask.npy"), record.mask_array_sha256)
    return sample


def _stop_on_bad(samples: list[Sample], skip: bool) -> None:
    bad = [f"  {sample.case.image}: {sample.reason}" for sample in samples if sample.reason]
    all_bad = len(bad) == len(samples)
    if all_bad or (bad and not skip):
        remedy = "" if all_bad else "The others are cached. Mend or remove these, or --set on_bad_image=skip."
        raise RadloomError("\n".join([f"{count(len(bad), 'image')} cannot be used:", *bad, remedy]))


def _notes(samples: list[Sample]) -> list[Note]:
    read = [(sample.case, sample.facts) for sample in samples if sample.facts]
    findings = {
        "Skipped as bad (see samples.csv)": [sample.case for sample in samples if sample.reason],
        "Blank": [case for case, facts in read if facts.blank],
        "Localizers or screen captures, which you may want to remove": [
            case for case, facts in read if facts.scout
        ],
        "In colour, and turned to grey": [case for case, facts in read if facts.colour],
    }
    return [note for finding, cases in findings.items() for note in warn_about(cases, "images", finding)]
