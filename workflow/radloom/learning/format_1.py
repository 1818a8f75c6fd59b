"""Reads the pipelines.skops of a format 1 model: a zip of arrays, and a schema.json that describes them."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from sklearn.pipeline import Pipeline

from radloom.base import Array
from radloom.learning.cart import Nodes
from radloom.learning.logistic import Logistic


class Stored(NamedTuple):
    """What is taken from a stored pipeline. The rest is fitted again, and comes out as it was."""

    means: Array  # of the training rows, as its imputer has them
    trees: list[Nodes]  # scikit-learn grew these, and a refit would grow others
    coefficients: Array | None  # of a linear model, with its offsets last. A refit would match only nearly

    def put_into(self, refitted: Pipeline) -> None:
        refitted[0].statistics_ = self.means  # so that another study's file is noticed
        last = refitted[-1]
        if self.trees:
            last.plant(self.trees)
        elif self.coefficients is not None and isinstance(last, Logistic):
            last.set_coefficients(self.coefficients)
        elif self.coefficients is not None:
            last.coef_, last.intercept_ = self.coefficients[:, :-1], self.coefficients[:, -1]


def read(path: Path) -> list[Stored]:
    """This reads only arrays, so it works whichever scikit-learn saved them."""
    with ZipFile(path) as archive:
        return [_stored(archive, each) for each in json.loads(archive.read("schema.json"))["content"]]


def _stored(archive: ZipFile, pipeline: Any) -> Stored:
    def array(owner: Any, name: str) -> Array:
        return np.asarray(np.load(io.BytesIO(archive.read(_field(owner, name)["file"])), allow_pickle=False))

    imputer, *_, last = (step["content"][1] for step in _field(pipeline, "steps")["content"])
    trees, coefficients = [], None
    if last["__class__"] in ("LogisticRegression", "LinearSVC"):
        coefficients = np.column_stack([array(last, "coef_"), array(last, "intercept_")])
    elif last["__class__"] == "DecisionTreeClassifier":
        nodes, shares = (array(_field(last, "tree_"), name) for name in ("nodes", "values"))
        children = np.column_stack([nodes["left_child"], nodes["right_child"]])
        trees = [Nodes(nodes["feature"], nodes["threshold"], children, shares[:, 0])]
    elif last["__class__"] == "Forest":
        names = ("roots_", "feature_", "threshold_", "children_", "shares_")
        roots, feature, threshold, children, shares = (array(last, name) for name in names)
        if shares.shape[1] == 1:  # of two classes, only the second was kept
            shares = np.hstack([1 - shares, shares])
        trees = [
            Nodes(feature[root:end], threshold[root:end], children[root:end] - root, shares[root:end])
            for root, end in zip(roots, [*roots[1:], len(feature)], strict=True)
        ]
    return Stored(array(imputer, "statistics_"), trees, coefficients)


def _field(owner: Any, name: str) -> Any:
    return owner["content"]["content"][name]
