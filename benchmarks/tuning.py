"""Tuning each SVM, against scikit-learn's GridSearchCV on the same grid and folds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from benchmarks.measuring import Row, at_least, race
from radloom.learning.fitting import assemble, unchecked
from radloom.learning.settings import EvaluationSettings
from radloom.learning.tuning import Search

COLUMNS = 500


def run() -> Iterator[Row]:
    for rows in (200, 2000):
        y, inner = np.arange(rows) % 2, np.arange(rows) % 3
        X = np.random.default_rng(0).normal(size=(rows, COLUMNS)) + 0.1 * y[:, None]
        for kind in ("linear", "poly", "rbf", "sigmoid"):
            fast, ours = assemble(f"svm_{kind}", COLUMNS, EvaluationSettings())
            plain = SVC(kernel=kind, gamma=1 / COLUMNS, coef0=int(kind == "poly"), class_weight="balanced")
            grid = {name.replace("kernel__", "classify__"): values for name, values in ours.grid.items()}
            pipeline = Pipeline([*fast.steps[:2], ("classify", plain)])
            search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=PredefinedSplit(inner), refit=False)
            with unchecked():
                times = race(
                    partial(Search(fast, X, y, inner).grid, ours.grid),
                    partial(search.fit, X, y),
                    rounds=2,
                )
            yield at_least(f"Tuning svm_{kind}, {rows:,} rows", *times, 2)
