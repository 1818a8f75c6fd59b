"""A study of volumes with masks, from its files to a prediction."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import radloom as api
from radloom import probes
from radloom.settings import load
from support.cohorts import disc, texture
from support.volumes import lesion, placed, write_lesions

SETTINGS = {
    "preprocess": {"resegment": [-1000, 400], "outlier_sigma": 3},
    "features": {"bins": {"width": 25}},
    "evaluation": {"classifiers": ["logistic"], "feature_sets": {"all": ["*"]}, "repeats": 1, "folds": 2},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volumes")
    api.run(write_lesions(folder / "nodules"), folder / "results", SETTINGS, cores=1)
    return folder


def test_the_table_has_ibsis_features_with_their_codes_and_gaps(study):
    table = pd.read_parquet(study / "results/features.parquet").set_index("image_id").iloc[:, 2:]
    codes = pd.read_csv(study / "results/features_dictionary.csv", index_col="column")["ibsi_code"].dropna()
    assert len(table) == 16 and len(codes) == 169 + 23 + 4
    assert (codes["morph_volume"], codes["hist_mean"], codes["glcm_d1_contrast"]) == ("RNU0", "Q4LE", "ACUI")
    assert np.isnan(table.loc["2.nii", "morph_pca_flatness"]) or np.isnan(table.loc["2.nii", "fft_slope"])
    assert table.loc["1.nii"].notna().all() and table.loc["4.nii", "morph_volume"] > 0
    found = api.extract(study / "nodules/2.nii", study / "nodules/2_mask.nii", SETTINGS)
    np.testing.assert_equal(found, table.loc["2.nii"].to_dict())
    pairs = [(study / f"nodules/{at}.nii", study / f"nodules/{at}_mask.nii") for at in (1, 3, 4)]
    step = api.FeatureExtractor(SETTINGS).fit(pairs)
    np.testing.assert_equal(
        step.transform(pairs), table.loc[["1.nii", "3.nii", "4.nii"], step.get_feature_names_out()].to_numpy()
    )


def test_the_methods_state_every_step(study):
    page = " ".join((study / "results/report.html").read_text().replace("&#39;", "'").split())
    for phrase in (
        "pixels of 0.7 mm, in slices 2 mm apart",
        "isotropic voxels of 1 mm by linear interpolation",
        "aligned by centre with the mask's bounding box",
        "at least half inside",
        "at least -1000 and at most 400, and then to values within 3 standard deviations",
        "fixed bin size of 25, starting at -1000",
        "each of 13 directions and then averaged",
        "distances [1], 13 directions",
    ):
        assert phrase in page
    assert "slice by slice" not in page and "32 levels" not in page


def test_the_model_scores_new_lesions_down_to_one_voxel(study):
    speck = np.zeros((56, 60, 24), np.uint8)
    speck[20, 20, 9] = 1
    new = [lesion(50, radius=2.5), lesion(51, radius=5), (lesion(52)[0], speck)]
    scores = api.load_model(study / "results").predict([tuple(placed(pair)) for pair in new])
    assert (
        list(scores["predicted"][:2]) == ["benign", "malignant"]
        and scores["probability_malignant"].notna().all()
    )


def test_its_probe_notices_a_change_to_the_resampling(study, monkeypatch):
    monkeypatch.setattr("radloom.images.resampling.HALF", 0.3)
    with pytest.raises(api.RadloomError, match=r"For a 3D volume in millimetres.*Run the study again"):
        api.load_model(study / "results").predict([tuple(placed(lesion()))])


@pytest.mark.parametrize("kind", [kind for kind in probes.KINDS if kind.startswith("3D")])
def test_a_probe_gives_a_value_for_every_family(kind):
    columns = ["morph_volume", "cm_contrast", "gabor_s1_o1_mean", "margin3d_step", "loc_peak_glob"]
    values = probes.measure_probe(kind, load({}).for_masked(volumes=True), True, columns)
    assert len(values) == len(columns) and np.isfinite(values).all()


def test_the_baseline_sees_a_slice_spacing_that_gives_the_class_away(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for at in range(12):
        (part := folder / ("benign", "malignant")[at % 2]).mkdir(exist_ok=True)
        (image,) = placed(lesion(at, (16, 16, 6))[:1], np.diag([0.7, 0.7, 2 + at % 2, 1]))
        image.to_filename(part / f"{at}.nii")
    settings = {"preprocess": {"size": "native"}, "features": {"families": ["hist"]}, "copies": "identical"}
    api.run(folder, tmp_path / "results", settings | {"evaluation": SETTINGS["evaluation"]}, cores=1)
    summary = pd.read_csv(tmp_path / "results/metrics/summary.csv")
    assert summary[(summary == "metadata").any(axis=1)]["auc"].tolist() == [1]


def test_pictures_never_load_numba(tmp_path):
    np.save("image.npy", texture(0))
    np.save("mask.npy", disc((48, 48), 12))
    program = (
        "import radloom, sys; radloom.extract('image.npy', 'mask.npy'); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
