"""`radloom features` on ever more images of 64²: cold, with nothing changed, and with one added."""

import shutil
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.measuring import FIVE, Row, command, race, scratch, write_phantoms

COHORTS = (20, 1000, 10_000, 100_000)


def run() -> Iterator[Row]:
    folder, held = scratch(), 0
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
        shown = f"{cold.seconds:.1f} s, {1000 * cold.seconds / size:.1f} ms each, {cold.megabytes:,.0f} MB"
        yield Row(f"{size:,} images, cold", shown, "2,000 MB", cold.megabytes < 2000)
        start, unchanged = race(bare, features, rounds=3)
        write_phantoms(folder / "images", range(size, size + 1), 64)
        for what, seconds, most in (("nothing changed", unchanged, 3), ("one added", features().seconds, 8)):
            row = Row(f"{size:,} images, {what}", f"{seconds / start:.1f} Snakemake starts ({seconds:.1f} s)")
            yield row._replace(target=str(most), met=seconds <= most * start) if size == 10_000 else row
        shutil.rmtree(folder / "results")
