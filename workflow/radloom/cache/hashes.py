"""Remembers what was learnt from a file for as long as its size and times stay the same."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from radloom.cache import atomic
from radloom.digests import file_sha256
from radloom.errors import RadloomError
from radloom.parallel import available_cores

# A file can change again within one tick of its clock, so a very recent state proves nothing.
SETTLED_NS = 2 * 10**9
WORTH_A_THREAD = 30_000  # bytes. A smaller file's time goes on opening it, which holds Python's lock
THREADS = max(8, available_cores())  # more than the cores, if those are few, to hide a disk's delays
FILES_AT_ONCE = 16


class FileFacts(NamedTuple):
    state: str
    size: int
    sha256: str  # empty until it is asked for: an export holds many files that are never measured
    tag: str


class HashCache:
    def __init__(
        self, path: Path, tag: Callable[[list[str]], Iterable[str]], holds: Callable[[str], bool]
    ) -> None:
        """`tag` is given only the new or changed files. `holds` says if a remembered tag is still good."""
        self._path = path
        try:
            self._known = {name: FileFacts(*facts) for name, facts in json.loads(path.read_bytes()).items()}
        except FileNotFoundError, NotADirectoryError, ValueError, TypeError, AttributeError:
            self._known = {}
        self._tag, self._holds = tag, holds
        self.seen: dict[str, FileFacts] = {}

    def tags(self, paths: Iterable[str]) -> dict[str, str]:
        """Of those of the paths that are files."""
        asked = dict.fromkeys(paths)
        with _naming_the_file():
            unseen = (path for path in asked if path not in self.seen)
            new = [
                path for path in unseen if (facts := self._see(path)) and facts is not self._known.get(path)
            ]
            untagged = [self.seen.pop(path) for path in new]  # so that none is saved without its tag
            for path, facts, tag in zip(new, untagged, self._tag(new), strict=True):
                self.seen[path] = facts._replace(tag=tag)
        return {path: self.seen[path].tag for path in asked if path in self.seen}

    def knows(self, path: str) -> bool:
        """Whether it had a tag, and is unchanged."""
        known = self._known.get(path)
        return bool(known and known.tag and self.tags([path]).get(path))

    def look_up(self, paths: Iterable[str]) -> dict[str, FileFacts]:
        """Facts about those of the files that exist, with their hashes."""
        with _naming_the_file():
            found = {path: facts for path in paths if (facts := self.seen.get(path) or self._see(path))}
            unread = {path: facts.size for path, facts in found.items() if not facts.sha256}
            for path, content in _hash_all(unread).items():
                self.seen[path] = found[path] = found[path]._replace(sha256=content)
        return found

    def _see(self, path: str) -> FileFacts | None:
        try:
            status = os.stat(path)
        except FileNotFoundError, NotADirectoryError:
            return None
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if not ((facts := self._known.get(path)) and facts.state == state and self._holds(facts.tag)):
            if not stat.S_ISREG(status.st_mode):
                return None
            settled = status.st_ctime_ns < time.time_ns() - SETTLED_NS
            facts = FileFacts(state if settled else "", status.st_size, "", "")
        self.seen[path] = facts
        return facts

    def save(self) -> None:
        if self.seen != self._known:
            atomic.write(self._path, json.dumps(self.seen).encode())


def _hash_all(sizes: Mapping[str, int]) -> dict[str, str]:
    """Of these files. Hashing lets other threads run, so threads fill the cores."""
    large = [path for path, size in sizes.items() if size > WORTH_A_THREAD]
    batches = batched(large, min(FILES_AT_ONCE, 1 + len(large) // (4 * THREADS)), strict=False)
    hashes = _hash_each(path for path, size in sizes.items() if size <= WORTH_A_THREAD)
    with ThreadPoolExecutor(THREADS) as pool:
        for part in pool.map(_hash_each, batches):
            hashes |= part
    return hashes


def _hash_each(paths: Iterable[str]) -> dict[str, str]:
    return {path: file_sha256(path) for path in paths}


@contextmanager
def _naming_the_file() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RadloomError(f"{error.filename}: {error.strerror}.") from None
