"""Checks a stored model before it is used, since its folder may come from anywhere.

skops keeps out foreign code, but not values that would make compiled code read outside an array, walk a tree
for ever, or open files.
"""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from radloom.base import Array
from radloom.learning.baseline import Baseline
from radloom.learning.dataset import Dataset
from radloom.learning.finder.model import Finder, pool
from radloom.learning.fitting import assemble
from radloom.learning.forest import Forest, Trees
from radloom.learning.learners import CLASSIFIERS, CLINICAL, LEARNERS, Parameters
from radloom.learning.settings import EvaluationSettings


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_parameters(
    name: str, parameters: Parameters, rows: int, columns: int, settings: EvaluationSettings
) -> None:
    """Only what tuning could have chosen."""
    require(name in (*CLASSIFIERS, CLINICAL) and LEARNERS[name].build, f"there is no classifier {name!r}")
    own = assemble(name, columns, settings)[1]
    spans = {key: (min(values) / 2, max(values) * 2) for key, values in own.grid.items()}
    for key, (low, high) in own.ranges(rows).items():
        spans[key] = min(low, *spans.get(key, [low] * 2)), max(high, *spans.get(key, [high] * 2))
    for key, value in parameters.items():
        require(
            key in spans and spans[key][0] <= value <= spans[key][1],
            f"{name} is never tuned to {key}={value}",
        )


def check_pipeline(pipeline: Any, name: str, training: Dataset, settings: EvaluationSettings) -> None:
    seen, classes = LEARNERS[name].sees(training), len(training.labels.classes)
    columns = seen.shape[1]
    fresh = assemble(name, columns, settings, training.columns)[0]
    require(type(pipeline) is Pipeline and pipeline.memory is None, "it holds no plain pipeline")
    kinds = [[(step, type(estimator)) for step, estimator in each.steps] for each in (pipeline, fresh)]
    require(kinds[0] == kinds[1], f"its steps are not those of {name}")
    require(pipeline[0].n_features_in_ == columns, "its pipeline takes other columns")
    means = np.nansum(seen, axis=0) / np.maximum(np.sum(~np.isnan(seen), axis=0), 1)
    require(np.allclose(pipeline[0].statistics_, means), "its pipeline was fitted on other rows")
    last, width = pipeline[-1], pipeline[:-1].transform(np.zeros((1, columns))).shape[1]
    require(len(last.classes_) == classes, "its pipeline has other classes")
    if isinstance(last, Baseline):
        last = last.forest_
        require(type(last) is Forest, "its model of the covariates lacks a forest")
    if isinstance(last, Trees):
        _check_trees(last, width, classes)
    elif isinstance(last, SVC):
        vectors = len(last.support_)
        require(
            last.kernel == "precomputed" and _within(last.support_, width),
            "a support vector is no training row",
        )
        require(
            len(last._n_support) == classes
            and (last._n_support >= 0).all()
            and last._n_support.sum() == vectors,
            "its support vectors do not add up",
        )
        require(
            last._dual_coef_.shape == (classes - 1, vectors)
            and len(last._intercept_) == classes * (classes - 1) // 2,
            "its coefficients do not fit",
        )


def check_finder(finder: Finder, classes: int) -> None:
    """Its arrays must fit each other."""
    blank = np.zeros((1, len(finder.classifiers[0].weights)), np.float32)
    scores = pool(finder.classifiers[0](blank)) @ finder.weights + finder.offsets
    require(len(scores) == len(finder.calibration.offsets) == classes, "its finder has other classes")


def _check_trees(trees: Trees, columns: int, classes: int) -> None:
    """A child always comes after its parent, so that every walk ends."""
    nodes = len(trees.feature_)
    shapes = [each.shape for each in (trees.feature_, trees.threshold_, trees.children_, trees.shares_)]
    require(shapes == [(nodes,), (nodes,), (nodes, 2), (nodes, classes)], "its trees are cut short")
    require(0 < trees.trees <= len(trees.roots_) and _within(trees.roots_, nodes), "its forest lacks trees")
    splits = np.flatnonzero(trees.feature_ >= 0)
    children = trees.children_[splits]
    require(
        (children > splits[:, None]).all()
        and _within(children, nodes)
        and _within(trees.feature_[splits], columns),
        "a tree's node points outside it",
    )


def _within(indices: Array, size: int) -> bool:
    return bool(((indices >= 0) & (indices < size)).all())
