"""Arrays that may be too many for memory."""

import tempfile
import weakref
from collections.abc import Iterator, MutableMapping
from pathlib import Path

import numpy as np

from radloom.base import Array

MOST_BYTES_HELD = 2**28


class Spool(MutableMapping[str, Array]):
    """Arrays of `length` numbers, by name. Once they are many, they move to a nameless file in `folder`."""

    def __init__(self, length: int, folder: Path | None = None, dtype: type = float) -> None:
        self._length, self._dtype, self._end = length, dtype, 0
        self._offsets: dict[str, int] = {}
        where = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(MOST_BYTES_HELD, dir=where)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __setitem__(self, name: str, values: Array) -> None:
        self._file.seek(self._offsets.setdefault(name, self._end))
        self._file.write(np.asarray(values, self._dtype).reshape(self._length).tobytes())
        self._end = max(self._end, self._file.tell())

    def __getitem__(self, name: str) -> Array:
        return self.part(name, 0, self._length)

    def part(self, name: str, start: int, stop: int) -> Array:
        values: Array = np.empty(min(stop, self._length) - start, self._dtype)
        self._file.seek(self._offsets[name] + start * values.itemsize)
        self._file.readinto(values.data)
        return values

    def keep(self, positions: Array) -> None:
        """Leave only these positions of each array, in their order."""
        for name, offset in self._offsets.items():
            kept = self[name][positions]
            self._file.seek(offset)
            self._file.write(kept.tobytes())
        self._length = len(positions)

    def __delitem__(self, name: str) -> None:
        del self._offsets[name]

    def __contains__(self, name: object) -> bool:
        return name in self._offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)
