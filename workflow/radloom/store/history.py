"""Moves an outdated study out of the way, so that nothing stale looks current."""

import contextlib
import json
import shutil
import time
from pathlib import Path

from radloom.store import atomic
from radloom.store.results import PROVENANCE, TABLE_FILES, Results

MANIFEST = ".radloom-files.json"


def retire(results: Results, table_too: bool) -> Path | None:
    """A finished study goes to history/. The leavings of an unfinished one are deleted."""
    names = [name for name in results.owned() if table_too or name not in TABLE_FILES]
    pending = results.state / "retiring.json"  # lets the next run finish an interrupted move
    if (
        not pending.exists()
        and "metrics/summary.csv" in names
        and (results.root / "metrics/summary.csv").exists()
    ):
        atomic.write_json(pending, _free_name(results))
    folder = results.root / "history" / json.loads(pending.read_bytes()) if pending.exists() else None
    if folder:
        kept = [name for name in results.owned() if name != "features.parquet"]
        if not (folder / MANIFEST).exists():
            atomic.write_json(folder / MANIFEST, kept)
        for name in kept:
            if (results.root / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (shutil.move if name in names else shutil.copyfile)(results.root / name, folder / name)
    for name in names:
        results.release(name)
    remove_empty(results.root, names)
    pending.unlink(missing_ok=True)
    return folder


def remove_empty(root: Path, names: list[str]) -> None:
    """Remove the folders that held these files, if nothing else is in them."""
    for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def _free_name(results: Results) -> str:
    record = results.root / PROVENANCE
    finished = record.stat().st_mtime if record.exists() else time.time()
    while (
        results.root / "history" / (name := time.strftime("%Y-%m-%d_%H%M%S", time.localtime(finished)))
    ).exists():
        finished += 1
    return name
