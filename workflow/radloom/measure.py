"""Read, preprocess, extract: the one path from a file to its features.

Jobs take it in two halves, `prepare` and then the extractor, with the cache between them.
"""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import PIL.Image

from radloom.base import Array
from radloom.cohort.parts import Part, absent_regions
from radloom.errors import BadImage, EmptyMask, MissingCodec, PluginError, RadloomError
from radloom.images import labels, stacks
from radloom.images.image import Identity, Image
from radloom.images.preprocess import Preprocessed, Watch, preprocess
from radloom.images.readers import ANYTHING, as_image, convert, read_files
from radloom.images.readers.files import Bundle, Hashed
from radloom.images.readers.options import Wanted
from radloom.images.structures import Mask, Structures, belonging_to

if TYPE_CHECKING:
    from radloom.features.extractor import Extractor
    from radloom.images.readers.dicom_folders import Folder
    from radloom.settings import Settings

JURY = 5  # images that are read to learn whether a cohort is one of volumes


class NibabelImage(Protocol):
    @property
    def dataobj(self) -> Any: ...


type Source = str | os.PathLike[str] | Array | PIL.Image.Image | NibabelImage | Image | Hashed | Bundle
type Loaded = tuple[Image, list[Mask]]


class Result(NamedTuple):
    features: dict[str, float]
    working: Preprocessed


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
    if isinstance(source, Hashed | Bundle):
        return source.path
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return "The array" if isinstance(source, np.ndarray) else "The image"


def read(source: Source) -> Image:
    """As it is in its file. `load` also chooses among volumes, and evens out a series' slices."""
    return as_image(_read(source, ANYTHING))


def _read(source: Source, wanted: Wanted, pattern: str = "auto", outlines: Collection[Identity] = ()) -> Mask:
    """`pattern` and `outlines` choose among the series of a folder."""
    with naming_the_file(source):
        if isinstance(source, Image):
            return source
        if isinstance(source, Hashed | Bundle):
            return read_files(source, wanted)
        if not isinstance(source, str | os.PathLike):
            return convert(source, wanted)
        if not os.path.isdir(source):
            return read_files(Hashed(os.fspath(source)), wanted)
        return _folder(source).read(wanted, pattern, outlines)


def _folder(path: str | os.PathLike[str]) -> Folder:
    from radloom.images.readers.dicom_folders import Folder

    return Folder(os.fspath(path))


def _read_masks(source: Source) -> list[Mask]:
    """A folder stands for the RTSTRUCT and SEG files in it, or else for its series."""
    try:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            with naming_the_file(source):
                folder = _folder(source)
                if outlines := folder.outlines:
                    return [_read(path, ANYTHING) for path in outlines]
                return [folder.read(ANYTHING, "auto", ())]
        mask = _read(source, ANYTHING)
        return [labels.compacted(mask) if isinstance(mask, Image) else mask]
    except BadImage as error:
        raise BadImage(f"its mask cannot be read: {error}") from error


def load(image: Source, masks: Sequence[Source], settings: Settings) -> Loaded:
    """The volume or picture that the settings choose, on an even grid, and those masks that belong to it."""
    given = [_read_masks(mask) for mask in masks if settings.masks != "none"]
    outlines = [mask.drawn_on for found in given for mask in found if isinstance(mask, Structures)]
    source = as_image(_read(image, Wanted(settings.volume, as_mask=False), settings.series, outlines))
    any_series = settings.on_other_series == "use"
    own = [mask for found in given for mask in belonging_to(source, found, any_series)]
    with naming_the_file(image):
        return stacks.regular(source, bridge_gaps=settings.on_missing_slice == "interpolate"), own


def is_volume(image: Source, masks: Sequence[Source], settings: Settings) -> bool | None:
    """None for a bad image, whose fault is told when it is measured."""
    try:
        return len(load(image, masks, settings)[0].values) > 1
    except BadImage:
        return None


