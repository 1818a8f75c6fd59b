"""Chooses parameters on grouped inner folds."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from radloom.base import Array
from radloom.learning.calibration import align
from radloom.learning.folds import NEVER_HELD, held_out_folds
from radloom.learning.learners import Grid, Parameters, usual_scores
from radloom.learning.ranking import inner_auc

BAYESIAN_TRIALS = 30
ANCHORS = 50  # per class


@dataclass
class InnerScores:
    """What one inner model said."""

    held: Array  # rows
    of_held: Array
    anchors: Array  # some of its own training rows, which show the scale of its scores
    of_anchors: Array


@dataclass
class Trial:
    parameters: Parameters
    folds: list[InnerScores]

    def held_out(self, refitted: Callable[[Array], Array] | None = None) -> Array:
        """Each row's scores. Given a function from rows to the refitted model's scores, on its scale."""
        size = max(fold.held.max() for fold in self.folds) + 1
        scores = np.empty((size, self.folds[0].of_held.shape[1]))
        anchors = np.unique(np.concatenate([fold.anchors for fold in self.folds]))
        target = refitted(anchors) if refitted else None
        for fold in self.folds:
            scores[fold.held] = (
                fold.of_held
                if target is None
                else align(fold.of_held, fold.of_anchors, target[np.searchsorted(anchors, fold.anchors)])
            )
        return scores


@dataclass
class Search:
    """Either method returns the best trial."""

    pipeline: Pipeline
    X: Array
    y: Array
    inner: Array  # each row's inner fold
    scores: Callable[[Any, Array], Array] = usual_scores

    def grid(self, grid: Grid) -> Trial:
        X, y, inner = self.X, self.y, self.inner
        tried: dict[tuple[tuple[str, float], ...], list[InnerScores]] = {}
        for fold in held_out_folds(inner):
            kept = inner != fold
            # Rows that are never held out are scored only so that calibration sees every class.
            held, anchors = np.flatnonzero(~kept | (inner == NEVER_HELD)), _anchors(y, kept)
            scored = X[np.r_[held, anchors]]
            for parameters, scores in self._descend(self.pipeline.steps, grid, X[kept], y[kept], scored):
                said = InnerScores(held, scores[: len(held)], anchors, scores[len(held) :])
                tried.setdefault(tuple(parameters.items()), []).append(said)
        return max((Trial(dict(point), folds) for point, folds in tried.items()), key=self._merit)

    def _merit(self, trial: Trial) -> tuple[float, float]:
        """The inner AUC. Of equals, the one whose own answers are best wins, and then the earliest."""
        scores = trial.held_out()
        recalls = np.bincount(self.y, scores.argmax(axis=1) == self.y) / np.bincount(self.y)
        return inner_auc(scores, self.y, self.inner), float(recalls.mean())

    def bayesian(self, ranges: Mapping[str, tuple[int, int]], seed: int) -> Trial:
        """Over whole numbers, on a log scale."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        tried = []

        def objective(trial: optuna.Trial) -> float:
            point: Grid = {name: [trial.suggest_int(name, *span, log=True)] for name, span in ranges.items()}
            tried.append(self.grid(point))
            return self._merit(tried[-1])[0]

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
            fitted = copy.copy(step)  # it is never fitted itself; `clone` would cost more than a small fit
            for key, value in own.items():
                setattr(fitted, key.partition("__")[2], value)
            if not later:
                yield own, self.scores(fitted.fit(train, y), held)
                continue
            transformed = fitted.fit_transform(train, y)
            for parameters, scores in self._descend(later, grid, transformed, y, fitted.transform(held)):
                yield own | parameters, scores


def _anchors(y: Array, among: Array) -> Array:
    by_class = (np.flatnonzero(among & (y == at)) for at in np.unique(y))
    return np.concatenate([rows[:: len(rows) // ANCHORS + 1] for rows in by_class])
