"""samples.csv: each case, with what became of it. parts.csv: the same for its scans, channels and regions."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import NamedTuple

from radloom.cohort.case import Case, Scan, Ties
from radloom.cohort.parts import Part
from radloom.images.facts import Facts
from radloom.spreadsheet import Row, from_csv

# A sheet's own column of one of these names is carried along as `sheet_NAME`.
RESERVED = re.compile(
    "image_id|image|label|group|status|reason|mask|patient|split|site|picture|same_study|sheet_group|format"
    "|width|height|slices|bits|spacing_mm|colour|scout|blank|flipped|intensity_unit|slice_mm"
    "|image_files|missing_parts|sha256|(array|features|mask_array)(_sha256)?"
)
TEACHER = "teacher"  # the status of an image that only teaches the finder
MISSING = "missing"  # that of a part whose scan was not given, or whose region is not in the mask
FACTS = [item.name for item in fields(Facts)]


class Stored(NamedTuple):
    path: str  # from the results folder
    sha256: str


@dataclass(slots=True)
class Sample:
    """A case, or one part of it. A case of several parts has the files and facts of its first sound one."""

    case: Case
    group: str = ""  # the cases that its ties join it to
    sha256: str = ""  # of its image. This and the rest are empty for a feature table's row
    reason: str = ""  # why it was skipped
    facts: Facts | None = None
    array: Stored | None = None
    mask_array: Stored | None = None
    features: Stored | None = None
    part: Part = field(default_factory=Part)
    missing: bool = False  # as a part, it is not there
    empty_mask: bool = False  # `reason` is only that
    parts: list[Sample] = field(default_factory=list)  # all of the study's, if they are named

    @classmethod
    def of_parts(cls, parts: list[Sample]) -> Sample:
        if not any(parts[0].part):
            return parts[0]
        first = min(parts, key=lambda each: (each.missing, bool(each.reason)))
        return replace(first, parts=parts)

    @property
    def array_key(self) -> str:
        return Path(self.array.path).stem if self.array else ""

    @property
    def measured(self) -> list[Sample]:
        """Its parts that have features. A feature table's row has none."""
        return [each for each in self.parts or [self] if each.facts and not each.reason]

    @property
    def scans(self) -> dict[str, Sample]:
        """By name, the first measured part of each scan."""
        found: dict[str, Sample] = {}
        for each in self.measured:
            found.setdefault(each.part.scan, each)
        return found

    def cells(self) -> Row:
        case, ties = self.case, self.case.ties
        others: Row = {
            name: tie for name, tie in (("sheet_group", ties.group), ("same_study", ties.study)) if tie
        }
        others |= {_header(name): text for name, text in case.covariates.items()}
        if not self.sha256:
            row: Row = {
                "image_id": case.image_id,
                "label": case.label,
                "group": self.group,
                "patient": ties.patient,
            }
            row |= {"split": case.split, "site": case.site, "status": "ok", "picture": ties.picture}
            return row | others
        scan = case.scan(self.part.scan)
        row = {
            "image_id": case.image_id,
            "image": scan.files[0],
            "label": case.label,
            "group": self.group,
            **self._outcome(scan),
            "patient": ties.patient,
            "split": case.split,
            "site": case.site,
            "picture": ties.picture,
            **self._details(scan),
        }
        if self.parts:
            row["missing_parts"] = ";".join(each.part.name for each in self.parts if each.reason)
        return row | others

    def cells_as_part(self) -> Row:
        row: Row = {"image_id": self.case.image_id, **self.part._asdict()}
        if not self.sha256:
            return row | {"image": "", "status": MISSING, "reason": self.reason}
        scan = self.case.scan(self.part.scan)
        return row | {"image": scan.files[0], **self._outcome(scan), **self._details(scan)}

    def _outcome(self, scan: Scan) -> Row:
        status = "skipped" if self.reason else TEACHER if self.case.teaches else "ok"
        return {
            "status": MISSING if self.missing else status,
            "sha256": self.sha256,
            "array": self.array.path if self.array else "",
            "features": self.features.path if self.features else "",
            "reason": self.reason,
            "mask": ";".join(scan.masks),
        }

    def _details(self, scan: Scan) -> Row:
        row: Row = {}
        if self.facts and self.array and self.features:
            row |= {name: getattr(self.facts, name) for name in FACTS}
            row |= {"array_sha256": self.array.sha256, "features_sha256": self.features.sha256}
        if self.mask_array:
            row |= {"mask_array": self.mask_array.path, "mask_array_sha256": self.mask_array.sha256}
        if scan.files[0] in scan.members:
            row["image_files"] = len(scan.members[scan.files[0]])
        return row


def _header(covariate: str) -> str:
    return f"sheet_{covariate}" if RESERVED.fullmatch(covariate) else covariate


def read_samples(
    path: Path, status: str = "ok", covariates: Sequence[str] = (), parts: Path | None = None
) -> list[Sample]:
    """Those that are in the merged table, in its order, with what a study needs of them."""
    samples = [_sample(row, covariates) for row in from_csv(path.read_bytes()) if row["status"] == status]
    by_id = {sample.case.image_id: sample for sample in samples}
    for row in from_csv(parts.read_bytes()) if parts else ():
        if sample := by_id.get(row["image_id"]):
            part = Sample(sample.case, reason=row["reason"], missing=row["status"] == MISSING)
            part.part = Part(*(row[name] for name in Part._fields))
            sample.parts.append(_with_files(part, row))
    return samples


def _sample(row: dict[str, str], covariates: Sequence[str]) -> Sample:
    sample = Sample(Case.from_cells(row["image_id"], row), row["group"])
    sample.case.ties = Ties(
        row["patient"], row.get("sheet_group", ""), row["picture"], row.get("same_study", "")
    )
    sample.case.covariates = {name: row[_header(name)] for name in covariates}
    return _with_files(sample, row)


def _with_files(sample: Sample, row: Mapping[str, str]) -> Sample:
    if row.get("array"):
        sample.sha256, sample.array = row["sha256"], Stored(row["array"], row["array_sha256"])
        width, height, slices, bits = (int(row[name]) for name in ("width", "height", "slices", "bits"))
        spacing, gap = (float(row[name]) if row.get(name) else None for name in ("spacing_mm", "slice_mm"))
        colour, scout, blank, flipped = (
            row[name] == "True" for name in ("colour", "scout", "blank", "flipped")
        )
        unit = row.get("intensity_unit", "")
        sample.facts = Facts(
            row["format"], width, height, slices, bits, spacing, colour, scout, blank, flipped, unit, gap
        )
    return sample


class Copy(NamedTuple):
    picture: str
    image_id: str
    label: str
    labels_conflict: bool


def list_copies(samples: Sequence[Sample]) -> list[Copy]:
    pictures = defaultdict(list)
    for sample in samples:
        if sample.case.ties.picture:
            pictures[sample.case.ties.picture].append(sample.case)
    return [
        Copy(picture, case.image_id, case.label, any(other.label != cases[0].label for other in cases))
        for picture, cases in pictures.items()
        for case in cases
    ]
