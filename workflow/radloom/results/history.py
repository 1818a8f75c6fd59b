"""Moves outdated and edited outputs out of the way, so that nothing stale looks current."""

import contextlib
import itertools
import json
import shutil
import time
from collections.abc import Collection
from pathlib import Path

from radloom.cache import atomic
from radloom.results.folder import PROVENANCE, SCORE_FILES, Results

MANIFEST = ".radloom-files.json"


def retire(results: Results, outdated: Collection[str]) -> Path | None:
    """A study with any scores goes to history/, whole. The leavings of one without are deleted."""
    folder = None
    if any(name in SCORE_FILES and (results.root / name).exists() for name in outdated):
        folder = _folder_for(results, is_taken=MANIFEST)  # so that an interrupted copy is finished
        kept = [
            name for name in results.owned() if name != "features.parquet" and (results.root / name).exists()
        ]
        for name in kept:
            with atomic.replacing(folder / name) as temporary:
                shutil.copy2(results.root / name, temporary)
        atomic.write(folder / MANIFEST, json.dumps(kept).encode())
    for name in outdated:
        results.release(name)
    remove_empty(results.root, outdated)
    return folder


def keep_edited(results: Results, names: Collection[str]) -> Path:
    """No manifest lists these, so `clean` leaves them."""
    folder = _folder_for(results, suffix="-edited")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(results.root / name, folder / name)
    return folder


def remove_empty(root: Path, names: Collection[str]) -> None:
    """Remove the folders that held these files, if nothing else is in them."""
    for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def _folder_for(results: Results, suffix: str = "", is_taken: str = ".") -> Path:
    """Named after the time when the study finished."""
    record = results.root / PROVENANCE
    finished = int(record.stat().st_mtime if record.exists() else time.time())
    names = (
        time.strftime(f"%Y-%m-%d_%H%M%S{suffix}", time.localtime(at)) for at in itertools.count(finished)
    )
    return next(
        folder for name in names if not ((folder := results.root / "history" / name) / is_taken).exists()
    )
