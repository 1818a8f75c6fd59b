"""Timing, memory, and the inputs that the benchmarks share."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from radloom.base import Array

BIN = Path(sys.executable).parent
FIVE = "features.families=[hist,glcm,fft,dwt,gabor]"


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process


def at_least(what: str, ours: float, theirs: float, target: float, unit: str = "ms") -> Row:
    """`ours` and `theirs` are seconds."""
    values = [value * (1000 if unit == "ms" else 1) for value in (ours, theirs)]
    shown = " against ".join(f"{value:,.{2 if value < 2 else 1}f}" for value in values)
    return Row(what, f"{theirs / ours:.1f}× ({shown} {unit})", f"{target:g}×", theirs / ours >= target)


def race(*functions: Callable[[], object], rounds: int = 7) -> list[float]:
    """Each one's best seconds. They take turns, so that a noisy moment costs them alike."""
    best = [np.inf] * len(functions)
    for _ in range(rounds):
        for at, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def command(
    program: str, *arguments: object, cwd: Path | None = None, env: dict[str, str] | None = None
) -> Cost:
    """Run a program of this environment."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        cost = Cost(time.perf_counter() - start, usage.ru_maxrss / 1000)
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return cost


def phantom(shape: tuple[int, int], seed: int = 0) -> Array:
    """A textured ellipse on a dark, noisy ground."""
    random = np.random.default_rng(seed)
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    tissue = 120 + 250 * scipy.ndimage.gaussian_filter(random.standard_normal(shape, np.float32), 2)
    return np.asarray(
        np.abs(tissue * (np.hypot(y, x) < 0.85) + random.normal(0, 3, shape)).clip(0, 255), np.uint8
    )


def write_phantoms(folder: Path, numbers: range, side: int) -> Path:
    for number in numbers:
        (part := folder / ("normal", "tumour")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(phantom((side, side), number)).save(part / f"{number}.png", compress_level=1)
    return folder


@cache
def _scratch_root() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="radloom-bench-")


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch_root().name))


@cache
def public(name: str) -> Path:
    """One of the public data sets."""
    if "RADLOOM_TEST_DATA" not in os.environ:
        raise NotADirectoryError("RADLOOM_TEST_DATA does not name the folder of public images")
    data = Path(os.environ["RADLOOM_TEST_DATA"], "data").resolve()
    if name != "all-mias":
        return data / name
    with tarfile.open(data / "mini-mias.tar.xz") as archive:
        archive.extractall(folder := scratch(), filter="data")
    return folder / name
