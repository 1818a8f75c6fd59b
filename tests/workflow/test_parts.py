"""A study of cases that have several scans, regions or channels, from the sheet to `predict`."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import radloom as api
from radloom.spreadsheet import rows_to_csv
from support import dicom
from support.cohorts import disc, save, texture
from support.running import QUICK, Watch, radloom, rows, summary

REGIONS = {"core": 1, "rim": 2}
SETTINGS = {"preprocess": {"size": 48}, "features": {"families": ["hist", "glcm"]}}
PARTS = ["T1_core", "T1_rim", "T2_core", "T2_rim"]
OUTLINE = 2 * disc((48, 48), 16).astype(np.uint8) - disc((48, 48), 9)


def write_cases(folder, patients, seed=0):
    """Only the core of T2 shows the lesion. Returns the sheet's rows."""
    listed = []
    for number in range(patients):
        name, ill = f"s{seed}p{number:02}", number % 2
        save(folder / f"{name}_roi.png", OUTLINE)
        for at, scan in enumerate(("T1", "T2")):
            save(folder / f"{name}_{scan}.png", texture([seed, number, at], lesion=70 * ill * at))
            cells = (f"{name}_{scan}.png", f"{name}_roi.png", name, scan, ("normal", "tumour")[ill])
            listed.append(dict(zip(("image", "mask", "patient", "scan", "label"), cells, strict=True)))
    return listed


