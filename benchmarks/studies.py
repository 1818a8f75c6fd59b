"""A cold, default `radloom run`, against release 0.1.0 on the same libraries. It needs a git clone."""

import io
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Row, at_least, command, public, race, scratch

RELEASE = "c194e0f"
ROOT = Path(__file__).parents[1]


def released() -> Path:
    """The folder that holds that release's package."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := scratch(), filter="data")
    command(sys.executable, "-m", "compileall", folder / "workflow")
    return folder / "workflow"


def study(package: Path, source: object) -> None:
    command("radloom", "run", source, "--cores", 2, "--out", scratch(), env={"PYTHONPATH": str(package)})


def run() -> Iterator[Row]:
    packages = ROOT / "workflow", released()
    times = race(*(partial(study, package, "demo") for package in packages), rounds=2)
    yield at_least("`radloom run demo`, against 0.1.0", *times, 1.5, "s")
    for name in ("breast-ultrasound", "lgg-flair"):
        times = race(*(partial(study, package, public(name)) for package in packages), rounds=1)
        yield at_least(f"`radloom run` on {name}, against 0.1.0", *times, 2, "s")
