"""Reruns do only what changed. `Watch.computed` counts new arrays, feature files and fits."""

import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest

from support.cohorts import save, texture
from support.running import Watch, outputs, quick, rows, summary

SPY = """
import sys
sys.addaudithook(
    lambda event, arguments: event == "open" and str(arguments[0]).endswith(".png") and print(
        arguments[0], file=open({log!r}, "a"), flush=True
    )
)
"""


def test_touching_and_moving_cost_nothing(finished):
    for path in (finished / "images").rglob("*.png"):
        path.touch()
    moved = finished.rename(finished.with_name("moved"))
    watch = Watch(moved / "results")
    said = quick("run", moved)
    assert "0 new, 20 cached, 0 removed" in said and "no job ran" in said and "Supported" in said
    assert watch.computed() == (0, 0, 0)
    assert "no job ran" in quick("features", moved) and (moved / "results/report.html").exists()


def worked(results):
    """The steps of the last run that did more than put their files back."""
    return {path.name.partition(".")[0] for path in results.glob(".radloom/progress/*")}


@pytest.mark.parametrize("seed", range(2))
def test_dates_mean_nothing(finished, seed):
    results, random = finished / "results", np.random.default_rng(seed)
    before = outputs(results), (results / "provenance.json").read_bytes()
    for path in results.rglob("*"):
        os.utime(path, (1e9, random.uniform(1e9, time.time())))
    quick("run", finished)
    assert not worked(results) and (outputs(results), (results / "provenance.json").read_bytes()) == before

    for path in results.rglob("*"):
        os.utime(path, (1e9, time.time() + 1e6))
    quick("run", finished, "--set", "evaluation.folds=3")
    assert {row["fold"] for row in rows(results / "predictions.csv")} == {"1", "2", "3"}


def test_a_lost_file_reruns_only_its_step(finished):
    results = finished / "results"
    before = outputs(results)
    (results / rows(results / "samples.csv")[4]["features"]).unlink()
    (results / "figures/roc.svg").unlink()
    assert "Would run: extract, merge, report." in quick("run", finished, "--dry-run")
    quick("run", finished)
    assert worked(results) == {"extract"} and outputs(results) == before

    (results / "folds.csv").unlink()
    shutil.rmtree(next(results.glob(".radloom/spares/split.*")))
    quick("run", finished)
    assert worked(results) == {"split"} and outputs(results) == before


def test_only_new_bytes_are_computed(finished):
    watch = Watch(finished / "results")
    save(finished / "images/normal/new.png", texture(100))
    before = outputs(finished / "results")
    assert "1 new, 20 cached, 0 removed" in quick("features", finished, "--dry-run")
    assert outputs(finished / "results") == before
    assert "1 new, 20 cached, 0 removed" in quick("features", finished)
    assert watch.computed() == (1, 1, 0)

    os.utime(save(finished / "images/normal/03.png", texture(101)), (1e9, 1e9))
    assert "1 new, 20 cached" in quick("features", finished)
    assert watch.computed() == (1, 1, 0)

    (finished / "results" / rows(finished / "results/samples.csv")[4]["features"]).unlink()
    quick("features", finished)
    assert watch.computed() == (0, 1, 0)
    (finished / "results" / rows(finished / "results/samples.csv")[5]["array"]).unlink()
    quick("features", finished)
    assert watch.computed() == (1, 0, 0)


def test_removing_renaming_and_relabelling_compute_no_image(finished):
    watch, images, before = Watch(finished / "results"), finished / "images", summary(finished / "results")
    (images / "normal/00.png").unlink()
    (images / "normal/01.png").rename(images / "normal/renamed.png")
    (images / "normal/02.png").rename(images / "tumour/corrected.png")
    assert "0 new, 19 cached" in quick("run", finished)
    assert watch.computed() == (0, 0, 2)
    labels = pd.read_parquet(finished / "results/features.parquet").set_index("image_id")["label"]
    assert (len(labels), labels["tumour/corrected.png"], labels["normal/renamed.png"]) == (
        19,
        "tumour",
        "normal",
    )
    assert summary(finished / "results") != before
    (earlier,) = (finished / "results/history").iterdir()
    assert summary(earlier) == before
    assert all((earlier / name).exists() for name in ("report.html", "model/model.json", "provenance.json"))


