"""How much worse a model scores held-out images when a family, or one feature, is shuffled among them."""

from collections import defaultdict

import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer

from radloom.base import Array
from radloom.learning.dataset import Cases
from radloom.learning.feature_sets import families
from radloom.learning.fitting import unchecked
from radloom.learning.folds import Fold
from radloom.learning.model import Model
from radloom.scoring.measures import Scored, measure
from radloom.scoring.scores import Importance

CANDIDATES = 15  # single features tried in each fold: its training part's strongest
MOST_ROWS, MOST_SHUFFLES = 400, 3  # a small test part is shuffled several times


def permute(model: Model, dataset: Cases, fold: Fold, of_finder: Array | None = None) -> list[Importance]:
    """Of the images' blend. `of_finder` has the finder's probabilities for the test part, if it votes."""
    columns, labels = dataset.columns, dataset.labels
    random = np.random.default_rng([fold.repeat, fold.number])
    sample = random.permutation(len(fold.test))[:MOST_ROWS]
    rows, train = fold.test[sample], model.members[0].rows
    shuffles = min(MOST_SHUFFLES, MOST_ROWS // len(rows))
    with unchecked():
        filled = SimpleImputer(keep_empty_features=True).fit_transform(dataset[train].features)
        strength = np.nan_to_num(f_classif(filled, labels.y[train])[0])
    position = {name: at for at, name in enumerate(columns)}
    parts = {
        ("family", name): [position[column] for column in part] for name, part in families(columns).items()
    }
    parts |= {("feature", columns[at]): [at] for at in np.argsort(-strength, kind="stable")[:CANDIDATES]}
    tested = dataset[rows]
    test, truth, repeated = tested.features, tested.labels, tested[np.tile(np.arange(len(rows)), shuffles)]
    unshuffled = [np.tile(member.probabilities(tested), (shuffles, 1)) for member in model.members]
    of_finder = None if of_finder is None else np.tile(of_finder[sample], (shuffles, 1))

    def scores(of_members: list[Array]) -> Array:
        probabilities = np.split(model.selection.blend(model.votes(of_members, of_finder)), shuffles)
        scored = [Scored(np.arange(len(rows)), each, each.argmax(axis=1)) for each in probabilities]
        values = measure(scored, truth, np.ones((len(rows), 1)))
        return np.array([-values["auc"][0], values["brier"][0]])

    intact, found = scores(unshuffled), []
    order = np.concatenate([random.permutation(len(rows)) for _ in range(shuffles)])
    for (kind, name), part in parts.items():
        shuffled, names = repeated.features.copy(), {columns[at] for at in part}
        shuffled[:, part] = test[order[:, None], part]
        of_members = [
            before
            if names.isdisjoint(member.columns)
            else member.probabilities(repeated.with_features(shuffled))
            for member, before in zip(model.members, unshuffled, strict=True)
        ]
        found.append(Importance(kind, name, 1, *(scores(of_members) - intact).tolist()))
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
