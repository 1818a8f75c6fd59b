"""Feature extraction as a scikit-learn step."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from radloom.api.extraction import configure, features_of, image_and_masks
from radloom.base import Array
from radloom.errors import RadloomError
from radloom.measure import is_volume, mostly
from radloom.parallel import one_thread
from radloom.settings import Layer


class FeatureExtractor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns paths, arrays or (image, mask) pairs into rows of features.

    A DataFrame gives images in its first column, and masks in a second. Fitting learns nothing
    from the images, except whether they come with masks, and whether those are of volumes.
    """

    def __init__(self, settings: Layer | None = None) -> None:
        self.settings = settings

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        self.masked_ = any(isinstance(item, tuple) for item in _items(X))
        settings, _ = configure(self.settings, self.masked_)
        self.volumes_ = self.masked_ and mostly(
            _items(X), lambda item: is_volume(*image_and_masks(item), settings)
        )
        return self

    def transform(self, X: Iterable[Any]) -> Array:
        pairs = [image_and_masks(item) for item in _items(X)]
        masked = getattr(self, "masked_", False)
        if any(bool(masks) != masked for _, masks in pairs):
            raise RadloomError("Give a mask with every image or with none, the same in fit and in transform.")
        settings, extractor = configure(self.settings, masked, getattr(self, "volumes_", False))
        with one_thread():
            rows = [list(features_of(image, masks, settings, extractor).values()) for image, masks in pairs]
        return np.reshape(rows, (len(rows), len(self.get_feature_names_out())))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        masked = getattr(self, "masked_", False)
        settings, extractor = configure(self.settings, masked, getattr(self, "volumes_", False))
        parts = settings.parts(masked)
        return np.array([part.column(name) for part in parts for name in extractor.columns], object)


def _items(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike):
        raise RadloomError("Give a list of images. For one image, use radloom.extract.")
    table = X.to_numpy() if hasattr(X, "columns") else X
    if isinstance(table, np.ndarray) and table.ndim == 2 and table.dtype.kind in "OU":
        return [row[0] if len(row) == 1 else tuple(row) for row in table]
    return list(table)
