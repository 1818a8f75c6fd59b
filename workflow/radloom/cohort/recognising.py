"""What a model keeps of its training cases, and how it knows them again among new ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort import altered, copies
from radloom.cohort.case import Case, Ties
from radloom.cohort.groups import components, join
from radloom.cohort.identifiers import key_name
from radloom.images.sketch import SKETCH
from radloom.wording import canonical


@dataclass
class Likenesses:
    """Some cases, each with what it is recognised by. An array that does not apply is empty."""

    cases: list[Case]
    hashes: list[str]  # of the image files. Empty for a blank image, an array or a table's row
    thumbnails: Array  # (cases, 32 × 32)
    sketches: Array

    @classmethod
    def of(
        cls,
        cases: list[Case],
        hashes: Sequence[str] = (),
        thumbnails: Sequence[bytes] = (),
        sketches: Sequence[Array] = (),
    ) -> "Likenesses":
        small = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(cases), -1)
        return cls(cases, list(hashes) or [""] * len(cases), small, np.array([*sketches], SKETCH))

    def to_arrays(self) -> dict[str, Array]:
        return {
            "image_id": np.array([case.image_id for case in self.cases], str),
            "patient": np.array([case.ties.patient for case in self.cases], str),
            "group": np.array([case.ties.group for case in self.cases], str),
            "tokens": np.array([" ".join(case.ties.tokens) for case in self.cases], bytes),
            "sha256": np.array(self.hashes, bytes),
            "thumbnail": self.thumbnails,
            "sketch": self.sketches,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Likenesses":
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
        return cls(cases, hashes, arrays["thumbnail"], arrays.get("sketch", np.empty(0, SKETCH)))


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

    old_names, new_names = _names(training.cases), _names(new.cases)
    by_name = list(enumerate(join([*old_names, *new_names])))
    certain, likely = components(size, direct + within), components(size, direct + within + by_name)
    closest = {one: other for one, other in (*by_name, *direct) if other < old}
    old_kinds = {
        kind for case, names in zip(training.cases, old_names, strict=True) for kind in _id_kinds(case, names)
    }
    had_ids = bool(old_kinds) or any(case.ties.patient for case in training.cases)
    return [
        Seen(
            training.cases[closest.get(at, likely[at])].image_id if likely[at] < old else "",
            certain[at] >= old,
            not had_ids or not old_kinds.isdisjoint(_id_kinds(case, names)),
            certain[at],
        )
        for at, (case, names) in enumerate(zip(new.cases, new_names, strict=True), old)
    ]


def _same_pictures(training: Likenesses, new: Likenesses, rule: str) -> list[int]:
    old, links = len(training.cases), list(enumerate(join(zip(training.hashes + new.hashes))))
    if len(training.sketches) and len(new.sketches):

        def sketch(at: int) -> Array:
            return np.asarray(training.sketches[at] if at < old else new.sketches[at - old])

        def confirm(pairs: Sequence[altered.Pair]) -> Iterable[bool]:
            return (altered.is_copy(sketch(pair.one), sketch(pair.other), pair.mirrored) for pair in pairs)

        signatures, counts = (
            np.concatenate([training.sketches[part], new.sketches[part]]) for part in ("signatures", "count")
        )
        links += altered.find_altered(signatures, counts, confirm, settled=old)
    return copies.find_copies([row.tobytes() for row in (*training.thumbnails, *new.thumbnails)], rule, links)


def _names(cases: Sequence[Case]) -> list[tuple[str, str]]:
    """The user's own names of patients and groups. radloom names the others after a file."""
    files = {
        case.image_id for case in cases if "." in case.image_id or "/" in case.image_id or case.ties.tokens
    }
    return [
        (
            "" if ties.patient in files else canonical(ties.patient),
            "" if ties.group in files else canonical(ties.group),
        )
        for ties in (case.ties for case in cases)
    ]


def _id_kinds(case: Case, names: tuple[str, str]) -> set[str]:
    """Two ids can be compared if they are both names, or both tokens of one key."""
    return {*map(key_name, case.ties.tokens), *(["name"] if any(names) else [])}
