"""radloom turns labelled medical images into an honest classification study. For research, not diagnosis."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radloom.api.extraction import extract
    from radloom.api.prediction import load_model
    from radloom.api.running import run
    from radloom.api.transformer import FeatureExtractor
    from radloom.errors import RadloomError
    from radloom.locations import SNAKEFILE

__all__ = ["SNAKEFILE", "FeatureExtractor", "RadloomError", "extract", "load_model", "run"]

# Each loads on first use, so that `import radloom` costs nothing.
_HOMES = {
    "extract": "api.extraction",
    "FeatureExtractor": "api.transformer",
    "load_model": "api.prediction",
    "RadloomError": "errors",
    "run": "api.running",
    "SNAKEFILE": "locations",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radloom' has no attribute {name!r}")
    return getattr(importlib.import_module(f"radloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
