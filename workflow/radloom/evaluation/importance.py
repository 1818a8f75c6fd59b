"""How much worse a model scores held-out images when a family, or one feature, is shuffled among them."""

from collections import defaultdict

import numpy as np
from sklearn.feature_selection import f_classif

from radloom.base import Array, Record
from radloom.evaluation.feature_sets import families
from radloom.evaluation.learning.fitting import unchecked
from radloom.evaluation.learning.folds import Fold, Labels
from radloom.evaluation.model import Model
from radloom.evaluation.scoring.measures import Scored, measure

CANDIDATES = 15  # single features tried in each fold: its training part's strongest
SHUFFLES = 3
MOST_ROWS = 400


def permute(model: Model, X: Array, columns: list[str], labels: Labels, fold: Fold) -> list[Record]:
    random = np.random.default_rng([fold.repeat, fold.number])
    rows, train = random.permutation(fold.test)[:MOST_ROWS], model.members[0].rows
    with unchecked():
        strength = np.nan_to_num(
            f_classif(model.members[0].pipeline[:2].transform(X[train]), labels.y[train])[0]
        )
    position = {name: at for at, name in enumerate(columns)}
    parts = {
        ("family", name): [position[column] for column in part] for name, part in families(columns).items()
    }
    parts |= {("feature", columns[at]): [at] for at in np.argsort(-strength, kind="stable")[:CANDIDATES]}
    test, truth = X[rows], labels[rows]

    def scores(table: Array) -> Array:
        probabilities, predicted = (np.split(part, len(table) // len(rows)) for part in model.predict(table))
        scored = [Scored(np.arange(len(rows)), *pair) for pair in zip(probabilities, predicted, strict=True)]
        values = measure(scored, truth, np.ones((len(rows), 1)))
        return np.array([-values["auc"][0], values["brier"][0]])

    intact, found = scores(test), []
    order = np.concatenate([random.permutation(len(rows)) for _ in range(SHUFFLES)])
    for (kind, name), part in parts.items():
        shuffled = np.tile(test, (SHUFFLES, 1))
        shuffled[:, part] = test[order[:, None], part]
        auc_drop, brier_rise = (scores(shuffled) - intact).tolist()
        found.append({"kind": kind, "name": name, "auc_drop": auc_drop, "brier_rise": brier_rise})
    return found


def average(folds: list[list[Record]]) -> list[Record]:
    """Means over the folds in which each was tried, the most important first."""
    tried = defaultdict(list)
    for row in (
        row for fold in folds for row in fold if not np.isnan(row["auc_drop"])
    ):  # a fold of one class
        tried[row["kind"], row["name"]].append(row)
    means = [
        {"kind": kind, "name": name, "folds": len(rows)}
        | {key: float(np.mean([row[key] for row in rows])) for key in ("auc_drop", "brier_rise")}
        for (kind, name), rows in tried.items()
    ]
    return sorted(means, key=lambda row: (row["kind"], -float(row["brier_rise"])))
