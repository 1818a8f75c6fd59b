"""One image to its features."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.features.extractor import Extractor
from radloom.images.picture import Picture
from radloom.images.preprocess import Working, preprocess
from radloom.images.readers import checked, decode
from radloom.images.readers.npy import from_array
from radloom.parallel import one_thread
from radloom.settings import Settings, load

Source: TypeAlias = str | os.PathLike[str] | Array


def extract(
    image: Source, mask: Source | None = None, settings: Mapping[str, Any] | None = None
) -> dict[str, float]:
    """The features that the workflow gives for one image or volume.

    `image` and `mask` are paths or arrays. `settings` is shaped like config.yaml.
    Raises `RadloomError` for an image that cannot be used, or a wrong setting.
    """
    checked_settings, extractor = prepare(settings, masked=mask is not None)
    values, _ = measure(image, [] if mask is None else [mask], checked_settings, extractor)
    return dict(zip(extractor.columns, values.tolist(), strict=True))


def prepare(settings: Mapping[str, Any] | None, masked: bool) -> tuple[Settings, Extractor]:
    return _prepare(json.dumps(dict(settings or {}), default=_plain), masked)


@lru_cache(maxsize=32)
def _prepare(settings: str, masked: bool) -> tuple[Settings, Extractor]:
    loaded = load(json.loads(settings))
    return loaded, Extractor(loaded.features, masked and loaded.masks != "none")


def _plain(value: Any) -> Any:
    """For JSON: other mappings, NumPy values and paths."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def measure(
    image: Source, masks: Sequence[Source], settings: Settings, extractor: Extractor
) -> tuple[Array, Working]:
    try:
        regions = [_picture(mask) for mask in masks if settings.masks != "none"]
        with one_thread():
            working = preprocess(_picture(image), regions, settings.preprocess, settings.mask_label)
            return extractor(working.image, working.mask), working
    except BadImage as error:
        raise BadImage(f"{image if isinstance(image, str | os.PathLike) else 'The array'}: {error}") from None


def _picture(source: Source) -> Picture:
    if isinstance(source, str | os.PathLike):
        try:
            return decode(Path(source).read_bytes())
        except OSError as error:
            raise BadImage(f"{os.fspath(source)} cannot be opened ({error.strerror})") from None
    return checked(from_array(np.asarray(source)))


def image_and_masks(item: Any) -> tuple[Source, list[Source]]:
    """An item is an image, or an (image, mask) pair."""
    return (item[0], [item[1]]) if isinstance(item, tuple) else (item, [])
