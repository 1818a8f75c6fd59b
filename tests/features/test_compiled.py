"""The compiled loops stay within their arrays, and their cache survives what a cluster does to it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import radloom
from radloom.features.compiled import hull, shapes, summaries, textures

ONE_KERNEL = """
import sys, numpy as np
from radloom.features.compiled.textures import spans_of
assert spans_of(np.array([0, 3, 3, 0], np.uint16)).tolist() == [[1, 3]]
print(sum(spans_of.stats.cache_hits.values()), "numba.np.linalg" in sys.modules)
"""


def run(program, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": os.path.abspath("cache")} | variables
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()


def measure_ragged_regions(count):
    random = np.random.default_rng(0)
    features = {"families": ["ibsi", "glcm"], "glcm": {"distances": [1, 3]}}
    for at in range(count):
        shape = *random.integers([2, 1], 9), random.integers(5, 9)
        mask = random.random(shape) < random.random()
        mask.flat[random.integers(mask.size)] = True
        values = random.integers(0, random.integers(1, 50), shape)
        bins = {"bins": {"width": 7}} if at % 3 else {}
        settings = {"mask_label": 1, "preprocess": {"outlier_sigma": 1.1} if at % 2 else {}}
        radloom.extract(values, mask, settings | {"features": features | bins})
        plane = mask.any(axis=(1, 2)).argmax()
        radloom.extract(values[plane], mask[plane], settings | {"features": {"families": ["ibsi"]} | bins})


def test_no_loop_leaves_its_arrays():
    program = f"import runpy; runpy.run_path({__file__!r})['measure_ragged_regions'](150)"
    run(program, NUMBA_BOUNDSCHECK="1")


def test_each_loop_is_compiled_for_one_set_of_types():
    """Jobs that start together could otherwise give two compilations one file."""
    measure_ragged_regions(30)
    kernels = (each for module in (hull, shapes, summaries, textures) for each in vars(module).values())
    assert max(len(each.signatures) for each in kernels if isinstance(each, Dispatcher)) == 1


def test_the_cache_is_kept_by_processor_and_mended_when_damaged():
    assert run(ONE_KERNEL) == ["0", "True"]
    run(ONE_KERNEL, NUMBA_CPU_NAME="generic")
    indexes = list(Path("cache").rglob("*.nbi"))
    assert len(indexes) == 2
    for index in indexes:
        index.write_bytes(b"")
    assert run(ONE_KERNEL) == ["0", "True"] and run(ONE_KERNEL) == ["1", "False"]


@pytest.mark.parametrize(
    "fault", ["caching._CacheLocator.ensure_cache_path", "caching.IndexDataCacheFile._save_data"]
)
def test_a_read_only_or_full_disk_only_costs_the_compiling(fault):
    failing = f"from numba.core import caching\ndef fail(*_): raise OSError\n{fault} = fail"
    assert run(failing + ONE_KERNEL)[0] == "0"
