"""A user's family, with an option, that logs each time that it is computed."""

PLUGIN = """
import numpy as np

from radloom.base import Section
from radloom.features.family import Family


class Options(Section):
    tail: float = 25


def compute(view, options):
    with open({log!r}, "a") as log:
        log.write(".")
    low, high = np.percentile(view.values, [options.tail, 100 - options.tail])
    return {{"{name}_iqr": float(high - low), "{name}_high": float(high)}}


COLUMNS = {{"{name}_iqr": "The spread of the values", "{name}_high": "A high value"}}
FAMILY = Family(Options, compute, lambda _: COLUMNS, lambda _: "the spread of the values")
"""


def write_plugin(folder, name="spread"):
    (folder / f"{name}.py").write_text(PLUGIN.format(name=name, log=str(folder / f"{name}.log")))
    return folder / f"{name}.py"


def times_computed(folder, name="spread"):
    """Since this was last asked."""
    log = folder / f"{name}.log"
    times = len(log.read_text()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return times
