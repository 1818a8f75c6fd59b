"""The working image, with what its families must know of how it is to be measured."""

import math
from dataclasses import dataclass, field

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image


@dataclass(frozen=True)
class Scope:
    """Which voxels count, and whether they are pooled over the slices."""

    in_3d: bool = False
    lowest: float | None = None  # the range of re-segmentation, where it has these ends
    highest: float | None = None
    outlier_sigma: float | None = None

    def resegment(self, values: Array, mask: Array) -> Array:
        """IBSI's intensity mask: within the range, and then without outliers. `mask` itself if all count."""
        if self.lowest is None and self.highest is None and self.outlier_sigma is None:
            return mask
        own = values[mask].astype(np.float64)
        low = -math.inf if self.lowest is None else np.float32(self.lowest)
        high = math.inf if self.highest is None else np.float32(self.highest)
        kept = (own >= low) & (own <= high)
        if self.outlier_sigma and kept.any():
            kept &= np.abs(own - own[kept].mean()) <= self.outlier_sigma * own[kept].std()
        if not kept.any():
            raise BadImage(
                f"its region's values run from {own.min():g} to {own.max():g}, and re-segmentation leaves "
                "none of them; widen preprocess.resegment or preprocess.outlier_sigma"
            )
        remaining = np.zeros_like(mask)
        remaining[mask] = kept
        return remaining


@dataclass
class Working(Image):
    scope: Scope = field(default_factory=Scope)

    @classmethod
    def of(cls, image: Image, scope: Scope) -> Working:
        return cls(image.values, image.affine, image.geometry, image.unit, scope=scope)


def scope_of(image: Image) -> Scope:
    return image.scope if isinstance(image, Working) else Scope()
