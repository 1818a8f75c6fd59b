"""A results folder, and which of its files are radloom's.

Every visible output is claimed, by its hash under .radloom/owned, just before it appears. A file
without a claim is the user's, and is never touched. One with another hash was edited, and is kept.
"""

import errno
import fcntl
import json
import os
import tempfile
import time
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from radloom import messages
from radloom.cache import atomic
from radloom.digests import digest, file_sha256
from radloom.errors import RadloomError
from radloom.locations import STATE
from radloom.wording import some

PARTS = "parts.csv"  # only where cases have several scans, channels or regions
STABILITY = "metrics/stability.csv"  # only on request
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


def read_json[Content](path: Path, empty: Content) -> Content:
    """`empty` stands in for a file that is missing, damaged, or holds another type."""
    try:
        content = json.loads(path.read_bytes())
    except OSError, ValueError:
        return empty
    return content if isinstance(content, type(empty)) else empty


class Results:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.state = self.root / STATE
        self._claims = self.state / "owned"
        self._damaged = self.state / "damaged.json"

    @classmethod
    def existing(cls, root: Path) -> Results:
        results = cls(root)
        results.adopt()
        if not results.state.is_dir():
            raise RadloomError(f"{root} is not a results folder of radloom.")
        return results

    def adopt(self) -> None:
        """A folder that was copied without its hidden part still lists its outputs, in its provenance."""
        record = self.root / PROVENANCE
        outputs = read_json(record, dict[str, object]()).get("outputs") if not self._claims.exists() else None
        if isinstance(outputs, dict) and "features.parquet" in outputs:
            self._claims.mkdir(parents=True)
            for name, sha256 in (outputs | {PROVENANCE: file_sha256(record)}).items():
                if not os.path.isabs(name) and ".." not in Path(name).parts:
                    self._claim(name).write_text(f"{sha256}\n")

    def lock(self) -> None:
        """Held until this process ends, however it ends, so a dead run leaves no lock."""
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            self._hold(self.state / "lock")
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            messages.tell(f"{self.root} cannot be locked, so only runs on this machine are kept apart.")
            self._hold(
                Path(
                    tempfile.gettempdir(), f"radloom-{os.getuid()}-{digest(os.path.realpath(self.root))}.lock"
                )
            )

    def _hold(self, path: Path) -> None:
        handle, deadline = os.open(path, os.O_RDWR | os.O_CREAT, 0o666), time.monotonic() + LOCK_PATIENCE
        while True:
            try:
                return fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise RadloomError(
                        f"Another run is using {self.root}. Wait for it, or choose another --out."
                    ) from None
                time.sleep(0.1)

    def is_users(self, name: str) -> bool:
        return os.path.lexists(self.root / name) and not self._claim(name).exists()

    def owned(self) -> list[str]:
        return sorted(unquote(claim.name) for claim in self._claims.glob("*"))

    def check_free(self, names: Iterable[str]) -> None:
        taken = list(filter(self.is_users, names))
        taken += [name for name in FOLDERS if (self.root / name).is_file()]
        if taken:
            raise RadloomError(
                f"{self.root} holds {some(taken)}, which radloom did not write and will not replace. "
                f"Move {'it' if len(taken) == 1 else 'them'}, or choose another --out."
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
        self.adopt()

    def check_apart(self, sources: Iterable[str]) -> None:
        """Refuse an input that is this folder, or one of its outputs."""
        root = os.path.realpath(self.root)
        files = {root, *(f"{root}/{name}" for name in (*TABLE_FILES, PARTS, *STUDY_FILES, PROVENANCE))}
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
        found = read_json(self._damaged, dict[str, str]())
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
