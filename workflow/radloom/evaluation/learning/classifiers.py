"""The table of classifiers. Each is a Pipeline, with a small grid to tune."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from radloom.base import Array
from radloom.evaluation.learning.forest import Forest
from radloom.evaluation.learning.pairwise import Kernel, Neighbours, Pairwise
from radloom.evaluation.settings import EvaluationSettings


@dataclass
class Learner:
    pipeline: Pipeline
    grid: dict[str, list[Any]] = field(default_factory=dict)  # the most cautious values first
    linear: bool = False
    sweep: tuple[str, list[int]] = ("", [])  # a parameter of the last step that can vary after fitting


def learner(name: str, columns: int, settings: EvaluationSettings) -> Learner:
    kept = min(settings.select or columns, columns)
    weight, seed, gamma = "balanced" if settings.balance else None, settings.seed, 1 / kept
    svm = SVC(kernel="precomputed", class_weight=weight, max_iter=2_000_000)
    penalties = [0.001, 0.01, 0.1, 1.0]

    def pipeline(classifier: Any, **between: Any) -> Pipeline:
        # Trees are scaled too: they take a feature that spans less than 1e-7 for a constant.
        steps = {"impute": SimpleImputer(keep_empty_features=True), "scale": StandardScaler()}
        steps |= {"select": SelectKBest(k=kept)} if kept < columns else {}
        return Pipeline([*steps.items(), *between.items(), ("classify", classifier)])

    def gammas(*factors: float) -> list[float]:
        return [factor * gamma for factor in factors]

    return {
        "logistic": Learner(
            pipeline(LogisticRegression(class_weight=weight, max_iter=1000)),
            {"classify__C": penalties},
            linear=True,
        ),
        "svm_linear": Learner(pipeline(svm, pairs=Pairwise()), {"classify__C": penalties}),
        "svm_poly": Learner(
            pipeline(svm, pairs=Pairwise(), kernel=Kernel("poly", gamma)),
            {"kernel__degree": [2, 3], "classify__C": [0.1, 1.0, 10.0]},
        ),
        "svm_rbf": Learner(
            pipeline(svm, pairs=Pairwise(distances=True), kernel=Kernel("rbf", gamma)),
            {"kernel__gamma": gammas(0.1, 0.3, 1, 3), "classify__C": [1.0, 10.0]},
        ),
        "svm_sigmoid": Learner(
            pipeline(svm, pairs=Pairwise(), kernel=Kernel("sigmoid", gamma)),
            {"kernel__gamma": gammas(0.1, 1), "classify__C": [0.1, 1.0, 10.0]},
        ),
        "tree": Learner(
            pipeline(DecisionTreeClassifier(class_weight=weight, random_state=seed)),
            {"classify__max_depth": [3, 8], "classify__min_samples_leaf": [10, 3]},
        ),
        "bagging": Learner(
            pipeline(Forest(settings.trees, max(settings.tree_counts, default=0), 1, weight, seed)),
            sweep=("trees", settings.tree_counts),
        ),
        "knn": Learner(
            pipeline(Neighbours(), pairs=Pairwise(distances=True)),
            {"classify__k": [25, 15, 9, 5, 3]},
            sweep=("k", settings.neighbour_counts),
        ),
        "kernel": Learner(
            pipeline(
                LinearSVC(class_weight=weight, random_state=seed),
                features=RBFSampler(gamma=gamma, n_components=512, random_state=seed),
            ),
            {"features__gamma": gammas(0.1, 0.5), "classify__C": [0.3, 3.0]},
            linear=True,
        ),
        "naive_bayes": Learner(pipeline(GaussianNB()), linear=True),
        "metadata": Learner(pipeline(Forest(200, 0, 3, weight, seed))),
    }[name]


def raw_scores(classifier: Any, X: Array) -> Array:
    """A score per class from a pipeline's last step. The highest is the classifier's own answer."""
    if isinstance(classifier, GaussianNB):  # its probabilities round to 0 and 1, which loses the ranking
        joint = np.nan_to_num(classifier.predict_joint_log_proba(X))
        return np.asarray(-np.log1p(joint.max(axis=1, keepdims=True) - joint))
    if not hasattr(classifier, "decision_function"):
        return np.asarray(classifier.predict_proba(X))
    scores = classifier.decision_function(X)
    return np.asarray(scores if scores.ndim == 2 else np.column_stack([np.zeros(len(X)), scores]))
