"""The learners. Each is one entry, which declares what it can do, so that no other file tests its name.

The planner reads this table on every run, and scikit-learn takes over a second to load. So each entry
imports what it needs only when it is built.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Dataset

if TYPE_CHECKING:
    from radloom.learning.settings import EvaluationSettings

type Parameters = dict[str, int | float]
type Grid = dict[str, list[int] | list[float]]  # by `step__parameter`, the most cautious values first
type Search = Literal["grid", "bayesian"]
CLINICAL = "clinical"
RIDGE_PENALTY = 5  # for each column
PENALTIES = [0.001, 0.01, 0.1, 1.0]


class Context(NamedTuple):
    """What a learner is built for."""

    settings: EvaluationSettings
    columns: int  # that reach it, after any selection

    @property
    def weight(self) -> str | None:
        return "balanced" if self.settings.balance else None

    def gammas(self, *factors: float) -> list[float]:
        return [factor * (1 / self.columns) for factor in factors]


@dataclass
class Steps:
    """A pipeline's steps after imputing, scaling and selecting. The last is `classify`."""

    steps: dict[str, Any]
    grid: Grid = field(default_factory=dict)
    ranges: Callable[[int], dict[str, tuple[int, int]]] = lambda rows: {}  # for a Bayesian search


class Sweep(NamedTuple):
    """A parameter of the last step that can vary after fitting, and the setting that lists its values."""

    parameter: str
    setting: str


def usual_scores(classifier: Any, X: Array) -> Array:
    """(rows, classes). The highest is the classifier's own answer."""
    if not hasattr(classifier, "decision_function"):
        return np.asarray(classifier.predict_proba(X))
    scores = classifier.decision_function(X)
    return np.asarray(scores if scores.ndim == 2 else np.column_stack([np.zeros(len(X)), scores]))


@dataclass(frozen=True)
class Learner:
    title: str  # in the methods paragraph; may name a setting in braces
    build: Callable[[Context], Steps] | None = None
    members: tuple[str, ...] = ()  # instead of `build`: it averages these learners' probabilities
    sees: Callable[[Dataset], Array] = lambda dataset: dataset.features
    scores: Callable[[Any, Array], Array] = usual_scores
    search: Callable[[EvaluationSettings], Search] | None = None  # None if it has nothing to tune
    settings: tuple[str, ...] = ()  # that it reads, besides those that all do
    sweep: Sweep | None = None
    linear: bool = False  # its time grows only linearly with the rows, so it gets more of them
    quick: int = 0  # from 1, its turn to be the one classifier that also runs on each family
    slow: bool = False  # its job spreads the folds over several cores
    out_of_bag: bool = False  # it is given the groups, and holds out its own scores instead of inner folds
    finds: bool = False  # it has no pipeline, and sees the tiles of whole pictures instead of any column
    wide: bool = False  # it also runs on a network's thousands of columns
    trusted: bool = False  # it has a share of `selected` before any evidence
    baseline: bool = False  # not the user's to choose, never selected, and `select` leaves it every column


def _by_grid(settings: EvaluationSettings) -> Search:
    return "grid"


def _logistic(context: Context) -> Steps:
    from radloom.learning.logistic import Logistic

    return Steps({"classify": Logistic(balanced=context.settings.balance)}, {"classify__C": PENALTIES})


def _ridge(context: Context) -> Steps:
    from sklearn.linear_model import RidgeClassifier

    from radloom.learning.squash import Squash

    # A fixed penalty does better on small cohorts than one that is tuned on their noise.
    classifier = RidgeClassifier(RIDGE_PENALTY * context.columns, class_weight=context.weight)
    return Steps({"squash": Squash(), "classify": classifier})


def _svm(context: Context, kernel: str | None, grid: Grid) -> Steps:
    from sklearn.svm import SVC

    from radloom.learning.pairwise import Kernel, Pairwise

    steps: dict[str, Any] = {"pairs": Pairwise(distances=kernel == "rbf")}
    if kernel:
        steps["kernel"] = Kernel(kernel, 1 / context.columns)
    steps["classify"] = SVC(kernel="precomputed", class_weight=context.weight, max_iter=2_000_000)
    return Steps(steps, grid)


def _svm_linear(context: Context) -> Steps:
    return _svm(context, None, {"classify__C": PENALTIES})


def _svm_poly(context: Context) -> Steps:
    return _svm(context, "poly", {"kernel__degree": [2, 3], "classify__C": [0.1, 1.0, 10.0]})


def _svm_rbf(context: Context) -> Steps:
    return _svm(context, "rbf", {"kernel__gamma": context.gammas(0.1, 0.3, 1, 3), "classify__C": [1.0, 10.0]})


def _svm_sigmoid(context: Context) -> Steps:
    return _svm(
        context, "sigmoid", {"kernel__gamma": context.gammas(0.1, 1), "classify__C": [0.1, 1.0, 10.0]}
    )


