"""Shard tables to samples.csv and features.parquet. Copies are found here, and groups settled."""

import base64
from collections import defaultdict
from itertools import chain, groupby

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import outlines, shards, sketches
from radloom.cache.paths import array_path, features_path
from radloom.cohort import copies
from radloom.cohort.case import Case
from radloom.cohort.groups import join
from radloom.cohort.mark import Mark
from radloom.cohort.parts import Part, absent_regions
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.notes import Note
from radloom.results.job import Job
from radloom.study.faults import Item, note_images, stop_on_bad, stop_on_lost_regions, stop_on_mixed_units
from radloom.study.samples import Sample, Stored
from radloom.study.stability import measure_stability, note_stability, stability_csv
from radloom.study.table import write_table

MOST_LISTED = 10


def run(job: Job) -> None:
    in_shards = [shards.read_measured(path) for path in job.inputs["shards"]]
    measured = {record.features_key: record for records in in_shards for record in records}
    samples, good, bad = [], [], []
    for case, addresses in typed_json.read(job.input("cohort"), shards.AddressedCases):
        items = {each.part: Item(case, each, measured[each.features_key]) for each in addresses}
        absent = absent_regions(items, [part for part, item in items.items() if item.record.empty_mask])
        parts = [_sample(case, part, items.get(part), part in absent) for part in job.plan.parts]
        samples.append(Sample.of_parts(parts))
        for part, item in items.items():
            if not item.record.reason:
                good.append(item)
            elif not case.teaches and part not in absent:
                bad.append(item)
    scored = [item for item in good if not item.case.teaches]
    stop_on_bad(bad, job.settings, any_good=bool(scored))
    stop_on_lost_regions(job.plan.parts, samples)
    extractor = Extractor(job.settings.features, job.plan.masked)
    stop_on_mixed_units(job, scored, extractor)
    _write_marks(job, good)
    repeats = _tie_copies(job, good, in_shards)

    values = _gather(job, scored, in_shards)
    del in_shards, measured, good
    meanings = {
        part.column(name): part.of(text)
        for part in job.plan.parts
        for name, text in extractor.columns.items()
    }
    codes = {part.column(name): code for part in job.plan.parts for name, code in extractor.codes.items()}
    features = dict(zip(meanings, values.T, strict=True))
    notes, stability = note_images(samples, job.settings.preprocess.channel is not None) + repeats, None
    if job.plan.perturbed_key:
        stability = measure_stability(job, _by_case(scored), values, list(meanings))
        notes.append(note_stability(stability, job.settings.stability.min_icc))
        job.write(job.output("stability"), stability_csv(stability))
    del scored
    write_table(job, samples, features, meanings, notes, codes=codes, stability=stability)


def _by_case(items: list[Item]) -> shards.AddressedCases:
    grouped = (list(own) for _, own in groupby(items, lambda item: item.case.image_id))
    return [(own[0].case, [item.address for item in own]) for own in grouped]


def _sample(case: Case, part: Part, item: Item | None, absent: bool) -> Sample:
    if item is None:
        return Sample(case, reason="the scan was not given", part=part, missing=True)
    _, address, record = item
    sample = Sample(
        case, case.ties.group, address.hashes[0], record.reason, record.facts, part=part, missing=absent
    )
    sample.empty_mask = record.empty_mask
    if not record.reason:
        sample.array = Stored(array_path(address.array_key), record.array_sha256)
        sample.features = Stored(features_path(address.features_key), record.features_sha256)
    if record.mask_array_sha256:
        sample.mask_array = Stored(array_path(address.array_key, "mask.npy"), record.mask_array_sha256)
    return sample


def _gather(job: Job, scored: list[Item], in_shards: list[list[shards.Measured]]) -> Array:
    """(cases, columns), with each part's columns side by side. Those of a missing part are NaN."""
    width, rows = job.plan.columns, dict[str, int]()
    starts = {part: at * width for at, part in enumerate(job.plan.parts)}
    places = defaultdict(list)  # identical files were measured once
    for case, address, _ in scored:
        places[address.features_key].append((rows.setdefault(case.image_id, len(rows)), starts[address.part]))
    values = np.full((len(rows), width * len(starts)), np.nan, order="F")
    for path, records in zip(job.inputs["shards"], in_shards, strict=True):
        for record, block in zip(records, shards.read_part(path, "values"), strict=True):
            for row, start in places[record.features_key]:
                values[row, start : start + width] = block
    return values


def _write_marks(job: Job, good: list[Item]) -> None:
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


def _tie_copies(job: Job, good: list[Item], in_shards: list[list[shards.Measured]]) -> list[Note]:
    """Cases are tied if any scan of one shows the picture of any scan of the other."""
    scans: dict[tuple[str, str], Item] = {}
    for item in good:
        scans.setdefault((item.case.image_id, item.address.part.scan), item)
    cases = {item.case.image_id: item.case for item in good}
    position = {name: at for at, name in enumerate(cases)}
    owners = [position[name] for name, _ in scans]
    heads = _find_copies(job, list(scans.values()), in_shards)
    return copies.tie_copies(list(cases.values()), copies.among_owners(owners, heads))


def _find_copies(job: Job, good: list[Item], in_shards: list[list[shards.Measured]]) -> list[int]:
    """For each, the first that shows its picture: by file, by thumbnail, and by keypoints."""
    # Blank files of two patients are identical by chance.
    blank = (item.record.facts and item.record.facts.blank for item in good)
    files = (
        (item.image, "" if empty else item.address.hashes[0]) for item, empty in zip(good, blank, strict=True)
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
