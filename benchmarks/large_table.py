"""Merges generated shards of a million images, as wide as the default features, and evaluates that table.

For fewer rows: `python -m benchmarks.large_table 100000`. A million need 35 GB of disk.
"""

import base64
import contextlib
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import Cost, Row, command, scratch
from radloom.cache import shards
from radloom.cache.keys import Address
from radloom.cohort.case import Case, Scan, Ties
from radloom.digests import sha256
from radloom.features.extractor import Extractor
from radloom.images.facts import Facts
from radloom.images.sketch import SKETCH
from radloom.planning.shards import SHARD_IMAGES
from radloom.results.job import PROGRESS
from radloom.results.plan import Plan
from radloom.settings import load

ROWS, IMAGES_EACH, MOST_MEGABYTES = 1_000_000, 4, 4000
CLASSES = ["normal", "tumour"]
FACTS = Facts("PNG", 256, 256, 1, 8, None, False, False, False, False, "", None)
OUTPUTS = {
    "samples": "samples.csv",
    "table": "features.parquet",
    "dictionary": "features_dictionary.csv",
    "table_findings": ".radloom/table.json",
    "marks": ".radloom/marks.json",
}


def hash_of(number: int, what: str) -> str:
    return sha256(f"{what} {number}".encode())


def write_cohort(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for number in range(rows):
            patient = number // IMAGES_EACH
            name = f"{CLASSES[patient % 2]}/{number:07}.png"
            case = Case(name, [Scan([name])], CLASSES[patient % 2], Ties(f"P{patient}"))
            keys = (hash_of(number, what)[:32] for what in ("array", "features"))
            file.write(shards.dump_cohort([(case, [Address([hash_of(number, "file")], *keys)])]))


def write_shard(path: Path, numbers: list[int], loadings: np.ndarray) -> None:
    random = np.random.default_rng(numbers[0])
    factors = random.normal(size=(len(numbers), len(loadings)))
    factors[:, :5] += 0.6 * (np.array(numbers) // IMAGES_EACH % 2)[:, None]
    values = factors @ loadings + 3 * random.normal(size=(len(numbers), loadings.shape[1]))
    measured = [
        shards.Measured(
            hash_of(number, "features")[:32],
            facts=FACTS,
            thumbnail=base64.b64encode(random.bytes(32 * 32)).decode(),
            array_sha256=hash_of(number, "array"),
            features_sha256=hash_of(number, "features"),
        )
        for number in numbers
    ]
    shards.write_table(path, measured, values, np.zeros(0, SKETCH))


def merge(root: Path, rows: int) -> Cost:
    """The job that Snakemake would start, once every image had been measured."""
    settings, inputs = load({}), scratch()
    columns = len(Extractor(settings.features, masked=False).columns)
    Plan(settings.model_dump_json(), "", {}, keys={"merge": "generated"}, columns=columns).write(root)
    (root / PROGRESS).mkdir()
    write_cohort(inputs / "cohort", rows)
    arguments = [f"--results={root}", f"--input=stamp={inputs}/merge", f"--input=cohort={inputs}/cohort"]
    arguments += [f"--output={name}={root / path}" for name, path in OUTPUTS.items()]
    random = np.random.default_rng(0)
    loadings = random.normal(size=(40, columns))
    for at, numbers in enumerate(np.array_split(random.permutation(rows), rows // SHARD_IMAGES + 1)):
        write_shard(inputs / f"{at}.npz", numbers.tolist(), loadings)
        arguments.append(f"--input=shards={inputs}/{at}.npz")
    cost = command("python", "-m", "radloom.steps", "merge", *arguments)
    shutil.rmtree(inputs)
    shutil.rmtree(root / ".radloom")
    return cost


def evaluate(table: Path, out: Path) -> Cost:
    """Its processes are watched, since the system counts only those that their parents waited for."""
    sizes, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            for child in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    sizes.append(child.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    cost = command("radloom", "evaluate", table, "--cores", 2, "--out", out)
    done.set()
    return Cost(cost.seconds, max(cost.megabytes, *sizes))


def largest_process(what: str, cost: Cost) -> Row:
    shown = f"{cost.seconds / 60:.1f} min, {cost.megabytes / 1000:.2f} GB in the largest process"
    return Row(what, shown, f"{MOST_MEGABYTES / 1000:g} GB", cost.megabytes <= MOST_MEGABYTES)


def run(rows: int = ROWS) -> Iterator[Row]:
    merged, out = scratch(), scratch()
    yield largest_process(f"Merging {rows:,} images", merge(merged, rows))
    yield largest_process(f"`radloom evaluate`, {rows:,} rows", evaluate(merged / OUTPUTS["table"], out))
    megabytes = (out / "report.html").stat().st_size / 1e6
    yield Row("Its report", f"{megabytes:.1f} MB", "10 MB", megabytes < 10)
    for folder in (merged, out):
        shutil.rmtree(folder)


if __name__ == "__main__":
    for row in run(int(sys.argv[1])):
        print(*row, sep=" | ", flush=True)
