import numpy as np
import pytest
from scipy import special
from sklearn import metrics

from benchmarks import simulations
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.outcome import Outcome
from radloom.learning.selection import MAJORITY
from radloom.learning.settings import EvaluationSettings
from radloom.learning.splits import design
from radloom.scoring.measures import Scored, measure, resample, with_intervals
from radloom.scoring.scoreboard import Scoreboard


def binary(scores):
    return np.column_stack([1 - scores, scores]), (scores > 0.5).astype(int)


@pytest.mark.parametrize("seed", range(10))
def test_measures_agree_with_scikit_learn(seed):
    random, classes = np.random.default_rng(seed), 2 + seed % 2
    y, weights = random.integers(classes, size=90), random.integers(0, 4, 90)
    votes = random.integers(1, 4, (90, classes)) + np.eye(classes)[y]  # with many ties
    p, called = votes / votes.sum(axis=1, keepdims=True), votes.argmax(axis=1)
    found = measure(
        [Scored(np.arange(90), p, called)],
        Labels(list("abc")[:classes], y, np.arange(90)),
        weights[:, None] * 1.0,
    )
    given = {"sample_weight": weights}
    average, scores = ("binary", p[:, 1]) if classes == 2 else ("macro", p)
    expected = {
        "accuracy": metrics.accuracy_score(y, called, **given),
        "precision": metrics.precision_score(y, called, average=average, **given),
        "sensitivity": metrics.recall_score(y, called, average=average, **given),
        "specificity": np.mean(
            [metrics.recall_score(y != at, called != at, **given) for at in range(classes == 2, classes)]
        ),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **given),
        "auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **given),
        "f1": metrics.f1_score(y, called, average=average, **given),
        "mcc": metrics.matthews_corrcoef(y, called, **given),
        "average_precision": metrics.average_precision_score(y, scores, **given),
        "brier": metrics.brier_score_loss(y, scores, **given),
    }
    assert {name: value[0] for name, value in found.items()} == pytest.approx(expected)


def test_auc_never_compares_across_models_and_undefined_is_not_zero():
    labels = Labels(["a", "b"], np.array([0, 1, 0, 1]), np.arange(4))
    parts = [
        Scored(np.arange(2), *binary(np.array([0.1, 0.2]))),
        Scored(np.arange(2, 4), *binary(np.array([0.3, 0.4]))),
    ]
    found = measure(parts, labels, np.ones((4, 1)))
    assert found["auc"] == 1 and np.isnan(found["precision"]) and np.isnan(found["mcc"])


def test_repeating_a_patients_image_does_not_narrow_the_interval():
    scores, widths = np.random.default_rng(0).random(40), []
    for copies in (1, 8):
        groups = np.repeat(np.arange(40), copies)
        part = Scored(np.arange(len(groups)), *binary(scores[groups]))
        row = with_intervals(
            measure([part], Labels(["a", "b"], groups % 2, groups), resample(groups, [part.rows], 0))
        )
        widths.append(row["auc"].high - row["auc"].low)
    assert widths[0] == pytest.approx(widths[1], rel=0.05) and widths[0] > 0.3


def test_picking_the_best_of_noise_scores_chance():
    found = [simulations.noise(seed, sets=10) for seed in range(12)]
    assert np.mean([row.auc.value for row in found]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([row.naive for row in found]) > 0.57


def test_twin_images_do_not_leak():
    assert np.mean([simulations.twins(seed).auc.value for seed in range(10)]) == pytest.approx(0.5, abs=0.07)
    assert simulations.twins(0, grouped=False).auc.value > 0.99


@pytest.mark.parametrize("cohort", [(60, 2, 0.5), (40, 1, 1.0), (200, 1, 0.3), (12, 4, 1.0), (60, 2, 0)])
def test_the_interval_covers_the_true_auc(cohort):
    """At a true coverage of 93% this passes 99% of the time, and at 88% it passes 0.2%."""
    found = list(simulations.signal_in_folds(range(2000, 3000), *cohort))
    assert sum(map(simulations.covered, found)) >= 910
    assert np.mean([row.auc.high - row.auc.low for row in found]) < 3 / np.sqrt(cohort[0])


@pytest.mark.parametrize("sizes", [(3, 9), (5, 40), (2, 4, 20)])
def test_an_estimate_is_inside_its_interval_and_a_constant_has_no_width(sizes):
    y, size = np.repeat(range(len(sizes)), sizes), sum(sizes)
    labels, blank = Labels(list("abc")[: len(sizes)], y, np.arange(size)), np.full(size, "")
    settings = EvaluationSettings(repeats=2, folds=2)
    folds, candidates = design(labels, blank, blank, settings).folds(labels, 0), {}
    for shift in (-9, 0, 1, 9):
        noise = np.random.default_rng(size).normal(size=(size, len(sizes)))
        p = special.softmax(noise + shift * np.eye(len(sizes))[y], axis=1)
        candidates[Configuration("tree", str(shift))] = [
            Outcome(p[fold.test], p[fold.test].argmax(axis=1), p[np.sort(fold.train)], 0.5, {})
            for fold in folds
        ]
    board = Scoreboard.of_study(labels, folds, list(candidates), candidates, settings)
    for score in (
        board.summary()
        + board.comparison()
        + (board.by_class(list(board.outcomes)) if len(sizes) > 2 else [])
    ):
        for estimate in score.measures.values():
            assert np.isnan(estimate.value) or estimate.low <= estimate.value <= estimate.high
    majority = board.row(MAJORITY).measures
    assert (majority["auc"].low, majority["auc"].high) == (0.5, 0.5)
    assert majority["balanced_accuracy"].low == majority["balanced_accuracy"].high == 1 / len(sizes)


@pytest.mark.parametrize("patients", [2, 4, 6])
def test_a_few_test_patients_seldom_make_noise_beat_chance(patients):
    groups = np.repeat(np.arange(patients), 8)
    labels, everyone, beaten = Labels(["a", "b"], groups % 2, groups), np.arange(len(groups)), 0
    weights = resample(groups, [everyone], 0)[:, :400]
    for seed in range(100):
        scores = np.random.default_rng(seed).random(patients)[groups]
        beaten += (
            with_intervals(measure([Scored(everyone, *binary(scores))], labels, weights))["auc"].low > 0.5
        )
    assert beaten <= 5


def test_macro_precision_is_undefined_when_a_class_is_never_called():
    y, called = np.repeat([0, 1, 2], 2), np.array([0, 0, 1, 1, 1, 1])
    part = Scored(np.arange(6), np.eye(3)[called], called)
    assert np.isnan(measure([part], Labels(list("abc"), y, np.arange(6)), np.ones((6, 1)))["precision"][0])


def test_intervals_across_folds_allow_for_their_overlap():
    everyone = np.arange(400)
    labels, scores = Labels(["a", "b"], everyone % 2, everyone), np.random.default_rng(0).random(400)
    weights = resample(everyone, [everyone], 0)
    one, five = (
        measure([Scored(rows, *binary(scores[rows])) for rows in np.split(everyone, folds)], labels, weights)
        for folds in (1, 5)
    )
    assert five["accuracy"][0] == one["accuracy"][0]
    assert five["accuracy"].var() == pytest.approx(1.5 * one["accuracy"].var())
