"""Remembers what was learnt from a file for as long as its size and times stay the same."""

import json
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from radloom.cache import atomic
from radloom.digests import file_sha256
from radloom.errors import RadloomError

# A file can change again within one tick of its clock, so a very recent state proves nothing.
SETTLED_NS = 2 * 10**9
WORTH_A_THREAD = 200_000  # bytes


class FileFacts(NamedTuple):
    state: str
    size: int
    sha256: str
    tag: str


class HashCache:
    def __init__(self, path: Path, holds: Callable[[str], bool]) -> None:
        """`holds` says whether a remembered tag is still good."""
        self._path = path
        try:
            self._known = {name: FileFacts(*facts) for name, facts in json.loads(path.read_bytes()).items()}
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, AttributeError):
            self._known = {}
        self._holds = holds
        self.seen: dict[str, FileFacts] = {}

    def look_up(self, paths: Iterable[str], tag: Callable[[str], str] = lambda _: "") -> dict[str, FileFacts]:
        """Facts about those of the files that exist. `tag` is asked only of new or changed ones."""
        settled = time.time_ns() - SETTLED_NS
        facts, unread = {}, []
        for path in dict.fromkeys(paths):
            try:
                status = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if (known := self._known.get(path)) and known.state == state and self._holds(known.tag):
                facts[path] = known
            elif os.path.isfile(path):
                unread.append((path, state if status.st_ctime_ns < settled else "", status.st_size))
        try:
            with ThreadPoolExecutor(8) as pool:
                large = {
                    path: pool.submit(file_sha256, path) for path, _, size in unread if size > WORTH_A_THREAD
                }
                for path, state, size in unread:
                    content = large[path].result() if path in large else file_sha256(path)
                    facts[path] = FileFacts(state, size, content, tag(path))
        except OSError as error:
            raise RadloomError(f"{error.filename}: {error.strerror}.") from None
        self.seen |= facts
        return facts

    def tags(self, paths: Iterable[str], tag: Callable[[str], str]) -> dict[str, str]:
        return {path: facts.tag for path, facts in self.look_up(paths, tag).items()}

    def save(self) -> None:
        if self.seen != self._known:
            atomic.write(self._path, json.dumps(self.seen).encode())
