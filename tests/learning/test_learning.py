import warnings

import numpy as np
import pytest
import scipy
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from radloom.learning.dataset import Dataset, Labels
from radloom.learning.fitting import evaluate, fit, train, unchecked
from radloom.learning.folds import training_fold
from radloom.learning.forest import Forest, Tree
from radloom.learning.logistic import Logistic
from radloom.learning.pairwise import Neighbours
from radloom.learning.settings import EvaluationSettings

PLAIN = EvaluationSettings(tune=False, balance=False)


def problem(classes=2, shift=1.0, size=240, rare=None):
    random = np.random.default_rng(0)
    y = np.arange(size) % classes if rare is None else (np.arange(size) % rare == 0).astype(int)
    X = random.normal(size=(size, 6)) + shift * np.eye(6)[y] + shift * np.eye(6)[y + 3]
    labels = Labels(list("abc")[:classes], y, np.arange(size))
    return X, labels, training_fold(1, 1, np.arange(size // 2), np.arange(size // 2, size), labels, 3, 0)


@pytest.mark.parametrize(
    ("name", "textbook"),
    [
        *((f"svm_{kind}", SVC(kernel=kind)) for kind in ("linear", "rbf", "sigmoid")),
        ("svm_poly", SVC(kernel="poly", coef0=1)),
        ("knn", KNeighborsClassifier()),
    ],
)
def test_untuned_and_unbalanced_is_the_textbook_classifier(name, textbook):
    X, labels, fold = problem(rare=3)
    expected = make_pipeline(StandardScaler(), textbook).fit(X[:120], labels.y[:120]).predict(X[120:])
    assert (evaluate(name, Dataset.of(X, labels), PLAIN, False, fold).folds[0].predicted == expected).all()


def test_tuning_agrees_with_grid_search():
    X, labels, fold = problem(shift=0.7)
    rows, inner = fold.training(1000)
    grid = {"svc__gamma": [factor / 6 for factor in (0.1, 0.3, 1, 3)], "svc__C": [1, 10]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()), grid, scoring="roc_auc", cv=PredefinedSplit(inner)
    )
    best = search.fit(X[rows], labels.y[rows]).best_params_
    chosen = fit("svm_rbf", Dataset.of(X, labels), fold, EvaluationSettings(balance=False))[0].parameters
    assert list(chosen.values()) == pytest.approx([best["svc__gamma"], best["svc__C"]])


@pytest.mark.parametrize("C", [0.001, 1.0])
def test_a_stored_c_weighs_the_summed_log_loss(C):
    X, labels, _ = problem()
    pipeline = train("logistic", {"classify__C": C}, Dataset.of(X, labels), PLAIN)
    # At the optimum, the gradient of C × the summed log loss cancels that of half the squared norm.
    pull = (
        C
        * pipeline[:-1].transform(X).T
        @ (labels.y - scipy.special.expit(pipeline.decision_function(X)[:, 1]))
    )
    assert pipeline[-1].weights_[:, 1] == pytest.approx(pull, abs=0.03 * C)


def test_fitting_hides_no_deprecation(recwarn):
    with unchecked():
        for kind in (ConvergenceWarning, FutureWarning, DeprecationWarning):
            warnings.warn("A warning", kind, stacklevel=1)
    assert [warning.category for warning in recwarn] == [FutureWarning, DeprecationWarning]


def test_a_rare_class_is_found_and_its_probabilities_are_calibrated():
    X, labels, fold = problem(shift=0.7, size=3000, rare=10)
    outcome, truth = (
        evaluate("logistic", Dataset.of(X, labels), EvaluationSettings(), False, fold).folds[0],
        labels.y[fold.test],
    )
    assert outcome.predicted[truth == 1].mean() > 0.65 and outcome.predicted[truth == 0].mean() < 0.35
    assert outcome.probabilities[:, 1].mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(
    ("classes", "columns", "C"), [(2, 5, 1.0), (2, 200, 0.1), (3, 20, 0.001), (4, 90, 1.0)]
)
def test_logistic_regression_is_scikit_learns(classes, columns, C, balanced):
    random = np.random.default_rng(columns)
    y = np.minimum(np.arange(120) % 7, classes - 1)
    X = random.normal(size=(120, columns)) + 0.2 * y[:, None]
    theirs = LogisticRegression(
        alpha=1 / C, class_weight="balanced" if balanced else None, max_iter=1000, tol=1e-9
    )
    ours = scipy.special.softmax(Logistic(C, balanced).fit(X, y).decision_function(X), axis=1)
    np.testing.assert_allclose(ours, theirs.fit(X, y).predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_tree_is_scikit_learns(seed):
    """Leaves are large enough that no two splits are equally good. Some columns have ties, or one value."""
    random = np.random.default_rng(seed)
    y = np.arange(400) % (2 + seed % 3)
    X = random.normal(size=(400, 6)) + 0.4 * y[:, None]
    X[:, 0], X[:, 1], X[:, 2] = X[:, 0].round(), X[:, 1].round(1), 5
    limit = {"max_depth": 3} if seed % 2 else {"max_leaf_nodes": 6}
    options = limit | {"min_samples_leaf": 15, "class_weight": "balanced" if seed % 4 > 1 else None}
    ours, theirs = (kind(**options).fit(X[:299], y[:299]) for kind in (Tree, DecisionTreeClassifier))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


def test_a_whole_tree_tells_apart_all_rows_that_differ():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]]), np.array([0, 1, 1, 0, 1])
    assert Tree().fit(X, y).predict_proba(X)[:, 1].tolist() == [0, 1, 1, 0.5, 0.5]