def test_a_feature_setting_reuses_arrays_and_changing_back_reuses_everything(finished):
    watch, before = Watch(finished / "results"), outputs(finished / "results")
    quick("features", finished, "--set", "features.glcm.levels=8")
    assert watch.computed() == (0, 20, 0)
    assert outputs(finished / "results").keys() == {
        "samples.csv",
        "features.parquet",
        "features_dictionary.csv",
    }
    assert not (finished / "results/report.html").exists()
    quick("run", finished)
    assert watch.computed() == (0, 0, 0) and outputs(finished / "results") == before


def test_a_classifier_added_reads_no_image_and_refits_no_other(finished, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SPY.format(log=str(log := tmp_path / "opened")))
    time.sleep(2)  # a file that was written a moment ago is hashed every time
    quick("run", finished, env={"PYTHONPATH": str(tmp_path)})
    assert len(set(log.read_text().split())) == 20  # the fixture's copies are new files
    log.unlink()
    watch = Watch(finished / "results")
    quick(
        "run",
        finished,
        "--set",
        "evaluation.classifiers=[naive_bayes, knn]",
        env={"PYTHONPATH": str(tmp_path)},
    )
    assert watch.computed() == (0, 0, 1) and not log.exists()
    assert worked(finished / "results") == {"archive", "evaluate", "summarise", "model", "report", "record"}
    assert ("knn", "all") in summary(finished / "results")


def test_changed_code_or_libraries_rebuild_what_they_compute(finished, clone):
    watch, env = Watch(finished / "results"), clone.env
    family = clone.package / "features/families/hist.py"
    family.write_text(family.read_text() + "# Any edit counts.\n")
    quick("features", finished, env=env)
    assert watch.computed() == (0, 20, 0)

    (release := clone.package.parent / "pillow-99.dist-info").mkdir()
    (release / "METADATA").write_text("Name: pillow\nVersion: 99\n")
    quick("features", finished, env=env)
    assert watch.computed() == (20, 20, 0)


@pytest.mark.parametrize("seed", [0, 1])
def test_any_sequence_of_changes_ends_like_a_fresh_run(finished, seed):
    random, images, results = np.random.default_rng(seed), finished / "images", finished / "results"
    settings = {}

    def pick(folder, pattern):
        return random.choice(sorted(folder.glob(pattern)))

    changes = [
        lambda: save(images / f"tumour/{random.integers(1e6)}.png", texture(random.integers(1e6), lesion=70)),
        lambda: save(pick(images, "normal/*"), texture(random.integers(1e6))),
        lambda: pick(images, "*/*").unlink(),
        lambda: pick(images, "normal/*").rename(images / f"tumour/{random.integers(1e6)}.png"),
        lambda: shutil.copy(pick(images, "normal/*"), images / "normal/copy of one.png"),
        lambda: pick(results, "features/*/*").unlink(),
        lambda: pick(results, "preprocessed/*/*").unlink(),
        lambda: (results / "samples.csv").write_text("edited"),
        lambda: settings.update({"features.glcm.levels": random.choice([8, 32])}),
        lambda: settings.update({"preprocess.size": random.choice([40, 48])}),
        lambda: settings.update({"evaluation.seed": random.integers(2)}),
        lambda: settings.update({"evaluation.classifiers": random.choice(["[knn]", "[naive_bayes]"])}),
    ]
    commands = [*random.permutation(["run", "features", "features"]), "run"]
    for command, chosen in zip(commands, np.split(random.permutation(len(changes)), 4), strict=True):
        for at in chosen:
            changes[at]()
        options = [f"--set={key}={value}" for key, value in settings.items()]
        quick(command, finished, *options, "--cores", 2)
    quick("run", finished, *options, "--cores", 1, "--out", "fresh")
    assert outputs(results) == outputs(finished / "fresh")
