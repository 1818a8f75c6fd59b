"""Turns whatever a decoder raises into a message."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from radloom.errors import BadImage, RadloomError

NO_MEMORY = re.compile("(out of|insufficient|not enough) memory", re.I)  # as codecs written in C put it


@contextmanager
def guarded(part: str = "") -> Iterator[None]:
    """`part` names one of an image's several files."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except BadImage as error:
        if not part:
            raise
        raise BadImage(f"{part} cannot be read: {error}") from error
    except RadloomError, MemoryError, ImportError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:  # the disk's fault, not the bytes'
            raise
        if NO_MEMORY.search(str(error)):
            raise MemoryError from error
        cause = " ".join(str(error).split())[:200]
        raise BadImage(f"{part or 'it'} is damaged or truncated ({cause})") from error
