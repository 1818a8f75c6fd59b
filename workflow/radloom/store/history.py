"""Moves an outdated study out of the way, so that nothing stale looks current."""

import contextlib
import itertools
import json
import shutil
import time
from pathlib import Path

from radloom.store import atomic
from radloom.store.results import PROVENANCE, STUDY_FILES, TABLE_FILES, Results

MANIFEST = ".radloom-files.json"


def retire(results: Results, table_too: bool) -> Path | None:
    """A study with any scores goes to history/. The leavings of one without are deleted."""
    names = [name for name in results.owned() if table_too or name not in TABLE_FILES]
    pending = results.state / "retiring.json"  # lets the next run finish an interrupted move
    scored = any(name in STUDY_FILES[1:] and (results.root / name).exists() for name in names)
    if scored and not pending.exists():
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


def keep_edited(results: Results, names: list[str]) -> Path:
    """Outputs that someone has changed go to history/ too. No manifest lists them, so `clean` leaves them."""
    folder = results.root / "history" / _free_name(results, "-edited")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(results.root / name, folder / name)
    return folder


def remove_empty(root: Path, names: list[str]) -> None:
    """Remove the folders that held these files, if nothing else is in them."""
    for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def _free_name(results: Results, suffix: str = "") -> str:
    record = results.root / PROVENANCE
    finished = int(record.stat().st_mtime if record.exists() else time.time())
    names = (
        time.strftime(f"%Y-%m-%d_%H%M%S{suffix}", time.localtime(at)) for at in itertools.count(finished)
    )
    return next(name for name in names if not (results.root / "history" / name).exists())
