"""One image to its features."""

import json
import warnings
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from radloom.features.extractor import Extractor
from radloom.images.preprocess import Preprocessed
from radloom.measure import Source, measure, measure_alone
from radloom.parallel import one_thread
from radloom.settings import Layer, Settings, load


def extract(image: Source, mask: Source | None = None, settings: Layer | None = None) -> dict[str, float]:
    """The features that the workflow gives for one image or volume.

    `image` and `mask` are paths or arrays. The image may be the folder of a DICOM series, and the mask an
    RTSTRUCT, a SEG or their folder. `settings` is shaped like config.yaml. Where it lists several regions
    or channels, each has its own columns, and those of a region that the mask lacks are NaN.
    Raises `RadloomError` for an image that cannot be used, or a wrong setting.
    """
    with one_thread():
        configured = partial(configure, settings, mask is not None)
        return _warning(*measure_alone(image, [] if mask is None else [mask], configured))


def features_of(
    image: Source, masks: list[Source], settings: Settings, extractor: Extractor
) -> dict[str, float]:
    return _warning(*measure(image, masks, settings, extractor), depth=4)


def _warning(features: dict[str, float], working: Preprocessed, depth: int = 3) -> dict[str, float]:
    """The features, with a warning for what a run would put in a note."""
    if cause := working.source.encoding.no_suv:
        warnings.warn(f"The PET stays in its own units, not SUV, since {cause}.", stacklevel=depth)
    return features


def configure(settings: Layer | None, masked: bool, volumes: bool = False) -> tuple[Settings, Extractor]:
    text = _as_json(settings)
    configured = _configure(text, masked, volumes)
    # A plugin may have been edited since.
    return _configure.__wrapped__(text, masked, volumes) if configured[0].features.plugins else configured


def plain_settings(settings: Layer | None) -> Layer:
    """With paths, tuples and NumPy values as a YAML file would give them."""
    return dict(json.loads(_as_json(settings)))


@lru_cache(maxsize=32)
def _configure(settings: str, masked: bool, volumes: bool) -> tuple[Settings, Extractor]:
    loaded = load(json.loads(settings))
    masked = masked and loaded.masks != "none"
    if masked:
        loaded = loaded.for_masked(volumes)
    return loaded, Extractor(loaded.features, masked)


def _as_json(settings: Layer | None) -> str:
    return json.dumps(dict(settings or {}), default=_plain)


def _plain(value: Any) -> Any:
    """For JSON: other mappings, NumPy values and paths."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def image_and_masks(item: Any) -> tuple[Source, list[Source]]:
    """An item is an image, or an (image, mask) pair."""
    return (item[0], [item[1]]) if isinstance(item, tuple) else (item, [])
