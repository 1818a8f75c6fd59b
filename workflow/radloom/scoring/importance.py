"""How much worse a model scores held-out images when a family, or one feature, is shuffled among them."""

from collections import defaultdict

import numpy as np
from sklearn.feature_selection import f_classif

from radloom.base import Array
from radloom.learning.dataset import Dataset
from radloom.learning.feature_sets import families
from radloom.learning.fitting import unchecked
from radloom.learning.folds import Fold
from radloom.learning.model import Model
from radloom.scoring.measures import Scored, measure
from radloom.scoring.scores import Importance

CANDIDATES = 15  # single features tried in each fold: its training part's strongest
SHUFFLES = 3
MOST_ROWS = 400


def permute(model: Model, dataset: Dataset, fold: Fold) -> list[Importance]:
    X, columns, labels = dataset.features, dataset.columns, dataset.labels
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
    repeated = dataset[np.tile(rows, SHUFFLES)]

    def scores(table: Dataset) -> Array:
        probabilities, predicted = (np.split(part, len(table) // len(rows)) for part in model.predict(table))
        scored = [Scored(np.arange(len(rows)), *pair) for pair in zip(probabilities, predicted, strict=True)]
        values = measure(scored, truth, np.ones((len(rows), 1)))
        return np.array([-values["auc"][0], values["brier"][0]])

    intact, found = scores(dataset[rows]), []
    order = np.concatenate([random.permutation(len(rows)) for _ in range(SHUFFLES)])
    for (kind, name), part in parts.items():
        shuffled = repeated.features.copy()
        shuffled[:, part] = test[order[:, None], part]
        auc_drop, brier_rise = (scores(repeated.with_features(shuffled)) - intact).tolist()
        found.append(Importance(kind, name, 1, auc_drop, brier_rise))
    return found


def average(folds: list[list[Importance]]) -> list[Importance]:
    """Means over the folds in which each was tried, the most important first."""
    tried = defaultdict(list)
    for fold in folds:
        for item in fold:
            if not np.isnan(item.auc_drop):  # as in a fold of one class
                tried[item.kind, item.name].append(item)
    means = [
        Importance(
            kind,
            name,
            len(items),
            float(np.mean([item.auc_drop for item in items])),
            float(np.mean([item.brier_rise for item in items])),
        )
        for (kind, name), items in tried.items()
    ]
    return sorted(means, key=lambda item: (item.kind, -item.brier_rise))
