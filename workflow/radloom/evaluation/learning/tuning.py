"""Chooses parameters on grouped inner folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from radloom.base import Array, Record
from radloom.evaluation.learning.classifiers import raw_scores
from radloom.evaluation.learning.folds import NEVER_HELD, held_out_folds
from radloom.evaluation.learning.ranking import inner_auc

BAYESIAN_TRIALS = 30


def grid_search(
    pipeline: Pipeline, grid: dict[str, list[Any]], X: Array, y: Array, inner: Array
) -> tuple[Record, Array]:
    """The best parameters, and the held-out scores that they gave. The earliest wins a tie."""
    tried: dict[tuple[tuple[str, Any], ...], Array] = {}
    for fold in held_out_folds(inner):
        kept = inner != fold
        held = ~kept | (inner == NEVER_HELD)  # these are scored only so that calibration sees every class
        for parameters, scores in _descend(pipeline.steps, grid, X[kept], y[kept], X[held]):
            tried.setdefault(tuple(parameters.items()), np.empty((len(y), scores.shape[1])))[held] = scores
    best = max(tried, key=lambda parameters: inner_auc(tried[parameters], y, inner))
    return dict(best), tried[best]


def _descend(
    steps: list[tuple[str, Any]], grid: dict[str, list[Any]], train: Array, y: Array, held: Array
) -> Iterator[tuple[Record, Array]]:
    """Walk the grid step by step, so that each step's output serves every setting of the later ones."""
    (name, step), later = steps[0], steps[1:]
    for own in ParameterGrid({key: values for key, values in grid.items() if key.startswith(f"{name}__")}):
        fitted = clone(step).set_params(**{key.partition("__")[2]: value for key, value in own.items()})
        if not later:
            yield own, raw_scores(fitted.fit(train, y), held)
            continue
        transformed = fitted.fit_transform(train, y)
        for parameters, scores in _descend(later, grid, transformed, y, fitted.transform(held)):
            yield own | parameters, scores


def bayesian_tree_search(
    pipeline: Pipeline, X: Array, y: Array, inner: Array, seed: int
) -> tuple[Record, Array]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tried = []

    def objective(trial: optuna.Trial) -> float:
        point = {
            "classify__min_samples_leaf": [trial.suggest_int("leaf", 1, max(2, len(y) // 4), log=True)],
            "classify__max_leaf_nodes": [trial.suggest_int("leaves", 2, max(3, len(y) // 2), log=True)],
        }
        tried.append(grid_search(pipeline, point, X, y, inner))
        return inner_auc(tried[-1][1], y, inner)

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=BAYESIAN_TRIALS)
    return tried[study.best_trial.number]
