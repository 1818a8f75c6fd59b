"""A file is either absent or whole."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from radloom.base import Array

UNFINISHED = ".radloom-unfinished"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is written."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}{UNFINISHED}")
    try:
        yield temporary
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write(path: Path, *parts: bytes | memoryview) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(parts)


def write_json(path: Path, content: object) -> None:
    write(path, json.dumps(content).encode())


def holds_arrays(path: Path) -> bool:
    """Whether `write_arrays` has written this. A power cut can leave a renamed file short."""
    return zipfile.is_zipfile(path)


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