def _tree(context: Context) -> Steps:
    from radloom.learning.forest import Tree

    def ranges(rows: int) -> dict[str, tuple[int, int]]:
        return {
            "classify__min_samples_leaf": (1, max(2, rows // 4)),
            "classify__max_leaf_nodes": (2, max(3, rows // 2)),
        }

    return Steps(
        {"classify": Tree(class_weight=context.weight, seed=context.settings.seed)},
        {"classify__max_depth": [3, 8], "classify__min_samples_leaf": [10, 3]},
        ranges,
    )


def _bagging(context: Context) -> Steps:
    from radloom.learning.forest import Forest

    settings = context.settings
    grown = max(settings.tree_counts, default=0)
    return Steps({"classify": Forest(settings.trees, grown, 1, context.weight, settings.seed)})


def _knn(context: Context) -> Steps:
    from radloom.learning.pairwise import Neighbours, Pairwise

    return Steps(
        {"pairs": Pairwise(distances=True), "classify": Neighbours()}, {"classify__k": [25, 15, 9, 5, 3]}
    )


def _kernel(context: Context) -> Steps:
    from sklearn.kernel_approximation import RBFSampler
    from sklearn.svm import LinearSVC

    seed = context.settings.seed
    steps = {
        "features": RBFSampler(gamma=1 / context.columns, n_components=512, random_state=seed),
        "classify": LinearSVC(dual=False, class_weight=context.weight),  # the dual is slow at a high C
    }
    return Steps(steps, {"features__gamma": context.gammas(0.1, 0.5), "classify__C": [0.3, 3.0]})


def _naive_bayes(context: Context) -> Steps:
    from sklearn.naive_bayes import GaussianNB

    return Steps({"classify": GaussianNB()})


def _naive_bayes_scores(classifier: Any, X: Array) -> Array:
    """Its probabilities round to 0 and 1, which would lose the ranking."""
    joint = np.nan_to_num(classifier.predict_joint_log_proba(X))
    return np.asarray(-np.log1p(joint.max(axis=1, keepdims=True) - joint))


def _baseline(context: Context) -> Steps:
    from radloom.learning.baseline import Baseline

    return Steps({"classify": Baseline(context.settings.seed)})


LEARNERS = {
    "logistic": Learner(
        "logistic regression", _logistic, search=_by_grid, linear=True, quick=1, slow=True, wide=True
    ),
    "ridge": Learner(
        "a ridge classifier on features with damped outliers", _ridge, linear=True, wide=True, trusted=True
    ),
    "svm_linear": Learner("a linear SVM", _svm_linear, search=_by_grid, quick=2),
    "svm_poly": Learner("a polynomial SVM", _svm_poly, search=_by_grid),
    "svm_rbf": Learner("an RBF SVM", _svm_rbf, search=_by_grid, quick=4, wide=True, trusted=True),
    "svm_sigmoid": Learner("a sigmoid SVM", _svm_sigmoid, search=_by_grid),
    "tree": Learner(
        "a decision tree", _tree, search=lambda settings: settings.tree_search, settings=("tree_search",)
    ),
    "bagging": Learner(
        "a random forest of {trees:,} trees",
        _bagging,
        settings=("trees", "tree_counts"),
        sweep=Sweep("trees", "tree_counts"),
        slow=True,
        out_of_bag=True,
        trusted=True,
    ),
    "knn": Learner(
        "k nearest neighbours",
        _knn,
        search=_by_grid,
        settings=("neighbour_counts",),
        sweep=Sweep("k", "neighbour_counts"),
    ),
    "kernel": Learner("a linear SVM on random Fourier features", _kernel, search=_by_grid, linear=True),
    "naive_bayes": Learner(
        "Gaussian naive Bayes", _naive_bayes, scores=_naive_bayes_scores, linear=True, quick=3
    ),
    "ensemble": Learner(
        "the mean probability of logistic regression, an RBF SVM and a random forest",
        members=("logistic", "svm_rbf", "bagging"),
    ),
    "finder": Learner("a lesion finder", finds=True, slow=True, trusted=True),
    "finder_svm": Learner(
        "the mean probability of the finder and an RBF SVM", members=("finder", "svm_rbf"), wide=True
    ),
    "metadata": Learner(
        "a weighted average of ridge regressions and a random forest",
        _baseline,
        sees=lambda dataset: dataset.metadata,
        out_of_bag=True,
        baseline=True,
    ),
    CLINICAL: Learner(
        "a weighted average of ridge regressions and a random forest",
        _baseline,
        sees=lambda dataset: dataset.covariates,
        out_of_bag=True,
        baseline=True,
    ),
}
CLASSIFIERS = [name for name, learner in LEARNERS.items() if not learner.baseline]
FINDER = next(name for name, learner in LEARNERS.items() if learner.finds)
BASELINES = [name for name, learner in LEARNERS.items() if learner.baseline]


def fitted_parts(name: str) -> tuple[str, ...]:
    """The learners that are really fitted for this one."""
    return LEARNERS[name].members or (name,)


def needs_tiles(name: str) -> bool:
    return any(LEARNERS[part].finds for part in fitted_parts(name))
