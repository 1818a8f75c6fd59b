"""The record of a run: its command, settings and software."""

import json
import platform
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from radloom.base import Json
from radloom.cache.code import behind
from radloom.digests import digest
from radloom.results.job import Job


@dataclass
class Run:
    finished: str
    command: str
    versions: dict[str, str]
    code: str  # a digest of the source files that ran
    settings: Json


def library_versions(job: Job) -> dict[str, str]:
    """As this job sees them, for all the code that the run was planned with."""
    return behind(*map(Path, job.plan.code)).versions() | job.plan.engine


def describe_run(job: Job) -> Run:
    return Run(
        datetime.now().astimezone().isoformat(timespec="seconds"),
        job.plan.command,
        {"python": platform.python_version(), **library_versions(job)},
        digest(sorted(job.plan.code.values())),
        json.loads(job.plan.settings),
    )
