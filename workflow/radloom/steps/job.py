"""One running job: its plan, and its way of handing in files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from radloom.base import Record
from radloom.errors import RadloomError
from radloom.store import atomic
from radloom.store.keys import file_sha256
from radloom.store.plan import PROGRESS, Plan
from radloom.store.results import Results

if TYPE_CHECKING:
    from radloom.settings import Settings


class Job:
    def __init__(self, root: Path, step: str, name: str, threads: int) -> None:
        self.root, self.step, self.name, self.threads = root, step, name, threads
        self.plan = Plan.read(root)
        self.files: dict[str, str] = {}
        self.tick(0)

    @cached_property
    def settings(self) -> "Settings":
        from radloom.settings import Settings

        return Settings.model_validate(self.plan.settings)

    def tick(self, images: int = 1) -> None:
        """The launcher counts progress by the size of these files."""
        with (self.root / PROGRESS / f"{self.step}.{self.name}").open("ab") as file:
            file.write(b"." * images)

    @contextmanager
    def publishing(self, name: str) -> Iterator[Path]:
        """Yield a temporary path that becomes the visible output `name`."""
        with atomic.replacing(self.root / name) as temporary:
            yield temporary
            self._check_still_wanted()
            self.files[name] = file_sha256(temporary)
            Results(self.root).claim(name, self.files[name])

    def publish(self, name: str, data: bytes) -> None:
        with self.publishing(name) as temporary:
            temporary.write_bytes(data)

    def vouch_for(self, name: str) -> None:
        self.files[name] = file_sha256(self.root / name)

    def finish(self, findings: Record | None) -> None:
        self._check_still_wanted()
        if findings is not None:
            atomic.write_json(
                self.root / self.plan.receipt(self.step, self.name), findings | {"files": self.files}
            )

    def findings(self, step: str, name: str = "") -> Record:
        return self.plan.findings(self.root, step, name)

    def _check_still_wanted(self) -> None:
        """A job can outlive a killed run, and must not write into the next one."""
        now = Plan.read(self.root)
        if (now.table_key, now.study_key) != (self.plan.table_key, self.plan.study_key):
            raise RadloomError(f"Job {os.getpid()} stopped, because a later run has taken over {self.root}.")
