"""Tuning each SVM, against scikit-learn's GridSearchCV on the same grid and folds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from benchmarks.measuring import Row, at_least, race
from radloom.evaluation.learning.classifiers import learner
from radloom.evaluation.learning.fitting import unchecked
from radloom.evaluation.learning.tuning import grid_search
from radloom.evaluation.settings import EvaluationSettings

COLUMNS = 500


def run() -> Iterator[Row]:
    for rows in (200, 2000):
        y, inner = np.arange(rows) % 2, np.arange(rows) % 3
        X = np.random.default_rng(0).normal(size=(rows, COLUMNS)) + 0.1 * y[:, None]
        for kind in ("linear", "poly", "rbf", "sigmoid"):
            ours = learner(f"svm_{kind}", COLUMNS, EvaluationSettings())
            plain = SVC(kernel=kind, gamma=1 / COLUMNS, coef0=int(kind == "poly"), class_weight="balanced")
            grid = {name.replace("kernel__", "classify__"): values for name, values in ours.grid.items()}
            pipeline = Pipeline([*ours.pipeline.steps[:2], ("classify", plain)])
            search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=PredefinedSplit(inner), refit=False)
            with unchecked():
                times = race(
                    partial(grid_search, ours.pipeline, ours.grid, X, y, inner),
                    partial(search.fit, X, y),
                    rounds=2,
                )
            yield at_least(f"Tuning svm_{kind}, {rows:,} rows", *times, 2)
