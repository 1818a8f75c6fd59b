"""What a model said of one fold, and the outcomes that need no fitting."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from radloom.base import Array
from radloom.learning.calibration import NO_SPREAD, Calibration
from radloom.learning.dataset import Labels
from radloom.learning.folds import Fold
from radloom.learning.learners import Parameters
from radloom.learning.ranking import inner_auc
from radloom.learning.settings import EvaluationSettings, OperatingPoint

CLEARANCE = 1e-6  # keeps a threshold off the cases that tie at it


@dataclass
class Outcome:
    """What one model said of its test rows, and how it did on its inner folds."""

    probabilities: Array
    predicted: Array
    inner: Array  # probabilities of the first `max_rows` training rows
    inner_score: float
    parameters: Parameters
    cutoffs: list[float] | None = None  # None where the classifier's own answer stands
    calibration: Calibration | None = None  # of a learner that is fitted on columns


@dataclass
class Outcomes:
    """Of one configuration, an outcome per fold."""

    folds: list[Outcome]
    swept: dict[int, list[Outcome]] = field(default_factory=dict)  # the same for each value of its sweep

    @classmethod
    def joined(cls, parts: Sequence[Outcomes]) -> Outcomes:
        swept = {
            value: [each for part in parts for each in part.swept.get(value, [])] for value in parts[0].swept
        }
        return cls([each for part in parts for each in part.folds], swept)


def prevalence(y: Array) -> Array:
    return np.bincount(y) / len(y)


def cutoffs(y: Array, settings: EvaluationSettings) -> Array:
    """The class with the highest probability over its cut-off is the answer."""
    shares = prevalence(y)
    return shares if settings.balance else np.full(len(shares), 1 / len(shares))


def threshold_of(bars: list[float] | None) -> float | None:
    """Of two classes, the probability from which the positive one is called."""
    return bars[1] if bars and len(bars) == 2 else None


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
    bars = cutoffs(labels.y[fold.train], settings)
    return Outcome(probabilities, answer(probabilities, bars), inner, score, parameters, bars.tolist())


def at_operating_point(outcome: Outcome, labels: Labels, fold: Fold, settings: EvaluationSettings) -> Outcome:
    """With the threshold that the settings ask for, if any. The inner folds give it, with no refit."""
    if not settings.operating_point or np.ptp(outcome.inner[:, 1]) < NO_SPREAD:
        return outcome
    y = labels.y[fold.training(settings.max_rows)[0]]
    threshold = _threshold(outcome.inner[:, 1], y, settings.operating_point)
    bars = np.array([1 - threshold, threshold])
    return replace(outcome, predicted=answer(outcome.probabilities, bars), cutoffs=bars.tolist())


def _threshold(probabilities: Array, y: Array, point: OperatingPoint) -> float:
    """Weibull's quantile, which a new case is as likely to pass as the point says."""
    if point.sensitivity:
        found = np.quantile(probabilities[y == 1], 1 - point.sensitivity, method="weibull") * (1 - CLEARANCE)
    else:
        assert point.specificity
        found = np.quantile(probabilities[y == 0], point.specificity, method="weibull") * (1 + CLEARANCE)
    return float(np.clip(found, NO_SPREAD, 1 - NO_SPREAD))
