import os
import sys

import pytest

from support import slurm
from support.plugins import write_plugin
from support.running import BIN, call, need, outputs, quick


def test_a_study_on_slurm_equals_a_local_one(finished, tmp_path):
    need("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
    if os.geteuid() and not os.environ.get("CI"):
        pytest.skip("starting Slurm needs root")
    plugin = ("--set", f"features.plugins=[{write_plugin(finished).name}]")
    (state := tmp_path / "s").mkdir()
    sandbox = ["unshare", "--net", "--mount", sys.executable, "-P", slurm.__file__, state]
    study = [
        BIN / "radloom",
        "run",
        "images",
        "--config",
        "quick.yaml",
        "--out",
        "on a cluster",
        "--profile",
        "slurm",
    ]
    # This cluster has no accounting database, and the test should not wait between polls.
    executor = [
        "--slurm-status-command",
        "squeue",
        "--slurm-no-account",
        "--slurm-init-seconds-before-status-checks",
        "1",
    ]
    call(*sandbox, *study, *plugin, "--", *executor, "--seconds-between-status-checks", "1", cwd=finished)
    quick("run", finished, *plugin)
    assert outputs(finished / "on a cluster") == outputs(finished / "results")
    assert b"spread_iqr" in outputs(finished / "results")["features_dictionary.csv"]
    # preprocess, extract, two evaluations, summarise, model and report; merge, split and record stay local
    assert (state / "jobs.txt").read_text().count("JobState=COMPLETED") == 7
