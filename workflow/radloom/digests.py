"""SHA-256 of bytes, files and plain values."""

import hashlib
import json
import os


def sha256(*parts: bytes | memoryview) -> str:
    running = hashlib.sha256()
    for part in parts:
        running.update(part)
    return running.hexdigest()


def file_sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A key of 32 hexadecimal digits, for anything that JSON can hold."""
    return sha256(json.dumps(parts).encode())[:32]
