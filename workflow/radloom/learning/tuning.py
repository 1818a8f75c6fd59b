"""Chooses parameters on grouped inner folds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from radloom.base import Array
from radloom.learning.folds import NEVER_HELD, held_out_folds
from radloom.learning.learners import Grid, Parameters, usual_scores
from radloom.learning.ranking import inner_auc

BAYESIAN_TRIALS = 30


@dataclass
class Search:
    """Either method returns the best parameters, and the held-out scores that they gave."""

    pipeline: Pipeline
    X: Array
    y: Array
    inner: Array  # each row's inner fold
    scores: Callable[[Any, Array], Array] = usual_scores

    def grid(self, grid: Grid) -> tuple[Parameters, Array]:
        """The earliest wins a tie."""
        X, y, inner = self.X, self.y, self.inner
        tried: dict[tuple[tuple[str, float], ...], Array] = {}
        for fold in held_out_folds(inner):
            kept = inner != fold
            held = ~kept | (inner == NEVER_HELD)  # these are scored only so that calibration sees every class
            for parameters, scores in self._descend(self.pipeline.steps, grid, X[kept], y[kept], X[held]):
                tried.setdefault(tuple(parameters.items()), np.empty((len(y), scores.shape[1])))[held] = (
                    scores
                )
        best = max(tried, key=lambda parameters: inner_auc(tried[parameters], y, inner))
        return dict(best), tried[best]

    def bayesian(self, ranges: Mapping[str, tuple[int, int]], seed: int) -> tuple[Parameters, Array]:
        """Over whole numbers, on a log scale."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        tried = []

        def objective(trial: optuna.Trial) -> float:
            point: Grid = {name: [trial.suggest_int(name, *span, log=True)] for name, span in ranges.items()}
            tried.append(self.grid(point))
            return inner_auc(tried[-1][1], self.y, self.inner)

        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        study.optimize(objective, n_trials=BAYESIAN_TRIALS)
        return tried[study.best_trial.number]

    def _descend(
        self, steps: list[tuple[str, Any]], grid: Grid, train: Array, y: Array, held: Array
    ) -> Iterator[tuple[Parameters, Array]]:
        """Walk the grid step by step, so that each step's output serves every setting of the later ones."""
        (name, step), later = steps[0], steps[1:]
        for own in ParameterGrid(
            {key: values for key, values in grid.items() if key.startswith(f"{name}__")}
        ):
            fitted = clone(step).set_params(**{key.partition("__")[2]: value for key, value in own.items()})
            if not later:
                yield own, self.scores(fitted.fit(train, y), held)
                continue
            transformed = fitted.fit_transform(train, y)
            for parameters, scores in self._descend(later, grid, transformed, y, fitted.transform(held)):
                yield own | parameters, scores