def run(folder, listed, *arguments, command="run", **options):
    (folder / "sheet.csv").write_bytes(rows_to_csv(listed))
    (folder / "quick.yaml").write_text(f"{QUICK}mask_label: {REGIONS}")
    return radloom(command, "sheet.csv", "--config", "quick.yaml", *arguments, cwd=folder, **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Four tumours lack T1, p02 has no rim, and the T2 of p04 is that of p06."""
    folder = tmp_path_factory.mktemp("parts")
    every = write_cases(folder, 16)
    listed = [row for row in every if row["image"] not in {f"s0p{n:02}_T1.png" for n in (1, 3, 5, 7)}]
    save(folder / "s0p02_roi.png", (OUTLINE == 1).astype(np.uint8))
    shutil.copy(folder / "s0p06_T2.png", folder / "s0p04_T2.png")
    said = run(folder, listed, "--set", "evaluation.classifiers=[logistic]")
    table = pd.read_parquet(folder / "results/features.parquet").set_index("image_id")
    return SimpleNamespace(
        folder=folder, results=folder / "results", every=every, listed=listed, said=said, table=table
    )


def test_each_part_has_the_columns_that_it_would_have_alone(study):
    assert len(study.table) == 16
    for scan in ("T1", "T2"):
        for region, label in REGIONS.items():
            files = study.folder / f"s0p09_{scan}.png", study.folder / "s0p09_roi.png"
            alone = api.extract(*files, SETTINGS | {"mask_label": label})
            assert {name: study.table.at["s0p09", f"{name}__{scan}_{region}"] for name in alone} == alone
    described = {row["column"]: row for row in rows(study.results / "features_dictionary.csv")}
    assert list(described)[1:] == list(study.table)
    assert described["hist_mean__T2_rim"]["family"] == "hist"
    assert described["hist_mean__T2_rim"]["description"].endswith("(scan T2, region rim)")


def test_what_is_missing_is_empty_and_the_baseline_sees_it(study):
    empty = study.table[[f"hist_mean__{part}" for part in PARTS]].isna()
    assert empty.loc["s0p01"].tolist() == [True, True, False, False]
    assert empty.loc["s0p02"].tolist() == [False, True, False, True]
    assert empty.to_numpy().sum() == 10
    assert "Missing in 5 cases of 16" in study.said
    assert rows(study.results / "samples.csv")[2]["missing_parts"] == "T1_rim;T2_rim"
    scores = summary(study.results)
    assert float(scores["logistic", "all"]["auc"]) > 0.9
    assert float(scores["metadata", ""]["auc"]) > 0.6  # the files are otherwise all alike


def test_a_copy_in_any_scan_ties_its_cases(study):
    groups = study.table["group"]
    assert groups["s0p04"] == groups["s0p06"]
    assert groups.nunique() == 15


def test_the_report_and_the_audit_cover_every_part(study):
    report = (study.results / "report.html").read_text()
    assert "each scan (T1, T2) and each region: core (label 1) and rim (label 2)" in report
    assert "Scans, channels and regions" in report
    told = radloom("explain", study.results, "s0p09")
    assert all(name in told for name in ("s0p09_T1.png", "s0p09_T2.png", "s0p09_roi.png", "rim"))


def test_a_new_scan_is_the_only_one_measured(study, tmp_path):
    folder = shutil.copytree(study.folder, tmp_path / "study")
    results = folder / "results"
    radloom("clean", results)
    watch = Watch(results)
    added = next(row for row in study.every if row["image"] == "s0p01_T1.png")
    assert "1 new, 28 cached" in run(folder, [added, *study.listed[::-1]], command="features")
    assert watch.computed() == (4, 2, 0)  # an array and a mask for each region
    last = rows(results / "parts.csv")[-1]["array"]
    (results / last).write_bytes(b"altered")
    assert last in radloom("verify", results, fails=True)


def test_new_cases_are_scored_from_a_sheet_or_a_frame(study, tmp_path):
    listed = write_cases(tmp_path, 6, seed=1)[1:]
    shutil.copy(study.folder / "s0p09_T2.png", tmp_path / "s1p05_T2.png")
    (tmp_path / "new.csv").write_bytes(rows_to_csv(listed))
    assert "Missing in 1 case of 6" in radloom("predict", study.results, "new.csv", "--out", "scored.csv")
    scored = pd.read_csv("scored.csv", keep_default_na=False)
    assert scored["predicted"].tolist() == ["normal", "tumour"] * 3
    assert scored["in_training"].tolist() == [""] * 5 + ["s0p09"]

    frame, model = pd.DataFrame(listed[::-1]), api.load_model(study.results)
    measured = model.measure(study.folder / "sheet.csv", [], 1).features
    np.testing.assert_array_equal(measured, study.table[model.about.columns])
    frame["scan"] = frame["scan"].str.lower()
    for role in ("image", "mask"):
        frame[role] = [np.asarray(Image.open(name)) for name in frame[role]]
    with pytest.warns(UserWarning, match="Missing in 1 case"):
        given = model.predict(frame).sort_values("image_id")
    assert given["probability_tumour"].tolist() == pytest.approx(scored["probability_tumour"], abs=1e-5)
    with pytest.raises(api.RadloomError, match="needs the scans T1, T2"):
        model.predict([("s1p01_T1.png", "s1p01_roi.png")])
    with pytest.raises(api.RadloomError, match="has no scan 'FLAIR'"):
        model.predict(pd.DataFrame(listed).replace("T1", "FLAIR"))


def test_a_bad_scan_stops_the_run_or_counts_as_missing(tmp_path):
    listed = write_cases(tmp_path, 2)
    (tmp_path / "s0p00_T1.png").write_bytes(b"no picture")
    assert "1 image cannot be used:\n  s0p00_T1.png" in run(tmp_path, listed, command="features", fails=True)
    run(tmp_path, listed, "--set", "on_bad_image=skip", command="features")
    assert [row["status"] for row in rows("results/parts.csv")] == ["skipped"] * 2 + ["ok"] * 6
    assert len(pd.read_parquet("results/features.parquet")) == 2


def test_a_region_that_no_mask_has_is_refused(tmp_path):
    said = run(
        tmp_path, write_cases(tmp_path, 2), "--set", "mask_label=[1, 7]", command="features", fails=True
    )
    assert "No case has the region '7'" in said


def test_units_may_differ_between_scans_but_not_within_one(tmp_path):
    listed = write_cases(tmp_path, 2)
    for number, row in enumerate(listed[::2]):
        made = dicom.dataset(
            texture(number).astype(np.int16), Modality="CT", RescaleSlope=1, RescaleIntercept=0
        )
        row["image"] = dicom.write(tmp_path / f"{number}.dcm", made).name
    run(tmp_path, listed, command="features")
    listed[0]["image"] = "s0p00_T1.png"
    assert "The T1 scans' " in run(tmp_path, listed, command="features", fails=True)


def test_channels_and_regions_in_python():
    planes = [texture(seed) for seed in range(3)]
    settings = SETTINGS | {"mask_label": [1, 3], "preprocess": {"channel": ["red", "blue"]}}
    found = api.extract(np.dstack(planes), OUTLINE, settings)
    blue = api.extract(planes[2], OUTLINE == 1, {"features": SETTINGS["features"]})
    assert {name: found[f"{name}__blue_1"] for name in blue} == pytest.approx(blue)
    assert np.isnan(found["hist_mean__red_3"])
    extractor = api.FeatureExtractor(settings)
    np.testing.assert_array_equal(
        extractor.fit_transform([(np.dstack(planes), OUTLINE)]), [[*found.values()]]
    )
    assert extractor.get_feature_names_out().tolist() == list(found)
