"""After any interruption, the same command finishes the study and keeps the finished images."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from support.cohorts import write_cohort
from support.running import BIN, Watch, call, need, outputs, quick, radloom

FEATURES = ("features", "images", "--cores", "2")


def start(folder, *arguments):
    return subprocess.Popen([BIN / "radloom", *arguments], cwd=folder, stdout=subprocess.DEVNULL)


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.01)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_cohort(folder / "images", each=30)
    radloom(*FEATURES, cwd=folder)
    return folder


@pytest.mark.parametrize("blow", ["kill launcher", "kill worker", "kill everything", "ctrl-c"])
def test_an_interrupted_extraction(blow, undisturbed, tmp_path):
    shutil.copytree(undisturbed / "images", tmp_path / "images")
    launcher = start(tmp_path, *FEATURES)
    wait_for(launcher, tmp_path, "results/features/*/*.parquet")
    family = psutil.Process(launcher.pid).children(recursive=True)
    victims = {"kill worker": family[-1:], "kill everything": [*family, launcher]}.get(blow, [launcher])
    for process in victims:
        process.send_signal(signal.SIGINT if blow == "ctrl-c" else signal.SIGKILL)
    assert launcher.wait(60) != 0
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/features/*/*.parquet")}
    assert 0 < len(kept) < 60

    radloom(*FEATURES)
    assert outputs(tmp_path / "results") == outputs(undisturbed / "results")
    assert all(path.stat().st_mtime_ns == written for path, written in kept.items())
    assert not any(process.is_running() and process.status() != "zombie" for process in family)
    assert not list(tmp_path.rglob("*unfinished"))


def test_a_study_killed_at_every_stage(finished):
    arguments = ("run", "images", "--config", "quick.yaml", "--out", "again")
    for sign in ("preprocessed/*/*", "samples.csv", "metrics/*.csv", "figures/*.svg"):
        launcher = start(finished, *arguments)
        wait_for(launcher, finished / "again", sign)
        launcher.kill()
        launcher.wait()
    radloom(*arguments, cwd=finished)
    assert outputs(finished / "again") == outputs(finished / "results")


def test_a_live_run_is_not_disturbed(undisturbed, tmp_path):
    shutil.copytree(undisturbed / "images", tmp_path / "images")
    first = start(tmp_path, *FEATURES)
    wait_for(first, tmp_path, "results/preprocessed/*/*")
    (engine,) = psutil.Process(first.pid).children()
    engine.suspend()
    try:
        assert "Another run is using" in radloom(*FEATURES, "--set", "preprocess.size=32", fails=True)
    finally:
        engine.resume()
    assert first.wait(120) == 0 and outputs(tmp_path / "results") == outputs(undisturbed / "results")


def test_a_full_disk(undisturbed, tmp_path):
    need("unshare")
    if os.geteuid():
        pytest.skip("mounting a small disk needs root")
    shutil.copytree(undisturbed / "images", tmp_path / "images")
    script = """
        mkdir results && mount -t tmpfs -o size=6m none results
        ! "$@" && mount -o remount,size=60m results && cp -a results full && "$@" && cp -a results mended
    """
    said = call("unshare", "--mount", "sh", "-c", script, "sh", BIN / "radloom", *FEATURES)
    assert "No space left on device. Free some space" in said
    # An array is finished once its description, which is written last, is there.
    kept, after = (
        {(path.name, path.stat().st_mtime_ns) for path in (tmp_path / name).glob("preprocessed/*/*.json")}
        for name in ("full", "mended")
    )
    assert len(kept) > 10 and kept < after
    assert outputs(tmp_path / "mended") == outputs(undisturbed / "results")


def test_bad_images_cost_no_finished_work(finished):
    (finished / "images/normal/empty.png").touch()
    (finished / "images/tumour/cut.png").write_bytes((finished / "images/tumour/00.png").read_bytes()[:300])
    said = quick("run", finished, "--out", "new", fails=True)
    assert "normal/empty.png: the file is empty" in said and "tumour/cut.png: it is damaged" in said
    watch = Watch(finished / "new")
    assert len(watch.seen) == 40 and not (finished / "new/metrics").exists()
    assert "Skipped as bad" in quick("run", finished, "--out", "new", "--set", "on_bad_image=skip")
    assert watch.computed()[:2] == (0, 0) and "tumour/cut.png" in (finished / "new/report.html").read_text()
