"""How far the Gabor enhancement lifts mini-MIAS's circumscribed masses above their surroundings."""

import re
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Row, public
from radloom.images.enhancement import enhance
from radloom.images.preprocess import preprocess
from radloom.images.readers import decode
from radloom.images.settings import Enhancement, PreprocessSettings

MASS = re.compile(r"^(mdb\d+) . CIRC . +(\d+) +(\d+) +(\d+)", re.M)
TRIED = [(64, 0.45), (96, 0.3), (96, 0.45), (96, 0.7), (128, 0.45)]


def run() -> Iterator[Row]:
    folder = public("all-mias")
    rows, columns = np.indices((1024, 1024))
    contrasts = []
    for film, *place in MASS.findall((folder / "Info.txt").read_text("latin-1")):
        x, y, radius = map(int, place)
        image = preprocess(
            decode((folder / f"{film}.pgm").read_bytes()), [], PreprocessSettings(size=1024)
        ).image.values[0]
        breast, distance = image > 20, np.hypot(rows - (1023 - y), columns - x) / radius  # y counts upwards
        mass, ring = breast & (distance <= 1), breast & (distance > 1) & (distance <= 2)
        versions = [image, *(enhance(image, Enhancement(wavelength=a, width=b)) for a, b in TRIED)]
        contrasts.append([(seen[mass].mean() - seen[ring].mean()) / seen[breast].std() for seen in versions])
    names = ["none", *(f"wavelength {a}, width {b}" for a, b in TRIED)]
    for name, median in zip(names, np.median(contrasts, axis=0), strict=True):
        yield Row(f"Median contrast of {len(contrasts)} masses; enhancement: {name}", f"{median:.2f} SD")
