"""An image's tiles, its network's family, and its features under changed masks.

These are .npy files that end in a checksum of the rest.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from pathlib import Path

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


def hash_if_whole(path: Path) -> str | None:
    data = memoryview(path.read_bytes() if path.exists() else b"")
    return sha256(data) if hashlib.sha256(data[:-CHECKSUM]).digest() == data[-CHECKSUM:] else None


def read_indexes(paths: Iterable[Path]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in paths:
        try:
            found |= json.loads(path.read_bytes())
        except ValueError:
            path.unlink()
            raise RadloomError(
                f"{path} was damaged. Run the same command again, which rebuilds it."
            ) from None
    return found


def checked(root: Path, name: str, index: dict[str, str]) -> Path:
    path = root / name
    if not path.exists() or file_sha256(path) != index.get(name):
        path.unlink(missing_ok=True)
        raise RadloomError(f"{path} was damaged. Run the same command again, which rebuilds it.")
    return path
