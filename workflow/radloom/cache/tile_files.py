"""An image's tiles, its network's family, and its features under changed masks.

These are .npy files that end in a checksum of the rest.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import numpy as np

from radloom.base import Array
from radloom.cache import atomic
from radloom.cache.paths import SHARDS, features_path
from radloom.digests import digest, file_sha256, sha256
from radloom.errors import RadloomError

CHECKSUM = 32  # bytes
INDEXES = f"{SHARDS}/*.tiles.json"
PERTURBED_INDEXES = f"{SHARDS}/*.perturbed.json"


def tiles_path(array_key: str, recipe: str) -> str:
    return features_path(digest(array_key, recipe), "tiles.npy")


def network_path(array_key: str, recipe: str) -> str:
    return features_path(digest(array_key, recipe), "network.npy")


def index_path(shard: str, recipe: str, kind: str = "tiles") -> str:
    """It has the hash of each of the shard's files, by path."""
    return f"{SHARDS}/{shard}.{recipe}.{kind}.json"


def write(path: Path, values: Array) -> str:
    """Returns the file's hash."""
    np.save(buffer := io.BytesIO(), values, allow_pickle=False)
    parts = buffer.getbuffer(), hashlib.sha256(buffer.getbuffer()).digest()
    atomic.write(path, *parts)
    return sha256(*parts)


def hashes_of_whole(root: Path, names: Iterable[str]) -> dict[str, str]:
    """By name. A file that is missing or damaged is left out."""
    found = {}
    for name in names:
        data = memoryview((root / name).read_bytes() if (root / name).exists() else b"")
        if hashlib.sha256(data[:-CHECKSUM]).digest() == data[-CHECKSUM:]:
            found[name] = sha256(data)
    return found


def write_index(path: Path, hashes: Iterable[dict[str, str]]) -> None:
    index = {name: found for each in hashes for name, found in each.items()}
    atomic.write(path, json.dumps(index, sort_keys=True).encode())


def read_indexes(paths: Iterable[Path]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in paths:
        try:
            found |= json.loads(path.read_bytes())
        except ValueError:
            discard_damaged(path)
    return found


def checked(root: Path, name: str, index: dict[str, str]) -> Path:
    path = root / name
    if not path.exists() or file_sha256(path) != index.get(name):
        discard_damaged(path)
    return path


def discard_damaged(path: Path) -> NoReturn:
    path.unlink(missing_ok=True)
    raise RadloomError(f"{path} was damaged. Run the same command again, which rebuilds it.") from None
