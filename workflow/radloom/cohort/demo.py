"""The built-in synthetic cohort: seeded head phantoms, half of them with a faint lesion."""

from pathlib import Path

import numpy as np
import scipy
from PIL import Image

from radloom.base import Array
from radloom.notes import Note
from radloom.spreadsheet import to_csv

PATIENTS = 60
SLICES = 2
SIZE = 128
NOTE = Note(
    "synthetic", "This is the synthetic demo cohort: its scores say nothing about real images.", "warning"
)


def write_demo(folder: Path) -> Path:
    """Write the images and their marks, then the sheet that is returned."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows, marks = [], []
    for patient in range(1, PATIENTS + 1):
        random = np.random.default_rng(patient)
        contrast = random.uniform(10, 42) if patient % 2 else 0
        radii, brightness = random.uniform(0.66, 0.9, 2), random.uniform(95, 125)
        for index in range(1, SLICES + 1):
            name = f"images/phantom{patient:02}_{index}.png"
            phantom, circle = _phantom(random, radii, brightness, contrast)
            Image.fromarray(phantom).save(folder / name)
            if contrast:
                marks.append((name, *circle))
            rows.append((name, "lesion" if contrast else "normal", f"phantom{patient:02}"))
    (folder / "marks.csv").write_bytes(to_csv(("image", "x", "y", "radius"), marks))
    (folder / "unfinished").write_bytes(to_csv(("image", "label", "patient"), rows))
    return (folder / "unfinished").replace(folder / "samples.csv")


def _phantom(
    random: np.random.Generator, radii: Array, brightness: float, contrast: float
) -> tuple[Array, list[float]]:
    """The picture, and its lesion as x, y and radius."""
    y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j] + random.uniform(-0.06, 0.06, (2, 1, 1))
    depth = np.hypot(y / radii[0], x / radii[1])
    tissue = np.full((SIZE, SIZE), brightness)
    for sigma, strength in ((1.2, 6), (5, 6)):
        texture = scipy.ndimage.gaussian_filter(random.normal(size=tissue.shape), sigma)
        tissue += strength * texture / texture.std()
    centre, width = random.uniform(-0.33, 0.33, 2), random.uniform(0.09, 0.16)
    tissue += contrast * np.exp(-((np.hypot(y - centre[0], x - centre[1]) / width) ** 4))
    head = scipy.ndimage.gaussian_filter(np.select([depth < 0.92, depth < 1], [tissue, 210]), 0.7)
    pixels = np.array([centre[1] - x[0, 0], centre[0] - y[0, 0], width]) * (SIZE - 1) / 2 + (0.5, 0.5, 0)
    picture = np.abs(head + random.normal(0, 3, head.shape)).clip(0, 255)
    return np.asarray(picture, np.uint8), pixels.round(1).tolist()
