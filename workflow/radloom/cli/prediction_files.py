"""Writes the files of `radloom predict`. Only an earlier one of the same kind is ever replaced."""

import re
from pathlib import Path

from radloom.api import external
from radloom.cache import atomic
from radloom.errors import RadloomError
from radloom.scoring.measures import MEASURES
from radloom.scoring.shift import Shift

# How each output starts. By that it is known again, and may be replaced.
ANSWERS = r'predicted,(probability_[^,\n]*,|"probability_.*?",)+unusual,in_training'
PREDICTIONS = rf"image_id,{ANSWERS}(,x,y)?\n"
COMPANIONS = {
    "patients.csv": rf"patient,images,{ANSWERS}\n",
    "metrics.csv": ",".join([*external.HEADER, *(f"{name},{name}_low,{name}_high" for name in MEASURES)])
    + "\n",
    "shift.csv": ",".join(Shift._fields) + "\n",
    "report.html": r'(?s:.{,100})<meta name="generator" content="radloom external test">',
}


def write_beside(out: Path, ending: str, source: Path, content: bytes | None) -> Path | None:
    """Writes a companion of the predictions. Without content, it removes that of the ones just replaced."""
    path = out.with_name(f"{out.stem}_{ending}")
    if content is None:
        if _is_ours(path, COMPANIONS[ending]):
            path.unlink()
        return None
    check_replaceable(path, COMPANIONS[ending], source)
    atomic.write(path, content)
    return path


def _is_ours(path: Path, header: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(re.match(header, file.read(1 << 16)))


def check_replaceable(path: Path, header: str, source: Path) -> None:
    if path.exists() and (path.resolve() == source.resolve() or not _is_ours(path, header)):
        raise RadloomError(f"{path} exists, and is not an output of `radloom predict`. Choose another --out.")
