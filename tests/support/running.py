"""Runs the real commands, and looks at what they leave."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
QUICK = """
preprocess: {size: 48}
features: {families: [hist, glcm]}
evaluation: {classifiers: [naive_bayes], feature_sets: [all], folds: 2, repeats: 1}
"""


def call(*command, cwd=None, fails=False, env=None):
    """What the command printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert bool(done.returncode) == fails, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def radloom(*arguments, **options):
    return call(BIN / "radloom", *arguments, **options)


def quick(command, folder, *arguments, **options):
    """Run on the `finished` fixture's images and settings."""
    return radloom(command, "images", "--config", "quick.yaml", *arguments, cwd=folder, **options)


def run_examples(page, folder, programs=BIN, only=None, first=None):
    """Run a page's `sh` and `python` blocks in order, or `only` the first few. `first` leads the PATH."""
    env = {"PATH": os.pathsep.join([str(first or programs), str(programs), os.environ["PATH"]])}
    interpreters = {"sh": ("sh", "-ec"), "python": (programs / "python", "-c")}
    blocks = EXAMPLE.findall(page.read_text())[:only]
    return "".join(call(*interpreters[language], code, cwd=folder, env=env) for language, code in blocks)


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def summary(results):
    return {(row["classifier"], row["feature_set"]): row for row in rows(results / "metrics/summary.csv")}


def need(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{', '.join(missing)} is not installed")


class Watch:
    """Counts the artifacts that were written since it last looked."""

    KINDS = ("preprocessed/*/*.npy", "features/*/*.parquet", ".radloom/fits/*.npz")

    def __init__(self, results):
        self.results, self.seen = results, set()
        self.computed()

    def computed(self):
        """How many arrays, feature files and fits are new."""
        now = [
            {(path.name, path.stat().st_ino, path.stat().st_mtime_ns) for path in self.results.glob(pattern)}
            for pattern in self.KINDS
        ]
        counts = tuple(len(files - self.seen) for files in now)
        self.seen = set().union(*now)
        return counts


def outputs(results):
    """The content of every visible output, but for those that hold the time, or are caches or logs."""
    passed_over = {"history", "logs", "preprocessed", "features", "provenance.json", "report.html"}
    names = (path.relative_to(results) for path in results.rglob("*") if path.is_file())
    return {
        str(name): b"" if name.suffix == ".skops" else (results / name).read_bytes()  # skops stores addresses
        for name in names
        if name.parts[0] not in passed_over and not name.parts[0].startswith(".")
    }
