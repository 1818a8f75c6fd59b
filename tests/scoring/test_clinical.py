"""Whether the images add to the covariates, and what they are worth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

from benchmarks import clinical, simulations
from radloom.cohort.case import Case, Ties
from radloom.cohort.covariates import describe_covariates
from radloom.learning import baseline
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome
from radloom.learning.selection import SELECTED
from radloom.learning.settings import EvaluationSettings
from radloom.scoring import measures
from radloom.scoring.characteristics import characteristics
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Known
from radloom.scoring.usefulness import THRESHOLDS, calibration_line, net_benefit, usefulness
from radloom.scoring.verdict import judge, judge_external

QUICK = EvaluationSettings(classifiers=["ridge"], folds=3, repeats=1)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(baseline, "TREES", 25)
    monkeypatch.setattr(measures, "WORK", 0)  # the fewest resamples


def test_features_that_restate_the_covariates_are_seldom_said_to_add(quick):
    """At a true rate of 2% this passes 99% of the time, and at 20% it passes 1%."""
    assert (
        sum(clinical.said_to_add(seed, 120, risk, 0, QUICK) for risk in clinical.RISKS for seed in range(15))
        <= 3
    )


def test_an_independent_signal_is_found(quick):
    assert sum(clinical.said_to_add(seed, 250, "a trend in age", 1.5, QUICK) for seed in range(6)) >= 5


def test_images_that_add_only_the_site_are_not_supported(quick):
    random, second = np.random.default_rng(0), np.arange(400) % 2
    age = random.normal(size=(400, 1))
    y = (random.random(400) < special.expit(0.7 * age[:, 0] + 3 * (second - 0.5))).astype(int)
    dataset = Dataset.of(
        random.normal(size=(400, 10)) + second[:, None], Labels(["a", "b"], y, np.arange(400))
    )
    board = simulations.scoreboard(replace(dataset, covariates=age, metadata=np.eye(2)[second]), QUICK)
    verdict = judge(board, Known(True, True, False, ("age",)), sites=np.array(["x", "y"], object)[second])
    assert verdict.gain.low > 0 and verdict.conclusion == "no better than the covariates with the site"
    assert "same site" in verdict.warnings[1].text


@pytest.mark.parametrize("seed", range(5))
def test_the_calibration_line_is_that_of_a_logistic_regression(seed):
    random = np.random.default_rng(seed)
    odds, weights = random.normal(-1, 2, 200), random.integers(0, 3, (200, 1))
    y = random.random(200) < special.expit(0.4 + 0.6 * odds)
    line = calibration_line(special.expit(odds), y, weights)
    fitted = LogisticRegression(alpha=1e-9, tol=1e-9).fit(odds[:, None], y, sample_weight=weights[:, 0])
    assert line["slope"][0] == pytest.approx(fitted.coef_[0, 0], abs=1e-4)
    in_the_large = optimize.brentq(lambda shift: (y - special.expit(odds + shift)) @ weights[:, 0], -9, 9)
    assert line["intercept"][0] == pytest.approx(in_the_large, abs=1e-4)


def test_classes_that_separate_have_no_calibration_slope():
    line = calibration_line(np.array([0.1, 0.2, 0.8, 0.9]), np.arange(4) > 1, np.ones((4, 1)))
    assert np.isnan(line["slope"][0]) and line["intercept"][0] == pytest.approx(0, abs=1e-6)


def test_net_benefit():
    benefit = net_benefit(np.array([0.1, 0.3, 0.3, 0.6, 0.9]), np.array([False, False, True, False, True]))
    at = dict(zip(THRESHOLDS.tolist(), benefit.tolist(), strict=True))
    assert (at[0.2], at[0.5], at[0.95]) == pytest.approx((2 / 5 - 2 / 5 / 4, 0, 0))


def test_the_table_of_covariates_counts_a_patient_once():
    cells = [("50", "F"), ("60", "f"), ("", "M"), ("70", "M"), ("80", ""), ("90,5", "M"), ("90,5", "M")]
    cases = [
        Case(str(at), label="ab"[at > 2], ties=Ties(str(min(at, 5))), covariates={"age": age, "sex": sex})
        for at, (age, sex) in enumerate(cells)
    ]
    labels = Labels(["a", "b"], (np.arange(7) > 2).astype(int), np.arange(7))
    rows = characteristics(describe_covariates(["age", "sex"], cases), cases, labels)
    found = {(row["covariate"], row["level"].lower()): row for row in rows}
    assert found["n", ""]["all"] == "6" and found["sex", "f"]["class a"] == "2 (67%)"
    assert found["sex", "missing"]["class b"] == found["age", "missing"]["class a"] == "1 (33%)"
    age = found["age", "median (quartiles)"]
    assert (
        age["class a"] == "55 (52.5 to 57.5)" and age["p"] == stats.kruskal([50, 60], [70, 80, 90.5]).pvalue
    )


def test_nor_does_it_count_a_groups_images_or_round_a_year():
    cases = [
        Case(str(at), ties=Ties(group=str(at // 2)), covariates={"year": str(2011 + at // 2)})
        for at in range(18)
    ]
    labels = Labels(["a", "b"], np.arange(18) // 2 % 2, np.arange(18) // 2)
    rows = characteristics(describe_covariates(["year"], cases), cases, labels)
    assert [row["all"] for row in rows] == ["9", "2015 (2013 to 2017)"]


def one_test_part(y, **scores):
    everyone = np.arange(len(y))
    outcomes = {
        Configuration(name, ""): [
            Outcome(np.column_stack([1 - p, p]), (p > 0.5).astype(int), np.empty(0), 0.5, {})
        ]
        for name, p in scores.items()
    }
    fold = Fold(1, 1, everyone[:0], everyone[:0], everyone)
    return Scoreboard(Labels(["a", "b"], y.astype(int), everyone), [fold], outcomes, QUICK)


@pytest.mark.parametrize(("signal", "conclusion"), [(0, "no better than the site"), (2, "supported")])
def test_an_external_test_must_hold_within_its_sites(signal, conclusion, quick):
    random, second = np.random.default_rng(0), np.arange(300) % 2
    y = random.random(300) < 0.15 + 0.7 * second
    board = one_test_part(y, selected=special.expit(3 * second + signal * y + random.normal(size=300)))
    verdict = judge_external(board, Known(True, False, False), None, np.array(["x", "y"], object)[second])
    assert board.row(SELECTED).auc > 0.75 and verdict.conclusion == conclusion


def test_eighteen_of_eighteen_is_not_certainty():
    y = np.arange(60) < 18
    found = usefulness(one_test_part(y, selected=0.3 + 0.4 * y)).operating_points[0].measures["sensitivity"]
    assert found.value == 1 and found.low == pytest.approx(0.05 ** (1 / 18), abs=0.025)  # the mid-p bound


def test_few_positives_seldom_show_a_gain_between_equals(quick):
    y, random = np.arange(45) < 5, np.random.default_rng(0)
    pairs = (special.expit(random.normal(size=(2, 45)) + y) for _ in range(200))
    gains = [one_test_part(y, clinical=one, selected=other).gain() for one, other in pairs]
    assert sum(gain.low > 0 or gain.high < 0 for gain in gains) <= 12


def test_the_clinical_model_decides_for_itself_among_textbook_classifiers():
    assert not EvaluationSettings(tune=False, balance=False).is_textbook("clinical")
