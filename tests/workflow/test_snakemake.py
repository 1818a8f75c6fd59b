"""radloom as Snakemake users meet it: as a module, by targets, and after a crash."""

import os
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest
import yaml

import radloom as api
from support.running import BIN, QUICK, Watch, call, outputs, quick, rows

MODULE = """
import radloom
module study:
    snakefile: radloom.SNAKEFILE
    config: {config}
use rule * from study
rule mine:
    input: "results/features.parquet"
    output: "mine.parquet"
    shell: "cp {{input}} {{output}}"
"""
CONFIG = {"input": "images", "output": "results"} | yaml.safe_load(QUICK)
PLAIN = ("--snakefile", api.SNAKEFILE, "--configfile", "quick.yaml", "--config", "input=images")


def snakemake(folder, *arguments, **options):
    return call(BIN / "snakemake", "--cores", 2, *arguments, cwd=folder, **options)


def test_a_users_rule_sees_the_new_table_after_an_image_is_removed(finished):
    shutil.rmtree(finished / "results")
    (finished / "Snakefile").write_text(MODULE.format(config={"input": "images", "output": "results"}))
    snakemake(finished, "mine")
    assert len(pd.read_parquet(finished / "mine.parquet")) == 20
    assert "Nothing to be done" in snakemake(finished, "mine")

    (finished / "images/normal/00.png").unlink()
    assert "mine" in snakemake(finished, "mine", "--dry-run")
    shutil.rmtree(finished / ".snakemake")
    snakemake(finished, "mine")
    assert "normal/00.png" not in set(ids := pd.read_parquet(finished / "mine.parquet")["image_id"])
    assert len(ids) == 19 and not (finished / "results/folds.csv").exists()


def test_a_users_rule_is_left_alone_by_settings_that_come_after_its_input(finished):
    (finished / "Snakefile").write_text(MODULE.format(config=CONFIG))
    snakemake(finished, "mine", "all")
    written = (finished / "mine.parquet").stat().st_mtime_ns
    (finished / "Snakefile").write_text(MODULE.format(config=CONFIG | {"report": {"thumbnails": False}}))
    assert "The earlier study is now in history/" in snakemake(finished, "mine", "all")
    assert (finished / "mine.parquet").stat().st_mtime_ns == written
    assert "image/jpeg" not in (finished / "results/report.html").read_text()


def test_a_module_shares_its_config_with_the_users_own_settings(finished):
    (finished / "Snakefile").write_text('configfile: "own.yaml"\n' + MODULE.format(config="config"))
    (finished / "own.yaml").write_text(yaml.safe_dump(CONFIG | {"my_threshold": 3, "model": "mine"}))
    snakemake(finished, "mine", "--config", "colour=blue")
    assert len(pd.read_parquet(finished / "mine.parquet")) == 20
    assert "Did you mean `input`" in snakemake(finished, "mine", "--config", "inptu=elsewhere", fails=True)


def test_every_output_is_a_target_and_is_current(finished):
    results = finished / "results"
    shutil.copy(finished / "images/normal/01.png", finished / "images/normal/copy.png")
    quick("run", finished, "--out", "fresh")
    expected = outputs(finished / "fresh")
    assert {"metrics/copies.csv", "figures/roc.svg", "metrics/naive_bayes.csv"} <= expected.keys()
    for name in ("features_dictionary.csv", "folds.csv", "metrics/copies.csv"):
        snakemake(finished, f"results/{name}", *PLAIN)
        assert (results / name).read_bytes() == expected[name] and not (results / "report.html").exists()
    targets = [f"results/{name}" for name in (*expected, "report.html", "provenance.json")]
    snakemake(finished, *targets, *PLAIN)
    assert outputs(results) == expected and "Nothing to be done" in snakemake(finished, *targets, *PLAIN)

    snakemake(finished, "results/metrics/sites.csv", *PLAIN, fails=True)
    assert "has no metrics/sites.csv" in (results / "logs/jobs/optional/metrics/sites.csv.log").read_text()


def test_a_users_file_under_an_optional_outputs_name_is_never_deleted(finished):
    (mine := finished / "results/metrics/sites.csv").write_text("mine")
    os.utime(mine, (1e9, 1e9))
    assert "No rule to produce" in snakemake(finished, "results/metrics/sites.csv", *PLAIN, fails=True)
    assert mine.read_text() == "mine"


def test_a_dry_run_of_other_settings_and_a_forced_run_change_nothing(finished):
    before, watch = outputs(finished / "results"), Watch(finished / "results")
    assert "merge" in snakemake(finished, "--dry-run", *PLAIN, "preprocess={size: 32}")
    assert "Nothing to be done" in snakemake(finished, *PLAIN)
    snakemake(finished, "--forceall", *PLAIN)
    assert outputs(finished / "results") == before and watch.computed() == (0, 0, 0)
    assert not (finished / "results/history").exists()


def test_plain_snakemake_goes_on_after_a_crash(finished):
    command = [BIN / "snakemake", "--cores", "2", *PLAIN, "output=again"]
    for sign in ("preprocessed/*/*", "samples.csv", "metrics/summary.csv"):
        process = subprocess.Popen(command, cwd=finished, stderr=subprocess.DEVNULL, start_new_session=True)
        while not any((finished / "again").glob(sign)):
            assert process.poll() is None
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        assert any(finished.glob(".snakemake/locks/*"))
    call(*command, cwd=finished)
    assert outputs(finished / "again") == outputs(finished / "results")


def test_a_study_from_python(finished, monkeypatch):
    monkeypatch.chdir(finished)
    watch, study = Watch(finished / "results"), api.run(finished / "images", settings=yaml.safe_load(QUICK))
    assert watch.computed() == (0, 0, 0) and study.verdict.startswith("Supported")
    assert list(study.summary["auc"]) == [
        float(row["auc"]) for row in rows(study.paths["metrics/summary.csv"])
    ]
    assert study.paths["report.html"] == finished / "results/report.html" and "10 groups" in study.warnings[0]

    only = api.run("images", "table", {"mode": "features", "features": {"families": ("hist",)}}, cores=1)
    assert pd.read_parquet(only.paths["features.parquet"]).shape == (20, 11) and only.summary.empty
    with pytest.raises(api.RadloomError, match="nowhere does not exist"):
        api.run("nowhere")
