"""Counts, lists and names in plain English."""

import unicodedata
from collections.abc import Iterable, Sequence


def some(names: Iterable[object], most: int = 8) -> str:
    """List the first few names and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))


def normalise(name: str) -> str:
    """What is left of a name when case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
