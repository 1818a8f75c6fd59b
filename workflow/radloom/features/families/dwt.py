"""Statistics of the detail bands of a discrete wavelet transform."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pywt
from pydantic import Field, field_validator

from radloom.base import Array, Section
from radloom.features.family import Family, RegionTooSmall, View, select
from radloom.features.planes import surrounded
from radloom.features.statistics import subband_columns, subband_statistics
from radloom.features.voxels import Voxels

DETAILS = {"h": "horizontal", "v": "vertical", "d": "diagonal"}


class DwtOptions(Section):
    wavelet: str = Field("haar", description="Any discrete PyWavelets name: db4, sym5, coif2, bior2.2, dmey")
    levels: int = Field(3, ge=1, le=8, description="Levels of decomposition")

    @field_validator("wavelet")
    @classmethod
    def _is_discrete(cls, name: str) -> str:
        if name not in pywt.wavelist(kind="discrete"):
            raise ValueError("not a discrete wavelet; try haar, db4, sym5, coif2, bior2.2 or dmey")
        return name


def decompose(image: Array, options: DwtOptions) -> Iterator[tuple[Array, tuple[Array, Array, Array]]]:
    """The approximation and the details of each level, finest first."""
    for _ in range(options.levels):
        image, details = _haar(image) if options.wavelet == "haar" else pywt.dwt2(image, options.wavelet)
        yield image, details


def _haar(image: Array) -> tuple[Array, tuple[Array, Array, Array]]:
    """`pywt.dwt2(image, "haar")`, several times faster."""
    if image.shape[0] % 2 or image.shape[1] % 2:
        image = np.pad(image, [(0, size % 2) for size in image.shape], mode="edge")
    low, high = image[::2] + image[1::2], image[::2] - image[1::2]
    low *= 0.5
    high *= 0.5
    details = high[:, ::2] + high[:, 1::2], low[:, ::2] - low[:, 1::2], high[:, ::2] - high[:, 1::2]
    return low[:, ::2] + low[:, 1::2], details


def _coarser(mask: Array, shape: tuple[int, ...], taps: int) -> Array:
    """A coefficient counts when at least two of the four positions under its centre do."""
    before = taps // 2 - 1
    votes = np.pad(mask, (before, taps), mode="symmetric")[: 2 * shape[0], : 2 * shape[1]].view(np.uint8)
    votes = votes[::2] + votes[1::2]
    return np.asarray(votes[:, ::2] + votes[:, 1::2] >= 2)


def compute(view: View, options: DwtOptions) -> dict[str, float]:
    taps, coarsest = pywt.Wavelet(options.wavelet).dec_len, 2**options.levels
    box = view.around(taps * coarsest, align=coarsest)
    mask = None if view.mask is None else view.mask[box]
    features: dict[str, float] = {}
    for level, letter, values in _coefficients(view.image[box], mask, options, taps):
        if not len(values):
            need = f"a width of about {2**level} pixels for level {level}; lower features.dwt.levels"
            raise RegionTooSmall("dwt", need)
        features |= subband_statistics(f"dwt_l{level}_{letter}", values)
    return features


def pooled(voxels: Voxels, options: DwtOptions) -> dict[str, float]:
    (planes, masks), taps = voxels.shared(surrounded), pywt.Wavelet(options.wavelet).dec_len
    bands = defaultdict(list)
    for at, plane in enumerate(planes):
        for level, letter, values in _coefficients(
            plane, None if masks is None else masks[at], options, taps
        ):
            bands[f"dwt_l{level}_{letter}"].append(values)
    features = dict.fromkeys(columns(options), math.nan)
    for name, parts in bands.items():
        if len(values := np.concatenate(parts)):
            features |= subband_statistics(name, values, voxels.flat)
    return features


def _coefficients(
    image: Array, mask: Array | None, options: DwtOptions, taps: int
) -> Iterator[tuple[int, str, Array]]:
    """Each band's level, its letter, and its values in the region."""
    for level, (approximation, details) in enumerate(decompose(image, options), 1):
        if mask is not None:
            mask = _coarser(mask, approximation.shape, taps)
        for letter, detail in zip(DETAILS, details, strict=True):
            yield level, letter, select(detail, mask)


def columns(options: DwtOptions) -> dict[str, str]:
    described: dict[str, str] = {}
    for level in range(1, options.levels + 1):
        for letter, word in DETAILS.items():
            subject = f"the {word} {options.wavelet} details at level {level}"
            described |= subband_columns(f"dwt_l{level}_{letter}", subject)
    return described


def method(options: DwtOptions) -> str:
    return f"the mean, variance and entropy of the details of a {options.levels}-level {options.wavelet} DWT"


FAMILY = Family(DwtOptions, compute, columns, method, pooled=pooled)
