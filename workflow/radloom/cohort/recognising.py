"""What a model keeps of its training cases, and how it knows them again among new ones."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort import altered, copies
from radloom.cohort.case import Case, Ties
from radloom.cohort.files import IMAGE
from radloom.cohort.folders import NOT_A_PATIENT
from radloom.cohort.groups import components, join
from radloom.cohort.identifiers import is_patient, key_name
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


class Seen(NamedTuple):
    """How a new case stands to the training cases."""

    image_id: str  # of a training case that it is tied to, if any
    only_by_name: bool  # the tie is a patient's or group's name, which two hospitals can share by chance
    comparable: bool  # it has an id of a kind that training had, or training had none
    group: int  # among the new cases


def recognise(
    training: Likenesses, new: Likenesses, rule: str, known: Iterable[tuple[int, int]] = ()
) -> list[Seen]:
    """A tie passes along: one copy of a training image gives away all of that new patient's images.

    `rule` is the `copies` setting. `known` are further links, with new cases numbered after the training.
    """
    old, size = len(training.cases), len(training.cases) + len(new.cases)
    tokens: dict[str, int] = {}
    for at, case in enumerate(training.cases):
        tokens.update(dict.fromkeys(case.ties.tokens, at))
    direct = [
        (old + at, tokens[token])
        for at, case in enumerate(new.cases)
        for token in case.ties.tokens
        if token in tokens
    ]
    direct += [*known, *enumerate(_same_pictures(training, new, rule))]
    among_new = join((case.ties.patient, case.ties.group, case.ties.study) for case in new.cases)
    within = [(old + at, old + head) for at, head in enumerate(among_new)]

    by_name = list(enumerate(join((names.patient, names.group) for names in training.names + new.names)))
    certain, likely = components(size, direct + within), components(size, direct + within + by_name)
    closest = {one: other for one, other in (*by_name, *direct) if other < old}
    comparable = _comparable(training, new, among_new)
    return [
        Seen(
            training.cases[closest.get(at, likely[at])].image_id if likely[at] < old else "",
            certain[at] >= old,
            comparable[at - old],
            certain[at],
        )
        for at in range(old, size)
    ]


def _same_pictures(training: Likenesses, new: Likenesses, rule: str) -> list[int]:
    """For each case, the first that has a copy of any of its scans."""
    sets: list[Likenesses | Further] = [training, training.further, new, new.further]
    old = len(training.cases)
    owners = [*range(old), *training.further.owners]
    settled = len(owners)
    owners += [old + at for at in (*range(len(new.cases)), *new.further.owners)]
    links = list(enumerate(join((sha256,) for each in sets for sha256 in each.hashes)))
    if len(training.sketches) and len(new.sketches):
        places = [(each.sketches, at) for each in sets for at in range(len(each.sketches))]

        def sketch(position: int) -> Array:
            sketches, at = places[position]
            return np.asarray(sketches[at])

        def confirm(pairs: Sequence[altered.Pair]) -> Iterable[bool]:
            return (altered.is_copy(sketch(pair.one), sketch(pair.other), pair.mirrored) for pair in pairs)

        signatures, counts = (
            np.concatenate([each.sketches[part] for each in sets]) for part in ("signatures", "count")
        )
        links += altered.find_altered(signatures, counts, confirm, settled=settled)
    thumbnails = [row.tobytes() for each in sets for row in each.thumbnails]
    return copies.among_owners(owners, copies.find_copies(thumbnails, rule, links))


def _comparable(training: Likenesses, new: Likenesses, heads: Sequence[int]) -> list[bool]:
    """Whether each new case has an id that would have matched, had it been of a training patient.

    A study's id would not, since a patient's next study has another. Nor would a placeholder.
    """
    keys = {key_name(token) for case in training.cases for token in case.ties.tokens if is_patient(token)}
    forms = {_form(names.patient) for names in training.names if names.patient}
    people = [names for names in training.names if names.group or _may_be_a_person(names)]
    if not (keys or people or any(case.ties.patient for case in training.cases)):
        return [True] * len(new.cases)
    had_folders = any(names.guessed for names in people)
    holders = defaultdict(set)
    for case, head in zip(new.cases, heads, strict=True):
        for token in case.ties.tokens:
            holders[token].add(head)

    def by_name(names: Names) -> bool:
        if names.group or not names.guessed:
            return bool(people and (names.patient or names.group))
        return _may_be_a_person(names) and (had_folders or _form(names.patient) in forms)

    joined = {
        head
        for case, names, head in zip(new.cases, new.names, heads, strict=True)
        if by_name(names)
        or any(
            is_patient(token) and key_name(token) in keys and len(holders[token]) == 1
            for token in case.ties.tokens
        )
    }
    return [head in joined for head in heads]


def _may_be_a_person(names: Names) -> bool:
    return bool(names.patient) and not (names.guessed and NOT_A_PATIENT.fullmatch(names.patient))


def _form(name: str) -> str:
    """`p7` and `p12` have one form, and `scanner1` another."""
    return re.split(r"[\W\d_]", name)[0]
