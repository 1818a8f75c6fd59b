"""A table that is too large to hold gives the same numbers as one that is held."""

import numpy as np
import pandas as pd
import pytest

from radloom import spool
from radloom.cohort.table import read_table
from radloom.learning import dataset as datasets
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.fitting import evaluate
from radloom.learning.folds import training_fold
from radloom.scoring import differences, measures
from radloom.settings import load
from radloom.study.stored_cases import StoredCases

ROWS = np.arange(90)
LABELS = Labels(["no", "yes"], ROWS % 2, ROWS)
VALUES = np.random.default_rng(0).normal(size=(90, 6)) + LABELS.y[:, None]
HELD = Dataset.of(VALUES, LABELS)


@pytest.fixture
def stored(tmp_path):
    pd.DataFrame(VALUES, columns=HELD.columns).to_parquet(tmp_path / "t.parquet", row_group_size=16)
    return StoredCases(tmp_path / "t.parquet", HELD.columns, Dataset.of(VALUES[:, :0], LABELS))


def test_stored_rows_come_in_the_order_asked_for(stored):
    rows = np.array([89, 0, 17, 16, 17, 15])
    assert stored.with_columns(["x4", "x1"])[rows].features.tolist() == VALUES[rows][:, [4, 1]].tolist()
    assert stored[rows].labels.y.tolist() == [1, 0, 1, 0, 1, 1]


def test_a_fit_and_the_differences_are_the_same_in_blocks(stored, monkeypatch):
    fold, settings = training_fold(1, 1, ROWS[:60], ROWS[60:], LABELS, 3, 0), load({}).evaluation
    whole = evaluate("knn", HELD, settings, False, fold).folds[0], differences.differences(HELD, ROWS)
    monkeypatch.setattr(datasets, "BLOCK_ROWS", 7)
    monkeypatch.setattr(differences, "VALUES_AT_ONCE", 4 * len(ROWS))
    outcome = evaluate("knn", stored, settings, False, fold).folds[0]
    assert outcome.probabilities == pytest.approx(whole[0].probabilities)
    assert differences.differences(stored, ROWS) == whole[1]


def test_resamples_are_the_same_in_batches(monkeypatch):
    parts = [measures.Scored(ROWS, VALUES[:, :2], LABELS.y)]
    weights = measures.resample(LABELS.groups, [ROWS], 0)
    whole = measures.measure(parts, LABELS, weights)["auc"]
    monkeypatch.setattr(measures, "WEIGHTS_AT_ONCE", 300 * len(ROWS))
    assert measures.measure(parts, LABELS, weights)["auc"] == pytest.approx(whole)


def test_a_users_table_is_sorted_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_BYTES_HELD", 1000)
    frame = pd.DataFrame(VALUES, columns=HELD.columns).assign(label=LABELS.y.astype(float))
    frame.index = pd.Index([f"case{99 - row}" for row in ROWS], name="image_id")
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=16)
    cohort, features = read_table(tmp_path / "t.parquet", load({}), labelled=True, scratch=tmp_path)
    assert [(case.image_id, case.label) for case in cohort.cases[:2]] == [("case10", "1"), ("case11", "0")]
    assert np.array(list(features.values())).T.tolist() == VALUES[::-1].tolist()
    assert features.part("x2", 88, 200).tolist() == VALUES[1::-1, 2].tolist()
