"""A shard's files: its tasks, and then its table, so that merging opens no per-image file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import npz
from radloom.cache.keys import Address
from radloom.cache.paths import array_path, features_path
from radloom.cohort.case import Case, Scan
from radloom.images.facts import Facts

AddressedCases: TypeAlias = list[tuple[Case, list[Address]]]  # an address for each scan


@dataclass(slots=True)
class Task:
    """One scan to measure."""

    scan: Scan
    address: Address
    earlier: list[str]  # feature files of the same array, whose blocks may serve again

    def lacks_array(self, exists: Callable[[str], bool]) -> bool:
        """A bad image stays bad."""
        key = self.address.array_key
        suffixes = ("json", "npy", "mask.npy") if self.scan.regions else ("json", "npy")
        whole = all(exists(array_path(key, suffix)) for suffix in suffixes)
        return not (whole or exists(array_path(key, "bad.txt")))

    def lacks_features(self, exists: Callable[[str], bool]) -> bool:
        return not (exists(features_path(self.address.features_key)) or any(map(exists, self.refusals())))

    def refusals(self) -> tuple[str, str]:
        """The files that would say why it cannot be used."""
        return array_path(self.address.array_key, "bad.txt"), features_path(
            self.address.features_key, "bad.txt"
        )

    def paths(self, root: str) -> list[str]:
        return [os.path.join(root, name) for name in self.scan.all_files]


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


def write_table(path: Path, measured: list[Measured], values: Array) -> None:
    described = np.frombuffer(typed_json.dump(measured, list[Measured]), np.uint8)
    npz.write(path, {"values": values, "measured": described})


def read_measured(path: Path) -> list[Measured]:
    with np.load(path) as table:
        return typed_json.parse(table["measured"].tobytes(), list[Measured])


def read_values(path: Path) -> Array:
    with np.load(path) as table:
        return np.asarray(table["values"])
