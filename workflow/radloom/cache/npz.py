"""Named arrays in one file."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from radloom.base import Array
from radloom.cache import atomic


def write(path: Path, arrays: Mapping[str, Array]) -> None:
    with atomic.replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> dict[str, Array]:
    """Empty if the file is missing or damaged. A power cut can leave a renamed file short."""
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except FileNotFoundError, EOFError, ValueError, BadZipFile:
        return {}
