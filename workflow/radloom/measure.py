"""Read, preprocess, extract: the one path from a file to its features.

Jobs take it in two halves, `prepare` and then the extractor, with the cache between them.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
import PIL.Image

from radloom.base import Array
from radloom.digests import sha256
from radloom.errors import BadImage, EmptyMask, MissingCodec, PluginError, RadloomError
from radloom.images.image import Image
from radloom.images.preprocess import Preprocessed, Watch, preprocess
from radloom.images.readers import convert, decode

if TYPE_CHECKING:
    from radloom.features.extractor import Extractor
    from radloom.settings import Settings


@dataclass
class Hashed:
    """A file that must still hold the bytes that its key was made of."""

    path: str
    sha256: str


class NibabelImage(Protocol):
    @property
    def dataobj(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | Array | PIL.Image.Image | NibabelImage | Image | Hashed


@contextmanager
def naming_the_file(source: Source) -> Iterator[None]:
    """Names the file in a failure that is not its fault. That is no `BadImage`, so it is never cached."""
    try:
        yield
    except MemoryError:
        raise RadloomError(
            f"{_name(source)}: there is not enough memory to measure it. Use fewer cores, or more memory."
        ) from None
    except (MissingCodec, PluginError) as error:
        raise RadloomError(f"{_name(source)}: {error}") from None
    except ImportError as error:
        raise RadloomError(
            f"{_name(source)}: a library is missing ({error}). Install radloom again."
        ) from None


def _name(source: Source) -> str:
    if isinstance(source, Hashed):
        return source.path
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return "The array" if isinstance(source, np.ndarray) else "The image"


def read(source: Source) -> Image:
    with naming_the_file(source):
        return _read(source)


def _read(source: Source) -> Image:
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
    return convert(source)


def prepare(
    image: Source, masks: Sequence[Source], settings: "Settings", watch: Watch | None = None
) -> Preprocessed:
    source = read(image)
    try:
        regions = [read(mask) for mask in masks if settings.masks != "none"]
    except BadImage as error:
        raise BadImage(f"its mask cannot be read: {error}") from error
    with naming_the_file(image):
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
        with naming_the_file(image):
            by_family = extractor(working.image, working.mask, families)
    except BadImage as error:
        kind = EmptyMask if isinstance(error, EmptyMask) else BadImage
        raise kind(f"{_name(image)}: {error}") from None
    features: dict[str, float] = {}
    for name, values in by_family.items():
        features.update(zip(extractor.columns_of[name], values.tolist(), strict=True))
    return features, working
