"""`python -m radloom.steps STEP [WILDCARD] --results DIR --input NAME=PATH ...`: what every rule calls."""

import gc
import sys

from radloom.steps import warm
from radloom.steps.command import prepare_process, run_job

if __name__ == "__main__":
    prepare_process()
    status = run_job(sys.argv[1:], warm.hand_over)
    gc.freeze()  # or the exit spends a tenth of a second collecting
    sys.exit(status)
