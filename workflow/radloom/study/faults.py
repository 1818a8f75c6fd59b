"""What measuring showed to be wrong with a cohort: what stops the run, and what is only noted."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from radloom.cache import shards
from radloom.cache.keys import Address
from radloom.cohort.case import Case, warn_about
from radloom.cohort.parts import Part
from radloom.cohort.scans import note_missing
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.images.facts import Facts
from radloom.notes import Note
from radloom.results.job import Job
from radloom.settings import Settings
from radloom.study.samples import Sample
from radloom.units import REMEDIES, units_of
from radloom.wording import count, listed, some


class Item(NamedTuple):
    """One part of a case, with what came of it."""

    case: Case
    address: Address
    record: shards.Measured

    @property
    def image(self) -> str:
        return self.case.scan(self.address.part.scan).files[0]


def stop_on_bad(bad: list[Item], settings: Settings, any_good: bool) -> None:
    bad = [item for item in bad if not (any_good and settings.skips(item.record.empty_mask))]
    faults = defaultdict(list)
    for item in bad:
        faults[item.case.image_id, item.image, item.record.reason].append(item.address.part._replace(scan=""))
    lines = [
        f"  {parts[0].of(image) if len(parts) == 1 else image}: {reason}"
        for (_, image, reason), parts in faults.items()
    ]
    images = count(len({(case, image) for case, image, _ in faults}), "image")
    setting = "on_empty_mask" if all(item.record.empty_mask for item in bad) else "on_bad_image"
    remedy = f"The others are cached. Mend or remove these, or --set {setting}=skip." if any_good else ""
    if lines:
        raise RadloomError("\n".join([f"{images} cannot be used:", *lines, remedy]))


def stop_on_lost_regions(parts: list[Part], samples: list[Sample]) -> None:
    """A region that no mask has is a slip in the settings."""
    found = {each.part.region for sample in samples for each in sample.measured}
    if lost := next((part.region for part in parts if part.region not in found), None):
        tried = (each for sample in samples for each in sample.parts if each.sha256)
        example = next(each for each in tried if each.part.region == lost)
        raise RadloomError(
            f"No case has the region {lost!r}. For {example.case.image_id}, {example.reason}. "
            "Correct `mask_label`, or take the region out of it."
        )


def stop_on_mixed_units(job: Job, good: list[Item], extractor: Extractor) -> None:
    """Two kinds of scan, such as CT and PET, share no column, and so may differ."""
    images: dict[tuple[str, str], dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for item in good:
        assert item.record.facts
        units = units_of(
            item.record.facts, job.settings.preprocess, job.plan.masked, extractor.families.values()
        )
        for quantity, unit in units.items():
            images[quantity, item.address.part.scan][unit][item.image] = None
    for (quantity, scan), by_unit in sorted(images.items()):
        if len(by_unit) > 1:
            parts = [
                f"{unit} for {count(len(names), 'image')} ({some(names, 2)})"
                for unit, names in by_unit.items()
            ]
            whose = f"The {scan} scans'" if scan else "The cohort's"
            raise RadloomError(
                f"{whose} {quantity} would be in {listed(parts)}, since the files differ in what they "
                f"record. Save them alike, or --set {REMEDIES[quantity]}."
            )


def note_images(samples: list[Sample], in_channels: bool) -> list[Note]:
    """`in_channels` is whether the settings choose channels, in place of turning colour to grey."""

    def cases_with(test: Callable[[Facts], bool]) -> list[Case]:
        return [
            sample.case
            for sample in samples
            if any(each.facts and test(each.facts) for each in sample.measured)
        ]

    kept = [sample for sample in samples if not sample.reason]
    findings = {
        "Skipped as bad (see samples.csv)": [sample.case for sample in samples if sample.reason],
        "Kept without a part that was skipped as bad (see parts.csv)": [
            sample.case for sample in kept if any(each.reason and not each.missing for each in sample.parts)
        ],
        "Blank": cases_with(lambda facts: facts.blank),
        "Localizers or screen captures, which you may want to remove": cases_with(lambda facts: facts.scout),
        "In colour, and turned to grey": cases_with(lambda facts: facts.colour and not in_channels),
    }
    notes = [note for finding, cases in findings.items() for note in warn_about(cases, "images", finding)]
    gaps = [[each.part for each in sample.parts if each.reason] for sample in kept]
    return notes + note_missing(gaps, "within each training fold")
