"""Read, preprocess, extract: the one path from a file to its features.

Jobs take it in two halves, `prepare` and then the extractor, with the cache between them.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from radloom.base import Array
from radloom.digests import sha256
from radloom.errors import BadImage, RadloomError
from radloom.images.image import Image
from radloom.images.preprocess import Preprocessed, Watch, preprocess
from radloom.images.readers import checked, decode
from radloom.images.readers.npy import from_array

if TYPE_CHECKING:
    from radloom.features.extractor import Extractor
    from radloom.settings import Settings


@dataclass
class Hashed:
    """A file that must still hold the bytes that its key was made of."""

    path: str
    sha256: str


Source: TypeAlias = str | os.PathLike[str] | Array | Image | Hashed


def read(source: Source) -> Image:
    if isinstance(source, Image):
        return source
    if isinstance(source, Hashed):
        data = Path(source.path).read_bytes()
        if sha256(data) != source.sha256:
            raise RadloomError(f"{source.path} changed during the run. Run the same command again.")
        return decode(data)
    if isinstance(source, str | os.PathLike):
        try:
            return decode(Path(source).read_bytes())
        except OSError as error:
            raise BadImage(f"{os.fspath(source)} cannot be opened ({error.strerror})") from None
    return checked(from_array(np.asarray(source)))


def prepare(
    image: Source, masks: Sequence[Source], settings: "Settings", watch: Watch | None = None
) -> Preprocessed:
    source = read(image)
    try:
        regions = [read(mask) for mask in masks if settings.masks != "none"]
    except BadImage as error:
        raise BadImage(f"its mask cannot be read: {error}") from error
    return preprocess(source, regions, settings.preprocess, settings.mask_label, watch)


def measure(
    image: Source,
    masks: Sequence[Source],
    settings: "Settings",
    extractor: "Extractor",
    families: Collection[str] | None = None,
) -> tuple[dict[str, float], Preprocessed]:
    """The features by column, and the working image. A `BadImage` names the file."""
    try:
        working = prepare(image, masks, settings)
        by_family = extractor(working.image, working.mask, families)
    except BadImage as error:
        raise BadImage(f"{image if isinstance(image, str | os.PathLike) else 'The array'}: {error}") from None
    features: dict[str, float] = {}
    for name, values in by_family.items():
        features.update(zip(extractor.columns_of[name], values.tolist(), strict=True))
    return features, working
