"""The default evaluation of 100,000 rows, as wide as the default features."""

import threading
from collections.abc import Iterator

import numpy as np
import pandas as pd
import psutil

from benchmarks.measuring import Row, command, scratch
from radloom.features.extractor import Extractor
from radloom.settings import load

ROWS = 100_000


def write_table(path: object) -> None:
    columns, random = list(Extractor(load({}).features, masked=False).columns), np.random.default_rng(0)
    y, factors = np.arange(ROWS) // 4 % 2, random.normal(size=(ROWS, 40))
    factors[:, :5] += 0.6 * y[:, None]
    X = factors @ random.normal(size=(40, len(columns))) + 3 * random.normal(size=(ROWS, len(columns)))
    pd.DataFrame(X, columns=columns).assign(label=y, patient=np.arange(ROWS) // 4).to_parquet(path)


def watch_memory(peaks: list[float], done: threading.Event) -> None:
    """Of all the run's processes together, counting shared pages once."""
    while not done.wait(0.5):
        try:
            peaks.append(
                sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True))
            )
        except psutil.Error:
            continue


def run() -> Iterator[Row]:
    write_table(table := scratch() / "table.parquet")
    peaks, done = [], threading.Event()
    threading.Thread(target=watch_memory, args=(peaks, done), daemon=True).start()
    minutes = command("radloom", "evaluate", table, "--cores", 2, "--out", out := scratch()).seconds / 60
    done.set()
    shown = f"{minutes:.1f} min, {max(peaks) / 1e9:.1f} GB"
    yield Row("`radloom evaluate`, 100,000 rows", shown, "30 min, 4 GB", minutes < 30 and max(peaks) < 4e9)
    megabytes = (out / "report.html").stat().st_size / 1e6
    yield Row("Its report", f"{megabytes:.1f} MB", "10 MB", megabytes < 10)
