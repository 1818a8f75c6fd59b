"""Magnitudes of a bank of Gabor filters.

Scale s has frequency f = max_frequency / √2^(s-1) and σ = 1/f. Orientation o has θ = (o - 1)π/n.
g(x, y) = exp(-(x² + y²) / 2σ²) · exp(2πi f (x cos θ + y sin θ)) / 2πσ², with x the column.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np
from pydantic import Field, model_validator

from radloom.base import Array, Section
from radloom.features.family import Box, Family, View, bounding_box, select
from radloom.features.filterbank import FilterBank, lattice, slice_magnitudes
from radloom.features.planes import surrounded
from radloom.features.statistics import subband_columns, subband_statistics
from radloom.features.voxels import Voxels

ENOUGH_POINTS = 4096
LONGEST_WAVELENGTH = 256


class GaborOptions(Section):
    scales: int = Field(5, ge=1, le=12, description="Scales, half an octave apart")
    orientations: int = Field(8, ge=1, le=32, description="Orientations over 180 degrees")
    max_frequency: float = Field(0.25, gt=0, le=0.5, description="The finest scale, in cycles per pixel")
    stride: Literal["auto", 1] = Field(
        "auto", description="`auto` samples each smooth sub-band on a lattice; 1 takes every pixel"
    )

    def wavelength(self, scale: int) -> float:
        return float(2 ** ((scale - 1) / 2) / self.max_frequency)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> GaborOptions:
        if self.wavelength(self.scales) > LONGEST_WAVELENGTH:
            raise ValueError(f"the longest wavelength is over {LONGEST_WAVELENGTH} pixels; use fewer scales")
        return self


def subbands(view: View, options: GaborOptions) -> Iterator[tuple[int, int, Iterator[Array]]]:
    """Scale, stride and each orientation's magnitudes over the region's box, coarsest scale first."""
    bank = FilterBank(view.image, view.box)
    for scale in range(options.scales, 0, -1):
        sigma = options.wavelength(scale)
        stride = _stride(view.image, view.mask, view.box, sigma) if options.stride == "auto" else 1
        yield scale, stride, bank.magnitudes(1 / sigma, sigma, options.orientations, stride)


def _stride(image: Array, mask: Array | None, box: Box, sigma: float) -> int:
    """For one slice, or a stack of them."""
    stride = 1 << int(math.log2(sigma / 2))
    while stride > 1:
        points = lattice(box, stride)
        held = image[..., *points].size if mask is None else np.count_nonzero(mask[..., *points])
        if held >= ENOUGH_POINTS:
            break
        stride //= 2
    return stride


@dataclass
class Responses:
    """All that is kept of the sub-bands, which together would not fit in memory for a large image."""

    statistics: dict[str, float] = field(default_factory=dict)
    pooled: dict[int, tuple[Box, Array]] = field(default_factory=dict)  # by scale: the lattice, and the mean


def respond(view: View) -> Responses:
    """Filter once, for this family and for `local`, which pools each scale over its orientations."""
    options = cast(GaborOptions, view.options.get("gabor") or GaborOptions())
    responses = Responses()
    for scale, stride, bands in subbands(view, options):
        points = lattice(view.box, stride)
        inside = None if view.mask is None else view.mask[points]
        total = np.zeros(view.image[points].shape, np.float32)
        for orientation, band in enumerate(bands, 1):
            if "gabor" in view.wanted:
                responses.statistics |= subband_statistics(
                    f"gabor_s{scale}_o{orientation}", select(band, inside)
                )
            if "local" in view.wanted:
                total += band
        if "local" in view.wanted:
            responses.pooled[scale] = points, total / options.orientations
    return responses


def compute(view: View, _: GaborOptions) -> dict[str, float]:
    return view.shared(respond).statistics


def pooled(voxels: Voxels, options: GaborOptions) -> dict[str, float]:
    planes, masks = voxels.shared(surrounded)
    box = bounding_box(np.ones(planes.shape[1:], bool) if masks is None else masks.max(axis=0))
    features: dict[str, float] = {}
    for scale in range(1, options.scales + 1):
        sigma = options.wavelength(scale)
        points = lattice(box, _stride(planes, masks, box, sigma) if options.stride == "auto" else 1)
        inside = None if masks is None else masks[:, *points]
        for orientation, band in enumerate(slice_magnitudes(planes, points, sigma, options.orientations), 1):
            name = f"gabor_s{scale}_o{orientation}"
            features |= subband_statistics(name, select(band, inside), voxels.flat)
    return features


def columns(options: GaborOptions) -> dict[str, str]:
    described: dict[str, str] = {}
    for scale in range(1, options.scales + 1):
        for orientation in range(options.orientations):
            described |= subband_columns(
                f"gabor_s{scale}_o{orientation + 1}",
                f"the Gabor magnitude at a wavelength of {options.wavelength(scale):.3g} pixels "
                f"and {180 * orientation / options.orientations:g} degrees",
            )
    return described


def method(options: GaborOptions) -> str:
    return (
        f"the mean, variance and entropy of Gabor magnitudes at {options.scales} scales (wavelengths of "
        f"{options.wavelength(1):.3g} to {options.wavelength(options.scales):.3g} pixels) "
        f"and {options.orientations} orientations"
    )


FAMILY = Family(GaborOptions, compute, columns, method, pooled=pooled)
