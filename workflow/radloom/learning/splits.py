"""Decides which images test which model. A group is never on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.errors import RadloomError
from radloom.learning.combat import FEWEST_CASES, corrected_sites
from radloom.learning.dataset import Labels
from radloom.learning.folds import Fold, assign_folds, training_fold, with_inner_folds
from radloom.learning.settings import LINEAR_ROWS, EvaluationSettings, OperatingPoint
from radloom.wording import canonical, count, some

TRAIN_ONLY, UNUSED = 0, -1
INNER_FOLDS = 3
INNER_FOLDS_OF_HOLDOUT = 5  # with one test part, a single blend decides the headline
ONE_REPEAT_ABOVE = 5000
ATTEMPTS = 100
HOW_TO_GIVE_SITES = "Give a `site` column, or --set columns.site=NAME."


class Part(NamedTuple):
    repeat: int
    number: int
    train: Array
    test: Array


@dataclass
class Design:
    """`assignment[repeat, image]` is the fold, from 1, in which the image is tested."""

    scheme: str
    assignment: Array
    description: str
    notes: list[str] = field(default_factory=list)

    def folds(self, labels: Labels, seed: int) -> list[Fold]:
        inner = INNER_FOLDS_OF_HOLDOUT if self.scheme == "holdout" else INNER_FOLDS
        return [training_fold(*part, labels, inner, seed) for part in self.parts(labels)]

    def final_fold(self, labels: Labels, seed: int) -> Fold | None:
        """All the cases, for the saved model. Under the user's split, the scored model is saved."""
        everyone = np.arange(len(labels.y))
        return (
            None
            if self.scheme == "holdout"
            else training_fold(0, 0, everyone, everyone[:0], labels, INNER_FOLDS, seed)
        )

    def parts(self, labels: Labels) -> Iterator[Part]:
        for repeat, assigned in enumerate(self.assignment, 1):
            for number in np.unique(assigned[assigned > 0]).tolist():
                test = np.flatnonzero(assigned == number)
                apart = apart_from(test, labels.groups)
                yield Part(repeat, number, np.flatnonzero((assigned != UNUSED) & apart), test)


def apart_from(test: Array, groups: Array) -> Array:
    """Which cases may be trained on: those that share no group with the `test` cases."""
    return ~np.isin(groups, groups[test])


def check_cohort(classes: list[str], sites: set[str], settings: EvaluationSettings) -> None:
    """What the settings need of a cohort, as far as it is known before any image is measured."""
    if settings.operating_point and len(classes) > 2:
        raise RadloomError(
            f"evaluation.operating_point needs two classes, but there are {len(classes)}. "
            "Keep or merge two with `classes`."
        )
    if settings.harmonise and len(sites - {""}) < 2:
        raise RadloomError(f"evaluation.harmonise needs two or more sites. {HOW_TO_GIVE_SITES}")
    if settings.scheme == "site" and (len(sites) < 2 or "" in sites):
        raise RadloomError(
            "evaluation.scheme is `site`, which needs a site for every image, and two or more sites. "
            f"{HOW_TO_GIVE_SITES}"
        )


def design(labels: Labels, parts: Array, sites: Array, settings: EvaluationSettings) -> Design:
    if absent := [name for at, name in enumerate(labels.classes) if at not in labels.y]:
        raise RadloomError(f"No usable image is left in the class {some(absent)}.")
    check_cohort(labels.classes, set(sites), settings)
    own_folds = len({part for part in parts if part.startswith("fold_")}) > 1
    given = settings.scheme == "auto" and (own_folds or (parts == "test").any())
    if settings.train_counts and (given or settings.scheme == "site"):
        raise RadloomError(
            "evaluation.train_counts draws its own splits, which would ignore "
            f"{'your test part' if given else 'the sites'}. Drop it, or --set evaluation.scheme=cv."
        )
    if settings.scheme == "site":
        made = _by_site(labels, sites)
    elif settings.train_counts:
        made = _by_counts(labels, settings.train_counts, settings)
    elif given and own_folds:
        made = _by_users_folds(labels, np.array([int(part.removeprefix("fold_")) for part in parts]))
    elif given:
        made = _by_user(labels, parts == "test")
    else:
        made = _cross_validation(labels, settings)
    _check(made, labels)
    made.notes += _limits([labels[part.train] for part in made.parts(labels)], settings.max_rows)
    if settings.harmonise:
        made.notes += _unharmonised(made, labels, sites)
    if point := settings.operating_point:
        made.notes += _out_of_reach(made, labels, point)
    return made


