"""An image's features under changed masks, stored like its tiles: a row for each kind of change."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from radloom import measure
from radloom.base import Array
from radloom.cache import tile_files
from radloom.cache.shards import Task
from radloom.errors import BadImage
from radloom.features.extractor import Extractor
from radloom.images.image import Image
from radloom.images.perturbation import KINDS, perturbed
from radloom.images.preprocess import preprocess_region
from radloom.images.regions import region
from radloom.settings import Settings


def store_perturbed(
    root: Path, source: str, settings: Settings, extractor: Extractor, recipe: str, tasks: Sequence[Task]
) -> dict[str, str]:
    """For good tasks that have the same files, which are read once. Returns the hashes, by path."""
    names = {task.address.perturbed_path(recipe): task for task in tasks}
    stored = tile_files.hashes_of_whole(root, names)
    if len(stored) == len(names):
        return stored
    file, *mask_files = tasks[0].sources(source)
    image, masks = measure.load(file, mask_files, settings)
    for name in [name for name in names if name not in stored]:
        own = settings.for_part(names[name].address.part)
        with measure.naming_the_file(file):
            values = _measured(image, region(image, masks, own.one_label), own, extractor)
        stored[name] = tile_files.write(root / name, values)
    return stored


def _measured(image: Image, mask: Array, settings: Settings, extractor: Extractor) -> Array:
    """As if the user had given each changed mask. One that cannot be used gives NaN."""
    values, wanted = np.full((len(KINDS), len(extractor.columns)), np.nan), settings.stability
    for row, changed in zip(values, perturbed(mask, image.voxel_size, wanted.dice, wanted.seed), strict=True):
        with suppress(BadImage):
            working = preprocess_region(image, changed, settings.preprocess)
            row[:] = list(measure.features_of(working, extractor).features.values())
    return values
