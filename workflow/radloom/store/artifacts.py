"""The per-image files, named by key. docs/outputs.md describes their formats."""

import io
import json
import os
import re
from pathlib import Path

import numpy as np

from radloom.base import Array, Record
from radloom.store import atomic
from radloom.store.keys import file_sha256, sha256

FORMAT_VERSION = 1
FOLDERS = ("preprocessed", "features")
NAME = re.compile(r"[0-9a-f]{32}\.(npy|mask\.npy|json|parquet|bad\.txt)")


def array_path(key: str, suffix: str = "npy") -> str:
    return f"preprocessed/{key[:2]}/{key}.{suffix}"


def features_path(key: str, suffix: str = "parquet") -> str:
    return f"features/{key[:2]}/{key}.{suffix}"


def array_files(key: str, masked: bool) -> list[str]:
    return [array_path(key, suffix) for suffix in ("npy", "json", "mask.npy")[: 2 + masked]]


def listing(root: Path) -> set[str]:
    """Every file in the store that radloom wrote, finished or not."""
    return {
        f"{folder}/{bucket.name}/{name}"
        for folder in FOLDERS
        for bucket in (root / folder).glob("[0-9a-f][0-9a-f]/")
        for name in os.listdir(bucket)
        if NAME.fullmatch(name) or name.endswith(atomic.UNFINISHED)
    }


def write_array(root: Path, key: str, image: Array, mask: Array | None, about: Record) -> None:
    """The description goes last, and so vouches for the arrays."""
    hashes = {}
    for name, suffix, array in (("array", "npy", image), ("mask_array", "mask.npy", mask)):
        if array is not None:
            # np.save would copy the array to be hashed, or on a full disk lose the cause of its error.
            np.lib.format.write_array_header_1_0(
                header := io.BytesIO(), np.lib.format.header_data_from_array_1_0(array)
            )
            atomic.write(root / array_path(key, suffix), header.getvalue(), array.data)
            hashes[f"{name}_sha256"] = sha256(header.getvalue(), array.data)
    content = {"format_version": FORMAT_VERSION, **about, **hashes}
    atomic.write_json(root / array_path(key, "json"), content | {"checksum": _checksum(content)})


def read_description(root: Path, key: str) -> Record | None:
    """None if it is missing or has been altered, like the readers below."""
    try:
        about: Record = json.loads((root / array_path(key, "json")).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return about if about.pop("checksum", None) == _checksum(about) else None


def read_array(root: Path, key: str, about: Record) -> tuple[Array, Array | None] | None:
    arrays = []
    for name, suffix in (("array", "npy"), ("mask_array", "mask.npy")):
        if expected := about.get(f"{name}_sha256"):
            path = root / array_path(key, suffix)
            if not path.exists() or file_sha256(path) != expected:
                return None
            arrays.append(np.load(path))
    return arrays[0], arrays[1] if len(arrays) > 1 else None


def _checksum(content: Record) -> str:
    return sha256(json.dumps(content).encode())
