"""`radloom predict`, and the Python API."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import radloom as api
from support import dicom
from support.cohorts import disc, save, texture, write_cohort
from support.running import call, radloom, rows


def test_a_model_copied_alone_scores_an_external_test(finished, tmp_path):
    shutil.copytree(finished / "results/model", tmp_path / "alone")
    write_cohort(tmp_path / "new", 6, seed=1)
    shutil.copy(finished / "images/normal/04.png", tmp_path / "new/normal/seen.png")
    save(tmp_path / "new/normal/stripes.png", np.tile(np.uint8([0, 255]), (48, 24)))
    shutil.rmtree(finished)
    said = radloom("predict", "alone", "new", "--out", "out.csv")
    scored = {row["image_id"]: row for row in rows(tmp_path / "out.csv")}
    assert list(scored["normal/00.png"])[:4] == [
        "image_id",
        "predicted",
        "probability_normal",
        "probability_tumour",
    ]
    assert {name: row["in_training"] for name, row in scored.items() if row["in_training"]} == {
        "normal/seen.png": "normal/04.png"
    }
    assert (scored["normal/stripes.png"]["unusual"], scored["normal/seen.png"]["unusual"]) == (
        "True",
        "False",
    )
    (metrics,) = rows(tmp_path / "out_metrics.csv")
    assert metrics["images_scored"] == "13" and float(metrics["auc"]) > 0.8 and "External test" in said

    frame = api.load_model("alone").predict([tmp_path / "new/tumour/00.png", texture([1, 1, 0], lesion=70)])
    assert list(frame["probability_tumour"]) == pytest.approx(
        [float(scored["tumour/00.png"]["probability_tumour"])] * 2
    )


def test_predict_replaces_no_file_of_the_users(finished):
    before = (finished / "quick.yaml").read_text()
    assert "Choose another --out" in radloom(
        "predict", "results", "images", "--out", "quick.yaml", cwd=finished, fails=True
    )
    assert (finished / "quick.yaml").read_text() == before


def test_a_model_from_a_later_radloom_says_so(finished):
    path = finished / "results/model/model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(api.RadloomError, match="Upgrade radloom"):
        api.load_model(finished / "results")


def test_the_transformer_works_in_a_pipeline(tmp_path):
    paths = sorted(write_cohort(tmp_path, 6).rglob("*.png"))
    labels, settings = [path.parent.name for path in paths], {"features": {"families": ["hist", "fft"]}}
    pipeline = clone(make_pipeline(api.FeatureExtractor(settings), StandardScaler(), LogisticRegression()))
    pipeline.set_output(transform="pandas").fit(paths[::2], labels[::2])
    assert pipeline.score(paths[1::2], labels[1::2]) == 1
    assert pipeline[0].transform(paths[:1]).iloc[0].to_dict() == api.extract(paths[0], None, settings)
    pairs = pd.DataFrame(
        {"image": paths[:2], "mask": save(tmp_path / "mask.png", disc((48, 48), 15))}, index=[7, 9]
    )
    masked = api.FeatureExtractor().set_output(transform="pandas").fit_transform(pairs)
    assert masked["shape_area"].to_dict() == dict.fromkeys((7, 9), disc((48, 48), 15).sum())


def test_importing_and_help_load_nothing_heavy():
    program = "import sys, radloom, radloom.cli; print(*sys.modules)"
    assert not {"numpy", "pydantic", "snakemake"} & set(call(sys.executable, "-c", program).split())
    assert "evaluate" in radloom("--help")


def test_an_external_test_knows_dicom_patients(finished):
    for at in range(4):
        dicom.write(finished / f"new/normal/{at}.dcm", dicom.dataset(texture(at), PatientID=f"P{at // 2}"))
    batch = api.load_model(finished / "results").measure(finished / "new", [], 1)
    assert [case.ties.patient for case in batch.likenesses.cases] == ["normal/0.dcm"] * 2 + [
        "normal/2.dcm"
    ] * 2


def test_an_external_table_keeps_coarse_rows_and_sets_training_patients_apart(tmp_path):
    for name, first in (("old", 0), ("new", 30)):
        grades = pd.DataFrame(np.random.default_rng(first).integers(3, size=(40, 2)), columns=["f", "g"])
        ids = range(first, first + 40)
        grades.assign(id=[f"{name}{at}" for at in ids], patient=ids, label=[0, 1] * 20).to_csv(f"{name}.csv")
    radloom("evaluate", "old.csv", "--set", "evaluation={classifiers: [naive_bayes], repeats: 1}")
    assert "Training had 10 patient ids" in radloom("predict", "results", "new.csv", "--out", "out.csv")
    assert [row["images_scored"] for row in rows(tmp_path / "out_metrics.csv")] == ["30", "40"]
    assert "Seen in training: 40 images" in radloom("predict", "results", "old.csv", "--out", "out.csv")
    assert not (tmp_path / "out_metrics.csv").exists()

    pd.read_csv("out.csv").assign(mine=1).to_csv("out.csv", index=False)
    assert "Choose another --out" in radloom("predict", "results", "new.csv", "--out", "out.csv", fails=True)


def test_one_colour_array_is_one_image_and_a_missing_file_is_a_bad_one(finished):
    assert len(api.load_model(finished / "results").predict(np.dstack([texture(0)] * 3))) == 1
    with pytest.raises(api.RadloomError, match="cannot be opened"):
        api.extract("absent.png")
