"""Runs one job from its command line."""

import argparse
import gc
import importlib
import os
import traceback
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from radloom import messages
from radloom.errors import RadloomError
from radloom.results.job import Job


def prepare_process() -> None:
    """Before NumPy loads."""
    # Jobs spread over processes. One BLAS thread each also makes results the same on any core count.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)  # collecting during imports costs a fifth of a short job


def run_job(arguments: list[str], hand_over: Callable[[list[str]], int | None] | None = None) -> int:
    """Returns the exit status. `hand_over` may have the work done elsewhere, and then gives that status."""
    try:
        job = _job(arguments)
        if hand_over and not job.has_a_receipt and (status := hand_over(arguments)) is not None:
            return status
        if not job.was_done_before():
            job.tick(0)
            step = importlib.import_module(f"radloom.steps.{job.step}")
            job.check_code()
            step.run(job)
            job.check_code()
        job.finish()
    except (RadloomError, OSError) as error:
        messages.fail(error)
    except Exception as error:
        traceback.print_exc()
        messages.tell(f"The {arguments[0]} step failed with {type(error).__name__}: {error}", messages.ERROR)
    else:
        return 0
    return 1


def _job(arguments: list[str]) -> Job:
    parser = argparse.ArgumentParser()
    parser.add_argument("step")
    parser.add_argument("wildcard", nargs="?", default="")
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--output", action="append", default=[])
    given = parser.parse_args(arguments)
    return Job(
        given.results,
        given.step,
        given.wildcard,
        given.threads,
        _by_name(given.input),
        _by_name(given.output),
    )


def _by_name(pairs: list[str]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for name, _, path in (pair.partition("=") for pair in pairs):
        found[name].append(Path(path))
    return found
