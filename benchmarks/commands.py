"""The commands, from a cold start, with everything written."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import FIVE, Row, at_least, command, public, race, scratch, write_phantoms

IN_MEMORY = """
import pathlib, sys, radloom
from radloom.parallel import parallel_map
from time import perf_counter
paths = sorted(pathlib.Path(sys.argv[1]).rglob("*.png"))
radloom.extract(paths[0])
start = perf_counter()
for _ in parallel_map(radloom.extract, paths, 2):
    pass
pathlib.Path(sys.argv[2]).write_text(str(perf_counter() - start))
"""


def cold(*arguments: object) -> float:
    seconds = command("radloom", *arguments, "--out", out := scratch()).seconds
    shutil.rmtree(out)
    return seconds


def in_memory(images: Path) -> float:
    command(sys.executable, "-c", IN_MEMORY, images, timing := scratch() / "seconds")
    return float(timing.read_text())


def run() -> Iterator[Row]:
    for name, arguments in (
        ("`import radloom`", ("python", "-c", "import radloom")),
        ("`radloom --help`", ("radloom", "--help")),
    ):
        (seconds,) = race(partial(command, *arguments))
        yield Row(name, f"{seconds:.2f} s", "0.3 s", seconds < 0.3)

    seconds = command("radloom", "run", "demo", "--cores", 2, "--out", demo := scratch()).seconds
    yield Row("`radloom run demo`", f"{seconds:.0f} s", "60 s", seconds < 60)
    images = write_phantoms(scratch(), range(3000), 256)
    (seconds,) = race(
        partial(command, "radloom", "predict", demo, images / "normal/0.png", "--out", demo / "new.csv"),
        rounds=3,
    )
    yield Row("`radloom predict`, one image", f"{seconds:.1f} s", "3 s", seconds < 3)

    # The best of two, taken in turns, as everywhere: one run of this length varies by several percent.
    two, one, bare = np.min(
        [(*(cold("features", images, "--cores", n) for n in (2, 1)), in_memory(images)) for _ in range(2)],
        axis=0,
    )
    share = 1 - bare / two
    shown = f"{share:.0%} ({two:.1f} s, against {bare:.1f} s in memory)"
    yield Row("Orchestration, start-up and writing, in 3,000 images of 256²", shown, "20%", share < 0.2)
    yield at_least("Two cores against one, on those images", two, one, 1.8, "s")

    cost = command(
        "radloom",
        "features",
        public("formats/cbis-ddsm-mammogram.dcm"),
        "--set",
        "preprocess.size=native",
        "--out",
        scratch(),
    )
    yield Row(
        "A 12-megapixel DICOM mammogram at native size", f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"
    )
    cost = command(
        "radloom",
        "features",
        write_phantoms(scratch(), range(1), 3750),
        "--set",
        "preprocess.size=native",
        "--out",
        scratch(),
    )
    yield Row(
        "A 14-megapixel image at native size",
        f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB",
        "1,500 MB",
        cost.megabytes < 1500,
    )
    yield Row(
        "A volume of 256 × 256 × 44", f"{cold('features', public('formats/flair-volume.nii.gz')):.1f} s"
    )

    ours = cold(
        "features", public("all-mias"), "--cores", 2, "--set", "preprocess.size=native", "--set", FIVE
    )
    theirs = command(sys.executable, "-P", Path(__file__).with_name("peers.py"), public("all-mias")).seconds
    yield at_least("`radloom features` on mini-MIAS, against the baseline script", ours, theirs, 12, "s")
    seconds = cold("run", public("brain-253"), "--cores", 2)
    yield Row("`radloom run` on brain-253", f"{seconds:.0f} s", "90 s", seconds < 90)
