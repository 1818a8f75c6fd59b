"""Seeded images, and cohorts of them."""

import numpy as np
from PIL import Image
from scipy import ndimage


def texture(seed, shape=(48, 48), lesion=0.0):
    random = np.random.default_rng(seed)
    values = 90 + 120 * ndimage.gaussian_filter(random.normal(size=shape), 1.5) + random.normal(0, 3, shape)
    return (values + lesion * disc(shape, min(shape) / 5)).clip(0, 255).astype(np.uint8)


def disc(shape, radius, centre=None):
    y, x = np.indices(shape)
    row, column = centre or ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    return np.hypot(y - row, x - column) <= radius


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_cohort(root, each=10, classes=("normal", "tumour"), seed=0, shape=(48, 48)):
    """A folder per class. Each later class has a brighter lesion."""
    for at, label in enumerate(classes):
        for number in range(each):
            save(root / label / f"{number:02}.png", texture([seed, at, number], shape, lesion=70 * at))
    return root
