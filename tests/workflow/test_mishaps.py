"""What can go wrong around a run: files that change under it, damaged state, and other systems."""

import os
import shutil
import signal
import sys

import numpy as np
import pandas as pd
import pytest

from radloom import RadloomError
from radloom.parallel import parallel_map
from support.plugins import write_plugin
from support.running import Watch, call, outputs, quick, radloom

IN_A_JOB = """
import pathlib, sys
if "radloom.steps" in sys.orig_argv and {step!r} in sys.orig_argv:
    {action}
"""
NO_FLOCK = """
import errno, fcntl, os
real = fcntl.flock
def flock(handle, how):
    if ".radloom" in os.readlink(f"/proc/self/fd/{handle}"):
        raise OSError(errno.ENOSYS, "Function not implemented")
    real(handle, how)
fcntl.flock = flock
"""
WITHOUT_FORK = """
import multiprocessing, pathlib, types, sys, radloom, radloom.parallel
multiprocessing.set_start_method("spawn")
radloom.parallel.sys = types.SimpleNamespace(platform="darwin", modules=sys.modules)
model, paths = radloom.load_model("results", ["spread.py"]), sorted(pathlib.Path("images").glob("*/*.png"))
assert model.predict(paths, cores=2).equals(model.predict(paths))
print("the same")
"""


def starting_with(folder, code):
    """The environment in which every Python runs this code first."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))}


def test_a_table_saved_as_the_run_starts_is_not_cached_as_the_old_one(tmp_path):
    pd.DataFrame({"x": np.random.default_rng(0).normal(size=20), "label": [0, 1] * 10}).to_csv("t.csv")
    action = f"open({str(tmp_path / 't.csv')!r}, 'a').write('20,0.5,1')"
    said = radloom(
        "evaluate",
        "t.csv",
        env=starting_with(tmp_path, IN_A_JOB.format(step="ingest", action=action)),
        fails=True,
    )
    assert "t.csv changed during the run" in said and not (tmp_path / "results/features.parquet").exists()


def test_code_edited_during_a_run_stores_nothing_under_the_old_key(finished, tmp_path):
    action = f"open({str(write_plugin(finished))!r}, 'a').write('# edited')"
    watch, env = (
        Watch(finished / "results"),
        starting_with(tmp_path, IN_A_JOB.format(step="extract", action=action)),
    )
    said = quick("features", finished, "--set=features.plugins=[spread.py]", env=env, fails=True)
    assert "spread.py changed during the run" in said and watch.computed() == (0, 0, 0)


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"a": 1}'])
def test_damaged_state_is_rebuilt(finished, content):
    before = outputs(finished / "results")
    state = finished / "results/.radloom"
    for path in [
        state / "damaged.json",
        *(path for pattern in ("*.*", "receipts/*", "shards/*") for path in state.glob(pattern)),
    ]:
        path.write_bytes(content)
    quick("run", finished)
    assert outputs(finished / "results") == before
    radloom("verify", finished / "results")


def test_a_results_folder_copied_without_its_hidden_part_is_taken_up(finished):
    shutil.rmtree(finished / "results/.radloom")
    before, watch = outputs(finished / "results"), Watch(finished / "results")
    assert "match their recorded hashes" in radloom("verify", finished / "results")
    quick("run", finished)
    assert outputs(finished / "results") == before and watch.computed()[:2] == (0, 0)


def test_clean_after_a_failed_run_keeps_the_only_whole_study(finished):
    (finished / "images/normal/junk.png").write_text("junk")
    quick("run", finished, fails=True)
    assert "the only whole study" in radloom("clean", finished / "results", fails=True)
    assert len(list(finished.glob("results/history/*/report.html"))) == 1


def test_clean_deletes_feature_files_whose_blocks_were_reused(finished):
    quick("features", finished, "--set=features.families=[hist]")
    radloom("clean", finished / "results")
    assert len(list(finished.glob("results/features/*/*"))) == 20


def test_a_new_note_reaches_the_report(finished):
    (finished / "images/normal/stray.xyz").write_text("no image")
    watch = Watch(finished / "results")
    quick("run", finished)
    assert "stray.xyz" in (finished / "results/report.html").read_text() and watch.computed() == (0, 0, 0)


def test_a_file_system_without_locks(finished, tmp_path):
    said = quick("run", finished, env=starting_with(tmp_path, NO_FLOCK))
    assert "only runs on this machine are kept apart" in said and "Supported" in said


def test_two_cores_without_fork_from_a_script_without_a_main_guard(finished):
    write_plugin(finished)
    quick("run", finished, "--set=features.plugins=[spread.py]")
    (finished / "script.py").write_text(WITHOUT_FORK)
    assert call(sys.executable, "script.py", cwd=finished) == "the same\n"


def test_a_killed_worker_gives_a_message():
    with pytest.raises(RadloomError, match="A worker was killed"):
        list(parallel_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(4), 2))


@pytest.mark.parametrize(
    ("setting", "message"),
    [("evaluation.scheme=site", "Give a `site` column"), ("preprocess.resegment=[0, 9]", "Give masks")],
)
def test_a_dry_run_finds_a_setting_that_the_cohort_cannot_meet(setting, message, finished):
    assert message in quick("run", finished, "--dry-run", "--set", setting, fails=True)
