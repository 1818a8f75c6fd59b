"""Finds the new cases that are tied to a model's training cases: by picture, DICOM id or name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort import altered, copies
from radloom.cohort.folders import NOT_A_PATIENT
from radloom.cohort.groups import components, join
from radloom.cohort.identifiers import is_patient, key_name
from radloom.cohort.likenesses import Further, Likenesses, Names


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
