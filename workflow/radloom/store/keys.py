"""Content addresses. A key changes exactly when something that goes into the artifact does."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from radloom.locations import PACKAGE

# For each kind of artifact, the source files and libraries that compute it.
RECIPES = {
    "array": (
        "images/**/*.py steps/preprocess.py store/artifacts.py",
        "numpy scipy pillow tifffile imagecodecs netpbmfile nibabel pydicom python-gdcm pylibjpeg-libjpeg",
    ),
    "features": (
        "features/**/*.py steps/extract.py store/feature_files.py store/shard_tables.py",
        "numpy scipy scikit-image pywavelets pyarrow",
    ),
    "table": (
        "cohort/*.py steps/merge.py steps/ingest.py steps/tables.py spreadsheet.py",
        "numpy pyarrow pandas python-calamine charset-normalizer",
    ),
    "fit": (
        "evaluation/learning/*.py evaluation/splits.py evaluation/settings.py "
        "steps/evaluate.py steps/study.py",
        "numpy scipy scikit-learn optuna",
    ),
    "study": (
        "evaluation/**/*.py report/**/* steps/*.py",
        "numpy scipy pandas scikit-learn optuna skops matplotlib jinja2",
    ),
}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def sha256(*parts: bytes | memoryview) -> str:
    running = hashlib.sha256()
    for part in parts:
        running.update(part)
    return running.hexdigest()


def file_sha256(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


@cache
def versions(*kinds: str) -> dict[str, str]:
    """Of the installed libraries that compute these kinds of artifact."""
    names: Iterable[str] = ["radloom", *(name for kind in kinds for name in RECIPES[kind][1].split())]
    return {name: version for name in names if (version := _version(name))}


def source_digest(kind: str) -> str:
    paths = sorted(path for pattern in RECIPES[kind][0].split() for path in PACKAGE.glob(pattern))
    return digest([sha256(path.read_bytes()) for path in paths if path.is_file() and path.suffix != ".pyc"])


def code_digest(kind: str, environment: Path | None = None) -> str:
    """Jobs in a conda environment use its pinned libraries, not the ones installed here."""
    libraries = {name: version for name, version in versions(kind).items() if name != "radloom"}
    return digest(source_digest(kind), file_sha256(environment) if environment else libraries)
