"""Fits one classifier inside one training fold: tuning, calibration and the decision rule."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from radloom.base import Array, Record
from radloom.evaluation.learning import tuning
from radloom.evaluation.learning.calibration import Calibration, calibrate
from radloom.evaluation.learning.classifiers import Learner, learner, raw_scores
from radloom.evaluation.learning.folds import Fold, Labels, held_out_folds
from radloom.evaluation.learning.forest import Forest
from radloom.evaluation.learning.outcome import Outcome, cutoffs, decide
from radloom.evaluation.settings import LINEAR_ROWS, EvaluationSettings

ROWS_AT_ONCE = 2048  # bounds the matrix of pairs when predicting


@contextmanager
def unchecked() -> Iterator[None]:
    """Inputs and parameters are already checked. A solver that stops at its limit is scored as it is."""
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


@dataclass
class Fitted:
    classifier: str
    pipeline: Pipeline
    parameters: Record
    calibration: Calibration
    rows: Array  # that it was trained on

    def scores(self, X: Array) -> Array:
        blocks = (X[start : start + ROWS_AT_ONCE] for start in range(0, len(X), ROWS_AT_ONCE))
        with unchecked():
            return np.concatenate(
                [raw_scores(self.pipeline[-1], self.pipeline[:-1].transform(x)) for x in blocks]
            )


def is_textbook(classifier: str, settings: EvaluationSettings) -> bool:
    """Whether the classifier's own answer stands, in place of one from calibrated probabilities."""
    return classifier != "ensemble" and not settings.balance and not settings.tunes(classifier)


def train(model: Learner, parameters: Record, X: Array, labels: Labels) -> Pipeline:
    pipeline = model.pipeline.set_params(**parameters)
    grouped = {"classify__groups": labels.groups} if isinstance(pipeline[-1], Forest) else {}
    with unchecked():
        return pipeline.fit(X, labels.y, **grouped)


def fit(
    name: str, X: Array, labels: Labels, fold: Fold, settings: EvaluationSettings
) -> tuple[Fitted, Array]:
    """The model, and held-out probabilities for the first `max_rows` of its training rows."""
    model = learner(name, X.shape[1], settings)
    rows, inner = fold.training(settings.max_rows * (LINEAR_ROWS if model.linear else 1))
    X, labels = X[rows], labels[rows]
    parameters: Record = {}
    held_out = None
    classes_left = {len(np.unique(labels.y[inner != at])) for at in held_out_folds(inner)}
    if classes_left == {len(labels.classes)} and not isinstance(model.pipeline[-1], Forest):
        with unchecked():
            if name == "tree" and settings.tunes(name) and settings.tree_search == "bayesian":
                parameters, held_out = tuning.bayesian_tree_search(
                    model.pipeline, X, labels.y, inner, settings.seed
                )
            else:
                grid = model.grid if settings.tunes(name) else {}
                parameters, held_out = tuning.grid_search(model.pipeline, grid, X, labels.y, inner)
    pipeline = train(model, parameters, X, labels)
    held_out = getattr(pipeline[-1], "out_of_bag_", held_out)
    if held_out is None:  # too few groups to hold any out: the model's own boundary gets the prevalence
        calibration = Calibration(1.0, np.log(cutoffs(labels.y, settings)).tolist())
        held_out = np.zeros((len(rows), len(labels.classes)))
    else:
        calibration = calibrate(held_out, labels.y)
    shared = np.searchsorted(rows, fold.training(settings.max_rows)[0])
    return Fitted(name, pipeline, parameters, calibration, rows), calibration(held_out[shared])


def evaluate(
    name: str, X: Array, labels: Labels, settings: EvaluationSettings, sweep: bool, fold: Fold
) -> dict[str, Outcome]:
    """The outcome under the key "", and one more for each value of the classifier's sweep."""
    fitted, inner = fit(name, X, labels, fold, settings)

    def outcome() -> Outcome:
        scores = fitted.scores(X[fold.test])
        made = decide(fitted.calibration(scores), inner, fitted.parameters, labels, fold, settings)
        if is_textbook(name, settings):
            made.predicted = scores.argmax(axis=1)
        return made

    outcomes = {"": outcome()}
    parameter, values = learner(name, X.shape[1], settings).sweep
    for value in values if sweep else ():
        fitted.pipeline[-1].set_params(**{parameter: value})
        outcomes[str(value)] = outcome()
    return outcomes
