"""One study with covariates, sites, ComBat and an operating point, and then its external test."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import radloom as api
from support.cohorts import write_cohort
from support.running import QUICK, radloom, rows, summary

SETTINGS = """
covariates: [age, smoker]
evaluation:
  classifiers: [ridge, naive_bayes]
  feature_sets: [all]
  folds: 3
  repeats: 2
  harmonise: site
  operating_point: {sensitivity: 0.8}
"""


def cohort(seed, size, sites):
    """Two rows for each patient. Age and the features each tell something of their own."""
    random = np.random.default_rng(seed)
    age, own = random.normal(size=(2, size))
    patients = pd.DataFrame(
        {
            "patient": [f"P{seed}-{at}" for at in range(size)],
            "label": np.where(random.random(size) < expit(age + 2.5 * own), "dead", "alive"),
            "site": random.choice(sites, size),
            "age": np.where(random.random(size) < 0.1, np.nan, (60 + 10 * age).round()),
            "smoker": random.choice(["<b>yes</b>", "no", ""], size),
        }
    )
    table = patients.loc[patients.index.repeat(2)].reset_index(drop=True)
    shift = 4.0 * (table["site"] == "south")
    return table.assign(
        **{f"glcm_{at}": own.repeat(2) + shift + random.normal(size=2 * size) for at in range(6)}
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinical")
    cohort(0, 160, ["north", "south"]).to_csv(folder / "table.csv", index=False)
    (folder / "study.yaml").write_text(SETTINGS)
    return folder / "results", radloom("evaluate", "table.csv", "--config", "study.yaml", cwd=folder)


def test_the_verdict_is_about_what_the_images_add(study):
    results, printed = study
    auc = {name: float(row["auc"]) for (name, _), row in summary(results).items()}
    assert 0.5 < auc["clinical"] < auc["images"] < auc["selected"]
    (gain,) = rows(results / "metrics/gain.csv")
    assert float(gain["auc_change"]) == pytest.approx(auc["selected"] - auc["clinical"])
    assert "Supported. The images add to the covariates." in printed
    patients = {row["classifier"]: float(row["auc"]) for row in rows(results / "metrics/patients.csv")}
    assert f"Per patient, the AUC is {patients['selected']:.3f}" in printed
    assert {row["site"] for row in rows(results / "metrics/sites.csv")} == {"north", "south"}
    page = (results / "report.html").read_text()
    assert all(
        part in page
        for part in ("Per site", "Covariates by class", "Decision curve", "ComBat", "&lt;b&gt;yes")
    )


def test_the_scores_can_be_recomputed_from_the_predictions(study):
    results = study[0]
    said = pd.read_csv(results / "predictions.csv").query("classifier == 'selected'")
    said = said.merge(pd.read_csv(results / "metrics/selected.csv")[["repeat", "fold", "threshold"]])
    dead, called = said["label"] == "dead", said["predicted"] == "dead"
    assert (called == (said["probability_dead"] >= said["threshold"])).all()
    folds = [
        (part["label"] == "dead", part["probability_dead"]) for _, part in said.groupby(["repeat", "fold"])
    ]
    auc = np.average(
        [roc_auc_score(*fold) for fold in folds], weights=[y.sum() * (~y).sum() for y, _ in folds]
    )
    assert float(summary(results)["selected", ""]["auc"]) == pytest.approx(auc)
    point = pd.read_csv(results / "metrics/operating_point.csv", index_col="classifier").loc["selected"]
    assert (point["ppv"], point["npv"]) == pytest.approx((dead[called].mean(), 1 - dead[~called].mean()))
    assert point["sensitivity"] == pytest.approx(0.8, abs=0.06)


def test_an_external_test_has_its_own_report_and_a_row_per_patient(study, tmp_path):
    new = cohort(1, 100, ["North", "south"])
    new.assign(label=new["label"].replace("dead", "deceased")).to_csv("new.csv", index=False)
    printed = radloom("predict", study[0], "new.csv", "--out", "s.csv")
    remedy = shlex.split(re.search(r"as in (--set '.*')", printed)[1])
    assert "No AUC" in printed
    printed = radloom("predict", study[0], "new.csv", "--out", "s.csv", *remedy)
    assert "The images add to the covariates" in printed and "Not harmonised" not in printed
    assert [row["classifier"] for row in rows("s_metrics.csv")] == ["selected", "images", "clinical"]
    assert float(rows("s_metrics.csv")[1]["auc"]) > 0.8  # which it is not, with the south's shift left in
    means = pd.read_csv("s.csv").groupby(new["patient"])["probability_dead"].mean()
    assert pd.read_csv("s_patients.csv")["probability_dead"].tolist() == pytest.approx(means.tolist())
    page = (tmp_path / "s_report.html").read_text()
    assert all(
        part in page for part in ("Per class", "Confusion matrix", "ROC curve", "Calibration slope", "glcm_0")
    )

    new.drop(columns="label").to_csv("new.csv", index=False)
    radloom("predict", study[0], "new.csv", "--out", "s.csv")
    assert sorted(path.name for path in tmp_path.glob("s*")) == ["s.csv", "s_patients.csv"]


def test_new_sites_levels_and_missing_covariates_are_named(study):
    model, new = api.load_model(study[0]), cohort(2, 10, ["east"])
    with pytest.warns(UserWarning) as caught:
        assert len(model.predict(new.assign(smoker="pipe"), by="patient")) == 10
    assert "'pipe' in the covariate 'smoker'" in str(caught[0].message) and "Not harmonised" in str(
        caught[1].message
    )
    with pytest.raises(api.RadloomError, match="no column for the covariate 'age'"):
        model.predict(new.drop(columns="age"))
    with pytest.raises(api.RadloomError, match="is a number, but 01 has '>90'"):
        model.predict(new.assign(age=[">90", *new["age"][1:]]))


def test_a_sheet_of_images_has_covariates_too(tmp_path):
    paths = sorted(write_cohort(tmp_path / "images").glob("*/*.png"))
    sheet = pd.DataFrame(
        {"image": paths, "label": [path.parent.name for path in paths], "Width": range(40, 60)}
    )
    sheet.to_csv("sheet.csv", index=False)
    (tmp_path / "quick.yaml").write_text(QUICK)
    printed = radloom("run", "sheet.csv", "--config", "quick.yaml", "--set", "covariates=width")
    assert "No better than the covariates" in printed
    page = (tmp_path / "results/report.html").read_text()
    assert "The patients are unknown" in page and "Per patient" not in page
    model = api.load_model("results")
    narrow, wide = model.predict(pd.DataFrame({"image": paths[:1] * 2, "WIDTH": [40, 59]}))[
        "probability_tumour"
    ]
    assert narrow < wide
    with pytest.raises(api.RadloomError, match="Give a sheet or table"):
        model.predict(paths[0])
