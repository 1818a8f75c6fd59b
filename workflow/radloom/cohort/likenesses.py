"""What a model keeps of its training cases, so that it can know them again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort.case import Case, Ties
from radloom.cohort.files import IMAGE
from radloom.images.sketch import SKETCH
from radloom.wording import canonical


class Names(NamedTuple):
    """The user's own names of a case's patient and group."""

    patient: str
    group: str
    guessed: bool  # the patient is a folder's name


def own_names(cases: Sequence[Case], stated: bool) -> list[Names]:
    """Where the user gives no name, an image lends its id, which says nothing about who it is.

    `stated` is whether a column or a pattern gives patients. Such a patient may well equal an id.
    """
    lent = {case.image_id for case in cases if _is_named_by_file(case) or (case.ties.tokens and not stated)}
    folders = {case.subfolder for case in cases} - {""}
    return [
        Names(
            "" if ties.patient in lent else canonical(ties.patient),
            "" if ties.group in lent else canonical(ties.group),
            ties.patient in folders,
        )
        for ties in (case.ties for case in cases)
    ]


def _is_named_by_file(case: Case) -> bool:
    if case.image:
        return case.image_id == case.image
    return bool(IMAGE.search(case.image_id) or re.search(r"[^\W\d]/", case.image_id))


class Picture(NamedTuple):
    """What one scan is recognised by."""

    sha256: str
    thumbnail: bytes
    sketch: Array | None


@dataclass
class Further:
    """The scans of some cases, after the first of each."""

    owners: list[int] = field(default_factory=list)  # each one's case
    hashes: list[str] = field(default_factory=list)
    thumbnails: Array = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    sketches: Array = field(default_factory=lambda: np.empty(0, SKETCH))


@dataclass
class Likenesses:
    """Some cases, each with what its first scan is recognised by. An array that does not apply is empty."""

    cases: list[Case]
    hashes: list[str]  # of the image files. Empty for a blank image, an array or a table's row
    thumbnails: Array  # (cases, 32 × 32)
    sketches: Array
    names: list[Names]
    further: Further = field(default_factory=Further)

    @classmethod
    def of(
        cls,
        cases: list[Case],
        hashes: Sequence[str] = (),
        thumbnails: Sequence[bytes] = (),
        sketches: Sequence[Array] = (),
        names: Sequence[Names] = (),
    ) -> Likenesses:
        small = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(cases), -1)
        return cls(
            cases,
            list(hashes) or [""] * len(cases),
            small,
            np.array([*sketches], SKETCH),
            list(names) or own_names(cases, stated=True),
        )

    @classmethod
    def of_scans(
        cls, cases: list[Case], scans: Sequence[Sequence[Picture]], names: Sequence[Names]
    ) -> Likenesses:
        def side_by_side(pictures: list[Picture]) -> tuple[list[str], list[bytes], list[Array]]:
            hashes, thumbnails, sketches = zip(*pictures, strict=True)
            return [*hashes], [*thumbnails], [each for each in sketches if each is not None]

        found = cls.of(cases, *side_by_side([own[0] for own in scans]), names)
        if owners := [at for at, own in enumerate(scans) for _ in own[1:]]:
            rest = cls.of(
                [cases[at] for at in owners], *side_by_side([each for own in scans for each in own[1:]])
            )
            found.further = Further(owners, rest.hashes, rest.thumbnails, rest.sketches)
        return found

    def to_arrays(self) -> dict[str, Array]:
        further = {
            "further_case": np.array(self.further.owners),
            "further_sha256": np.array(self.further.hashes, bytes),
            "further_thumbnail": self.further.thumbnails,
            "further_sketch": self.further.sketches,
        }
        return (further if self.further.owners else {}) | {
            "image_id": np.array([case.image_id for case in self.cases], str),
            "patient": np.array([case.ties.patient for case in self.cases], str),
            "group": np.array([case.ties.group for case in self.cases], str),
            "tokens": np.array([" ".join(case.ties.tokens) for case in self.cases], bytes),
            "names": np.array([(names.patient, names.group) for names in self.names], str),
            "guessed": np.array([names.guessed for names in self.names], bool),
            "sha256": np.array(self.hashes, bytes),
            "thumbnail": self.thumbnails,
            "sketch": self.sketches,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Likenesses:
        """Format 1 has only ids, patients and thumbnails."""
        ids = arrays["image_id"].tolist()
        patients, groups, tokens, hashes = (
            arrays[name].astype(str).tolist() if name in arrays else [""] * len(ids)
            for name in ("patient", "group", "tokens", "sha256")
        )
        cases = [
            Case(name, ties=Ties(patient, group, tokens=own.split()))
            for name, patient, group, own in zip(ids, patients, groups, tokens, strict=True)
        ]
        if "names" in arrays:
            stored = zip(arrays["names"].tolist(), arrays["guessed"].tolist(), strict=True)
            names = [Names(patient, group, guessed) for (patient, group), guessed in stored]
        else:
            names = own_names(cases, stated=True)
        found = cls(cases, hashes, arrays["thumbnail"], arrays.get("sketch", np.empty(0, SKETCH)), names)
        if "further_case" in arrays:
            found.further = Further(
                arrays["further_case"].tolist(),
                arrays["further_sha256"].astype(str).tolist(),
                arrays["further_thumbnail"],
                arrays["further_sketch"],
            )
        return found
