"""A column that numbers the rows or restates the label is no feature, and every other column is."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from radloom.cohort.table import read_table
from radloom.features.extractor import Extractor
from radloom.settings import load

ROW = np.arange(60)
CLASS = ROW // 20
RANDOM = np.random.default_rng(0)


def with_gaps(values):
    return np.where(ROW % 13 == 5, np.nan, values)


def read(path, extra, shuffled=False, **settings):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 6))).add_prefix("f")
    table = table.join(pd.DataFrame({"label": np.array(["normal", "benign", "malignant"])[CLASS], **extra}))
    (table.sample(frac=1, random_state=0) if shuffled else table).to_csv(path, index=False)
    return read_table(path, load(settings), labelled=True)


ORDERED = {
    "falling": 500 - 7 * ROW,
    "with gaps": with_gaps(ROW * ROW),
    "from one in each class": ROW % 20 // 2,
    "from one at each site": ROW % 15,
    "standardised": zscore(ROW),
}
IN_ANY_ORDER = {
    "rows": ROW + 100,
    "patients": ROW // 2,
    "patients, falling": 40 - ROW // 5,
    "the label": with_gaps(CLASS),
    "the label, standardised": zscore(CLASS),
    "one-hot": with_gaps(CLASS == 1),
    "true and false": CLASS > 0,
    "a finer label": 2 * CLASS + ROW % 2,
    "only for the ill": np.where(CLASS > 0, RANDOM.random(60), np.nan),
}


@pytest.mark.parametrize(
    ("kind", "shuffled"),
    [*((kind, False) for kind in ORDERED | IN_ANY_ORDER), *((kind, True) for kind in IN_ANY_ORDER)],
)
def test_a_giveaway_is_no_feature(kind, shuffled, tmp_path):
    column = {"x": (ORDERED | IN_ANY_ORDER)[kind]}
    cohort, features = read(tmp_path / "t.csv", column, shuffled)
    assert list(features) == [f"f{n}" for n in range(6)]
    assert any(re.match("Not used, for looking like .*: 'x'", note.text) for note in cohort.notes)
    assert "x" in read(tmp_path / "t.csv", column, shuffled, columns={"keep": "x"})[1]


def test_the_label_is_also_that_which_classes_leaves(tmp_path):
    column = {"x": np.where(CLASS == 1, RANDOM.integers(0, 2, 60), CLASS // 2)}
    assert "x" in read(tmp_path / "t.csv", column)[1]
    assert "x" not in read(tmp_path / "t.csv", column, classes=["normal", "malignant"])[1]


def test_measurements_stay_and_the_clinical_ones_are_named(tmp_path):
    images = {
        "voxel_volume": np.sort(RANDOM.integers(10, 9000, 60)),
        "glcm_contrast": np.sort(RANDOM.random(60)) + CLASS,
        **{f"V{n}": RANDOM.poisson(n + CLASS) for n in range(200)},
    }
    clinical = {
        "mean_survival": RANDOM.random(60),
        "age": np.sort(RANDOM.integers(40, 80, 60)),
        "smoker": RANDOM.random(60) < 0.3 + 0.2 * CLASS,
        "psa": with_gaps(RANDOM.random(60)),
    }
    cohort, features = read(tmp_path / "t.csv", images | clinical)
    assert list(features)[6:] == [*images, *clinical]
    assert any("(4 columns): mean_survival, age, smoker, psa." in note.text for note in cohort.notes)


def test_published_tables_lose_no_feature(shared):
    data = shared / "data"
    for path in (*sorted((data / "tables").glob("*.gz"))[::5], data / "lung-survival.csv"):
        numbers = pd.read_csv(path).select_dtypes("number").columns.difference(["ID", "Target", "patient"])
        assert set(
            read_table(path, load({"positive": "dead"} if path.suffix == ".csv" else {}), True)[1]
        ) == set(numbers)


def test_radlooms_own_features_are_plainly_from_images(tmp_path):
    names = list(Extractor(load({}).features, masked=True).columns)
    cohort, features = read(tmp_path / "t.csv", {name: RANDOM.random(60) for name in names})
    assert list(features)[6:] == names
    assert [note.text for note in cohort.notes if note.kind == "columns"] == []


@pytest.mark.parametrize("name", ["histotype", "hist_type", "label_mean"])
def test_a_label_is_not_saved_by_a_name_like_a_features(name, tmp_path):
    assert name not in read(tmp_path / "t.csv", {name: (2 * CLASS + ROW % 2) / 10})[1]


@pytest.mark.parametrize("name", ["n_voxels", "ADC", "Ki67"])
def test_a_table_may_be_sorted_by_a_count(name, tmp_path):
    assert name in read(tmp_path / "t.csv", {name: ROW * ROW})[1]
