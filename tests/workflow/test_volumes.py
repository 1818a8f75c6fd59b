"""A PACS export from the first run to new patients: what is stored, what is audited and what is shown."""

import hashlib
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import radloom as api
from radloom.images.image import Image
from radloom.report.figures import planes
from support.running import Watch, radloom, rows
from support.series import AXIAL, Series, scan

SETTINGS = """
labels: labels.csv
mask_label: GTV
features: {families: [hist]}
evaluation: {classifiers: [naive_bayes], feature_sets: [all], folds: 2, repeats: 1}
"""
ONE = {"mask_label": "GTV", "features": {"families": ["hist"]}}


def write_patient(root, at, patient=None):
    values, mask = scan(at, contrast=200 * (at % 2))
    series = Series(values, patient=patient or f"SECRET{at}")
    outline = series.rtstruct if at % 4 < 2 else series.seg
    return series.write(root / f"p{at}/ct"), outline(root / f"p{at}/outline", {"GTV": mask, "Rest": ~mask})


def write_labels(folder, size):
    (folder / "labels.csv").write_text("patient,label\n" + "".join(f"p{at},{at % 2}\n" for at in range(size)))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volumes")
    for at in range(8):
        write_patient(folder / "export", at)
    write_labels(folder, 8)
    (folder / "settings.yaml").write_text(SETTINGS)
    radloom("run", "export", "--config", "settings.yaml", cwd=folder)
    return folder


def test_a_series_is_audited_by_all_of_its_files_and_no_id_is_stored(study):
    row = rows(study / "results/samples.csv")[1]
    assert (row["image"], row["mask"], row["image_files"], row["slices"]) == (
        "p1/ct",
        "p1/outline",
        "10",
        "10",
    )
    hashes = {
        path: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (study / "export/p1").rglob("*")
        if path.is_file()
    }
    slices = sorted(sha256 for path, sha256 in hashes.items() if path.parent.name == "ct")
    assert row["sha256"] == hashlib.sha256("".join(f"{each}\n" for each in slices).encode()).hexdigest()
    assert (
        json.loads((study / "results" / row["array"]).with_suffix(".json").read_text())["source_files_sha256"]
        == slices
    )
    said = radloom("explain", "results", "p1/ct", cwd=study)
    assert all(f"{sha256}  {path.relative_to(study / 'export')}" in said for path, sha256 in hashes.items())
    assert "match their recorded hashes" in radloom("verify", "results", cwd=study)
    stored = b"".join(path.read_bytes() for path in (study / "results").rglob("*") if path.is_file())
    assert not re.search(rb"(?i)secret|1\.2\.826\.0\.1", stored)


def test_the_functions_give_the_runs_features(study):
    table = pd.read_parquet(study / "results/features.parquet").set_index("image_id")
    pairs = [(study / f"export/p{at}/ct", study / f"export/p{at}/outline") for at in (1, 2)]
    features = api.extract(*pairs[0], ONE)
    right = table.loc[["p1/ct", "p2/ct"], list(features)].to_numpy()
    assert np.array_equal(list(features.values()), right[0], equal_nan=True)
    assert np.array_equal(api.FeatureExtractor(ONE).fit_transform(pairs), right, equal_nan=True)


def test_a_model_scores_series_and_knows_its_own(study):
    new = [
        write_patient(Path("new"), at, patient) for at, patient in ((20, None), (21, None), (23, "SECRET3"))
    ]
    model = api.load_model(study / "results")
    for given in ("new", new, [Path(f"new/p{at}") for at in (20, 21, 23)]):
        scored = model.predict(given)
        assert list(scored["predicted"]) == ["0", "1", "1"] and list(scored["in_training"]) == [
            "",
            "",
            "p3/ct",
        ]
    assert list(model.predict("new/p21")["image_id"]) == ["ct"]
    new[0][1].rename(new[0][0] / "outline")
    assert list(model.predict(new[0][0])["image_id"]) == ["ct"]


def test_the_report_shows_three_planes(study):
    assert "Volumes in three planes" in (study / "results/report.html").read_text()
    drawn = (study / "results/figures/planes.svg").read_text()
    assert all(name in drawn for name in ("Axial", "Coronal", "Sagittal")) and drawn.count("<image") == 6
    assert drawn.lower().count("stroke: #e69f00") >= 6


def test_each_plane_is_upright_and_to_scale_however_the_volume_is_stored():
    grey, mask = np.zeros((10, 20, 30), np.float32), np.zeros((10, 20, 30), bool)
    mask[7:9, 2:6, 3:9] = True  # superior, anterior and on the patient's right
    grey[mask] = 255
    stored = AXIAL[:, [2, 0, 1, 3]] * [-1, 1, 1, 1]
    cuts = planes.cuts(
        Image(np.moveaxis(grey, 2, 0)[::-1], stored),
        *(np.moveaxis(each, 2, 0)[::-1] for each in (grey, mask)),
    )
    assert [cut.pixel for cut in cuts] == [(0.8, 0.8), (2.5, 0.8), (2.5, 0.8)]
    assert [np.argwhere(cut.region)[0].tolist() for cut in cuts] == [[2, 3], [1, 3], [1, 2]]
    assert all(np.array_equal(cut.grey > 0, cut.region) for cut in cuts)
    red, _, blue = np.asarray(PIL.Image.open(io.BytesIO(planes.card(cuts))), int).T
    outline = red - blue > 100
    assert outline[:192].any() and outline[192:, :96].any() and outline[192:, 96:].any()


def test_a_new_patient_or_a_changed_slice_measures_that_patient_alone(study, tmp_path):
    copy = Path(shutil.copytree(study, tmp_path / "copy"))
    watch = Watch(copy / "results")
    write_patient(copy / "export", 8)
    write_labels(copy, 9)
    changed = copy / "export/p0/ct/IM009"
    changed.write_bytes(changed.read_bytes()[:-2] + b"\1\1")
    (copy / "export/p1/ct/IM003").rename(copy / "export/p1/ct/A")
    assert "2 new, 7 cached" in radloom("features", "export", "--config", "settings.yaml", cwd=copy)
    assert watch.computed()[1] == 2


def test_a_model_of_pictures_scores_a_series_slice_by_slice(finished):
    Series(scan()[0], modality="MR").write("new")
    assert len(api.load_model(finished / "results").predict("new")) == 10
