"""Tells Snakemake, which goes by dates, what the survey found out from contents.

Each job has a small stamp among its inputs. The stamp of a job that is due is dated now, and any other
long ago. Files that the planner writes for jobs to read are dated long ago too.
"""

import os
import time
from pathlib import Path

from radloom import typed_json
from radloom.cache import atomic
from radloom.cache.paths import SHARDS
from radloom.cache.shards import Task
from radloom.cache.tile_files import INDEXES, PERTURBED_INDEXES, index_path
from radloom.locations import STATE
from radloom.planning.survey import Survey
from radloom.results.plan import Plan

STAMPS, ARCHIVED = f"{STATE}/stamps", f"{STATE}/archived"
LONG_AGO = 400_000_000  # seconds after 1970. FAT and zip files cannot hold a date before 1980
FIRST_JOBS = {"table": ("merge", "ingest"), "folds": ("split",), "scores": ("summarise",)}  # of each part


def cohort_file(plan: Plan) -> str:
    return f"{SHARDS}/cohort.{plan.keys['merge']}.jsonl"


def write_stamps(found: Survey, root: Path) -> None:
    plan, due = found.plan, set(found.due)
    for shard in found.shards:
        _write_old(root / SHARDS / f"{shard.name}.json", typed_json.dump(shard.tasks, list[Task]))
        _mark_done(root / SHARDS / f"{shard.name}.preprocessed", not shard.lacks_arrays)
        if shard.lacks_table:
            (root / SHARDS / f"{shard.name}.npz").unlink(missing_ok=True)
    current = {index_path(shard.name, plan.tiles_key) for shard in found.shards if not shard.lacks_tiles}
    current |= {
        index_path(shard.name, plan.perturbed_key, "perturbed")
        for shard in found.shards
        if not shard.lacks_perturbed
    }
    of_tiles = root.glob(INDEXES) if plan.tiles_key or "split" in plan.keys else ()
    for path in [*of_tiles, *root.glob(PERTURBED_INDEXES)]:
        if path.relative_to(root).as_posix() not in current:
            path.unlink()
    if found.cohort:
        _write_old(root / cohort_file(plan), found.cohort)

    if plan.edited or plan.outdated:  # they are moved before the first part that has work to do
        starts = {part: job for part, jobs in FIRST_JOBS.items() for job in jobs if job in plan.keys}
        plan.archive_before = next((part for part, job in starts.items() if job in due), list(starts)[-1])
        due.add(starts[plan.archive_before])
    for part in FIRST_JOBS:
        _mark_done(root / ARCHIVED / part, part != plan.archive_before)

    for job, key in plan.keys.items():
        if job not in due:
            _write_old(root / STAMPS / job, f"{key}\n".encode())
        else:  # with the time, since Snakemake ignores a newer input that has its old checksum
            atomic.write(root / STAMPS / job, f"{key} is due since {time.time_ns()}\n".encode())
    now = min(((root / STAMPS / job).stat().st_mtime for job in due), default=time.time())
    of_shards = [
        path for pattern in (f"{SHARDS}/*.npz", INDEXES, PERTURBED_INDEXES) for path in root.glob(pattern)
    ]
    _pull_back([*(root / name for name in found.outputs), *of_shards], now)
    plan.write(root)


def _mark_done(path: Path, done: bool) -> None:
    """Snakemake runs the job that makes this file only if it is missing."""
    if done:
        _write_old(path, b"")
    else:
        path.unlink(missing_ok=True)


def _write_old(path: Path, content: bytes) -> None:
    if not (path.exists() and path.stat().st_mtime == LONG_AGO and path.read_bytes() == content):
        atomic.write(path, content)
        os.utime(path, (time.time(), LONG_AGO))


def _pull_back(outputs: list[Path], now: float) -> None:
    """An output from a machine whose clock runs ahead, or from this very tick, would pass for the newer."""
    for path in outputs:
        if path.stat().st_mtime >= now:
            os.utime(path, (now, now - 2))
