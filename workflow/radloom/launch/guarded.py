"""Snakemake, tied to the launcher's life: `python -m radloom.launch.guarded PIPE PATIENCE ARGUMENTS...`

However the launcher ends, its end of the pipe closes. Snakemake then has PATIENCE seconds to cancel its jobs
on a cluster, while it still holds the lock, before this whole process group is killed.
"""

import contextlib
import gc
import os
import signal
import sys
import threading
import time

from radloom.launch.slurm import SlurmJobs
from radloom.steps import warm


def _die_with_launcher(pipe: int, patience: float) -> None:
    os.read(pipe, 1)
    if patience:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # nobody reads it any more
        os.killpg(0, signal.SIGINT)
        time.sleep(patience)
    os.killpg(0, signal.SIGKILL)


def _snakemake(pipe: int, patience: float) -> None:
    threading.Thread(target=_die_with_launcher, args=(pipe, patience), daemon=True).start()
    jobs = SlurmJobs()

    def interrupt(*_: object) -> None:
        jobs.cancel()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    gc.set_threshold(200_000)  # collecting during imports is a good part of the start-up
    from snakemake.cli import main

    try:
        main()
    except SystemExit as stop:
        if stop.code:  # also any that was being submitted at the interruption
            jobs.cancel()
        raise
    finally:  # Snakemake's rate limiter leaves a timer running, which would hold up the exit for a second
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        gc.freeze()  # or the exit spends a tenth of a second collecting


if __name__ == "__main__":
    pipe, patience = int(sys.argv.pop(1)), float(sys.argv.pop(1))
    os.environ.pop(warm.ADDRESS, None)
    jobs_are_local = not patience
    with warm.serving() if jobs_are_local and sys.platform == "linux" else contextlib.nullcontext():
        _snakemake(pipe, patience)
