"""Fits one learner inside one training fold: tuning, calibration and the decision rule."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from radloom.base import Array
from radloom.learning import tuning
from radloom.learning.blocks import Blocks
from radloom.learning.calibration import Calibration, calibrate
from radloom.learning.combat import ComBat, fit_combat
from radloom.learning.dataset import Cases, Dataset, blocks_of, in_blocks
from radloom.learning.feature_sets import OF_NETWORK
from radloom.learning.folds import Fold, inner_folds_keep_every_class
from radloom.learning.learners import LEARNERS, Context, Parameters, Steps
from radloom.learning.outcome import Outcome, Outcomes, cutoffs, decide, prevalence
from radloom.learning.settings import LINEAR_ROWS, EvaluationSettings

ROWS_AT_ONCE = 2048  # bounds the matrix of pairs when predicting


@contextmanager
def unchecked() -> Iterator[None]:
    """Inputs and parameters are already checked. A solver that stops at its limit is scored as it is."""
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        # These are about the data, such as a constant column. Deprecations must be seen.
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


@dataclass
class Fitted:
    classifier: str
    pipeline: Pipeline
    parameters: Parameters
    calibration: Calibration
    rows: Array  # that it was trained on
    columns: list[str]
    combat: ComBat | None = None

    def scores(self, dataset: Dataset) -> Array:
        return _scores(
            self.classifier, self.pipeline, harmonised(dataset.with_columns(self.columns), self.combat)
        )

    def probabilities(self, dataset: Dataset) -> Array:
        return self.calibration(self.scores(dataset))


def harmonised(dataset: Dataset, combat: ComBat | None) -> Dataset:
    return dataset.with_features(combat(dataset.features, dataset.sites)) if combat else dataset


def _scores(name: str, pipeline: Pipeline, dataset: Dataset) -> Array:
    learner = LEARNERS[name]
    if not len(X := learner.sees(dataset)):
        return np.empty((0, len(pipeline[-1].classes_)))
    blocks = blocks_of(X, ROWS_AT_ONCE)
    with unchecked():
        return np.concatenate([learner.scores(pipeline[-1], pipeline[:-1].transform(x)) for x in blocks])


def assemble(
    name: str, columns: int, settings: EvaluationSettings, names: Sequence[str] = ()
) -> tuple[Pipeline, Steps]:
    """An unfitted pipeline for so many columns, perhaps with their `names`, and the learner's part of it."""
    learner = LEARNERS[name]
    kept = columns if learner.baseline else min(settings.select or columns, columns)
    assert learner.build
    own = learner.build(Context(settings, kept))
    # Trees are scaled too: they take a feature that spans less than 1e-7 for a constant.
    steps = [("impute", SimpleImputer(keep_empty_features=True)), ("scale", StandardScaler())]
    of_network = np.array([bool(OF_NETWORK.fullmatch(column)) for column in names], bool)
    if not learner.baseline and 0 < of_network.sum() < columns:
        steps.append(("blocks", Blocks(of_network, kept)))
    elif kept < columns:
        steps.append(("select", SelectKBest(k=kept)))
    return Pipeline([*steps, *own.steps.items()]), own


def train(name: str, parameters: Parameters, training: Dataset, settings: EvaluationSettings) -> Pipeline:
    learner = LEARNERS[name]
    X = learner.sees(training)
    pipeline = assemble(name, X.shape[1], settings, training.columns)[0]
    pipeline.set_params(**parameters)
    grouped = {"classify__groups": training.labels.groups} if learner.out_of_bag else {}
    with unchecked():
        return pipeline.fit(X, training.labels.y, **grouped)


def _training(
    name: str, dataset: Cases, fold: Fold, settings: EvaluationSettings
) -> tuple[Array, Array, Dataset, ComBat | None]:
    """The rows that a learner gets, their inner folds, their cases, and how those were harmonised."""
    learner = LEARNERS[name]
    rows, inner = fold.training(settings.max_rows * (LINEAR_ROWS if learner.linear else 1))
    training = dataset[rows]
    combat = (
        fit_combat(training.features, training.sites) if settings.harmonise and not learner.baseline else None
    )
    return rows, inner, harmonised(training, combat), combat


