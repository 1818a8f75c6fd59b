"""Which source files and libraries compute something, found by following their imports."""

import ast
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from radloom.digests import digest, file_sha256
from radloom.locations import PACKAGE

# Parsing every file would cost a fifth of a rerun.
IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) )?import (\([^)]*\)|[\w., *]+)", re.M)
ONLY_FOR_TYPES = re.compile(r"^if TYPE_CHECKING:\n(?:[ \t].*\n)+", re.M)
# What files load, and libraries use, without an import statement to show it.
LOADS = {"images/readers/__init__.py": "*.py", "probes.py": "*.npz", "report/page.py": "templates/*"}
DISTRIBUTIONS = {
    "cv2": ["opencv-python-headless", "opencv-python"],
    "nrrd": ["pynrrd"],
    "PIL": ["pillow"],
    "pywt": ["pywavelets"],
    "skimage": ["scikit-image", "scipy"],
    "sklearn": ["scikit-learn", "scipy"],
    "tifffile": ["tifffile", "imagecodecs"],
    "yaml": ["pyyaml"],
}
CHANGE_NO_RESULT = {
    "radloom",
    "pydantic",
    "threadpoolctl",
    "joblib",
    "cloudpickle",
    "huggingface_hub",
    *sys.stdlib_module_names,
}

_hashes: dict[str, str] = {}


@dataclass
class Code:
    files: dict[Path, str]  # with their hashes
    libraries: dict[str, str]  # with their versions

    def key(self, environment: Path | None = None) -> str:
        """Jobs in a conda environment use its pinned libraries, not the ones installed here."""
        return digest(
            sorted(self.files.values()), file_sha256(environment) if environment else self.libraries
        )

    def versions(self) -> dict[str, str]:
        return _versions("radloom") | self.libraries


@cache
def behind(*sources: str | Path) -> Code:
    """`sources` are files in the package, or absolute paths."""
    files: dict[Path, str] = {}
    modules: set[str] = set()
    waiting = [PACKAGE / source for source in sources]
    while waiting:
        if (path := waiting.pop()) not in files:
            files[path], own, foreign = _read(path)
            waiting += own
            modules |= foreign
    found = (item for name in modules - CHANGE_NO_RESULT for item in _versions(name).items())
    return Code(files, dict(sorted(found)))


def files_read() -> dict[str, str]:
    """The hash of every file that is behind any key so far."""
    return dict(_hashes)


@cache
def _read(path: Path) -> tuple[str, list[Path], set[str]]:
    """A file's hash, the files that it imports, and the other top-level modules."""
    inside = path.is_relative_to(PACKAGE)
    pattern = LOADS.get(path.relative_to(PACKAGE).as_posix()) if inside else None
    own, foreign = list(path.parent.glob(pattern)) if pattern else [], set()
    text = path.read_text("utf-8", "replace") if path.suffix == ".py" else ""
    if not inside:  # a user's file may spell its imports in any way
        text = "\n".join(
            ast.unparse(node)
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.Import | ast.ImportFrom)
        )
    for parent, names in IMPORT.findall(ONLY_FOR_TYPES.sub("", text)):
        for name in re.findall(r"([\w.*]+)(?: as \w+)?", names):
            top, *rest = f"{parent}.{name}".lstrip(".").split(".")
            if top == "radloom":
                own += _files_along(PACKAGE, rest)
            elif not inside and (beside := _files_along(path.parent, [top, *rest])):
                own += beside
            else:
                foreign.add(top)
    _hashes[str(path)] = file_sha256(path)
    return _hashes[str(path)], own, foreign


def _files_along(folder: Path, names: list[str]) -> list[Path]:
    """The files that importing a dotted name runs."""
    stems = ("/".join(names[: depth + 1]) for depth in range(len(names)))
    return [path for stem in stems if (path := _module_file(folder, stem))]


@cache
def _module_file(folder: Path, stem: str) -> Path | None:
    return next(
        (path for path in (folder / f"{stem}.py", folder / stem / "__init__.py") if path.is_file()), None
    )


@cache
def _versions(module: str) -> dict[str, str]:
    """Of the installed distributions that provide a module."""
    found = {name: version for name in DISTRIBUTIONS.get(module, [module]) if (version := _version(name))}
    if found or module == "radloom":
        return found
    names = metadata.packages_distributions().get(module, [])  # slow, but only a plugin's imports need it
    return {name: metadata.version(name) for name in names}


@cache
def _version(distribution: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=distribution)), None)
