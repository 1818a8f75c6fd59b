"""A shard's files: its tasks, and then its table, so that merging opens no per-image file."""

import base64
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import npz
from radloom.cache.keys import Address
from radloom.cache.paths import array_path, features_path
from radloom.cache.tile_files import discard_damaged, network_path, tiles_path
from radloom.cohort.case import Case, Scan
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


class Tables:
    """The shards' tables, as one. Values and thumbnails are too many to hold, so they wait in `scratch`."""

    def __init__(self, paths: Sequence[Path], scratch: Path) -> None:
        self._paths, self._scratch = paths, scratch
        self._thumbnails = Spool(THUMBNAIL**2, scratch, np.uint8)
        self._keys: list[list[str]] = []  # of each table's rows
        self.records: dict[str, Measured] = {}  # by their key of features, and without their thumbnails
        for path in paths:
            records = typed_json.parse(_read_part(path, "measured").tobytes(), list[Measured])
            self._keys.append([record.features_key for record in records])
            for record in records:
                self.records[record.features_key] = replace(record, thumbnail="")
                if not record.reason:
                    pixels = base64.b64decode(record.thumbnail)
                    self._thumbnails[record.features_key] = np.frombuffer(pixels, np.uint8)

    def thumbnails(self, keys: list[str]) -> Sequence[bytes]:
        return _Thumbnails(self._thumbnails, keys)

    def rows(self, part: str, keys: Sequence[str]) -> Array:
        """Those of one array of the tables, such as `signatures`, in the order of the keys."""
        like = _read_part(self._paths[0], part)
        found = np.empty((len(keys), *like.shape[1:]), like.dtype)
        position = {key: at for at, key in enumerate(keys)}
        for key, row in self._each_row(part):
            if key in position:
                found[position[key]] = row
        return found

    def values(self, columns: int) -> Spool:
        """Each part's features, by its key."""
        values = Spool(columns, self._scratch)
        values.update(self._each_row("values"))
        return values

    def _each_row(self, part: str) -> Iterator[tuple[str, Array]]:
        for path, keys in zip(self._paths, self._keys, strict=True):
            yield from zip(keys, _read_part(path, part), strict=True)


@dataclass
class _Thumbnails(Sequence[bytes]):
    spool: Spool
    keys: list[str]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: int) -> bytes:  # type: ignore[override]
        return self.spool[self.keys[at]].tobytes()


def _read_part(path: Path, name: str) -> Array:
    try:
        with np.load(path) as table:
            return np.asarray(table[name])
    except BadZipFile, ValueError, KeyError:
        discard_damaged(path)
