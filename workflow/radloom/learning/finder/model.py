"""A fitted finder: tile classifiers, and how their maps are pooled into a picture's class."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from radloom.base import Array
from radloom.learning.calibration import Calibration
from radloom.learning.dataset import Dataset
from radloom.learning.finder.classifier import TileClassifier
from radloom.learning.finder.findings import Heat
from radloom.learning.finder.tiled import Tiled

TOPS = (1, 5, 25)  # tiles


def any_lesion(odds: Array) -> Array:
    return np.asarray(np.logaddexp.reduce(odds, axis=1))


def pool(odds: Array) -> Array:
    """A map as a few numbers: how strong each kind's best tiles are, and which kind the best of all are."""
    lesion = any_lesion(odds)
    strongest = -np.sort(-odds, axis=0)
    shares = (odds - lesion[:, None])[np.argsort(-lesion, kind="stable")]
    return np.concatenate([part[:top].mean(axis=0) for part in (strongest, shares) for top in TOPS])


@dataclass
class Finder:
    classifiers: list[TileClassifier]  # one for each inner fold. Their maps are averaged
    weights: Array  # (pooled numbers, classes)
    offsets: Array
    calibration: Calibration

    def look(self, picture: Tiled) -> tuple[Array, Heat]:
        """The picture's score for each class, before calibration, and its map."""
        features = picture.features
        maps = [classifier(features) for classifier in self.classifiers]
        pooled = np.mean([pool(odds) for odds in maps], axis=0)
        places = picture.tiles[["x", "y", "width", "height"]]
        return pooled @ self.weights + self.offsets, Heat(places, any_lesion(np.mean(maps, axis=0)))

    def scores(self, dataset: Dataset) -> Array:
        return np.array([self.look(picture)[0] for picture in dataset.pictures]).reshape(
            -1, len(self.offsets)
        )

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        arrays = {
            f"tile_{part.name}": np.array([getattr(each, part.name) for each in self.classifiers])
            for part in fields(TileClassifier)
        }
        arrays |= {"weights": self.weights, "offsets": self.offsets}
        arrays["calibration"] = np.array([self.calibration.slope, *self.calibration.offsets])
        return {prefix + name: values for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> Finder:
        parts = [arrays[f"{prefix}tile_{part.name}"] for part in fields(TileClassifier)]
        slope, *offsets = arrays[f"{prefix}calibration"].tolist()
        return cls(
            [TileClassifier(*each) for each in zip(*parts, strict=True)],
            arrays[f"{prefix}weights"],
            arrays[f"{prefix}offsets"],
            Calibration(slope, offsets),
        )
