"""`python -m radloom.steps STEP THREADS [NAME]`: what every rule calls."""

import gc
import importlib
import os
import sys
import traceback
from pathlib import Path


def main(step: str, threads: str, name: str = "") -> int:
    # Jobs spread over processes. One BLAS thread each also makes results the same on any core count.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)  # collecting during imports costs a fifth of a short job
    from radloom import messages
    from radloom.errors import RadloomError
    from radloom.steps.job import Job

    try:
        job = Job(Path.cwd(), step, name, int(threads))
        job.finish(importlib.import_module(f"radloom.steps.{step}").run(job))
    except (RadloomError, OSError) as error:
        messages.fail(error)
    except Exception as error:
        traceback.print_exc()
        messages.tell(f"The {step} step failed with {type(error).__name__}: {error}", messages.ERROR)
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
