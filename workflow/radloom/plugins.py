"""Loads feature families from the user's own files."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from radloom.digests import file_sha256
from radloom.errors import PluginError, RadloomError
from radloom.features.family import Family
from radloom.features.registry import BUILT_IN, IBSI, FeatureSettings
from radloom.parallel import PLUGIN_MODULES

NAME = re.compile("[a-z][a-z0-9_]*")


def load_plugins(paths: Iterable[str]) -> dict[str, Family[Any]]:
    """Each file's family, named after the file."""
    found: dict[str, Family[Any]] = {}
    for path in map(Path, paths):
        if not path.is_file():
            raise RadloomError(
                f"The plugin {path} does not exist. Check the path; it starts from {Path.cwd()}."
            )
        if path.suffix != ".py" or not NAME.fullmatch(path.stem):
            raise RadloomError(
                f"The plugin {path} names its family, so give it a plain name, like spread.py."
            )
        if path.stem in {*BUILT_IN, IBSI, *found, *FeatureSettings.model_fields, *dir(FeatureSettings)}:
            raise RadloomError(f"The name of the plugin {path} is taken. Rename the file and its columns.")
        found[path.stem] = _run(path.resolve(), file_sha256(path))
    return found


@cache
def _run(path: Path, sha256: str) -> Family[Any]:
    """Once for each content, so that a notebook sees an edit."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for modules beside it. Last, so that it hides no library
    spec = importlib.util.spec_from_file_location(f"{PLUGIN_MODULES}{path.stem}_{sha256[:8]}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with _blaming(path):
        # From the source: cached bytecode goes by size and date, and can miss a quick edit.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not isinstance(family := getattr(module, "FAMILY", None), Family):
        raise RadloomError(f"The plugin {path} must define FAMILY, a radloom.features.family.Family.")

    def blamed(compute: Callable[[Any, Any], dict[str, float]]) -> Callable[[Any, Any], dict[str, float]]:
        def guarded(given: Any, options: Any) -> dict[str, float]:
            with _blaming(path):
                return compute(given, options)

        return guarded

    return replace(
        family,
        compute=family.compute and blamed(family.compute),
        pooled=family.pooled and blamed(family.pooled),
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """An error in the user's code is theirs to mend, so it is told with its file and line."""
    try:
        yield
    except RadloomError:
        raise
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f" at line {lines[-1]}" if lines else ""
        raise PluginError(f"The plugin {path} failed{where}: {type(error).__name__}: {error}") from error
