"""Shard tables to samples.csv and features.parquet. Copies are found here, and groups settled."""

import base64
from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np

from radloom import typed_json
from radloom.cache import outlines, shards, sketches
from radloom.cache.keys import Address
from radloom.cache.paths import array_path, features_path
from radloom.cohort import copies
from radloom.cohort.case import Case, warn_about
from radloom.cohort.groups import join
from radloom.cohort.mark import Mark
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.notes import Note
from radloom.results.job import Job
from radloom.settings import Settings
from radloom.study.samples import Sample, Stored
from radloom.study.table import write_table
from radloom.units import REMEDIES, units_of
from radloom.wording import count, listed, some

MOST_LISTED = 10


class Good(NamedTuple):
    case: Case
    address: Address
    record: shards.Measured


def run(job: Job) -> None:
    in_shards = [shards.read_measured(path) for path in job.inputs["shards"]]
    measured = {record.features_key: record for records in in_shards for record in records}
    samples, good, bad = [], [], []
    for case, (address,) in typed_json.read(job.input("cohort"), shards.AddressedCases):
        samples.append(_sample(case, address, record := measured[address.features_key]))
        if not record.reason:
            good.append(Good(case, address, record))
        else:
            bad += [] if case.teaches else [(case, record)]
    _stop_on_bad(bad, job.settings, any_good=any(not item.case.teaches for item in good))
    extractor = Extractor(job.settings.features, job.plan.masked)
    scored = [item for item in good if not item.case.teaches]
    _stop_on_mixed_units(job, scored, extractor)
    _write_marks(job, good)
    repeats = copies.tie_copies([item.case for item in good], _find_copies(job, good, in_shards))

    rows_of = defaultdict(list)  # identical files were measured once
    for at, item in enumerate(scored):
        rows_of[item.address.features_key].append(at)
    columns = extractor.columns
    values = np.empty((len(scored), len(columns)), order="F")
    for path, records in zip(job.inputs["shards"], in_shards, strict=True):
        for record, row in zip(records, shards.read_part(path, "values"), strict=True):
            values[rows_of[record.features_key]] = row
    del in_shards, measured, good, scored, rows_of
    features = dict(zip(columns, values.T, strict=True))
    write_table(job, samples, features, columns, _notes(samples) + repeats, codes=extractor.codes)


def _sample(case: Case, address: Address, record: shards.Measured) -> Sample:
    sample = Sample(case, case.ties.group, address.hashes[0], record.reason, record.facts)
    if not record.reason:
        sample.array = Stored(array_path(address.array_key), record.array_sha256)
        sample.features = Stored(features_path(address.features_key), record.features_sha256)
    if record.mask_array_sha256:
        sample.mask_array = Stored(array_path(address.array_key, "mask.npy"), record.mask_array_sha256)
    return sample


def _write_marks(job: Job, good: list[Good]) -> None:
    for case, _, record in good:
        if (side := case.marked_side) and (facts := record.facts):
            case.marks = [mark.scaled(facts.width / side, facts.height / side) for mark in case.marks]
    outside = [
        f"  {case.image}: a mark is centred on x = {mark.x:g}, y = {mark.y:g}, "
        f"but the image is {facts.width} wide and {facts.height} high"
        for case, _, record in good
        for mark in case.marks
        if (facts := record.facts) and not (0 <= mark.x <= facts.width and 0 <= mark.y <= facts.height)
    ]
    if outside:
        remedy = "Give positions in pixels of the upright image, from its top left, or --set marks=none."
        lines = [f"Marks lie outside their images ({len(outside):,} in all):", *outside[:MOST_LISTED], remedy]
        raise RadloomError("\n".join(lines))
    cases = [(item.case, [item.address]) for item in good]
    outlines.add_outlines(job.root, job.plan.source, cases, job.settings, job.threads)
    marks = {case.image_id: case.marks for case, _ in cases if case.marks}
    job.write(job.output("marks"), typed_json.dump(marks, dict[str, list[Mark]]))


def _find_copies(job: Job, good: list[Good], in_shards: list[list[shards.Measured]]) -> list[int]:
    """For each, the first that shows its picture: by file, by thumbnail, and by keypoints."""
    # Blank files of two patients are identical by chance.
    blank = (item.record.facts and item.record.facts.blank for item in good)
    files = (
        (item.case.image, "" if empty else item.address.hashes[0])
        for item, empty in zip(good, blank, strict=True)
    )
    links = list(enumerate(join(files)))
    if good[0].address.sketch_key:
        row_of = {record.features_key: at for at, record in enumerate(chain(*in_shards))}
        holder = {item.address.sketch_key: at for at, item in enumerate(good)}
        keys = sorted(holder)  # so that the answer does not depend on the images' names
        rows = [row_of[good[holder[key]].address.features_key] for key in keys]
        signatures, counts = (
            np.concatenate([shards.read_part(path, part) for path in job.inputs["shards"]])[rows]
            for part in ("signatures", "counts")
        )
        found = sketches.link_copies(job.root, keys, signatures, counts, job.threads)
        links += [(holder[keys[one]], holder[keys[other]]) for one, other in found]
    thumbnails = [base64.b64decode(item.record.thumbnail) for item in good]
    return copies.find_copies(thumbnails, job.settings.copies, links)


def _stop_on_bad(bad: list[tuple[Case, shards.Measured]], settings: Settings, any_good: bool) -> None:
    if any_good and settings.on_bad_image == "skip":
        return
    if any_good and settings.on_empty_mask == "skip":
        bad = [(case, record) for case, record in bad if not record.empty_mask]
    lines = [f"  {case.image}: {record.reason}" for case, record in bad]
    setting = "on_empty_mask" if all(record.empty_mask for _, record in bad) else "on_bad_image"
    remedy = f"The others are cached. Mend or remove these, or --set {setting}=skip." if any_good else ""
    if lines:
        raise RadloomError("\n".join([f"{count(len(lines), 'image')} cannot be used:", *lines, remedy]))


def _stop_on_mixed_units(job: Job, good: list[Good], extractor: Extractor) -> None:
    images: dict[str, dict[str, list[str]]] = {quantity: defaultdict(list) for quantity in REMEDIES}
    for case, _, record in good:
        assert record.facts
        units = units_of(record.facts, job.settings.preprocess, job.plan.masked, extractor.families.values())
        for quantity, unit in units.items():
            images[quantity][unit].append(case.image)
    for quantity, by_unit in images.items():
        if len(by_unit) > 1:
            parts = [
                f"{unit} for {count(len(names), 'image')} ({some(names, 2)})"
                for unit, names in by_unit.items()
            ]
            raise RadloomError(
                f"The cohort's {quantity} would be in {listed(parts)}, since the files differ in what they "
                f"record. Save them alike, or --set {REMEDIES[quantity]}."
            )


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