def _out_of_reach(made: Design, labels: Labels, point: OperatingPoint) -> list[str]:
    """The most extreme of n cases passes a new one n times in n + 1."""
    at, share = (1, point.sensitivity) if point.sensitivity else (0, point.specificity or 0)
    fewest = min(labels[part.train].groups_per_class()[at] for part in made.parts(labels))
    note = (
        f"A training part has only {count(fewest, 'group')} of the class {labels.classes[at]!r}, too few to "
        f"set a threshold for {point}. Expect less."
    )
    return [note] if fewest / (fewest + 1) < share else []


def _unharmonised(made: Design, labels: Labels, sites: Array) -> list[str]:
    if made.scheme == "site":
        note = "A site that is left out is new to ComBat, so each was tested uncorrected."
        alone = " With one site left to train on, no fold was harmonised at all, though the saved model is."
        return [note + alone if len(set(sites)) == 2 else note]
    left = {
        at
        for part in made.parts(labels)
        for at in part.test[~np.isin(sites[part.test], corrected_sites(sites[part.train]))].tolist()
    }
    note = (
        f"ComBat left {count(len(left), 'tested case')} uncorrected, since the training part had fewer than "
        f"{FEWEST_CASES} cases of their site."
    )
    return [note] if left else []


def _check(made: Design, labels: Labels) -> None:
    for part in made.parts(labels):
        trained = set(labels.y[part.train].tolist())
        if lacking := [name for at, name in enumerate(labels.classes) if at not in trained]:
            raise RadloomError(
                f"With {made.description}, a training part has no image of the class {some(lacking)}. "
                "An image is not trained on while its patient, or a copy of it, is tested. "
                "Add images, or --set evaluation.scheme=cv."
            )
    if not any(np.ptp(labels.y[part.test]) for part in made.parts(labels)):
        raise RadloomError(
            f"With {made.description}, no test part has two classes, so there is no AUC to measure."
        )


def _limits(training_parts: list[Labels], max_rows: int) -> list[str]:
    """Notes on training parts that are too large to use whole, or too small to split again."""
    notes = []
    if any(len(part.y) > max_rows for part in training_parts):
        notes.append(
            "To bound the time, SVMs, kNN and trees were trained on a stratified sample of "
            f"{max_rows:,} rows per fold, and the other classifiers on at most {LINEAR_ROWS * max_rows:,} "
            "(evaluation.max_rows)."
        )
    if small := sum(not with_inner_folds(part).any() for part in training_parts):
        notes.append(
            f"{small} of {len(training_parts)} training parts had too few groups for inner folds. "
            "There, nothing was tuned, and `selected` had no inner score to go by."
        )
    return notes


def _cross_validation(labels: Labels, settings: EvaluationSettings) -> Design:
    sizes = labels.groups_per_class()
    folds, rarest = min(settings.folds, *sizes), labels.classes[int(np.argmin(sizes))]
    if folds < 2:
        raise RadloomError(
            f"The class {rarest!r} has one independent patient or picture, too few to split. "
            "Add images, or leave it out with `classes`."
        )
    notes = []
    if folds < settings.folds:
        notes.append(f"{folds} folds, not {settings.folds}: the class {rarest!r} has only {folds} groups.")
    repeats = settings.repeats
    if len(labels.y) > ONE_REPEAT_ABOVE and repeats > 1:
        repeats = 1
        notes.append(f"One repeat, as for any cohort of more than {ONE_REPEAT_ABOVE:,} images.")

    random = np.random.default_rng(settings.seed)
    distinct: dict[bytes, Array] = {}
    for _ in range(repeats + ATTEMPTS):
        assigned = assign_folds(labels, folds, random)
        first_member = np.unique(assigned, return_index=True)[1]
        distinct.setdefault(first_member[assigned].tobytes(), assigned + 1)
        if len(distinct) == repeats:
            break
    else:
        notes.append(
            f"{count(len(distinct), 'repeat')}, not {repeats}: there are no more ways to split so few groups."
        )
    description = f"stratified, grouped {folds}-fold cross-validation ({count(len(distinct), 'repeat')})"
    return Design("cv", np.array(list(distinct.values())), description, notes)


