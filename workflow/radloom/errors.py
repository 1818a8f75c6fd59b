"""Mistakes that a user can put right, as opposed to faults in radloom."""

from collections.abc import Iterable, Sequence


class RadloomError(ValueError):
    """Shown without a traceback, so the message names the file, the cause and the remedy."""


class BadImage(RadloomError):
    """One image cannot be used. The others are unaffected."""


def some(names: Iterable[object], most: int = 8) -> str:
    """List the first few names and count the rest."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))
