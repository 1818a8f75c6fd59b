"""What a model said of one fold, and the outcomes that need no fitting."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Labels
from radloom.learning.folds import Fold
from radloom.learning.learners import Parameters
from radloom.learning.ranking import inner_auc
from radloom.learning.settings import EvaluationSettings


@dataclass
class Outcome:
    """What one model said of its test rows, and how it did on its inner folds."""

    probabilities: Array
    predicted: Array
    inner: Array  # probabilities of the first `max_rows` training rows
    inner_score: float
    parameters: Parameters


@dataclass
class Outcomes:
    """Of one configuration, an outcome per fold."""

    folds: list[Outcome]
    swept: dict[int, list[Outcome]] = field(default_factory=dict)  # the same for each value of its sweep

    @classmethod
    def joined(cls, parts: Sequence[Outcomes]) -> Outcomes:
        swept = {value: [each for part in parts for each in part.swept[value]] for value in parts[0].swept}
        return cls([each for part in parts for each in part.folds], swept)


def prevalence(y: Array) -> Array:
    return np.bincount(y) / len(y)


def cutoffs(y: Array, settings: EvaluationSettings) -> Array:
    """The class with the highest probability over its cut-off is the answer."""
    shares = prevalence(y)
    return shares if settings.balance else np.full(len(shares), 1 / len(shares))


def answer(probabilities: Array, bars: Array) -> Array:
    """Each row's class, given the cut-offs. Where classes clear theirs alike, it is the commonest of them."""
    margins = probabilities / bars
    best = margins >= margins.max(axis=1, keepdims=True) - 1e-8
    return np.asarray((best * bars).argmax(axis=1))


def average(members: Sequence[Outcome], labels: Labels, fold: Fold, settings: EvaluationSettings) -> Outcome:
    """The ensemble, from the probabilities that its members have already given."""
    probabilities = np.mean([member.probabilities for member in members], axis=0)
    return decide(
        probabilities, np.mean([member.inner for member in members], axis=0), {}, labels, fold, settings
    )


def majority(labels: Labels, fold: Fold) -> Outcome:
    shares = prevalence(labels.y[fold.train])
    size = len(fold.test)
    return Outcome(np.tile(shares, (size, 1)), np.full(size, shares.argmax()), np.empty(0), 0.5, {})


def decide(
    probabilities: Array,
    inner: Array,
    parameters: Parameters,
    labels: Labels,
    fold: Fold,
    settings: EvaluationSettings,
) -> Outcome:
    rows, inner_folds = fold.training(settings.max_rows)
    y = labels.y[rows]
    # Small folds often tie at an AUC of 1. The more confident model then wins.
    score = inner_auc(inner, y, inner_folds) + 1e-9 * float(inner[np.arange(len(y)), y].mean())
    predicted = answer(probabilities, cutoffs(labels.y[fold.train], settings))
    return Outcome(probabilities, predicted, inner, score, parameters)
