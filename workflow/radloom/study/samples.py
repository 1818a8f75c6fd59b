"""samples.csv: each case, with what became of it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

from radloom.cohort.case import Case, Ties
from radloom.images.facts import Facts
from radloom.spreadsheet import Row, from_csv

# A sheet's own column of one of these names is carried along as `sheet_NAME`.
RESERVED = re.compile(
    "image_id|image|label|group|status|reason|mask|patient|split|site|picture|same_study|sheet_group|format"
    "|width|height|slices|bits|spacing_mm|colour|scout|blank|flipped|intensity_unit|slice_mm"
    "|image_files|sha256|(array|features|mask_array)(_sha256)?"
)
TEACHER = "teacher"  # the status of an image that only teaches the finder
FACTS = [item.name for item in fields(Facts)]


class Stored(NamedTuple):
    path: str  # from the results folder
    sha256: str


@dataclass(slots=True)
class Sample:
    case: Case
    group: str = ""  # the cases that its ties join it to
    sha256: str = ""  # of its image. This and the rest are empty for a feature table's row
    reason: str = ""  # why it was skipped
    facts: Facts | None = None
    array: Stored | None = None
    mask_array: Stored | None = None
    features: Stored | None = None

    @property
    def array_key(self) -> str:
        return Path(self.array.path).stem if self.array else ""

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
        row = {
            "image_id": case.image_id,
            "image": case.image,
            "label": case.label,
            "group": self.group,
            "status": "skipped" if self.reason else TEACHER if case.teaches else "ok",
            "sha256": self.sha256,
            "array": self.array.path if self.array else "",
            "features": self.features.path if self.features else "",
            "reason": self.reason,
            "mask": ";".join(case.masks),
            "patient": ties.patient,
            "split": case.split,
            "site": case.site,
            "picture": ties.picture,
        }
        if self.facts and self.array and self.features:
            row |= {name: getattr(self.facts, name) for name in FACTS}
            row |= {"array_sha256": self.array.sha256, "features_sha256": self.features.sha256}
        if self.mask_array:
            row |= {"mask_array": self.mask_array.path, "mask_array_sha256": self.mask_array.sha256}
        if case.image in case.scans[0].members:
            row["image_files"] = len(case.scans[0].members[case.image])
        return row | others


def _header(covariate: str) -> str:
    return f"sheet_{covariate}" if RESERVED.fullmatch(covariate) else covariate


def read_samples(path: Path, status: str = "ok", covariates: Sequence[str] = ()) -> list[Sample]:
    """Those that are in the merged table, in its order, with what a study needs of them."""
    return [_sample(row, covariates) for row in from_csv(path.read_bytes()) if row["status"] == status]


def _sample(row: dict[str, str], covariates: Sequence[str]) -> Sample:
    sample = Sample(Case.from_cells(row["image_id"], row), row["group"])
    sample.case.ties = Ties(
        row["patient"], row.get("sheet_group", ""), row["picture"], row.get("same_study", "")
    )
    sample.case.covariates = {name: row[_header(name)] for name in covariates}
    if "array" in row:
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
