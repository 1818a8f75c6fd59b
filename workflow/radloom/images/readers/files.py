"""The files that a reader is given."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from radloom.digests import sha256
from radloom.errors import BadImage, RadloomError


@dataclass
class Hashed:
    """A file that must still hold the bytes that its key was made of. Without a hash, any bytes will do."""

    path: str
    sha256: str = ""

    def read(self) -> bytes:
        if not self.sha256:
            try:
                return Path(self.path).read_bytes()
            except OSError as error:
                raise BadImage(f"{self.path} cannot be opened ({error.strerror})") from None
        data = Path(self.path).read_bytes()
        if sha256(data) != self.sha256:
            raise RadloomError(f"{self.path} changed during the run. Run the same command again.")
        return data


@dataclass
class Bundle:
    """One image in several files: the slices of a DICOM series, or a header and then its voxels."""

    path: str  # what it is known by
    files: list[Hashed]


def joint_hash(hashes: Iterable[str]) -> str:
    """Of several files: that of their sorted hashes, one to a line. A lone file keeps its own."""
    ordered = sorted(hashes)
    return ordered[0] if len(ordered) == 1 else sha256("".join(f"{each}\n" for each in ordered).encode())


def files_under(folder: str) -> list[str]:
    """All but hidden ones, in sorted order."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [os.path.join(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)