def _by_user(labels: Labels, test: Array) -> Design:
    shared = ~test & ~apart_from(test, labels.groups)
    assigned = np.select([test, shared], [1, UNUSED], TRAIN_ONLY)
    description = (
        f"the given split ({np.sum(assigned == TRAIN_ONLY):,} training and {test.sum():,} test images)"
    )
    note = (
        f"Left out of training: {count(int(shared.sum()), 'image')} sharing a patient or "
        "picture with the test part. "
        "See metrics/left_out.csv."
    )
    return Design("holdout", assigned[None], description, [note] if shared.any() else [])


def _by_users_folds(labels: Labels, folds: Array) -> Design:
    names, assigned = np.unique(folds, return_inverse=True)
    spanning = _groups_in_several_folds(labels, assigned)
    note = f"Groups in more than one fold: {spanning:,}. They are not trained on while tested elsewhere."
    description = f"the given {len(names)}-fold cross-validation"
    return Design("cv", assigned[None] + 1, description, [note] if spanning else [])


def _by_site(labels: Labels, sites: Array) -> Design:
    names, assigned = np.unique(sites, return_inverse=True)
    order = ", ".join(f"{number}: {name}" for number, name in enumerate(names, 1))
    notes = [f"Folds are sites. {order}."]
    if plain := [name for at, name in enumerate(names) if not np.ptp(labels.y[assigned == at])]:
        notes.append(f"These sites have one class each, so add nothing to the AUC: {some(plain)}.")
    if spanning := _groups_in_several_folds(labels, assigned):
        notes.append(
            f"Groups at more than one site: {spanning:,}. They are not trained on while tested elsewhere."
        )
    return Design("site", assigned[None] + 1, f"each of {len(names)} sites left out in turn", notes)


def _groups_in_several_folds(labels: Labels, assigned: Array) -> int:
    group_of_each_pair = np.unique([labels.groups, assigned], axis=1)[0]
    return int(np.sum(np.bincount(group_of_each_pair) > 1))


def _by_counts(labels: Labels, counts: dict[str, int], settings: EvaluationSettings) -> Design:
    given = {canonical(name): number for name, number in counts.items()}
    if given.keys() != set(map(canonical, labels.classes)):
        raise RadloomError(f"evaluation.train_counts must give a count for each of {some(labels.classes)}.")
    wanted = [given[canonical(name)] for name in labels.classes]
    random = np.random.default_rng(settings.seed)
    draws = [_draw(labels, wanted, random) for _ in range(settings.repeats)]
    sizes = " + ".join(map(str, wanted))
    return Design("counts", np.array(draws), f"{count(len(draws), 'draw')} of {sizes} training images")


def _draw(labels: Labels, wanted: list[int], random: np.random.Generator) -> Array:
    """Take groups in random order until each class has its count. Their other images go unused."""
    for _ in range(ATTEMPTS):
        order = np.lexsort(
            (random.random(len(labels.y)), random.random(labels.groups.max() + 1)[labels.groups])
        )
        train = np.concatenate([order[labels.y[order] == at][:number] for at, number in enumerate(wanted)])
        assigned = np.where(np.isin(labels.groups, labels.groups[train]), UNUSED, 1)
        assigned[train] = TRAIN_ONLY
        if len(np.unique(labels.y[assigned == 1])) == len(wanted):
            return assigned
    raise RadloomError(
        "evaluation.train_counts leaves a class with no independent image to test. Lower the counts."
    )
