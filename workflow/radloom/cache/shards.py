"""A shard's files: its tasks, and then its table, so that merging opens no per-image file."""

import base64
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import npz
from radloom.cache.keys import Address
from radloom.cache.paths import array_path, features_path
from radloom.cache.tile_files import network_path, tiles_path
from radloom.cohort.case import Case, Scan
from radloom.errors import RadloomError
from radloom.images.facts import Facts
from radloom.images.preprocess import THUMBNAIL
from radloom.images.readers.files import Bundle, Hashed
from radloom.spool import Spool

AddressedCases = list[tuple[Case, list[Address]]]  # an address for each part that it has


def dump_cohort(cases: AddressedCases) -> bytes:
    return typed_json.dump_lines(cases, tuple[Case, list[Address]])


def read_cohort(path: Path) -> AddressedCases:
    return list(typed_json.read_lines(path, tuple[Case, list[Address]]))


@dataclass(slots=True)
class Task:
    """One part of a scan to measure."""

    scan: Scan
    address: Address
    earlier: list[str]  # how the keys end of its array's other feature files, whose blocks may serve again

    def lacks_array(self, exists: Callable[[str], bool]) -> bool:
        """Or its sketch, which is made along with it. A bad image stays bad."""
        key, sketch = self.address.array_key, self.address.sketch_key
        suffixes = ("json", "npy", "mask.npy") if self.scan.regions else ("json", "npy")
        whole = all(exists(array_path(key, suffix)) for suffix in suffixes)
        whole = whole and (not sketch or exists(array_path(sketch, "sketch")))
        return not (whole or self.is_bad(exists))

    def is_bad(self, exists: Callable[[str], bool]) -> bool:
        """Whether it could not be preprocessed."""
        return any(exists(array_path(self.address.array_key, suffix)) for suffix in ("bad.txt", "empty.txt"))

    def tile_files(self, recipe: str, network: bool) -> list[str]:
        key = self.address.array_key
        return [tiles_path(key, recipe), network_path(key, recipe)] if network else [tiles_path(key, recipe)]

    def lacks_features(self, exists: Callable[[str], bool]) -> bool:
        return not (exists(features_path(self.address.features_key)) or any(map(exists, self.refusals())))

    def refusals(self) -> tuple[str, ...]:
        """The files that would say why it cannot be used."""
        key = self.address.array_key
        return (
            array_path(key, "bad.txt"),
            array_path(key, "empty.txt"),
            features_path(self.address.features_key, "bad.txt"),
        )

    def sources(self, root: str) -> list[Hashed | Bundle]:
        """Its image, and then its masks."""
        sources: list[Hashed | Bundle] = []
        for name, sha256 in zip(self.scan.names, self.address.hashes, strict=True):
            if files := self.scan.members.get(name):
                paths = (os.path.join(root, file) for file in files)
                sources.append(
                    Bundle(
                        os.path.join(root, name),
                        list(map(Hashed, paths, self.address.members[name], strict=True)),
                    )
                )
            else:
                sources.append(Hashed(os.path.join(root, name), sha256))
        return sources


def by_scan(tasks: Iterable[Task]) -> list[list[Task]]:
    """Tasks that have the same files, and so can share one reading of them."""
    found = defaultdict(list)
    for task in tasks:
        found[tuple(task.address.hashes)].append(task)
    return list(found.values())


@dataclass(slots=True)
class Measured:
    """What came of a task: its facts and hashes, or the reason why it is bad."""

    features_key: str
    reason: str = ""
    facts: Facts | None = None
    thumbnail: str = ""  # in base64
    array_sha256: str = ""
    mask_array_sha256: str = ""
    features_sha256: str = ""
    empty_mask: bool = False  # the reason is only that


def write_table(path: Path, measured: list[Measured], values: Array, sketches: Array) -> None:
    """Of the sketches, which may be none, it keeps what is needed to find likely pairs."""
    described = np.frombuffer(typed_json.dump(measured, list[Measured]), np.uint8)
    npz.write(
        path,
        {
            "values": values,
            "measured": described,
            "signatures": sketches["signatures"],
            "counts": sketches["count"],
        },
    )


def read_measured(path: Path) -> list[Measured]:
    """Without their thumbnails, which are most of their size."""
    return [replace(record, thumbnail="") for record in _read_whole(path)]


class Thumbnails(Sequence[bytes]):
    """Those that these tables hold for these keys of features. Many of them wait in the folder `scratch`."""

    def __init__(self, tables: Iterable[Path], keys: list[str], scratch: Path) -> None:
        self._keys, self._spool = keys, Spool(THUMBNAIL**2, scratch, np.uint8)
        for record in (record for path in tables for record in _read_whole(path) if not record.reason):
            self._spool[record.features_key] = np.frombuffer(base64.b64decode(record.thumbnail), np.uint8)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, at: int) -> bytes:  # type: ignore[override]
        return self._spool[self._keys[at]].tobytes()


def _read_whole(path: Path) -> list[Measured]:
    return typed_json.parse(read_part(path, "measured").tobytes(), list[Measured])


def read_part(path: Path, name: str) -> Array:
    try:
        with np.load(path) as table:
            return np.asarray(table[name])
    except BadZipFile, ValueError, KeyError:
        path.unlink()
        raise RadloomError(f"{path} was damaged. Run the same command again, which rebuilds it.") from None
