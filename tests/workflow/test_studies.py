"""Whole studies, through the real commands."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import radloom as api
from support import dicom
from support.cohorts import disc, save, texture, write_cohort
from support.running import BIN, QUICK, call, quick, radloom, rows, summary

DESIGN = "preprocess extract merge split evaluate summarise model report"


def test_the_rule_graph_shows_the_design(tmp_path):
    graph = call(
        BIN / "snakemake", "--rulegraph", "--config", f"output={tmp_path}/out", "--snakefile", api.SNAKEFILE
    )
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[one], names[other]) for one, other in re.findall(r"(\d+) -> (\d+)", graph)}
    assert set(zip(DESIGN.split(), DESIGN.split()[1:], strict=False)) <= edges


def test_plain_snakemake_gives_the_numbers_of_the_python_api(tmp_path):
    names = ["a b", "{x}", "$(touch hit)", "it's", "=1+1", "眼,é"]
    for at, name in enumerate(names):
        save(tmp_path / f"in put/{name}.png", texture(at, (70, 90)))
        save(tmp_path / f"in put/{name}_mask.png", disc((70, 90), 15 + at))
    config = (f"input={tmp_path}/in put", f"output={tmp_path}/out {{put}}", "mode=features")
    call(BIN / "snakemake", "--cores", "all", "--config", *config, "--snakefile", api.SNAKEFILE)
    table = pd.read_parquet(tmp_path / "out {put}/features.parquet")
    assert list(table["image_id"]) == sorted(f"{name}.png" for name in names)
    for name, (_, found) in zip(table["image_id"], table.iloc[:, 3:].iterrows(), strict=True):
        image = tmp_path / "in put" / name
        assert found.to_dict() == api.extract(image, image.with_stem(f"{image.stem}_mask"))
    samples = rows(tmp_path / "out {put}/samples.csv")
    assert "'=1+1.png" in {row["image_id"] for row in samples}
    assert np.load(tmp_path / "out {put}" / samples[0]["mask_array"]).sum() == table["shape_area"][0]
    assert [row["column"] for row in rows(tmp_path / "out {put}/features_dictionary.csv")] == list(table)


def test_three_classes_under_the_users_split(tmp_path):
    classes = ("a", "b", "c")
    write_cohort(tmp_path / "in/train", 8, classes)
    write_cohort(tmp_path / "in/test", 3, classes, seed=1)
    save(tmp_path / "in/train/a/leaked.png", texture([1, 0, 0])[:, ::-1])
    (tmp_path / "quick.yaml").write_text(QUICK)
    radloom("run", "in", "--config", "quick.yaml")
    results = tmp_path / "results"
    assert [row["image_id"] for row in rows(results / "metrics/left_out.csv")] == ["train/a/leaked.png"]
    tested = [row for row in rows(results / "predictions.csv") if row["classifier"] == "selected"]
    assert len(tested) == 9 and all(row["image_id"].startswith("test/") for row in tested)
    assert {row["class"] for row in rows(results / "metrics/classes.csv")} == set(classes)
    saved = api.load_model(results).predict(tmp_path / "in/test")
    assert list(saved["probability_b"]) == pytest.approx([float(row["probability_b"]) for row in tested])


def test_the_mammography_preset(tmp_path):
    write_cohort(tmp_path / "in", 8, ("normal", "malignant"))
    small = (
        "preprocess.size=128",
        "evaluation.folds=2",
        "evaluation.repeats=1",
        "evaluation.trees=20",
        "evaluation.tree_counts=[1,10,20]",
    )
    radloom("run", "in", "--preset", "mammography", *(f"--set={item}" for item in small))
    tables = {path.stem: rows(path) for path in (tmp_path / "results/metrics/tables").iterdir()}
    sizes = {"classifiers": 7, "fourier_ablation": 5, "feature_search": 19, "bagging_trees": 3, "knn_k": 8}
    assert {name: len(table) for name, table in tables.items()} == sizes
    scores = {
        name: float(row["accuracy"])
        for (who, name), row in summary(tmp_path / "results").items()
        if who == "bagging"
    }
    for row in tables["feature_search"][:-1]:
        assert float(row["accuracy_change"]) == pytest.approx(scores[row["feature_set"]] - scores["ten"])
    assert "classify__max_leaf_nodes" in json.loads(
        rows(tmp_path / "results/metrics/tree.csv")[0]["parameters"]
    )


def test_the_brain_mri_preset(tmp_path):
    write_cohort(tmp_path / "in", 14)
    small = ("preprocess.size=48", "evaluation.train_counts={normal: 3, tumour: 11}", "evaluation.repeats=2")
    radloom("run", "in", "--preset", "brain-mri", *(f"--set={item}" for item in small))
    results = tmp_path / "results"
    assert [row["configurations"] for row in rows(results / "metrics/tables_compared.csv")] == [
        "1",
        "3",
        "40",
    ]
    assert {(row["train"], row["test"]) for row in rows(results / "metrics/svm_linear.csv")} == {("14", "14")}
    assert len(rows(results / "metrics/feature_values.csv")) == 28
    assert len(list(results.glob("logs/jobs/evaluate*"))) == 2
    wanted = {"wavelets", "filter_bank", "responses_1", "responses_2", "gabor_scores"}
    assert wanted <= {path.stem for path in (results / "figures").iterdir()}


@pytest.mark.parametrize("squared", [False, True])
def test_the_brain_studys_printed_features(shared, squared, tmp_path):
    path = shared / "reference/brain-study-features.csv"
    if squared:
        table = pd.read_csv(path)
        table.loc[table["label"] == "abnormal", "gabor_1_variance"] **= 2
        table.to_csv(path := tmp_path / "squared.csv", index=False)
    (tmp_path / "study.yaml").write_text("""
        evaluation:
          {classifiers: [svm_linear], tune: false, balance: false,
           feature_sets: [raw, dwt_h, dwt_v, dwt_d, gabor_1],
           train_counts: {normal: 3, abnormal: 11}, repeats: 100}
    """)
    radloom("evaluate", path, "--config", "study.yaml")
    accuracy = {
        name: float(row["accuracy"]) for (_, name), row in summary(tmp_path / "results").items() if name
    }
    if not squared:
        assert accuracy.pop("gabor_1") == 1
    assert list(accuracy.values()) == pytest.approx([0.81] * (4 + squared), abs=0.02)


def test_repeated_rows_of_a_table_stay_on_one_side(tmp_path):
    table = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(40, 8))).add_prefix("f").assign(label=[0, 1] * 20)
    )
    pd.concat([table] * 3).to_csv(tmp_path / "thrice.csv", index=False)
    said = radloom("evaluate", "thrice.csv", "--set", "evaluation={classifiers: [knn], repeats: 1}")
    assert "120 images in 40 groups" in said and "No better than chance" in said


def test_each_site_gets_its_scores_and_a_dry_run_reads_the_table(tmp_path):
    y, site = np.arange(60) % 2, np.repeat(["Bern", "Oslo"], 30)
    x = np.random.default_rng(0).normal(size=60) + 9 * y
    pd.DataFrame({"f": x, "label": y, "centre": site}).to_csv(tmp_path / "sites.csv")
    assert "no column 'nonesuch'" in radloom("evaluate", "sites.csv", "-n", "--label", "nonesuch", fails=True)
    radloom("evaluate", "sites.csv", "--set", "evaluation={classifiers: [naive_bayes], scheme: site}")
    scores = rows(tmp_path / "results/metrics/sites.csv")
    assert [(row["site"], row["auc"]) for row in scores[-2:]] == [("Bern", "1.0"), ("Oslo", "1.0")]
    assert "<td>Oslo</td>" in (tmp_path / "results/report.html").read_text()


def test_features_that_carry_only_the_hospital_are_no_better_than_the_site(tmp_path):
    random, site = np.random.default_rng(0), np.arange(200) % 2
    table = pd.DataFrame(random.normal(size=(200, 6)) + site[:, None]).add_prefix("f")
    table["label"] = np.where(random.random(200) < 0.8, site, 1 - site)
    table.assign(site=np.array(["Bern", "Oslo"])[site]).to_csv(tmp_path / "sites.csv", index=False)
    radloom("evaluate", "sites.csv", "--set", "evaluation={classifiers: [logistic], repeats: 1}")
    assert (tmp_path / "results/metrics/verdict.txt").read_text().startswith("No better than the site.")
    assert float(summary(tmp_path / "results")["metadata", ""]["auc"]) == pytest.approx(0.8, abs=0.06)
    assert "AUC of the site" in (tmp_path / "results/report.html").read_text()


def test_lung_survival_is_no_better_than_the_site(shared, tmp_path):
    settings = ("--set", "positive=dead", "--set", "evaluation.classifiers=[logistic]")
    radloom("evaluate", shared / "data/lung-survival.csv", *settings)
    assert (tmp_path / "results/metrics/verdict.txt").read_text().startswith("No better than the site.")
    assert float(summary(tmp_path / "results")["metadata", ""]["auc"]) == pytest.approx(0.71, abs=0.01)


def test_a_linear_svm_separates_the_brain_studys_gabor_features(shared, tmp_path):
    table = pd.read_csv(shared / "reference/brain-study-features.csv").filter(regex="^(label|gabor_1)")
    table.to_csv(tmp_path / "apart.csv", index=False)
    radloom("evaluate", "apart.csv", "--set", "evaluation.classifiers=[svm_linear]")
    scores = summary(tmp_path / "results")
    assert [float(scores["svm_linear", "all"][name]) for name in ("auc", "accuracy")] == [1, 1]
    assert scores["metadata", ""]["auc"] == ""
    saved = api.load_model(tmp_path / "results").predict(tmp_path / "apart.csv")
    assert list(saved["predicted"]) == list(table["label"])


def test_the_verdict_says_when_no_patient_is_known(finished):
    assert "No patient is known" in (finished / "results/metrics/verdict.txt").read_text().splitlines()[0]
    assert "No patient is known" not in quick("run", finished, r"--set=patient=(\d+)\.png")


def test_millimetres_and_pixels_never_share_a_column(tmp_path):
    for at in range(8):
        path = tmp_path / "in" / ("no", "yes")[at % 2] / f"{at}.dcm"
        dicom.write(path, dicom.dataset(texture(at), PixelSpacing=[0.5, 0.5]))
        save(path.with_name(f"{at}_mask.png"), disc((48, 48), 10 + at % 2))
    settings = {"features": {"families": ["shape"]}, "evaluation": {"classifiers": ["knn"], "repeats": 1}}
    model = api.load_model(api.run("in", settings=settings).out)
    with pytest.raises(
        api.RadloomError, match="lengths would be in pixels, but the model's are in millimetres"
    ):
        model.predict([(texture(0), disc((48, 48), 10))])

    dicom.write(tmp_path / "in/no/0.dcm", dicom.dataset(texture(0)))
    with pytest.raises(
        api.RadloomError, match=r"pixels for 1 image \(no/0\.dcm\) and millimetres for 7 images"
    ):
        api.run("in", settings=settings)
    table = api.run("in", settings=settings | {"mode": "features", "preprocess": {"lengths": "pixels"}})
    areas = pd.read_parquet(table.paths["features.parquet"])["shape_area"]
    assert set(areas) == {disc((48, 48), radius).sum() for radius in (10, 11)}
