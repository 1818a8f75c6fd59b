import numpy as np
import pytest
from scipy import stats

from benchmarks import verdicts
from radloom.learning import baseline
from radloom.learning.dataset import Labels
from radloom.learning.folds import Fold
from radloom.learning.outcome import Outcome
from radloom.learning.selection import MAJORITY, METADATA, SELECTED
from radloom.learning.settings import EvaluationSettings
from radloom.scoring import measures
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Known
from radloom.scoring.verdict import judge

FILES = Known(patients=True, sites=False, files=True)
QUICK = EvaluationSettings(classifiers=["naive_bayes"], folds=4, repeats=1)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(baseline, "TREES", 25)
    monkeypatch.setattr(measures, "WORK", 0)  # the fewest resamples


def board(own, metadata):
    """Each row's scores are noise of their own, shifted by so much for the positive class."""
    random, labels = np.random.default_rng(1), Labels(["a", "b"], np.arange(300) % 2, np.arange(300))
    fold = Fold(1, 1, np.arange(100), np.zeros(100), np.arange(100, 300))

    def outcomes(shift):
        p = stats.norm.cdf(random.normal(size=200) + shift * (fold.test % 2 - 0.5))
        return [Outcome(np.column_stack([1 - p, p]), (p > 0.5).astype(int), np.empty(0), 0.5, {})]

    return Scoreboard(labels, [fold], {SELECTED: outcomes(own), METADATA: outcomes(metadata)}, QUICK)


@pytest.mark.parametrize(
    ("own", "metadata", "verdict", "warnings"),
    [
        (0, 0, "no better than chance", 0),
        (2, 2, "no better than file metadata", 1),
        (4, 1, "supported", 1),
        (3, 0, "supported", 0),
    ],
)
def test_verdicts(own, metadata, verdict, warnings):
    found = judge(board(own, metadata), FILES)
    assert (found.conclusion, len(found.warnings)) == (verdict, warnings)


@pytest.mark.parametrize(("files", "seen"), [(False, "the site"), (True, "the site and file metadata")])
def test_the_verdict_names_what_the_baseline_saw(files, seen):
    known = Known(patients=True, sites=True, files=files)
    found = judge(board(2, 2), known)
    assert found.text.startswith(f"No better than {seen}. ")
    assert found.warnings[0].text.lower().startswith(seen)
    assert f"ahead of {seen} by" in judge(board(4, 1), known).text


@pytest.mark.parametrize("shifts", [(0, 0), (2, 2), (3, 0)])
def test_the_verdict_says_when_no_patient_is_known(shifts):
    assert "No patient is known" in judge(board(*shifts), Known(patients=False, sites=False, files=True)).text
    assert "patient" not in judge(board(*shifts), FILES).text


def test_copies_of_a_confound_are_seldom_supported(quick):
    """At a true rate of 2% this passes 99% of the time, and at 15% it passes 1%."""
    found = [
        verdicts.confounded(seed, size, confound, QUICK)
        for confound in verdicts.CONFOUNDS
        for size in (60, 150)
        for seed in range(2000, 2014)
    ]
    assert found.count("supported") <= 5
    assert sum(map(verdicts.is_vetoed, found)) > 55  # rather than no better than chance


def test_noise_metadata_seldom_vetoes_a_signal(quick):
    """At a true rate of 3% this passes 99% of the time, and at 20% it passes 1%."""
    found = [verdicts.genuine(seed, size, QUICK) for size in (60, 150) for seed in range(2000, 2030)]
    assert sum(map(verdicts.is_vetoed, found)) <= 5
    assert found.count("supported") > 30


def test_the_baseline_ranks_along_one_smooth_column_as_well_as_that_column_does(quick):
    random, gaps = np.random.default_rng(0), []
    for _ in range(10):
        y, metadata = np.arange(150) % 2, random.normal(size=(150, 5))
        metadata[:, 0] += y
        found = verdicts.scoreboard(metadata[:, :1], y, metadata, QUICK.model_copy(update={"select": 1}))
        gaps.append(found.row(SELECTED).auc - found.row(METADATA).auc)
    assert np.mean(gaps) < 0.015


def test_the_baseline_finds_two_columns_that_matter_only_together(quick):
    metadata = np.random.default_rng(0).normal(size=(300, 3))
    y = (metadata[:, 0] * metadata[:, 1] > 0).astype(int)
    assert verdicts.scoreboard(metadata, y, metadata, QUICK).row(METADATA).auc > 0.9


@pytest.mark.parametrize("positives", [9, 30, 47])
def test_constant_metadata_scores_as_the_majority_does(positives, quick):
    y, X = (np.arange(60) < positives).astype(int), np.random.default_rng(0).normal(size=(60, 2))
    found = verdicts.scoreboard(X, y, np.tile([256.0, 256, 8], (60, 1)), QUICK)
    own, majority = (found.row(name).measures for name in (METADATA, MAJORITY))
    assert own["accuracy"] == majority["accuracy"] and own["sensitivity"] == majority["sensitivity"]
    assert (own["auc"].low, own["auc"].value, own["auc"].high) == (0.5, 0.5, 0.5)
