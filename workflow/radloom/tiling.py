"""From a preprocessed image to its tiles: by the network if there is one, and else by hand-made maps."""

import numpy as np

from radloom.features.tiles.frame import NO_TILES, frame_of
from radloom.features.tiles.maps import make_tiles
from radloom.images.preprocess import Preprocessed
from radloom.network.embedding import Embedded, embed
from radloom.network.family import Choice


def tile(working: Preprocessed, network: Choice | None) -> Embedded:
    if network:
        return embed(working, network.load())
    frame = frame_of(working)
    return Embedded(np.empty(0), make_tiles(frame) if frame else NO_TILES)
