"""Chooses the tiles that a tile classifier learns from.

Lesions are the middles of the marks. Where there are none, each abnormal picture is marked by the finder
itself: first where it is least like any normal picture, and then where the classifier points. The rest of
that picture counts as background, so that what is merely typical of such pictures passes for no lesion.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort.labels import means_no_lesion
from radloom.learning.finder.classifier import TileClassifier, Trainer
from radloom.learning.finder.tiled import Tiled

MIDDLE, CLEAR = 0.6, 1.4  # as distances from a mark: lesions lie within one, and background beyond the other
PER_MARK, PER_PICTURE = 12, 48  # tiles of lesion, and of background
HARDEST = 6  # of those, the ones that the classifier most takes for lesions
BACKGROUND_WEIGHT = 4  # against all the lesions
OWN_MARK, SUSPECT = 6, 0.3  # tiles that the finder marks; the share of the picture that is then no background
PROTOTYPES = 600
STRAY_MARKS = 0.25  # a class with this small a part of the best-marked class's share of marks is normal
ROUNDS = 3
STEPS_PER_PICTURE, FEWEST_STEPS, STEPS_UNMARKED = 2, 40, 120  # in a round


class Lesson(NamedTuple):
    picture: Tiled
    kind: int  # of its lesions, from 1. A normal picture has 0


class Examples(NamedTuple):
    features: Array
    kind: int
    weight: float  # of them all


def kinds_of_lesion(names: Sequence[str], has_marks: Sequence[bool], classes: list[str]) -> dict[str, int]:
    """By label, the kind of its lesions from 1, or 0 where its pictures are normal."""
    sizes = Counter(names)
    marked = Counter(name for name, marks in zip(names, has_marks, strict=True) if marks)
    shares = {name: marked[name] / sizes[name] for name in sorted(sizes)}
    normal = {name for name, share in shares.items() if share < STRAY_MARKS * max(shares.values())}
    if len(classes) == 2:
        normal = (normal if marked else {classes[0]}) - {classes[1]}
    elif not marked:
        normal = set(filter(means_no_lesion, classes)) if not all(map(means_no_lesion, classes)) else set()
    abnormal = [name for name in shares if name not in normal]
    return dict.fromkeys(normal, 0) | {name: kind for kind, name in enumerate(abnormal, 1)}


def teach(lessons: Sequence[Lesson], kinds: int, random: np.random.Generator) -> TileClassifier:
    abnormal = [lesson for lesson in lessons if lesson.kind]
    marked = sum(bool(lesson.picture.marks) for lesson in abnormal)
    rounds, steps = ROUNDS, max(FEWEST_STEPS, round(STEPS_PER_PICTURE * len(lessons)))
    if 2 * marked > len(abnormal):  # the few others may be diffuse, and would only mislead
        lessons = [lesson for lesson in lessons if lesson.picture.marks or not lesson.kind]
    else:  # its own marks change from round to round, so are not worth learning for long
        rounds, steps = ROUNDS + 1, min(steps, STEPS_UNMARKED)
    novelty = None if marked else _Novelty(lessons, random)
    trainer, classifier = None, None
    for _ in range(rounds):
        examples = [each for lesson in lessons for each in _examples(lesson, classifier, novelty, random)]
        features = np.concatenate([each.features for each in examples])
        sizes = [len(each.features) for each in examples]
        labels = np.repeat([each.kind for each in examples], sizes)
        chances = np.repeat([each.weight / len(each.features) for each in examples], sizes)
        lesion = labels > 0
        chances[lesion] /= BACKGROUND_WEIGHT * chances[lesion].sum() / (chances[~lesion].sum() or 1)
        trainer = trainer or Trainer(
            features if lesion.all() else features[~lesion], kinds, rounds, steps, random
        )
        classifier = trainer.train(features, labels, chances)
    assert classifier
    return classifier


def _examples(
    lesson: Lesson, classifier: TileClassifier | None, novelty: "_Novelty | None", random: np.random.Generator
) -> list[Examples]:
    picture, kind = lesson
    features = picture.features
    odds = classifier(features) if classifier else None
    lesions, clear = [], np.arange(len(features))
    if picture.marks:
        distances = picture.distances
        for own in distances:
            nearest = np.argsort(own, kind="stable")[: np.clip(np.sum(own < MIDDLE), 1, PER_MARK)]
            lesions.append(nearest)
        clear = np.setdiff1d(np.flatnonzero(distances.min(axis=0) > CLEAR), np.concatenate(lesions))
    elif kind:
        if odds is not None:
            order = np.argsort(-odds[:, kind - 1], kind="stable")
        elif novelty:
            order = np.argsort(-novelty(features, kind), kind="stable")
        else:
            return []
        lesions, clear = [order[:OWN_MARK]], order[max(OWN_MARK, int(SUSPECT * len(order))) :]
    found = [Examples(features[tiles], kind, 1 / len(lesions)) for tiles in lesions]
    if len(clear):
        chosen = random.choice(clear, PER_PICTURE)
        if odds is not None:
            hardest = clear[np.argsort(-odds[clear].max(axis=1), kind="stable")[:HARDEST]]
            chosen[: len(hardest)] = hardest
        found.append(Examples(features[chosen], 0, 1))
    return found


class _Novelty:
    """A tile's distance to the nearest of some tiles from pictures of other kinds."""

    def __init__(self, lessons: Sequence[Lesson], random: np.random.Generator) -> None:
        each = -(-2 * PROTOTYPES // len(lessons))
        self._tiles = np.concatenate([random.choice(lesson.picture.features, each) for lesson in lessons])
        self._kinds = np.repeat([lesson.kind for lesson in lessons], each)
        self._centre, self._scale = self._tiles.mean(axis=0), self._tiles.std(axis=0) + np.float32(1e-3)
        self._others: dict[int, Array] = {}

    def __call__(self, features: Array, kind: int) -> Array:
        if kind not in self._others:
            others = self._tiles[self._kinds != kind] if np.ptp(self._kinds) else self._tiles
            self._others[kind] = (others[:: 1 + len(others) // (PROTOTYPES + 1)] - self._centre) / self._scale
        known, new = self._others[kind], (features - self._centre) / self._scale
        nearest = (np.vecdot(known, known) / 2 - new @ known.T).min(axis=1)
        return np.asarray(nearest + np.vecdot(new, new) / 2)