def restore(name: str, dataset: Cases, fold: Fold, outcome: Outcome, settings: EvaluationSettings) -> Fitted:
    """The model behind an outcome, without tuning or calibrating it again."""
    rows, _, training, combat = _training(name, dataset, fold, settings)
    pipeline = train(name, outcome.parameters, training, settings)
    assert outcome.calibration
    return Fitted(name, pipeline, outcome.parameters, outcome.calibration, rows, dataset.columns, combat)


def fit(name: str, dataset: Cases, fold: Fold, settings: EvaluationSettings) -> tuple[Fitted, Array]:
    """The model, and held-out probabilities for the first `max_rows` of its training rows."""
    learner = LEARNERS[name]
    rows, inner, training, combat = _training(name, dataset, fold, settings)
    y, classes = training.labels.y, len(training.labels.classes)
    tunable = inner_folds_keep_every_class(y, inner, classes) and not learner.out_of_bag
    trial = _tune(name, training, inner, settings) if tunable else None
    parameters = trial.parameters if trial else {}
    pipeline = train(name, parameters, training, settings)
    held_out = np.zeros((len(rows), classes))
    if _is_constant(learner.sees(training)):  # nothing to learn from: every case gets the prevalence
        calibration = Calibration(0.0, np.log(prevalence(dataset.labels.y[fold.train])).tolist())
    elif trial:
        held_out = trial.held_out(refitted=lambda anchors: _scores(name, pipeline, training[anchors]))
        calibration = calibrate(held_out, y)
    elif learner.out_of_bag:
        held_out = pipeline[-1].out_of_bag_
        calibration = calibrate(held_out, y)
    else:
        calibration = uncalibrated(y, settings)
    shared = np.searchsorted(rows, fold.training(settings.max_rows)[0])
    fitted = Fitted(name, pipeline, parameters, calibration, rows, dataset.columns, combat)
    return fitted, calibration(held_out[shared])


def uncalibrated(y: Array, settings: EvaluationSettings) -> Calibration:
    """With too few groups to hold any out, the model's own boundary becomes the cut-off."""
    return Calibration(1.0, np.log(cutoffs(y, settings)).tolist())


def _is_constant(X: Array) -> bool:
    return not any(np.fmax.reduce(column) > np.fmin.reduce(column) for column in X.T)


def _tune(name: str, training: Dataset, inner: Array, settings: EvaluationSettings) -> tuning.Trial:
    learner = LEARNERS[name]
    X = learner.sees(training)
    pipeline, own = assemble(name, X.shape[1], settings, training.columns)
    search = tuning.Search(pipeline, X, training.labels.y, inner, learner.scores)
    with unchecked():
        if settings.search(name) == "bayesian":
            return search.bayesian(own.ranges(len(X)), settings.seed)
        return search.grid(own.grid if settings.search(name) else {})


def evaluate(name: str, dataset: Cases, settings: EvaluationSettings, sweep: bool, fold: Fold) -> Outcomes:
    """What the learner says of one fold's test part, and with `sweep`, for each value of its sweep too."""
    fitted, inner = fit(name, dataset, fold, settings)

    def outcome() -> Outcome:
        scores = np.concatenate([fitted.scores(block) for block in in_blocks(dataset, fold.test)])
        made = decide(fitted.calibration(scores), inner, fitted.parameters, dataset.labels, fold, settings)
        made.calibration = fitted.calibration
        if settings.is_textbook(name):
            made.predicted, made.cutoffs = scores.argmax(axis=1), None
        return made

    outcomes = Outcomes([outcome()])
    if sweep and len(fold.test) and (varied := LEARNERS[name].sweep):
        for value in getattr(settings, varied.setting):
            fitted.pipeline[-1].set_params(**{varied.parameter: value})
            outcomes.swept[value] = [outcome()]
    return outcomes
