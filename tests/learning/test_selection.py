"""The blend behind `selected`, and its threshold."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from benchmarks.simulations import scoreboard
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.fitting import evaluate
from radloom.learning.folds import training_fold
from radloom.learning.model import Model
from radloom.learning.outcome import decide
from radloom.learning.selection import CLINICAL, IMAGES, SELECTED, select
from radloom.learning.settings import EvaluationSettings

SETTINGS = EvaluationSettings(trees=20)


def halves(size, classes=2):
    rows = np.arange(2 * size)
    labels = Labels(list("abc")[:classes], rows % classes, rows)
    return labels, training_fold(1, 1, rows[:size], rows[size:], labels, 3, 0)


def shares(size, shifts, seed=0, classes=2):
    """Each classifier's scores are noise of its own, with the true class raised by its shift."""
    (labels, fold), random, said = halves(size, classes), np.random.default_rng(seed), {}
    for name, shift in shifts.items():
        p = softmax(
            shift * (random.normal(size=(2 * size, classes)) + shift * np.eye(classes)[labels.y]), axis=1
        )
        said[Configuration(name, "all")] = decide(p[size:], p[:size], {}, labels, fold, SETTINGS)
    found = select(list(said), said, labels, fold, SETTINGS)[0].shares
    return {name: found.get(f"{name} on all", 0) for name in shifts}


def test_a_lucky_classifier_does_not_take_over_a_small_cohort():
    equals = dict.fromkeys(["ridge", "svm_rbf", "bagging", "knn", "tree", "kernel"], 0.1)
    found = [shares(50, equals, seed) for seed in range(20)]
    assert np.mean([each["ridge"] + each["svm_rbf"] + each["bagging"] for each in found]) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_strong_evidence_overturns_the_prior(classes):
    assert shares(600, {"ridge": 0.1, "svm_rbf": 0.1, "tree": 1.5}, classes=classes)["tree"] > 0.7


@pytest.mark.parametrize("harmonise", [None, "site"])
def test_the_saved_procedure_says_what_was_scored_and_sees_nothing_of_the_test_part(harmonise):
    (labels, fold), random = halves(60), np.random.default_rng(0)
    X = random.normal(size=(120, 8)) + labels.y[:, None] / 2
    sites = np.array(["a", "b", "c"], object)[np.arange(120) % 3]
    dataset = replace(Dataset.of(X[:, 2:].copy(), labels), covariates=X[:, :2], sites=sites)
    settings = SETTINGS.model_copy(update={"harmonise": harmonise})
    columns = {Configuration(name, "all"): dataset.columns for name in ("ridge", "bagging")}
    columns |= {Configuration("svm_rbf", "some"): dataset.columns[3:], CLINICAL: []}

    def study():
        said = {
            name: evaluate(name.classifier, dataset.with_columns(own), settings, False, fold).folds[0]
            for name, own in columns.items()
        }
        selection, scored = select(list(columns)[:-1], said, labels, fold, settings)
        return Model.restore(selection, said | scored, columns, dataset, fold, settings), scored

    model, scored = study()
    predicted = model.predict(dataset[fold.test])
    for name in (SELECTED, IMAGES, CLINICAL):
        assert predicted[name].probabilities == pytest.approx(scored[name].probabilities)
        assert (predicted[name].predicted == scored[name].predicted).all()
    dataset.features[fold.test[1:]] = dataset.covariates[fold.test[1:]] = 1e3
    labels.y[fold.test] = 1 - labels.y[fold.test]
    assert study()[1][SELECTED].probabilities[0] == pytest.approx(scored[SELECTED].probabilities[0])


@pytest.mark.parametrize("measure", ["sensitivity", "specificity"])
def test_an_operating_point_holds_on_held_out_cases(measure):
    settings = EvaluationSettings(
        classifiers=["ridge", "naive_bayes"], repeats=1, operating_point={measure: 0.9}
    )
    labels = Labels(["a", "b"], (np.arange(300) % 3 == 0).astype(int), np.arange(300))
    tables = (np.random.default_rng(seed).normal(size=(300, 6)) + labels.y[:, None] / 2 for seed in range(4))
    found = [
        scoreboard(Dataset.of(X, labels), settings).row(SELECTED).measures[measure].value for X in tables
    ]
    assert np.mean(found) == pytest.approx(0.9, abs=0.025)
