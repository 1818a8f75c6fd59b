"""Built-in probe images, by which a model knows whether its features still mean what they did.

A model stores its features of a probe of each kind of image that it was trained on. Changing a probe would
make every stored model refuse its images, so none of them is ever changed.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from radloom.base import Array
from radloom.cohort.parts import Part
from radloom.errors import BadImage
from radloom.features.extractor import Extractor
from radloom.images.image import UPRIGHT, Encoding, Image
from radloom.measure import measure, prepare
from radloom.settings import Settings, load
from radloom.tiling import tile

SHAPE = (96, 112)
SPACINGS = {"square millimetres": (0.8, 0.8), "oblong millimetres": (0.9, 0.6), "physical units": (0.7, 0.7)}
KINDS = [f"{form} in {grid}" for form in ("picture", "volume") for grid in ("pixels", *SPACINGS)]
KINDS += ["3D volume in pixels", "3D volume in millimetres"]
SLICES = {"picture": 1, "volume": 3, "3D volume": 9}
# Well above the rounding of other processors and libraries, and too little to move a prediction.
RELATIVE, ABSOLUTE = 2e-3, 1e-4
TILE_TOLERANCE = 0.08  # tiles are rounded to 16 bits, and a network may compute in as few
FORMAT_1 = Path(__file__).with_name("probes_of_format_1.npz")
# What its models leave unsaid, since their release had no such setting.
AS_FORMAT_1 = {"preprocess": {"lengths": "pixels"}}


def probe(kind: str) -> tuple[Image, Image]:
    """An image and a mask. A volume's mask tapers to four pixels."""
    form, _, grid = kind.partition(" in ")
    z, y, x = np.indices((SLICES[form], *SHAPE))
    noise = (x * x * 31 + y * y * 17 + x * y * 7 + z * 13) % 23  # the same in every NumPy, unlike a generator
    distance = np.hypot(y - 41, (x - 44) / 1.3) + 2 * np.cos(5 * np.arctan2(y - 41, x - 44))
    organ = np.hypot((y - 48) / 43, (x - 57) / 50) < 1
    waves = 14 * np.sin(x / 2.3 + z) * np.cos(y / 3.7) + 9 * np.sin((x + 2 * y) / 7.1)
    grey = np.rint(organ * (70 + waves + x / 4 + 75 * (distance < 15)) + noise + 6 * z).astype(np.uint8)
    mask = np.where(z < 2, distance < 17 - 5 * z, (y // 2 == 20) & (x // 2 == 22))
    if form == "3D volume":
        mask = np.hypot(distance, 4.7 * (z - 4.3)) < 16

    image = Image(grey, encoding=Encoding(bits=8, nominal=(0, 255)))
    if grid == "physical units":
        image.values, image.unit = 6 * grey.astype(np.int16) - 600, "HU"
        image.encoding = Encoding(bits=16, nominal=(-32768, 32767))
    if grid in SPACINGS:
        image.set_spacing(*SPACINGS[grid])
    if grid == "millimetres":
        image.affine, image.geometry = UPRIGHT * [2.3, 0.7, 0.7, 1], "spacing"
    return image, Image(mask.astype(np.uint8))


def measure_probe(
    kind: str, settings: Settings, masked: bool, columns: Sequence[str], same_slices: bool = False
) -> list[float]:
    """Empty under settings that it cannot be measured with, such as a very coarse grid."""
    image, mask = probe(kind)
    extractor = Extractor(settings.features, masked, same_slices)
    # These settings choose which pixels are read, not what is made of them.
    plain = settings.for_part(Part()).model_copy(update={"mask_label": None})
    try:
        families = None if same_slices else extractor.families_behind(columns)
        features, _ = measure(image, [mask] if masked else [], plain, extractor, families)
    except BadImage:
        return []
    return [features[name] for name in columns]


def measure_tiles(settings: Settings, masked: bool) -> list[float]:
    """Of the plain picture: the features of a few tiles, and some of the network's family."""
    image, mask = probe(KINDS[0])
    made = tile(prepare(image, [mask] if masked else [], load()), settings.network)
    some = made.tiles["features"][:: 1 + len(made.tiles) // 4].ravel().astype(float)
    return [round(value, 3) for value in np.concatenate([some, made.family[::16]]).tolist()]


def same_tiles(stored: Sequence[float], settings: Settings, masked: bool) -> bool:
    now = measure_tiles(settings, masked)
    return len(now) == len(stored) and np.allclose(now, stored, TILE_TOLERANCE, TILE_TOLERANCE)


@dataclass
class Reference:
    """What a probe once gave."""

    kind: str
    settings: Settings
    masked: bool
    columns: list[str]
    values: Sequence[float]
    same_slices: bool = False  # as for `Extractor`

    def changed(self) -> list[str]:
        """The columns for which it now gives something else."""
        if not self.columns or not len(self.values):
            return []
        if not (now := measure_probe(self.kind, self.settings, self.masked, self.columns, self.same_slices)):
            return self.columns
        same = np.isclose(now, self.values, RELATIVE, ABSOLUTE, equal_nan=True)
        return [name for name, kept in zip(self.columns, same, strict=True) if not kept]


def of_format_1(kind: str, settings: Settings, masked: bool, columns: Sequence[str]) -> list[Reference]:
    """Those models stored no probe. What their release gave under the nearest settings stands in for it."""
    stored, families = _format_1(), {name.partition("_")[0] for name in columns}
    variants = {
        name: load(given, AS_FORMAT_1) for name, given in json.loads(stored["settings"].tobytes()).items()
    }
    steps, plain = settings.preprocess, variants["defaults"]
    own_options, plain_options = (
        each.features.model_dump(exclude={"families"}) for each in (settings, plain)
    )
    applies = {
        "defaults": True,
        "filters": steps.flip or steps.enhance or steps.equalize,
        "options": steps.intensity != plain.preprocess.intensity or own_options != plain_options,
    }
    references = []
    for variant in (name for name in variants if applies[name]):
        name = f"{variant}, {'masked' if masked else 'whole'}"
        known = zip(stored[name].tolist(), stored[f"{name}, {kind}"].tolist(), strict=True)
        used = {column: value for column, value in known if column.partition("_")[0] in families}
        references.append(Reference(kind, variants[variant], masked, list(used), list(used.values()), True))
    return references


@cache
def _format_1() -> Mapping[str, Array]:
    with np.load(FORMAT_1) as file:
        return dict(file)
