"""The Gabor bank, through `radloom.extract` on one core, against the faster of OpenCV and SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import radloom
from benchmarks import peers
from benchmarks.measuring import Row, at_least, phantom, race

CASES = [
    ((256, 256), "auto", 15),
    ((251, 331), "auto", 12),
    ((67, 1009), "auto", 12),
    ((1024, 1024), "auto", 22),
    ((256, 256), 1, 2),
    ((1024, 1024), 1, 2),
]


def run() -> Iterator[Row]:
    for shape, stride, target in CASES:
        image = phantom(shape)
        settings = {
            "preprocess": {"size": "native", "intensity": "nominal"},
            "features": {"families": ["gabor"], "gabor": {"stride": stride}},
        }
        ours = partial(radloom.extract, image, None, settings)
        others = [partial(peers.gabor, image, way, stride == 1) for way in (peers.by_opencv, peers.by_scipy)]
        for other in others:  # the race is fair only if the answers agree
            np.testing.assert_allclose(list(ours().values()), other(), rtol=0.02)
        own, *theirs = race(ours, *others, rounds=15 if image.size < 1e5 else 3)
        yield at_least(f"Gabor bank, {shape[0]} × {shape[1]}, stride {stride}", own, min(theirs), target)
