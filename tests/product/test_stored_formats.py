"""Files of each released format keep opening. format_1/ holds a tiny synthetic study; never rewrite it."""

from pathlib import Path

import pytest

import radloom
from radloom.cohort.table import read_table
from radloom.settings import load
from radloom.store import artifacts
from radloom.store.feature_files import read_features, read_origin
from support.cohorts import disc, texture

STORED = Path(__file__).with_name("format_1")
MASK = disc((16, 16), 6)


def test_the_per_image_files_and_the_table():
    (described,), (measured,) = STORED.glob("preprocessed/*/*.json"), STORED.glob("features/*/*.parquet")
    about = artifacts.read_description(STORED, described.stem)
    image, mask = artifacts.read_array(STORED, described.stem, about)
    values, _ = read_features(measured)
    assert (mask == MASK).all() and values[0] == pytest.approx(image[mask].mean())
    assert read_origin(measured)["source_sha256"] == about["source_sha256"]

    cohort, features = read_table(STORED / "features.parquet", load({}), labelled=True)
    assert len(cohort.samples) == 8 and [column[0] for column in features.values()] == values.tolist()


@pytest.mark.filterwarnings("ignore:The (feature code|model was saved)")
def test_the_model():
    scores = radloom.load_model(STORED).predict([(texture(9, (16, 16), lesion), MASK) for lesion in (0, 70)])
    assert list(scores["probability_tumour"]) == pytest.approx([0.071, 0.478], abs=0.02)
