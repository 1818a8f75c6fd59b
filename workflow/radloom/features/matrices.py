"""What the run-length, size-zone, distance-zone and dependence matrices share.

Each counts things (runs, zones or voxels) by their grey level i and by a size j, and has the same features.
"""

import numpy as np

from radloom.base import Array
from radloom.features.ibsi import Features
from radloom.features.voxels import Voxels

# E is the mean over the things, N their number, and n their number at one level or size.
FORMULAS = (
    *("E[1/j²]", "E[j²]", "E[1/i²]", "E[i²]", "E[1/(i²j²)]", "E[i²/j²]", "E[j²/i²]", "E[i²j²]"),
    *("Σ n(i)² / N", "Σ n(i)² / N²", "Σ n(j)² / N", "Σ n(j)² / N²", "N / voxels"),
    *("Var(i)", "Var(j)", "H(i, j)", "Σp²"),
)
WITHOUT_ENERGY = slice(-1)  # IBSI takes the last formula only of the dependence matrix


def features_of(family: str, things: str, named: dict[str, tuple[str, str]]) -> Features:
    """`named` has IBSI's code and name for each tag, in the order of `FORMULAS`."""
    return {
        f"{family}_{tag}": (code, f"{name}: {formula}, for {things}")
        for (tag, (code, name)), formula in zip(named.items(), FORMULAS, strict=False)
    }


def describe(matrices: Array, voxels: Voxels, sizes: Array | None = None) -> list[float]:
    """Each formula's mean over a stack of matrices. Their columns' `sizes` count from 1, unless given."""
    from radloom.features.compiled import summaries

    sizes = np.arange(1.0, matrices.shape[2] + 1) if sizes is None else sizes
    return list(summaries.emphases(matrices, sizes, len(voxels.values)).tolist())


def describe_zones(levels: Array, sizes: Array, voxels: Voxels) -> list[float]:
    """Of the matrix that counts these zones. It has a column only for each size that occurs."""
    occurs, top = np.bincount(sizes) > 0, voxels.discretised.top
    (distinct,) = occurs.nonzero()
    cells = (levels - 1) * len(distinct) + distinct.searchsorted(sizes)
    counts = np.bincount(cells, minlength=top * len(distinct)).astype(float)
    return describe(counts.reshape(1, top, -1), voxels, distinct.astype(float))[WITHOUT_ENERGY]


def zones(voxels: Voxels) -> Array:
    """(3, zones): each one's level, size, and distance from the edge of the outline."""
    from radloom.features.compiled import textures

    levels = voxels.discretised
    outline, spans = levels.flat, levels.spans
    if voxels.outline is not None and voxels.outline is not voxels.mask:
        outline = voxels.framed(voxels.outline[voxels.box], np.uint16).ravel()
        spans = textures.spans_of(outline)
    _, rows, columns = levels.shape
    strides = np.array([rows * columns, columns] if voxels.dimensions == 3 else [columns], np.uint64)
    return textures.zones(levels.flat, levels.spans, levels.shifts, textures.depths(outline, spans, strides))


def neighbourhoods(voxels: Voxels) -> tuple[Array, Array, Array]:
    """The dependence matrix; and the tone difference matrix, as counts and as sums."""
    from radloom.features.compiled import textures

    levels = voxels.discretised
    return textures.neighbourhoods(levels.flat, levels.spans, levels.shifts, levels.top)
