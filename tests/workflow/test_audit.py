"""Provenance, `explain`, `verify` and `clean`, and the user's own files."""

import hashlib
import json

import pyarrow.parquet as pq

from support.running import Watch, outputs, quick, radloom, rows


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_every_artifact_says_where_it_came_from(finished):
    results = finished / "results"
    sample = rows(results / "samples.csv")[0]
    origin = json.loads(pq.read_metadata(results / sample["features"]).metadata[b"radloom"])
    assert origin["source_sha256"] == sample["sha256"] == sha256(finished / "images" / sample["image"])
    assert (origin["format_version"], origin["preprocess"]["size"], origin["features"]["glcm"]["levels"]) == (
        1,
        48,
        32,
    )
    assert "pillow" in origin["versions"]

    provenance = json.loads((results / "provenance.json").read_text())
    assert provenance["command"] == "radloom run images --config quick.yaml"
    assert provenance["settings"]["evaluation"]["folds"] == 2 and provenance["seeds"] == {"evaluation": 0}
    assert provenance["outputs"] == {
        name: sha256(results / name) for name in (*outputs(results), "report.html")
    }

    trail = radloom("explain", results, sample["image_id"])
    assert all(text in trail for text in (sample["sha256"], sample["features"], "naive_bayes"))
    assert "Did you mean 'normal/00.png'" in radloom("explain", results, "normal/00", fails=True)


def test_explain_gives_each_prediction_the_threshold_of_its_fold(finished):
    point = "evaluation.operating_point={sensitivity: 0.9}"
    quick("run", finished, "--set", "evaluation.classifiers=[logistic]", "--set", point)
    thresholds = {
        row["fold"]: float(row["threshold"]) for row in rows(finished / "results/metrics/logistic.csv")
    }
    assert len({round(value, 3) for value in thresholds.values()}) == 2
    for image_id in {row["fold"]: row["image_id"] for row in rows(finished / "results/folds.csv")}.values():
        lines = [line.split() for line in radloom("explain", finished / "results", image_id).splitlines()]
        *_, fold, called, _, probability, threshold = next(line for line in lines if line[:1] == ["logistic"])
        assert threshold == f"{thresholds[fold]:.3f}"
        assert (called == "tumour") == (float(probability) >= float(threshold))


def test_verify_names_the_damage_and_the_next_run_mends_it(finished):
    results = finished / "results"
    before, samples = outputs(results), rows(results / "samples.csv")
    assert "match their recorded hashes" in radloom("verify", results)
    altered = [samples[0]["array"], samples[1]["features"], "metrics/summary.csv"]
    for name in altered:
        (results / name).write_bytes((results / name).read_bytes()[:-9] + b"different")
    missing = [samples[2]["features"], "figures/roc.svg"]
    for name in missing:
        (results / name).unlink()
    said = radloom("verify", results, fails=True)
    assert set(said.splitlines()[:-1]) == {f"altered: {n}" for n in altered} | {
        f"missing: {n}" for n in missing
    }
    watch = Watch(results)
    quick("run", finished)
    assert watch.computed() == (1, 2, 0) and outputs(results) == before
    radloom("verify", results)


def test_verify_needs_no_samples_sheet_and_forgives_a_restored_file(finished):
    results = finished / "results"
    array = results / rows(results / "samples.csv")[0]["array"]
    whole = array.read_bytes()
    array.write_bytes(whole + b"x")
    (results / "samples.csv").unlink()
    said = radloom("verify", results, fails=True)
    assert f"altered: {array.relative_to(results)}" in said and "missing: samples.csv" in said
    array.write_bytes(whole)
    watch = Watch(results)
    quick("run", finished)
    assert watch.computed() == (0, 0, 0) and array.read_bytes() == whole


def test_an_edited_output_and_a_study_without_its_summary_are_kept(finished):
    results = finished / "results"
    (results / "figures/roc.svg").write_text("my edit")
    (results / "metrics/summary.csv").unlink()
    assert "moved to history/" in quick("features", finished, "--set", "preprocess.size=32")
    assert len(list(results.glob("history/*/model/model.json"))) == 1
    radloom("clean", results)
    assert [path.read_text() for path in results.glob("history/**/*.*")] == ["my edit"]


def test_a_failed_run_claims_no_name(finished):
    quick("run", finished, "--out", "mine", "--set", "evaluation.scheme=site", fails=True)
    (finished / "mine/report.html").write_text("mine")
    assert "which radloom did not write" in quick("run", finished, "--out", "mine", fails=True)
    quick("features", finished, "--out", "mine")
    assert "match their recorded hashes" in radloom("verify", finished / "mine")
    assert (finished / "mine/report.html").read_text() == "mine"


def test_files_emptied_by_a_power_cut_are_made_again(finished):
    results = finished / "results"
    before = outputs(results)
    for pattern in ("fits/*", "examples/*", "receipts/*", "shards/*", "stamps/*", "*.json"):
        for path in (results / ".radloom").glob(pattern):
            path.write_bytes(b"")
    assert "did not finish" in radloom("verify", results, fails=True)
    quick("run", finished)
    assert outputs(results) == before


def test_clean_keeps_the_study_and_the_users_files(finished):
    results = finished / "results"
    mine = [
        results / name
        for name in ("notes.txt", "metrics/mine.csv", "features/ab/mine.parquet", "history/mine.txt")
    ]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    quick("features", finished, "--set", "preprocess.size=32")
    (results / "preprocessed/ff").mkdir(exist_ok=True)
    (results / f"preprocessed/ff/{'f' * 32}.npy").symlink_to(finished / "quick.yaml")
    radloom("clean", results)
    assert [path.read_text() for path in mine] == ["mine"] * 4 and (finished / "quick.yaml").exists()
    assert list((results / "history").iterdir()) == mine[-1:] and not list(results.glob(".radloom/fits/*"))
    assert len(list(results.glob("features/*/*.parquet"))) == 21
    radloom("verify", results)


def test_a_file_of_the_users_is_never_replaced(finished):
    (finished / "mine").mkdir()
    (finished / "mine/report.html").write_text("mine")
    assert "report.html, which radloom did not write" in quick("run", finished, "--out", "mine", fails=True)
    assert (finished / "mine/report.html").read_text() == "mine"


def test_a_run_on_its_own_output_is_refused(finished):
    before = outputs(finished / "results")
    for arguments in (
        ("evaluate", "results/features.parquet"),
        ("run", "results/samples.csv"),
        ("features", "results/preprocessed"),
    ):
        assert "is where this run writes" in radloom(*arguments, cwd=finished, fails=True)
    assert outputs(finished / "results") == before
