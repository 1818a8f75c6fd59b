"""Shard tables to samples.csv and features.parquet. Copies are found here, and groups settled."""

from collections.abc import Collection
from functools import partial
from itertools import groupby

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
from radloom.locations import STATE
from radloom.notes import Note
from radloom.results.job import Job
from radloom.spool import Spool
from radloom.study.faults import Item, note_images, stop_on_bad, stop_on_lost_regions, stop_on_mixed_units
from radloom.study.samples import Sample, Stored
from radloom.study.stability import measure_stability, note_stability, stability_csv
from radloom.study.table import write_table

MOST_LISTED = 10


def run(job: Job) -> None:
    cohort, tables = (
        shards.read_cohort(job.input("cohort")),
        shards.Tables(job.inputs["shards"], job.root / STATE),
    )
    items = [[Item(case, each, tables.records[each.features_key]) for each in own] for case, own in cohort]
    good = [item for own in items for item in own if not item.record.reason]
    scored = [item for item in good if not item.case.teaches]
    stop_on_bad([item for own in items for item in _bad(own)], job.settings, any_good=bool(scored))
    extractor = Extractor(job.settings.features, job.plan.masked)
    stop_on_mixed_units(job, scored, extractor)
    _write_marks(job, good)
    repeats, values = _tie_copies(job, tables, good), tables.values(job.plan.columns)
    del cohort, tables  # so that memory never holds both these and the samples
    samples = [_sample_of_case(own, job.plan.parts) for own in items]
    stop_on_lost_regions(job.plan.parts, samples)

    rows = _by_case(scored)
    meanings = {
        part.column(name): part.of(text)
        for part in job.plan.parts
        for name, text in extractor.columns.items()
    }
    codes = {part.column(name): code for part in job.plan.parts for name, code in extractor.codes.items()}
    notes, stability = note_images(samples, job.settings.preprocess.channel is not None) + repeats, None
    if job.plan.perturbed_key:
        stability = measure_stability(job, rows, values, list(meanings))
        notes.append(note_stability(stability, job.settings.stability.min_icc))
        job.write(job.output("stability"), stability_csv(stability))
    gather = partial(_gather, job, rows, values)
    write_table(job, samples, gather, meanings, notes, codes=codes, stability=stability)


def _absent(items: list[Item]) -> Collection[Part]:
    """The regions that the masks of one case do not have."""
    parts = {item.address.part: item for item in items}
    return absent_regions(parts, [part for part, item in parts.items() if item.record.empty_mask])


def _bad(items: list[Item]) -> list[Item]:
    """Among the parts of one case."""
    failed = [item for item in items if item.record.reason and not item.case.teaches]
    return [item for item in failed if item.address.part not in _absent(items)]


def _sample_of_case(items: list[Item], parts: list[Part]) -> Sample:
    given, absent = {item.address.part: item for item in items}, _absent(items)
    return Sample.of_parts([_sample(items[0].case, part, given.get(part), part in absent) for part in parts])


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


def _gather(job: Job, cases: shards.AddressedCases, values: Spool, start: int, stop: int) -> Array:
    """Those rows of the table, with each part's columns side by side. Those of a missing part are NaN."""
    rows = np.full((stop - start, len(job.plan.parts), job.plan.columns), np.nan)
    for row, (_, addresses) in zip(rows, cases[start:stop], strict=True):
        for address in addresses:
            row[job.plan.parts.index(address.part)] = values[address.features_key]
    return rows.reshape(len(rows), -1)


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
    cases = [(item.case, [item.address]) for item in good if item.case.marks or item.case.mark_masks]
    outlines.add_outlines(job.root, job.plan.source, cases, job.settings, job.threads)
    marks = {case.image_id: case.marks for case, _ in cases if case.marks}
    job.write(job.output("marks"), typed_json.dump(marks, dict[str, list[Mark]]))


def _tie_copies(job: Job, tables: shards.Tables, good: list[Item]) -> list[Note]:
    """Cases are tied if any scan of one shows the picture of any scan of the other."""
    scans: dict[tuple[str, str], Item] = {}
    for item in good:
        scans.setdefault((item.case.image_id, item.address.part.scan), item)
    cases = {item.case.image_id: item.case for item in good}
    position = {name: at for at, name in enumerate(cases)}
    owners = [position[name] for name, _ in scans]
    heads = _find_copies(job, tables, list(scans.values()))
    return copies.tie_copies(list(cases.values()), copies.among_owners(owners, heads))


def _find_copies(job: Job, tables: shards.Tables, good: list[Item]) -> list[int]:
    """For each, the first that shows its picture: by file, by thumbnail, and by keypoints."""
    # Blank files of two patients are identical by chance.
    blank = (item.record.facts and item.record.facts.blank for item in good)
    files = (
        (item.image, "" if empty else item.address.hashes[0]) for item, empty in zip(good, blank, strict=True)
    )
    links = [(at, head) for at, head in enumerate(join(files)) if at != head]
    if good[0].address.sketch_key:
        holder = {item.address.sketch_key: at for at, item in enumerate(good)}
        keys = sorted(holder)  # so that the answer does not depend on the images' names
        rows = [good[holder[key]].address.features_key for key in keys]
        signatures, counts = tables.rows("signatures", rows), tables.rows("counts", rows)
        found = sketches.link_copies(job.root, keys, signatures, counts, job.threads)
        links += [(holder[keys[one]], holder[keys[other]]) for one, other in found]
    thumbnails = tables.thumbnails([item.address.features_key for item in good])
    return copies.find_copies(thumbnails, job.settings.copies, links)
