"""Seeded pictures with a small bright lesion at a known place, as arrays, tiles and cohorts."""

from dataclasses import replace
from functools import cache

import numpy as np

from radloom.cohort.mark import Mark
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.finder.tiled import Tiled
from radloom.measure import prepare
from radloom.settings import load
from radloom.tiling import tile
from support.cohorts import disc, save, texture

SHAPE, RADIUS = (96, 128), 7
QUICK = """
preprocess: {size: 48}
features: {families: [hist]}
evaluation: {classifiers: [naive_bayes, finder], folds: 2, repeats: 1}
"""


def place(seed):
    return np.random.default_rng([seed, 1]).integers(20, np.subtract(SHAPE[::-1], 20)).tolist()


def picture(seed, contrast):
    x, y = place(seed)
    return (texture(seed, SHAPE) * 0.6 + 40 + contrast * disc(SHAPE, RADIUS, (y, x))).astype(np.uint8)


def circle(seed):
    x, y = place(seed)
    return Mark("circle", x + 0.5, y + 0.5, 2 * RADIUS, 2 * RADIUS)


def tiles_of(image):
    return tile(prepare(image, [], load()), None).tiles


@cache
def _tiles(seed, contrast):
    return tiles_of(picture(seed, contrast))


def tiled_dataset(size, marked, contrasts=(0, 60), classes=("normal", "tumour")):
    """The classes take turns, and each has its contrast."""
    y = np.arange(size) % len(classes)
    pictures = [
        Tiled(_tiles(seed, contrasts[at]), [circle(seed)] if marked and contrasts[at] else [])
        for seed, at in enumerate(y.tolist())
    ]
    labels = Labels(list(classes), y, np.arange(size))
    return replace(Dataset.of(np.zeros((size, 1)), labels), pictures=np.array(pictures))


def write_marked(root, size=24, classes=("normal", "tumour")):
    """samples.csv and marks.csv. Every class but the first has a lesion. Returns the marks by image."""
    samples, marks = ["image,label,patient"], {}
    for seed in range(size):
        name, label = f"images/{seed:02}.png", classes[seed % len(classes)]
        save(root / name, picture(seed, 0 if label == classes[0] else 60))
        samples.append(f"{name},{label},p{seed // 2}")
        if label != classes[0]:
            marks[name] = circle(seed)
    (root / "samples.csv").write_text("\n".join(samples))
    lines = (f"{name},{mark.x},{mark.y},{RADIUS}" for name, mark in marks.items())
    (root / "marks.csv").write_text("\n".join(["image,x,y,radius", *lines]))
    return marks
