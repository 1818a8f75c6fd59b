"""What a model said of one fold, and the outcomes that need no fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radloom.base import Array, Record
from radloom.evaluation.learning.folds import Fold, Labels
from radloom.evaluation.learning.ranking import inner_auc
from radloom.evaluation.settings import EvaluationSettings


@dataclass
class Outcome:
    """What one model said of its test rows, and how it did on its inner folds."""

    probabilities: Array
    predicted: Array
    inner: Array  # probabilities of the first `max_rows` training rows
    inner_score: float
    parameters: Record


def cutoffs(y: Array, settings: EvaluationSettings) -> Array:
    """The class with the highest probability over its cut-off is the answer."""
    shares = np.bincount(y) / len(y)
    return shares if settings.balance else np.full(len(shares), 1 / len(shares))


def average(members: Sequence[Outcome], labels: Labels, fold: Fold, settings: EvaluationSettings) -> Outcome:
    """The ensemble, from the probabilities that its members have already given."""
    probabilities = np.mean([member.probabilities for member in members], axis=0)
    return decide(
        probabilities, np.mean([member.inner for member in members], axis=0), {}, labels, fold, settings
    )


def majority(labels: Labels, fold: Fold) -> Outcome:
    shares = np.bincount(labels.y[fold.train]) / len(fold.train)
    size = len(fold.test)
    return Outcome(np.tile(shares, (size, 1)), np.full(size, shares.argmax()), np.empty(0), 0.5, {})


def decide(
    probabilities: Array,
    inner: Array,
    parameters: Record,
    labels: Labels,
    fold: Fold,
    settings: EvaluationSettings,
) -> Outcome:
    rows, inner_folds = fold.training(settings.max_rows)
    y = labels.y[rows]
    # Small folds often tie at an AUC of 1. The more confident model then wins.
    score = inner_auc(inner, y, inner_folds) + 1e-9 * float(inner[np.arange(len(y)), y].mean())
    predicted = (probabilities / cutoffs(labels.y[fold.train], settings)).argmax(axis=1)
    return Outcome(probabilities, predicted, inner, score, parameters)