def mostly[Item](items: Sequence[Item], test: Callable[[Item], bool | None]) -> bool:
    """Whether it holds for at least half of a few evenly spread items. One that gives None has no say."""
    votes = {True: 0, False: 0}
    spread = items[:: max(len(items) // JURY, 1)]
    for item in spread:
        if (vote := test(item)) is not None:
            votes[vote] += 1
        if 2 * max(votes.values()) > JURY:
            break
    return votes[True] >= max(votes[False], 1)


def prepare(
    image: Source, masks: Sequence[Source], settings: Settings, watch: Watch | None = None
) -> Preprocessed:
    """Under settings that are for one channel and region."""
    return _preprocess(image, load(image, masks, settings), settings, watch)


def prepare_parts(
    image: Source, masks: Sequence[Source], settings: Settings, parts: Sequence[Part]
) -> Iterator[Preprocessed | BadImage]:
    """Each part of one scan, from one reading of its files."""
    try:
        loaded = load(image, masks, settings)
    except BadImage as error:
        return iter([error] * len(parts))
    return _each_part(image, loaded, settings, parts)


def _each_part(
    image: Source, loaded: Loaded, settings: Settings, parts: Sequence[Part]
) -> Iterator[Preprocessed | BadImage]:
    for part in parts:
        try:
            yield _preprocess(image, loaded, settings.for_part(part))
        except BadImage as error:
            yield error


def _preprocess(
    image: Source, loaded: Loaded, settings: Settings, watch: Watch | None = None
) -> Preprocessed:
    with naming_the_file(image):
        return preprocess(*loaded, settings.preprocess, settings.one_label, watch)


def measure(
    image: Source,
    masks: Sequence[Source],
    settings: Settings,
    extractor: Extractor,
    families: Collection[str] | None = None,
) -> Result:
    """The features by column, and the first working image. A `BadImage` names the file."""
    parts = settings.parts(bool(masks))
    return _as_one(parts, measure_parts(image, masks, settings, extractor, parts, families))


def measure_parts(
    image: Source,
    masks: Sequence[Source],
    settings: Settings,
    extractor: Extractor,
    parts: Sequence[Part],
    families: Collection[str] | None = None,
) -> dict[Part, Result | BadImage]:
    """Of one scan. A region that its mask lacks is left out, unless it lacks them all."""
    return _measured(image, parts, prepare_parts(image, masks, settings, parts), extractor, families)


def measure_alone(
    image: Source, masks: Sequence[Source], configure: Callable[[bool], tuple[Settings, Extractor]]
) -> Result:
    """For an image of no cohort. `configure` is told whether it is a volume."""
    settings, extractor = configure(False)  # a wrong setting is told before the image is read
    try:
        loaded = load(image, masks, settings)
    except BadImage as error:
        raise _blamed(image, Part(), error) from None
    if len(loaded[0].values) > 1:
        settings, extractor = configure(True)
    parts = settings.parts(bool(masks))
    return _as_one(
        parts, _measured(image, parts, _each_part(image, loaded, settings, parts), extractor, None)
    )


def _measured(
    image: Source,
    parts: Sequence[Part],
    prepared: Iterable[Preprocessed | BadImage],
    extractor: Extractor,
    families: Collection[str] | None,
) -> dict[Part, Result | BadImage]:
    results: dict[Part, Result | BadImage] = {}
    for part, working in zip(parts, prepared, strict=True):
        try:
            if isinstance(working, BadImage):
                raise working
            with naming_the_file(image):
                results[part] = features_of(working, extractor, families)
        except BadImage as error:
            results[part] = _blamed(image, part, error)
    absent = absent_regions(parts, [part for part in parts if isinstance(results[part], EmptyMask)])
    return {part: result for part, result in results.items() if part not in absent}


def _blamed(image: Source, part: Part, error: BadImage) -> BadImage:
    kind = EmptyMask if isinstance(error, EmptyMask) else BadImage
    return kind(f"{part.of(_name(image))}: {error}")


def _as_one(parts: Sequence[Part], results: Mapping[Part, Result | BadImage]) -> Result:
    """The columns of an absent region are NaN."""
    found = {}
    for part, result in results.items():
        if isinstance(result, BadImage):
            raise result
        found[part] = result
    first = next(iter(found.values()))
    features = {
        part.column(name): found[part].features[name] if part in found else math.nan
        for part in parts
        for name in first.features
    }
    return Result(features, first.working)


def features_of(
    working: Preprocessed, extractor: Extractor, families: Collection[str] | None = None
) -> Result:
    wholes = {
        name: extractor.families[name].whole
        for name in (extractor.families if families is None else families)
    }
    computed = extractor(working.image, working.mask, [name for name in wholes if not wholes[name]])
    features: dict[str, float] = {}
    for name, whole in wholes.items():
        values = whole(working) if whole else computed[name]
        features.update(zip(extractor.columns_of[name], values.tolist(), strict=True))
    return Result(features, working)
