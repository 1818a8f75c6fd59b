"""The finder on new images: its scores, its top finding, and pictures of its maps."""

import io
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import PIL.Image
from PIL.PngImagePlugin import PngInfo

from radloom.base import Array
from radloom.cache import atomic
from radloom.cohort.files import stem
from radloom.errors import RadloomError
from radloom.features.tiles.frame import resample, square_picture
from radloom.images.facts import Facts
from radloom.images.preprocess import Preprocessed
from radloom.learning.finder.findings import Finding, Heat
from radloom.learning.finder.model import Finder
from radloom.learning.finder.tiled import Tiled
from radloom.network.family import Choice
from radloom.report.overlay import overlay
from radloom.tiling import tile

SMALLEST = 512  # pixels on a map's longer side
SIGNATURE = ("Software", "radloom")  # by which a map may be replaced, and no other file
LONGEST_NAME = 60  # letters, which may take four bytes each


class Look(NamedTuple):
    scores: Array  # for each class, before calibration
    top: Finding


@dataclass
class Looker:
    finder: Finder
    network: Choice | None

    def __call__(self, working: Preprocessed, map_path: Path | None) -> Look | None:
        """None for a volume."""
        if working.picture is None:
            return None
        scores, heat = self.finder.look(Tiled(tile(working, self.network).tiles))
        if map_path:
            _write_map(map_path, square_picture(working.picture), working.facts, heat)
        return Look(scores, heat.findings()[0])


def map_paths(folder: Path, image_ids: Sequence[str], source: object) -> list[Path]:
    """A file for each image, named after it."""
    if isinstance(source, str | os.PathLike) and folder.resolve().is_relative_to(Path(source).resolve()):
        raise RadloomError(f"{folder} is inside {source}, where maps would pass for images. Choose another.")
    paths, times = [], Counter[str]()
    for image_id in image_ids:
        name = re.sub(r"[^\w-]+", "_", stem(image_id))[-LONGEST_NAME:].strip("_")
        times[name.casefold()] += 1
        number = times[name.casefold()]
        paths.append(folder / (f"{name}_map.png" if number == 1 else f"{name}_map{number}.png"))
    if taken := next((path for path in paths if path.exists() and not _is_a_map(path)), None):
        raise RadloomError(
            f"{taken} exists, and is not a map of radloom's. Choose another folder for the maps."
        )
    return paths


def _is_a_map(path: Path) -> bool:
    try:
        with PIL.Image.open(path) as picture:
            return SIGNATURE in picture.info.items()
    except OSError:
        return False


def _write_map(path: Path, picture: Array, facts: Facts, heat: Heat) -> None:
    factor = max(1, SMALLEST / max(picture.shape))
    picture = resample(picture, tuple(round(size * factor) for size in picture.shape))
    text, buffer = PngInfo(), io.BytesIO()
    text.add_text(*SIGNATURE)
    drawn = overlay(picture, (facts.width, facts.height), heat)
    drawn.save(buffer, "PNG", pnginfo=text, compress_level=1)
    atomic.write(path, buffer.getvalue())
