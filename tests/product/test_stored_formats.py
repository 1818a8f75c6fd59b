"""Files of each released format keep opening. format_*/ hold tiny synthetic studies; never rewrite them."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radloom as api
from radloom import probes
from radloom.cache import arrays, sketches, tile_files
from radloom.cache.feature_files import read_features
from radloom.cohort.table import read_table
from radloom.features.registry import default_families
from radloom.images.image import Image
from radloom.settings import load
from support.cohorts import disc, texture
from support.running import radloom, rows

STORED = Path(__file__).with_name("format_1")
MASK = disc((16, 16), 6)
pytestmark = pytest.mark.filterwarnings("ignore:The model was saved by another scikit-learn")


@pytest.fixture
def released(tmp_path):
    """A whole study by 0.1.0: `images`, `study.yaml`, `results`, and its `scores.csv` for `new`."""
    with tarfile.open(STORED / "study.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_the_per_image_files_and_the_table():
    (described,), (measured,) = STORED.glob("preprocessed/*/*.json"), STORED.glob("features/*/*.parquet")
    about = arrays.read_description(STORED, described.stem)
    image, mask = arrays.read(STORED, described.stem, about)
    file = read_features(measured)
    assert (mask == MASK).all() and file.values[0] == pytest.approx(image.values[mask].mean())
    assert file.origin["source_sha256"] == about.source_sha256

    cohort, features = read_table(STORED / "features.parquet", load({}), labelled=True)
    assert len(cohort.cases) == 8 and [column[0] for column in features.values()] == file.values.tolist()


@pytest.mark.filterwarnings("error", "ignore:The model was saved by another scikit-learn")
def test_the_model_scores_pictures_and_volumes_as_it_did_and_refuses_what_has_changed():
    model = api.load_model(STORED)
    scores = model.predict([(texture(9, (16, 16), lesion), MASK) for lesion in (0, 70)])
    assert list(scores["probability_tumour"]) == pytest.approx([0.071, 0.478], abs=0.02)
    volumes = [np.stack([texture(9, (16, 16), lesion), texture(3, (16, 16))]) for lesion in (0, 70)]
    masks = np.stack([MASK, disc((16, 16), 3)])
    scores = model.predict([(volume, masks) for volume in volumes])
    assert list(scores["probability_tumour"]) == pytest.approx([0.065, 0.13], abs=0.02)
    oblong = Image(volumes[0])
    oblong.set_spacing(0.9, 0.6)
    with pytest.raises(api.RadloomError, match=r"For a volume in oblong.*Run the study again"):
        model.predict([(oblong, masks)])


@pytest.mark.parametrize("name", ["tree", "bagging", "logistic", "kernel"])
def test_stored_learners_score_as_they_did(name):
    with tarfile.open(STORED / "learners.tar.xz") as archive:
        archive.extractall(".", filter="data")
    now, then = api.load_model(name).predict("new.csv"), pd.read_csv(f"{name}.csv")
    np.testing.assert_allclose(now.filter(like="probability"), then.filter(like="probability"), atol=1e-5)


@pytest.mark.parametrize("study", ["pictures", "volumes"])
def test_the_files_and_models_of_format_2(study):
    """By 0.2.0. The pictures' model has a finder, a covariate and ComBat. One case's files are kept."""
    with tarfile.open(STORED.with_name("format_2") / "studies.tar.xz") as archive:
        archive.extractall(".", filter="data")
    results = Path(study, "results")
    now, then = api.load_model(results).predict(f"{study}/new.csv"), pd.read_csv(f"{study}/scores.csv")
    np.testing.assert_allclose(now.filter(like="probability"), then.filter(like="probability"), atol=2e-3)

    (described,), (measured,) = results.glob("preprocessed/*/*.json"), results.glob("features/*/*.parquet")
    image, _ = arrays.read(results, described.stem, arrays.read_description(results, described.stem))
    file = read_features(measured)
    first = pd.read_parquet(results / "features.parquet").iloc[0]
    assert first.tolist()[-len(file.values) :] == pytest.approx(file.values.tolist(), nan_ok=True)
    if study == "volumes":
        assert len(image.values) > 1
        return
    np.testing.assert_allclose(now[["x", "y"]], then[["x", "y"]], atol=0.5)
    tiles = [path.relative_to(results).as_posix() for path in results.glob("features/*/*.tiles.npy")]
    assert len(tile_files.hashes_of_whole(results, tiles)) == 1
    (sketch,) = results.glob("preprocessed/*/*.sketch")
    assert sketches.read(results, sketch.stem) is not None


def test_a_whole_results_folder_verifies_explains_predicts_and_reruns(released):
    assert "match their recorded hashes" in radloom("verify", "results")
    assert "ensemble" in radloom("explain", "results", "normal/00.png")
    assert "Deleted 0 files" in radloom("clean", "results")
    assert "changed" not in radloom("predict", "results", "new", "--out", "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("scores.csv"), atol=1e-4)

    before = pd.read_csv("results/metrics/summary.csv", index_col="classifier")["auc"]
    assert "The earlier study is now in" in radloom("run", "images", "--config", "study.yaml")
    after = pd.read_csv("results/metrics/summary.csv", index_col="classifier")["auc"]
    assert after["ensemble"] == pytest.approx(before["ensemble"])
    (earlier,) = (released / "results/history").iterdir()
    assert len(api.load_model(earlier).predict("new")) == 6
    radloom("verify", "results")
    radloom("clean", "results")
    assert len(list(released.glob("results/features/*/*"))) == len(rows("results/samples.csv"))


@pytest.mark.parametrize("kind", ["picture in pixels", "volume in pixels", "volume in square millimetres"])
@pytest.mark.parametrize("masked", [False, True])
def test_every_feature_of_a_model_of_format_1_still_means_what_it_did(masked, kind):
    settings = load({"preprocess": {"flip": True, "intensity": "nominal"}})
    references = probes.of_format_1(kind, settings, masked, default_families(masked))
    assert len(references) == 3 and all(len(each.columns) > 350 and not each.changed() for each in references)


@pytest.mark.parametrize("stored", ["released", "finished"])
def test_a_model_knows_whether_its_features_have_changed(stored, clone, request):
    folder = request.getfixturevalue(stored)
    predict = ("predict", folder / "results", folder / "images", "--out", "out.csv")
    for name, old, new in (("hist", "First-order", "Plain"), ("lbp", "STEP = 0.005", "STEP = 0.05")):
        path = clone.package / f"features/families/{name}.py"
        path.write_text(path.read_text().replace(old, new))
    assert "Scored" in radloom(*predict, env=clone.env)

    path = clone.package / "images/intensity.py"
    path.write_text(path.read_text().replace("TAIL = 0.001", "TAIL = 0.02"))
    assert "Run the study again with this radloom" in radloom(*predict, env=clone.env, fails=True)
