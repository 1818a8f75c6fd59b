"""Counts, lists and names in plain English."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

# Codes are left out: 007, 12e3, and 1,000, whose comma could be either kind.
SPELT_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]*|,(?![0-9]{3}$)[0-9]+)?(e[+-][0-9]{1,2})?")
TRUTHS = {"true": "1", "false": "0"}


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


def canonical(value: str) -> str:
    """Equal for all spellings of one label or id: `Normal` and `normal`; `1`, `1.0` and `TRUE`."""
    text = normalise(unicodedata.normalize("NFKC", value))  # full-width letters and digits too
    if not SPELT_NUMBER.fullmatch(text):
        return TRUTHS.get(text, text)
    if not (number := Decimal(text.replace(",", "."))):
        return "0"
    digits = f"{number:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
