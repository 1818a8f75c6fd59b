"""What the network is shown of an image, and how its tokens are summed up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.features.family import bounding_box
from radloom.features.tiles.frame import NO_TILES, frame_of
from radloom.features.tiles.maps import describe_tiles
from radloom.images.intensity import for_display
from radloom.images.preprocess import Preprocessed
from radloom.network.family import Pass

TOKEN, FEWEST_TOKENS, MOST_TOKENS = 18, 18, 48  # pixels of the picture; tokens along its longer side
MARGIN = 0.25  # of a mask's box, on each side
MOST_SLICES = 8


class Embedded(NamedTuple):
    family: Array  # a value for each of its columns
    tiles: Array  # none, unless the image is one whole picture


@lru_cache(maxsize=1)  # `predict` asks for an image's family, and then for its tiles
def embed(working: Preprocessed, network: Pass) -> Embedded:
    if frame := frame_of(working):
        grid = frame.shape_at(np.clip(frame.side / TOKEN, FEWEST_TOKENS, MOST_TOKENS))
        layers = network(frame.pixels, grid)
        # The last layer says more of the whole picture than of one place.
        maps = np.dstack([*(tokens for tokens, _ in layers[:-1]), describe_tiles(frame, grid)])
        return Embedded(_summary(layers, frame.on_tissue(grid)), frame.tiles(maps))
    summaries = []
    for pixels in _views(for_display(working.image) / np.float32(255), working.mask):
        rows, columns = (max(1, round(FEWEST_TOKENS * size / max(pixels.shape))) for size in pixels.shape)
        summaries.append(_summary(network(pixels, (rows, columns)), np.ones((rows, columns), bool)))
    return Embedded(np.mean(summaries, axis=0), NO_TILES)


def _views(stack: Array, mask: Array | None) -> list[Array]:
    """Some evenly spaced slices. With a mask, those that hold it, cut to its box with a margin."""
    slices = np.arange(len(stack))
    if mask is not None:
        slices, box = np.flatnonzero(mask.any(axis=(1, 2))), bounding_box(np.max(mask, axis=0))
        margin = round(MARGIN * max(side.stop - side.start for side in box)) + 1
        stack = stack[:, *(slice(max(side.start - margin, 0), side.stop + margin) for side in box)]
    parts = np.array_split(slices, min(MOST_SLICES, len(slices)))
    return [np.ascontiguousarray(stack[part[len(part) // 2]]) for part in parts]


def _summary(layers: list[tuple[Array, Array]], inside: Array) -> Array:
    values = []
    for tokens, first in layers:
        own = tokens[inside]
        values += [own.mean(axis=0), own.max(axis=0), own.std(axis=0), first]
    return np.concatenate(values, dtype=float)