def test_the_forest_scores_like_scikit_learns():
    X, labels, _ = problem(shift=0.8, size=1200)
    ours, theirs = (
        forest.fit(X[:400], labels.y[:400]).predict_proba(X[400:])[:, 1]
        for forest in (Forest(300), RandomForestClassifier(300, random_state=0))
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.985


def test_out_of_bag_votes_never_saw_the_patient():
    groups = np.repeat(np.arange(80), 6)
    X, y = np.random.default_rng(0).normal(size=(80, 8))[groups], groups % 2
    leaky, honest = (
        roc_auc_score(y, Forest(100).fit(X, y, given).out_of_bag_[:, 1]) for given in (None, groups)
    )
    assert leaky > 0.99 and honest < 0.65


def test_fewer_trees_are_read_off_one_forest():
    X, labels, fold = problem()
    swept = evaluate(
        "bagging",
        Dataset.of(X, labels),
        EvaluationSettings(trees=20, tree_counts=[5, 40], tune=False, balance=False),
        True,
        fold,
    )
    for trees in (5, 40):
        alone = evaluate(
            "bagging", Dataset.of(X, labels), PLAIN.model_copy(update={"trees": trees}), False, fold
        )
        assert (swept.swept[trees][0].predicted == alone.folds[0].predicted).all()


def test_a_tied_vote_goes_to_the_first_in_the_training_set():
    distances = np.array([[2.0, 1, 9], [9, 2, 1]])
    assert Neighbours(2).fit(distances, np.array([1, 0, 1])).predict(distances).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["logistic", "svm_rbf", "knn"])
def test_a_class_with_one_training_group_leaves_the_others_their_inner_folds(name):
    X, labels, _ = problem(shift=2.5, size=60)
    labels = Labels(list("abc"), np.r_[2, labels.y[1:]], labels.groups)
    fold = training_fold(1, 1, np.arange(50), np.arange(50, 60), labels, 3, 0)
    outcome = evaluate(name, Dataset.of(X, labels), EvaluationSettings(), False, fold).folds[0]
    assert outcome.parameters and outcome.inner_score == pytest.approx((1 + 1 + 0.5) / 3, abs=0.02)
