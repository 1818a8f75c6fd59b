"""`python -m benchmarks [NAME...]` prints one table. By default it runs those that are about speed."""

import importlib
import os
import sys

SPEED = ("studies", "gabor", "families", "commands", "tuning", "copies", "scale", "volumes", "interfaces")
SLOW = (
    "large_table",
    "simulations",
    "verdicts",
    "clinical",
    "tables",
    "unusual",
    "accuracy",
    "nodules",
    "finder",
    "enhancement",
    "best_of_44",
)

# Peers get one thread too. This must come before NumPy loads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
if unknown := set(sys.argv[1:]) - {*SPEED, *SLOW}:
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(SPEED + SLOW)}.")
print("| What | Measured | Target | |\n|---|---|---|---|")
for name in sys.argv[1:] or SPEED:
    try:
        for row in importlib.import_module(f"benchmarks.{name}").run():
            outcome = "" if row.met is None else "met" if row.met else "**missed**"
            print(f"| {row.what} | {row.measured} | {row.target} | {outcome} |", flush=True)
    except NotADirectoryError as error:
        print(f"| The rest of `{name}` | not run: {error} | | |")
