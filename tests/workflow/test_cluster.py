import os
import shutil
import sys

import pytest

from support import slurm
from support.plugins import write_plugin
from support.running import BIN, call, need, outputs, quick

STUDY = (BIN / "radloom", "run", "images", "--config", "quick.yaml", "--out", "on a cluster")
PLUGIN = ("--set", "features.plugins=[spread.py]")
# This cluster has no accounting database, and the test should not wait between polls.
ON_SLURM = (
    *("--profile", "slurm", "--", "--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
)
# A busy cluster is slow to answer Snakemake, which loses sight of its jobs while it waits.
SLOW_SQUEUE = """#!/bin/sh
{squeue} "$@"
trap "" INT
for _ in $(seq 150); do
    {squeue} -h | grep -q " R " || break
    touch {folder}/asking
    sleep 0.2
done
"""
HANG_UP = """
PATH="$PWD/bin:$PATH" "$@" > said 2>&1 &
for _ in $(seq 600); do
    [ -e asking ] && break
    sleep 0.2
done
kill -HUP $!
flock "on a cluster/.radloom/lock" squeue -h -t running,pending > left
"""


@pytest.fixture
def sandbox(tmp_path):
    need("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
    if os.geteuid() and not os.environ.get("CI"):
        pytest.skip("starting Slurm needs root")
    (tmp_path / "s").mkdir()
    return ["unshare", "--net", "--mount", sys.executable, "-P", slurm.__file__, tmp_path / "s"]


def test_a_study_on_slurm_equals_a_local_one_and_its_tiles_can_have_a_gpu(finished, sandbox):
    write_plugin(finished)
    settings = (
        *PLUGIN,
        "--set",
        "evaluation={classifiers: [naive_bayes, finder], feature_sets: [all, tiles]}",
    )
    then_list_jobs = ("sh", "-c", '"$@" && squeue -h -t all -O comment:80,tres-per-job > jobs', "sh")
    call(
        *sandbox, *then_list_jobs, *STUDY, *settings, *ON_SLURM, "--set-resources", "tile:gpu=1", cwd=finished
    )
    quick("run", finished, *settings)
    assert outputs(finished / "on a cluster") == outputs(finished / "results")
    assert b"spread_iqr" in outputs(finished / "results")["features_dictionary.csv"]
    # preprocess, tile, extract, three evaluations, summarise, model and report. The rest stay local
    assert (sandbox[-1] / "jobs.txt").read_text().count("JobState=COMPLETED") == 9
    (with_gpu,) = (line for line in (finished / "jobs").read_text().splitlines() if "gpu" in line)
    assert with_gpu.startswith("rule_tile")


def test_a_dropped_connection_cancels_the_jobs_before_the_lock_is_free(finished, sandbox):
    plugin = write_plugin(finished)
    plugin.write_text(
        f"import os, time\ntime.sleep(100 * ('SLURM_JOB_ID' in os.environ))\n{plugin.read_text()}"
    )
    (squeue := finished / "bin/squeue").parent.mkdir()
    squeue.write_text(SLOW_SQUEUE.format(squeue=shutil.which("squeue"), folder=finished))
    squeue.chmod(0o755)
    call(*sandbox, "sh", "-c", HANG_UP, "sh", *STUDY, *PLUGIN, *ON_SLURM, cwd=finished)
    log = "".join(path.read_text() for path in finished.glob("on a cluster/logs/*.log"))
    assert "SLURM jobid" in log and (finished / "asking").exists()
    assert not (finished / "left").read_text()
