"""A results folder, and which of its files are radloom's.

Every visible output is claimed, by its hash under .radloom/owned, just before it appears. A file
without a claim is the user's, and is never touched. One with another hash was edited, and is kept.
"""

import fcntl
import json
import os
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from radloom.cache import atomic
from radloom.digests import file_sha256
from radloom.errors import RadloomError
from radloom.locations import STATE
from radloom.results.plan import PLAN
from radloom.wording import some

TABLE_FILES = ("samples.csv", "features.parquet", "features_dictionary.csv")
SCORE_FILES = ("predictions.csv", "metrics/summary.csv", "model/model.json", "report.html")
# Snakemake deletes a rule's outputs before it runs, so none of these may be a file of the user's.
STUDY_FILES = (
    *("folds.csv", *SCORE_FILES, "model/pipelines.skops", "model/training.npz"),
    *("metrics/verdict.txt", "metrics/comparison.csv", "metrics/features.csv", "metrics/importance.csv"),
)
PROVENANCE = "provenance.json"
FOLDERS = ("preprocessed", "features", "metrics", "model", "figures", "history", "logs", STATE)
LOCK_PATIENCE = 2  # seconds; a killed run's processes take a moment to end


class Results:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.state = self.root / STATE
        self._claims = self.state / "owned"
        self._damaged = self.state / "damaged.json"

    @classmethod
    def existing(cls, root: Path) -> "Results":
        if not (root / PLAN).is_file():
            raise RadloomError(f"{root} is not a results folder of radloom.")
        return cls(root)

    def lock(self) -> None:
        """Held until this process ends, however it ends, so a dead run leaves no lock."""
        self.state.mkdir(parents=True, exist_ok=True)
        handle = os.open(self.state / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        deadline = time.monotonic() + LOCK_PATIENCE
        while True:
            try:
                return fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise RadloomError(
                        f"Another run is using {self.root}. Wait for it, or choose another --out."
                    ) from None
                time.sleep(0.1)

    def owned(self) -> list[str]:
        return sorted(unquote(claim.name) for claim in self._claims.glob("*"))

    def check_free(self, names: Iterable[str]) -> None:
        taken = [
            name for name in names if os.path.lexists(self.root / name) and not self._claim(name).exists()
        ]
        taken += [name for name in FOLDERS if (self.root / name).is_file()]
        if taken:
            raise RadloomError(
                f"{self.root} holds {some(taken)}, which radloom did not write and will not replace. "
                "Move it, or choose another --out."
            )

    def check_input(self, sources: Collection[str]) -> None:
        """The checks that come before this folder is made."""
        if self.root.is_file():
            raise RadloomError(f"{self.root} is a file. Choose a folder for --out.")
        for source in sources:
            if not os.path.exists(source):
                raise RadloomError(f"{source} does not exist. Check the path; it starts from {Path.cwd()}.")
        self.check_apart(map(os.path.realpath, sources))
        self.check_free(())

    def check_apart(self, sources: Iterable[str]) -> None:
        """Refuse an input that is this folder, or one of its outputs."""
        root = os.path.realpath(self.root)
        files = {root, *(f"{root}/{name}" for name in (*TABLE_FILES, *STUDY_FILES, PROVENANCE))}
        folders = tuple(f"{root}/{name}/" for name in FOLDERS)
        for source in sources:
            if source in files or f"{source}/".startswith(folders):
                raise RadloomError(f"The input {source} is where this run writes. Choose another --out.")

    def claim(self, name: str, sha256: str) -> None:
        """Earlier hashes stay, in case the run dies before the new file takes the old one's place."""
        self.check_free([name])
        self._claims.mkdir(parents=True, exist_ok=True)
        if self.claimed_hashes(name)[-1] != sha256:
            with self._claim(name).open("a") as file:
                file.write(f"{sha256}\n")

    def claimed_hashes(self, name: str) -> list[str]:
        """The latest comes last. A claim that is absent, or was emptied by a power cut, matches no file."""
        return (self._claim(name).read_text().split() if self._claim(name).exists() else []) or ["none"]

    def release(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)
        self._claim(name).unlink(missing_ok=True)

    def damaged(self) -> list[str]:
        """Cached files that `verify` found altered and that still are. The next run rebuilds them."""
        found = json.loads(self._damaged.read_bytes()) if self._damaged.exists() else {}
        return [
            name
            for name in found
            if (self.root / name).is_file() and file_sha256(self.root / name) == found[name]
        ]

    def mark_damaged(self, names: Collection[str]) -> None:
        if names or self._damaged.exists():
            atomic.write(
                self._damaged, json.dumps({name: file_sha256(self.root / name) for name in names}).encode()
            )

    def _claim(self, name: str) -> Path:
        return self._claims / quote(name, safe="")
