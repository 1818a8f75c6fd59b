"""Chooses the tiles that a tile classifier learns from.

Lesions are the middles of the marks. Where there are none, each abnormal picture is marked by the finder
itself: first where it is least like any normal picture, and then where the classifier points. The rest of
that picture counts as background, so that what is merely typical of such pictures passes for no lesion.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.learning.finder.classifier import TileClassifier, Trainer
from radloom.learning.finder.regimes import Regime, regime_for
from radloom.learning.finder.tiled import Tiled

CLEAR = 1.4  # the distance from a mark at which the background starts
PER_MARK = 12  # tiles
OWN_MARK, SUSPECT = 6, 0.3  # tiles that the finder marks; the share of the picture that is then no background
PROTOTYPES = 300


class Lesson(NamedTuple):
    picture: Tiled
    kind: int  # of its lesions, from 1. A normal picture has 0
    weight: float = 1  # the pictures that it stands for


class Examples(NamedTuple):
    features: Array
    kind: int
    weight: float  # of them all


def teach(lessons: Sequence[Lesson], kinds: int, random: np.random.Generator) -> TileClassifier:
    sizes = Counter(lesson.kind for lesson in lessons if lesson.kind)
    marked = Counter(lesson.kind for lesson in lessons if lesson.picture.marks)
    self_marked = {kind for kind in sizes if 2 * marked[kind] <= sizes[kind]}
    regime = regime_for(lessons[0].picture.features.shape[1], len(lessons), bool(self_marked))
    # Where most pictures are marked, the few others may be diffuse, and would only mislead.
    lessons = [each for each in lessons if each.picture.marks or each.kind in {0, *self_marked}]
    novelty = _Novelty(lessons, random) if any(not marked[kind] for kind in sizes) else None
    trainer, classifier = None, None
    for _ in range(regime.rounds):
        examples = [
            each
            for lesson in _for_a_round(lessons, regime, random)
            for each in _examples(
                lesson, classifier, None if marked[lesson.kind] else novelty, regime, random
            )
        ]
        features = np.concatenate([each.features for each in examples])
        lengths = [len(each.features) for each in examples]
        labels = np.repeat([each.kind for each in examples], lengths)
        chances = np.repeat([each.weight / len(each.features) for each in examples], lengths)
        lesion = labels > 0
        chances[lesion] *= (chances[~lesion].sum() or 1) / regime.weight / (chances[lesion].sum() or 1)
        trainer = trainer or Trainer(features if lesion.all() else features[~lesion], kinds, regime, random)
        classifier = trainer.train(features, labels, chances)
    assert classifier
    return classifier


def _for_a_round(lessons: Sequence[Lesson], regime: Regime, random: np.random.Generator) -> Sequence[Lesson]:
    """Of a kind's many unmarked pictures, a few stand for them all, and weigh as much as they would."""
    unmarked = [each for each in lessons if not each.picture.marks]
    sizes = Counter(each.kind for each in unmarked)
    if max(sizes.values(), default=0) <= regime.unmarked:
        return lessons
    chosen = [each for each in lessons if each.picture.marks]
    for kind, size in sorted(sizes.items()):
        own = [each for each in unmarked if each.kind == kind]
        drawn = random.permutation(size)[: regime.unmarked]
        chosen += [own[at]._replace(weight=size / len(drawn)) for at in drawn]
    return chosen


def _examples(
    lesson: Lesson,
    classifier: TileClassifier | None,
    novelty: _Novelty | None,
    regime: Regime,
    random: np.random.Generator,
) -> list[Examples]:
    picture, kind, weight = lesson
    features = picture.features
    odds = classifier(features) if classifier else None
    lesions, clear = [], np.arange(len(features))
    if picture.marks:
        lesions = [tiles[:PER_MARK] for tiles in picture.lesions]
        clear = np.flatnonzero(picture.distances.min(axis=0) > CLEAR)
        clear = np.setdiff1d(clear, [tiles[0] for tiles in lesions])
    elif kind:
        if odds is not None:
            order = np.argsort(-odds[:, kind - 1], kind="stable")
        elif novelty:
            order = np.argsort(-novelty(features, kind), kind="stable")
        else:
            return []
        lesions, clear = [order[:OWN_MARK]], order[max(OWN_MARK, int(SUSPECT * len(order))) :]
    found = [Examples(features[tiles], kind, weight / len(lesions)) for tiles in lesions]
    if len(clear):
        chosen = random.choice(clear, regime.background)
        if odds is not None:
            hardest = clear[np.argsort(-odds[clear].max(axis=1), kind="stable")[: regime.hardest]]
            chosen[: len(hardest)] = hardest
        found.append(Examples(features[chosen], 0, weight))
    return found


class _Novelty:
    """A tile's distance to the nearest of some tiles from pictures of other kinds."""

    def __init__(self, lessons: Sequence[Lesson], random: np.random.Generator) -> None:
        each = math.ceil(2 * PROTOTYPES / len(lessons))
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
