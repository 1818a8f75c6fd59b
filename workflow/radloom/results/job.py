"""One running job: its rule's inputs and outputs, and its way of handing in files."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from radloom.cache import atomic
from radloom.digests import digest, file_sha256
from radloom.errors import RadloomError
from radloom.locations import STATE
from radloom.results.folder import Results
from radloom.results.plan import Plan
from radloom.results.receipts import Receipt
from radloom.spreadsheet import write_csv

if TYPE_CHECKING:
    from radloom.settings import Settings

PROGRESS = f"{STATE}/progress"


@dataclass
class Job:
    root: Path
    step: str
    wildcard: str  # the shard or classifier, if the rule has one
    threads: int
    inputs: dict[str, list[Path]]  # by their names in the rule
    outputs: dict[str, list[Path]]

    def __post_init__(self) -> None:
        self.plan = Plan.read(self.root)
        name = self.inputs.pop("stamp")[0].name if "stamp" in self.inputs else ""
        self.receipt = Receipt(name, self.plan.keys.get(name, ""))

    @cached_property
    def settings(self) -> Settings:
        from radloom.settings import load  # a job that only puts its files back is spared these imports

        return load(json.loads(self.plan.settings))

    def input(self, name: str) -> Path:
        return self.inputs[name][0]

    def output(self, name: str) -> Path:
        return self.outputs[name][0]

    def tick(self, images: int = 1) -> None:
        """The launcher counts progress by the size of these files."""
        with (self.root / PROGRESS / f"{self.step}.{Path(self.wildcard).name}").open("ab") as file:
            file.write(b"." * images)

    @contextmanager
    def writing(self, output: Path) -> Iterator[Path]:
        """Yield the path to write `output` at. It appears in the results when the job has finished."""
        name = output.relative_to(self.root).as_posix()
        with atomic.replacing(self.receipt.spare(self.root, name)) as temporary:
            yield temporary
            self.receipt.files[name] = file_sha256(temporary)

    def write(self, output: Path, data: bytes) -> None:
        with self.writing(output) as path:
            path.write_bytes(data)

    def write_csv(self, output: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        with self.writing(output) as path, path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)

    @property
    def has_a_receipt(self) -> bool:
        """Then it most likely only puts its files back."""
        return bool(self.receipt.key and Receipt.read(self.root, self.receipt.job, self.receipt.key))

    def was_done_before(self) -> bool:
        """If so, the earlier receipt becomes this job's."""
        if not self.receipt.key:
            return False
        self.receipt.inputs = digest(
            {name: list(map(file_sha256, paths)) for name, paths in self.inputs.items()}
        )
        earlier = Receipt.read(self.root, self.receipt.job, self.receipt.key)
        if not earlier or earlier.inputs != self.receipt.inputs:
            return False
        spares = {earlier.spare(self.root, name): sha256 for name, sha256 in earlier.files.items()}
        if not all(path.exists() and file_sha256(path) == sha256 for path, sha256 in spares.items()):
            return False
        self.receipt = earlier
        return True

    def check_code(self) -> None:
        """Results of other code must not be stored under the keys of the code that was planned for."""
        for path, sha256 in self.plan.code.items():
            if file_sha256(path) != sha256:
                raise RadloomError(f"{path} changed during the run. Run the same command again.")

    def finish(self) -> None:
        if not self.receipt.key:
            return
        if (
            Plan.read(self.root).keys.get(self.receipt.job) != self.receipt.key
        ):  # a job can outlive a killed run
            raise RadloomError(
                f"The {self.step} job stopped, because a later run has taken over {self.root}."
            )
        self.receipt.write(self.root)
        for name in self.receipt.files:
            self.publish(self.receipt, name)

    def publish(self, receipt: Receipt, name: str) -> None:
        if not name.startswith(STATE):
            Results(self.root).claim(name, receipt.files[name])
        with atomic.replacing(self.root / name) as temporary:
            shutil.copyfile(receipt.spare(self.root, name), temporary)
