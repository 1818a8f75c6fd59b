"""Grey-level co-occurrence features, as IBSI defines them, averaged over angles."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from radloom.base import Array, Section
from radloom.features.bins import Bins
from radloom.features.cooccurrence import FORMULAS, TAGS, Marginals, describe, of_levels
from radloom.features.family import Family, RegionTooSmall, View
from radloom.features.ibsi import REFERENCE
from radloom.features.statistics import to_levels
from radloom.features.voxels import Voxels, discretise, frame_levels
from radloom.images.chunks import CACHED

STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}  # (row, column)


class GlcmOptions(Section):
    levels: int = Field(32, ge=2, le=256, description="Grey levels, unless `features.bins` is set")
    distances: list[Annotated[int, Field(ge=1, le=256)]] = Field(
        [1], min_length=1, description="Pixel distances; each gives 23 columns"
    )
    angles: list[Literal[0, 45, 90, 135]] = Field(
        [0, 45, 90, 135], min_length=1, description="Angles to average over. In 3D, all 13 directions are"
    )
    symmetric: bool = Field(True, description="Count each pair in both directions")


def _levels(view: View, options: GlcmOptions) -> tuple[Array, int]:
    """Within the region's box, counted from 0; and their number."""
    if not view.bins:
        return to_levels(view.grey[view.box], options.levels), options.levels
    span, lowest = view.voxels.span, view.scope.lowest
    top = view.bins.top(span, lowest)
    return (view.bins.discretise(view.image[view.box], span, lowest).clip(1, top) - 1).astype(np.uint16), top


def cooccurrence(view: View, grey: Array, levels: int, offsets: list[tuple[int, int]]) -> Array:
    """Counts of level pairs inside the region, one matrix per (row, column) offset.

    This is plain NumPy, so that a study of pictures never waits for the compiled loops to load.
    """
    # Pixels outside the region get an extra level. With a border of them, an offset is a flat shift.
    border = max(abs(step) for offset in offsets for step in offset)
    base = levels + 1
    framed: Array = np.full(np.add(grey.shape, 2 * border), levels, np.uint16 if levels < 256 else np.uint32)
    np.copyto(
        framed[border:-border, border:-border], grey, where=True if view.inside is None else view.inside
    )
    flat, first = framed.ravel(), border * framed.shape[1] + border
    shifts = [row * framed.shape[1] + column for row, column in offsets]

    # Counting is the slow part, so one pass counts two offsets where their joint table is small.
    together = 2 if base**3 < min(1 << 16, 2 * grey.size) else 1
    matrices = []
    for group in (shifts[index : index + together] for index in range(0, len(shifts), together)):
        counts = np.zeros(base ** (len(group) + 1), np.intp)
        for start in range(first, len(flat) - first, CACHED):
            stop = min(start + CACHED, len(flat) - first)
            codes = flat[start:stop]
            for shift in group:
                codes = codes * base + flat[start + shift : stop + shift]
            np.add.at(counts, codes.astype(np.intp), 1)
        joint = counts.reshape(base, base, -1)
        matrices.append(np.einsum("ijk->ij", joint))
        if len(group) == 2:
            matrices.append(np.einsum("ijk->ik", joint))
    return np.stack(matrices)[:, :levels, :levels]


def compute(view: View, options: GlcmOptions) -> dict[str, float]:
    features: dict[str, float] = {}
    grey, levels = _levels(view, options)
    for distance in options.distances:
        offsets = [(distance * STEPS[angle][0], distance * STEPS[angle][1]) for angle in options.angles]
        counts = cooccurrence(view, grey, levels, offsets)
        if options.symmetric:
            counts = counts + counts.transpose(0, 2, 1)
        pairs = counts.sum(axis=(1, 2), keepdims=True)
        if not pairs.all():
            raise RegionTooSmall("glcm", f"a pair of pixels {distance} apart at every angle")
        features |= _named(describe(Marginals.of(counts / pairs)), distance)
    return features


def pooled(voxels: Voxels, options: GlcmOptions) -> dict[str, float]:
    if voxels.bins or voxels.image.is_physical:
        levels = voxels.shared(discretise, voxels.bins or Bins(count=options.levels))
    else:
        levels = frame_levels(voxels, to_levels(voxels.values, options.levels) + np.uint16(1), options.levels)
    features: dict[str, float] = {}
    for distance in options.distances:
        apart = levels if distance == 1 else frame_levels(voxels, levels.values, levels.top, distance)
        features |= _named(of_levels(apart, options.symmetric), distance)
    return features


def _named(found: dict[str, float], distance: int) -> dict[str, float]:
    return {f"glcm_d{distance}_{name}": value for name, value in found.items()}


def codes(options: GlcmOptions) -> dict[str, str]:
    """Two formulas have two codes each, and get the one that their name goes with."""
    own = {formula: code for tag, (code, _, formula) in TAGS.items() if tag not in ("diff_avg", "clust_tend")}
    return {f"glcm_d{distance}_{name}": code for distance in options.distances for name, code in own.items()}


def columns(options: GlcmOptions) -> dict[str, str]:
    return {
        f"glcm_d{distance}_{name}": f"{formula} for levels i, j at distance {distance}, with k = |i - j|"
        for distance in options.distances
        for name, formula in FORMULAS.items()
    }


def method(options: GlcmOptions, in_3d: bool = False, bins: Bins | None = None) -> str:
    levels = "" if bins else f"{options.levels} levels, "
    directions = "13 directions" if in_3d else f"angles {options.angles}"
    return (
        f"23 features of the {'symmetric ' if options.symmetric else ''}grey-level co-occurrence matrix "
        f"({levels}distances {options.distances}, {directions})"
    )


FAMILY = Family(
    GlcmOptions,
    compute,
    columns,
    method,
    REFERENCE,
    pooled=pooled,
    binned=True,
    codes=codes,
    method_for=method,
)
