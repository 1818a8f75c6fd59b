"""The one progress display. Jobs leave a byte per image in files that it measures."""

import contextlib
import time
from collections import Counter
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console

from radloom.results.job import PROGRESS
from radloom.results.plan import Plan
from radloom.wording import count

# Markup is off, so that brackets in users' text stay text.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
if not console.is_terminal:
    console.width = 160  # a log file has no right edge to fold tables at

STAGES = {
    "preprocess": "Preprocessing",
    "tile": "Describing tiles",
    "extract": "Extracting features",
    "perturb": "Measuring under changed masks",
    "merge": "Merging",
    "ingest": "Reading the table",
    "split": "Splitting",
    "evaluate": "Evaluating",
    "summarise": "Summarising",
    "model": "Fitting the model",
    "report": "Writing the report",
}


class Display:
    def __init__(self, root: Path) -> None:
        self._root, self._started, self._stage, self._total = root, time.time(), "", 0
        text = progress.TextColumn("{task.description}")
        columns = (
            progress.SpinnerColumn(),
            text,
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            "images",
        )
        self._bar = progress.Progress(
            *columns,
            progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("Looking at the input", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bar.stop()

    def refresh(self) -> None:
        done: Counter[str] = Counter()
        jobs: Counter[str] = Counter()
        with contextlib.suppress(OSError):
            for path in (self._root / PROGRESS).glob("*.*"):
                if (status := path.stat()).st_mtime > self._started:  # not an earlier run's
                    done[step := path.name.partition(".")[0]] += status.st_size
                    jobs[step] += 1
            if not (stage := next((step for step in reversed(STAGES) if jobs[step]), None)):
                return
            if not self._stage:
                self._total = sum(shard.todo for shard in Plan.read(self._root).shards.values())
            if stage == "perturb" and stage != self._stage:
                self._total = sum(shard.images for shard in Plan.read(self._root).shards.values())
            completed = done[stage] if stage in ("preprocess", "tile", "extract", "perturb") else self._total
            text = STAGES[stage] + (f" (classifier {jobs[stage]})" if stage == "evaluate" else "")
            self._bar.update(self._task, description=text, completed=completed, total=self._total)
            self._bar.tasks[0].finished_time = None  # the clock runs on after the last image
            if stage != self._stage and not console.is_terminal:
                console.print(
                    STAGES[stage]
                    + (f": {count(self._total, 'image')}" if stage == "extract" else "")
                    + " ..."
                )
            self._stage = stage
