"""Lists and measures what a model is asked to score, in any of the forms that `predict` takes."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radloom.api.extraction import image_and_masks
from radloom.base import Array
from radloom.cohort.case import Case, Cohort
from radloom.cohort.discover import discover
from radloom.cohort.identifiers import Header, header_tag
from radloom.digests import file_sha256
from radloom.errors import BadImage, RadloomError
from radloom.features.extractor import Extractor
from radloom.images.sketch import sketch
from radloom.learning.saved_model import About
from radloom.measure import Source, measure
from radloom.settings import Settings
from radloom.units import REMEDIES, units_of


class NewImage(NamedTuple):
    image: Source
    masks: list[Source]


class Measured(NamedTuple):
    values: list[float]
    kind: str
    sha256: str
    thumbnail: bytes
    sketch: Array | None


def list_images(given: Any, settings: Settings, masked: bool) -> tuple[Cohort, list[NewImage]]:
    if isinstance(given, str | os.PathLike):
        cohort = discover(Path(given), settings, labelled=False)
        root = cohort.root
        return cohort, [
            NewImage(root / case.image, [root / mask for mask in case.masks]) for case in cohort.cases
        ]
    images = [NewImage(*image_and_masks(item)) for item in _items(given, masked)]
    if not images:
        raise RadloomError("There are no images to score.")
    cohort = Cohort(Path())
    for at, (image, _) in enumerate(images):
        cohort.cases.append(case := Case(str(image) if isinstance(image, str | os.PathLike) else str(at)))
        if isinstance(image, str | os.PathLike) and os.path.isfile(image) and settings.patient != "none":
            case.ties.tokens = Header.of(header_tag(os.fspath(image))).tokens
    return cohort, images


def _items(given: Any, masked: bool) -> list[Any]:
    """Each is an image, or an (image, mask) tuple."""
    if hasattr(given, "columns"):  # a DataFrame: by the columns' names, or else by their order
        names = {str(name).lower(): name for name in given.columns}
        images = given[names.get("image", given.columns[0])]
        if not masked:
            return list(images)
        return (
            list(zip(images, given[names.get("mask", given.columns[-1])], strict=True))
            if len(names) > 1
            else list(images)
        )
    if isinstance(given, np.ndarray):  # of numbers, it is one picture or volume
        return (
            [given]
            if given.dtype.kind not in "OU"
            else [tuple(row) if np.ndim(row) == 1 else row for row in given]
        )
    is_pair = masked and isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], tuple)
    return [given] if is_pair or not isinstance(given, Iterable) or hasattr(given, "affine") else list(given)


def read_rows(given: Any, settings: Settings) -> tuple[Cohort, dict[str, Array]]:
    """Of a feature table: a file, or a DataFrame."""
    from radloom.cohort.table import read_table

    if hasattr(given, "to_parquet"):
        with tempfile.TemporaryDirectory() as folder:
            given.rename(columns=str).to_parquet(path := Path(folder, "the DataFrame"))
            return read_table(path, settings, labelled=False)
    if not isinstance(given, str | os.PathLike) or not Path(given).is_file():
        raise RadloomError("This model was trained on a feature table, so it needs such a table or its path.")
    return read_table(Path(given), settings, labelled=False)


def measure_new(
    about: About, settings: Settings, extractor: Extractor, sketched: bool, new: NewImage
) -> Measured | BadImage:
    families = extractor.families_behind(about.columns)
    try:
        features, working = measure(*new, settings, extractor, families)
    except BadImage as error:
        return error
    path = os.fspath(new.image) if isinstance(new.image, str | os.PathLike) else ""
    units = units_of(
        working.facts, settings.preprocess, about.masked, [extractor.families[name] for name in families]
    )
    for quantity, trained in about.units.items():
        if (unit := units.get(quantity, trained)) != trained:
            return BadImage(
                f"{path or 'The array'}: its {quantity} would be in {unit}, but the model's are in "
                f"{trained}. Save it like the training images, "
                f"or run the study again with --set {REMEDIES[quantity]}"
            )
    return Measured(
        [features[name] for name in about.columns],
        working.kind,
        file_sha256(path) if path and not working.facts.blank else "",
        working.thumbnail,
        sketch(working.source) if sketched else None,
    )
