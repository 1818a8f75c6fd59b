"""Masks are changed as promised, the ICC is right, and the filter sees neither labels nor test cases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import radloom as api
from radloom.images.perturbation import perturbed
from radloom.scoring.icc import icc
from support.cohorts import disc, save, texture, write_cohort
from support.running import QUICK, radloom, summary

FEATURES = {"families": ["hist", "shape"]}
SETS = "evaluation.feature_sets=[all, shape_eccentricity, hist]"


def of(ratings):
    """`ratings` is (cases, measurements, features)."""
    return icc(ratings.mean(axis=1), ratings.var(axis=1, ddof=1), ratings.shape[1])


def test_the_icc_of_shrout_and_fleiss_example():
    judged = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    with_a_gap = np.vstack([judged, [1, np.nan, 3, 4]])
    found = of(np.dstack([with_a_gap, np.full((7, 4), 0.1), np.repeat(np.arange(7), 4).reshape(7, 4)]))
    assert [each[0].round(2) for each in found] == [0.17, -0.13, 0.72, 6]
    assert np.isnan(found.icc[1])
    assert (found.icc[2], found.low[2]) == (1, 1)


def test_the_interval_covers_the_true_icc():
    random = np.random.default_rng(0)
    found = of(2 * random.normal(size=(20, 1, 2000)) + random.normal(size=(20, 5, 2000)))
    assert np.mean((found.low < 0.8) & (found.high > 0.8)) == pytest.approx(0.95, abs=0.015)


def blob(seed, shape, voxel_size):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4 / voxel_size)
    steps = zip(np.indices(shape), shape, voxel_size, strict=True)
    radius = np.sqrt(sum(((at - (size - 1) / 2) * step) ** 2 for at, size, step in steps))
    return radius < 14 + 2 * noise / noise.std()


@pytest.mark.parametrize("dice", [0.7, 0.9])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "size"), [((1, 70, 80), (1, 1, 1)), ((14, 70, 80), (5, 0.8, 0.8))])
def test_each_change_has_the_overlap_asked_for(shape, size, seed, dice):
    size = np.array(size, float)
    mask = blob(seed, shape, size)
    grown, shrunk, shifted, redrawn = changed = list(perturbed(mask, size, dice, seed))
    overlaps = [2 * np.sum(each & mask) / (each.sum() + mask.sum()) for each in changed]
    assert overlaps == pytest.approx([dice] * 4, abs=0.003)
    assert (grown >= mask).all() and (shrunk <= mask).all()
    assert (redrawn > mask).any() and (redrawn < mask).any()
    assert shifted.sum() == mask.sum()
    moves = (np.subtract(*map(ndimage.center_of_mass, (each, mask))) * size for each in (shifted, grown))
    assert np.linalg.norm(next(moves)) > 3 * np.linalg.norm(next(moves))
    np.testing.assert_array_equal(list(perturbed(mask, size, dice, seed)), changed)
    assert not np.array_equal(list(perturbed(mask, size, dice, seed + 1))[2], shifted)


@pytest.mark.parametrize("inside", [np.s_[0, 4, 4], np.s_[0, 4], np.s_[0, :3, :3], np.s_[:]])
def test_no_change_empties_a_small_thin_or_full_mask(inside):
    mask = np.zeros((1, 9, 9), bool)
    mask[inside] = True
    assert all(each.any() for each in perturbed(mask, np.ones(3), 0.5, 0))


def run(folder, *arguments, command="run", **options):
    given = "--config", "quick.yaml", "--set", f"features={json.dumps(FEATURES)}"
    return radloom(command, "images", *given, *arguments, cwd=folder, **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stability")
    for part, size in (("train", 6), ("test", 3)):
        for at, label in enumerate(("normal", "tumour")):
            for number in range(size):
                path = folder / f"images/{part}/{label}/{number}.png"
                save(path, texture([size, at, number], lesion=70 * at))
                save(path.with_stem(f"{number}_mask"), disc((48, 48), 6 + 2 * number + at).astype(np.uint8))
    (folder / "quick.yaml").write_text(QUICK.replace("{size: 48}", "{}"))
    run(folder, "--set", "stability.min_icc=0.75", "--set", SETS)
    return folder


def stability(folder):
    return pd.read_csv(folder / "results/metrics/stability.csv", index_col="feature")


def test_the_table_is_that_of_the_training_images_under_the_changed_masks(study):
    measured = []
    for path in sorted(study.glob("images/train/*/?.png")):
        mask = np.asarray(Image.open(path.with_stem(f"{path.stem}_mask")))[None] > 0
        masks = mask, *perturbed(mask, np.ones(3), 0.9, 0)
        measured.append([[*api.extract(path, each[0], {"features": FEATURES}).values()] for each in masks])
    found = stability(study)
    np.testing.assert_allclose(found["icc"], of(np.array(measured)).icc)
    assert set(found["cases"]) == {12}


def test_classifiers_see_only_the_stable_features(study):
    found, results = stability(study), study / "results"
    assert found["kept"].tolist() == (found["icc"] >= 0.75).tolist()
    assert found.at["shape_area", "kept"] and not found.at["shape_eccentricity", "kept"]
    assert set(api.load_model(results).about.columns) <= set(found.index[found["kept"]])
    assert {name for _, name in summary(results)} == {"", "all", "hist"}
    assert list(pd.read_parquet(results / "features.parquet"))[3:] == list(found.index)
    report = (results / "report.html").read_text()
    assert "on the 12 cases of the training part" in report and "figures/stability.svg" in report


def test_a_rerun_measures_only_what_is_new_and_off_leaves_nothing(study, tmp_path):
    folder = Path(shutil.copytree(study, tmp_path / "study"))

    def stored():
        return {path: path.stat().st_mtime_ns for path in folder.glob("results/features/*/*.perturbed.npy")}

    radloom("clean", folder / "results")
    before = stored()
    assert len(before) == 18
    save(folder / "images/test/normal/0.png", texture(99))
    planned = run(folder, "--set", "stability.measure=true", "--dry-run", command="features")
    assert "Would run: preprocess, extract, perturb, merge" in planned
    run(folder, "--set", "stability.measure=true", command="features")
    (new,) = dict(stored().items() - before.items())
    assert stability(folder)["kept"].all()
    pd.testing.assert_series_equal(stability(folder)["icc"], stability(study)["icc"])

    new.write_bytes(b"altered")
    assert "perturbed.npy" in radloom("verify", folder / "results", fails=True)
    run(folder, "--set", "stability.measure=true", command="features")
    radloom("verify", folder / "results")

    run(folder)
    radloom("clean", folder / "results")
    assert not stored() and not (folder / "results/metrics/stability.csv").exists()
    assert "Stability" not in (folder / "results/report.html").read_text()


def test_it_needs_masks(tmp_path):
    write_cohort(tmp_path / "images", 2)
    (tmp_path / "table.csv").write_text("label,a\n0,1\n1,2\n")
    asked = "--set", "stability.measure=true", "--dry-run"
    assert "measured without any" in radloom("run", "images", *asked, fails=True)
    assert "a feature table has none" in radloom("evaluate", "table.csv", *asked, fails=True)
