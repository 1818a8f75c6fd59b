"""What a clinical paper asks besides the AUC: predictive values, calibration and net benefit."""

from collections.abc import Sequence

import numpy as np
import scipy

from radloom.base import Array
from radloom.learning.calibration import NO_SPREAD
from radloom.learning.outcome import threshold_of
from radloom.learning.ranking import scored_classes
from radloom.scoring.measures import Scored, by_class, in_batches, stretched, with_intervals, with_one_more
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import DecisionCurve, Score, Usefulness
from radloom.spreadsheet import Row

AT_A_THRESHOLD = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "precision",
    "npv": "npv",
}
THRESHOLDS = np.arange(1, 100) / 100
RESAMPLES, NEWTON_STEPS, LONGEST_STEP = 400, 25, 2.0


def usefulness(board: Scoreboard) -> Usefulness:
    """Of the headline rows. With more than two classes, of each against the rest."""
    found, labels = Usefulness([], [], None), board.labels
    for name in board.headlines:
        parts = board.parts(board.outcomes[name])
        each = by_class(parts, labels, board.weights)
        thresholds = list(filter(None, (threshold_of(outcome.cutoffs) for outcome in board.outcomes[name])))
        for position, at in enumerate(scored_classes(len(labels.classes))):
            rows, said = _pooled(parts, at)
            label, positive = labels.classes[at], labels.y[rows] == at
            called = np.concatenate([part.predicted for part in parts]) == at
            among = dict(zip(AT_A_THRESHOLD, (positive, ~positive, called, ~called), strict=True))
            values = {
                title: with_one_more(
                    each[measure][position], len(np.unique(labels.groups[rows[among[title]]]))
                )
                for title, measure in AT_A_THRESHOLD.items()
            }
            setting = {"threshold": float(np.median(thresholds))} if thresholds else {}
            context: Row = {
                "class": label,
                "prevalence": float(positive.mean()),
                **setting,
            }
            found.operating_points.append(Score(name, with_intervals(values), context))
            batches = in_batches(min(RESAMPLES + 1, board.weights.shape[1]), len(rows))
            lines = [calibration_line(said, positive, board.weights[rows, batch]) for batch in batches]
            values = {
                title: stretched(np.concatenate([line[title] for line in lines]), parts) for title in lines[0]
            }
            found.calibration.append(Score(name, with_intervals(values), {"class": label}))
    if len(labels.classes) == 2:
        found.decision_curve = _decision_curve(board)
    return found


def _pooled(parts: Sequence[Scored], at: int) -> tuple[Array, Array]:
    """Every test part's rows, and their probabilities of one class."""
    rows = np.concatenate([part.rows for part in parts])
    return rows, np.concatenate([part.probabilities[:, at] for part in parts])


def calibration_line(probabilities: Array, positive: Array, weights: Array) -> dict[str, Array]:
    """Logistic recalibration (Van Calster et al., BMC Medicine 2019;17:230), for each column of `weights`.

    The intercept is calibration in the large, with the slope held at 1. Where the classes separate, no
    slope is steep enough, and it is NaN.
    """
    odds = scipy.special.logit(probabilities.clip(1e-9, 1 - 1e-9))
    ones, present = np.ones((len(odds), 1)), weights > 0
    low, high = _span(odds, present & positive[:, None])
    low_others, high_others = _span(odds, present & ~positive[:, None])
    overlap, both = (low < high_others) & (low_others < high), np.isfinite(low) & np.isfinite(low_others)
    centred = odds - odds.mean()
    spread = max(float(centred.std()), NO_SPREAD)
    slope = (
        _regress(np.column_stack([ones, centred / spread]), 0 * odds, positive, weights, overlap)[1] / spread
    )
    return {"slope": slope, "intercept": _regress(ones, odds, positive, weights, both)[0]}


def _span(odds: Array, among: Array) -> tuple[Array, Array]:
    """The least and the most, among the rows that each column of `among` marks."""
    column = odds[:, None]
    return np.where(among, column, np.inf).min(axis=0), np.where(among, column, -np.inf).max(axis=0)


def _regress(terms: Array, offsets: Array, positive: Array, weights: Array, defined: Array) -> Array:
    """(terms, weightings): a logistic regression for each weighting, all by Newton's method at once."""
    size, weights = terms.shape[1], weights[:, defined]
    products = (terms[:, :, None] * terms[:, None, :]).reshape(len(terms), -1)
    fitted = np.zeros((size, weights.shape[1]))
    for _ in range(NEWTON_STEPS):
        said = scipy.special.expit(terms @ fitted + offsets[:, None])
        gradient = (weights * (positive[:, None] - said)).T @ terms
        curvature = ((weights * said * (1 - said)).T @ products).reshape(-1, size, size) + 1e-9 * np.eye(size)
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0].T
        fitted += step / np.maximum(1, np.abs(step).max(axis=0) / LONGEST_STEP)
        if np.abs(step).max(initial=0) < 1e-4:
            break
    coefficients = np.full((size, len(defined)), np.nan)
    coefficients[:, defined] = fitted
    return coefficients


def net_benefit(probabilities: Array, positive: Array) -> Array:
    """At each of THRESHOLDS: true positives per case, less false ones at the threshold's odds.

    Vickers and Elkin, Medical Decision Making 2006;26:565-574.
    """
    true, false = (
        side.sum() - np.searchsorted(np.sort(probabilities[side]), THRESHOLDS)
        for side in (positive, ~positive)
    )
    return np.asarray((true - false * THRESHOLDS / (1 - THRESHOLDS)) / len(positive))


def _decision_curve(board: Scoreboard) -> DecisionCurve:
    benefits = {}
    for name in board.headlines:
        rows, said = _pooled(board.parts(board.outcomes[name]), 1)
        benefits[name.classifier] = net_benefit(said, board.labels.y[rows] == 1).tolist()
    everyone = net_benefit(np.ones(len(rows)), board.labels.y[rows] == 1)
    return DecisionCurve(THRESHOLDS.tolist(), everyone.tolist(), benefits)
