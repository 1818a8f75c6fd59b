"""The one progress display. Jobs leave a byte per image in files that it measures."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import Self

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from radloom.launch.terminal import console
from radloom.store.plan import PROGRESS

STAGES = {
    "preprocess": "Preprocessing",
    "extract": "Extracting features",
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
        self._folder, self._started = root / PROGRESS, False
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            "images",
        )
        self._bar = Progress(
            *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task("Looking at the input", total=None)
        self._stage = ""

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bar.stop()

    def start(self) -> None:
        self._started = True

    def say(self, text: str) -> None:
        console.print(text)

    def refresh(self) -> None:
        if not self._started:
            return
        done: Counter[str] = Counter()
        jobs: Counter[str] = Counter()
        with contextlib.suppress(OSError):
            total = int((self._folder / "total").read_text())
            for path in self._folder.glob("*.*"):
                step = path.name.partition(".")[0]
                done[step] += path.stat().st_size
                jobs[step] += 1
            stage = next((step for step in reversed(STAGES) if jobs[step]), "preprocess")
            completed = done[stage] if stage in ("preprocess", "extract") else total
            text = STAGES[stage] + (f" (classifier {jobs[stage]})" if stage == "evaluate" else "")
            self._bar.update(self._task, description=text, completed=completed, total=total)
            self._bar.tasks[0].finished_time = None  # the clock runs on after the last image
            if stage != self._stage and jobs[stage] and not console.is_terminal:
                console.print(STAGES[stage] + (f": {total:,} images" if stage == "extract" else "") + " ...")
                self._stage = stage
