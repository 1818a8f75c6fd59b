"""`radloom features` on ever more images of 64²: cold, with nothing changed, and with one added.

Also the first hashing of a cohort, on all cores against one.
"""

import os
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.interfaces import write_series
from benchmarks.measuring import FIVE, Row, command, race, scratch, write_phantoms
from radloom.cache.hashes import HashCache
from radloom.cohort.identifiers import header_tag, header_tags
from radloom.digests import file_sha256
from radloom.parallel import available_cores

COHORTS = (20, 1000, 10_000, 100_000)
MOST_SLOWING = 1.15  # of the time per image, from the last cohort but one to the last


def hashing(files: int, size: int) -> Row:
    folder = scratch()
    paths = [str(folder / str(number)) for number in range(files)]
    for path in paths:
        Path(path).write_bytes(os.urandom(size))
    one, every = race(
        lambda: list(map(file_sha256, paths)),
        lambda: HashCache(folder / "absent.json", list, bool).look_up(paths),
    )
    shutil.rmtree(folder)
    what = f"Hashing {files:,} files of {size // 1000:,} kB, on {available_cores()} cores against one"
    return Row(what, f"{one / every:.1f}× ({every:.2f} against {one:.2f} s)")


def headers(series: int) -> Row:
    folder = scratch()
    for number in range(series):
        write_series(folder, number)
    paths = list(map(str, folder.glob("*/*.dcm")))
    one, every = race(lambda: list(map(header_tag, paths)), lambda: list(header_tags(paths)), rounds=3)
    shutil.rmtree(folder)
    what = f"Reading {len(paths):,} DICOM headers, on {available_cores()} cores against one"
    return Row(what, f"{one / every:.1f}× ({every:.2f} against {one:.2f} s)")


def run() -> Iterator[Row]:
    yield hashing(5000, 100_000)
    yield hashing(250, 2_000_000)
    yield headers(100)
    folder, held, each = scratch(), 0, {}
    (folder / "Snakefile").write_text("rule all:\n    input: []\n")
    bare = partial(command, "snakemake", "--cores", 2, cwd=folder)
    features = partial(
        command,
        "radloom",
        "features",
        "images",
        "--cores",
        2,
        "--set=preprocess.size=native",
        f"--set={FIVE}",
        cwd=folder,
    )
    for size in COHORTS:
        write_phantoms(folder / "images", range(held, held := size), 64)
        time.sleep(2)  # files younger than this are hashed again on every run
        cold = features()
        each[size] = cold.seconds / size
        shown = f"{cold.seconds:.1f} s, {1000 * cold.seconds / size:.1f} ms each, {cold.megabytes:,.0f} MB"
        yield Row(f"{size:,} images, cold", shown, "2,000 MB", cold.megabytes < 2000)
        start, unchanged = race(bare, features, rounds=3)
        write_phantoms(folder / "images", range(size, size + 1), 64)
        for what, seconds, most in (("nothing changed", unchanged, 3), ("one added", features().seconds, 8)):
            row = Row(f"{size:,} images, {what}", f"{seconds / start:.1f} Snakemake starts ({seconds:.1f} s)")
            yield row._replace(target=str(most), met=seconds <= most * start) if size == 10_000 else row
        shutil.rmtree(folder / "results")
    fewer, most = COHORTS[-2:]
    slowing = each[most] / each[fewer]
    what = f"Cold time per image at {most:,} against {fewer:,}"
    yield Row(what, f"{slowing:.2f}×", f"{MOST_SLOWING}×", slowing <= MOST_SLOWING)
