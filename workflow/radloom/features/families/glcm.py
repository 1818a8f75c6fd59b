"""Grey-level co-occurrence features, as IBSI defines them, averaged over angles."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from radloom.base import Array, Section
from radloom.features.family import Family, RegionTooSmall, View
from radloom.features.statistics import CACHED, entropy, to_levels

STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}  # (row, column)

# E is the expectation over pairs of levels (i, j), k = |i - j|, L the number of levels.
FORMULAS = {
    "autocorrelation": "E[ij]",
    "contrast": "E[k²]",
    "correlation": "Corr(i, j)",
    "cluster_prominence": "E[(i + j - E[i + j])⁴]",
    "cluster_shade": "E[(i + j - E[i + j])³]",
    "dissimilarity": "E[k]",
    "energy": "Σp²",
    "entropy": "H(i, j)",
    "max_probability": "max p",
    "joint_average": "E[i]",
    "joint_variance": "Var(i)",
    "sum_average": "E[i + j]",
    "sum_variance": "Var(i + j)",
    "sum_entropy": "H(i + j)",
    "difference_variance": "Var(k)",
    "difference_entropy": "H(k)",
    "id": "E[1 / (1 + k)]",
    "idn": "E[1 / (1 + k/L)]",
    "idm": "E[1 / (1 + k²)]",
    "idmn": "E[1 / (1 + k²/L²)]",
    "inverse_variance": "Σ p / k² over k > 0",
    "imc1": "-MI / max(H(i), H(j))",
    "imc2": "√(1 - exp(-2 MI))",
}


class GlcmOptions(Section):
    levels: int = Field(32, ge=2, le=256, description="Grey levels")
    distances: list[Annotated[int, Field(ge=1, le=256)]] = Field(
        [1], min_length=1, description="Pixel distances; each gives 23 columns"
    )
    angles: list[Literal[0, 45, 90, 135]] = Field(
        [0, 45, 90, 135], min_length=1, description="Angles to average over"
    )
    symmetric: bool = Field(True, description="Count each pair in both directions")


def cooccurrence(view: View, levels: int, offsets: list[tuple[int, int]]) -> Array:
    """Counts of level pairs inside the region, one matrix per (row, column) offset."""
    # Pixels outside the region get an extra level. With a border of them, an offset is a flat shift.
    border = max(abs(step) for offset in offsets for step in offset)
    grey = to_levels(view.grey[view.box], levels)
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
        matrices += [np.einsum("ijk->ij", joint), np.einsum("ijk->ik", joint)][: len(group)]
    return np.stack(matrices)[:, :levels, :levels]


@lru_cache(maxsize=4)
def _diagonals(levels: int, matrices: int) -> tuple[Array, Array]:
    """For each cell of a stack of matrices, its bin among the sums and among the differences."""
    matrix, i, j = np.indices((matrices, levels, levels)).reshape(3, -1)
    return matrix * (2 * levels - 1) + i + j, matrix * levels + abs(i - j)


def describe(p: Array) -> dict[str, Array]:
    """Every feature of each normalised matrix in a stack."""
    matrices, levels, _ = p.shape
    cells = p.reshape(matrices, -1)
    p_i, p_j = p.sum(axis=2), p.sum(axis=1)
    p_sum, p_k = (np.bincount(bins, p.ravel()).reshape(matrices, -1) for bins in _diagonals(levels, matrices))
    level, k, total = np.arange(1.0, levels + 1), np.arange(float(levels)), np.arange(2.0, 2 * levels + 1)

    mean_i, mean_j, mean_k = p_i @ level, p_j @ level, p_k @ k
    from_i, from_j = level - mean_i[:, None], level - mean_j[:, None]
    from_sum = total - (mean_i + mean_j)[:, None]
    squared_sum = from_sum * from_sum
    variance_i = np.vecdot(p_i, from_i**2)
    spread = np.sqrt(variance_i * np.vecdot(p_j, from_j**2))
    covariance = np.vecdot(from_i, np.matvec(p, from_j))
    h_i, h_j, h_ij = entropy(p_i), entropy(p_j), entropy(cells)
    information = np.maximum(h_i + h_j - h_ij, 0)
    return {
        "autocorrelation": covariance + mean_i * mean_j,
        "contrast": p_k @ k**2,
        "correlation": np.divide(covariance, spread, out=np.ones(matrices), where=spread > 1e-12),
        "cluster_prominence": np.vecdot(p_sum, squared_sum * squared_sum),
        "cluster_shade": np.vecdot(p_sum, squared_sum * from_sum),
        "dissimilarity": mean_k,
        "energy": np.vecdot(cells, cells),
        "entropy": h_ij,
        "max_probability": cells.max(axis=1),
        "joint_average": mean_i,
        "joint_variance": variance_i,
        "sum_average": mean_i + mean_j,
        "sum_variance": np.vecdot(p_sum, squared_sum),
        "sum_entropy": entropy(p_sum),
        "difference_variance": np.vecdot(p_k, (k - mean_k[:, None]) ** 2),
        "difference_entropy": entropy(p_k),
        "id": p_k @ (1 / (1 + k)),
        "idn": p_k @ (1 / (1 + k / levels)),
        "idm": p_k @ (1 / (1 + k**2)),
        "idmn": p_k @ (1 / (1 + (k / levels) ** 2)),
        "inverse_variance": p_k[:, 1:] @ (1 / k[1:] ** 2),
        "imc1": 0.0 - information / np.maximum(np.maximum(h_i, h_j), 1e-12),
        "imc2": np.sqrt(-np.expm1(-2 * information)),
    }


def compute(view: View, options: GlcmOptions) -> dict[str, float]:
    features: dict[str, float] = {}
    for distance in options.distances:
        offsets = [(distance * STEPS[angle][0], distance * STEPS[angle][1]) for angle in options.angles]
        counts = cooccurrence(view, options.levels, offsets)
        if options.symmetric:
            counts = counts + counts.transpose(0, 2, 1)
        pairs = counts.sum(axis=(1, 2), keepdims=True)
        if not pairs.all():
            raise RegionTooSmall("glcm", f"a pair of pixels {distance} apart at every angle")
        by_angle = describe(counts / pairs)
        averages = np.mean(list(by_angle.values()), axis=1).tolist()
        features |= {
            f"glcm_d{distance}_{name}": value for name, value in zip(by_angle, averages, strict=True)
        }
    return features


def columns(options: GlcmOptions) -> dict[str, str]:
    return {
        f"glcm_d{distance}_{name}": f"{formula} for levels i, j at distance {distance}, with k = |i - j|"
        for distance in options.distances
        for name, formula in FORMULAS.items()
    }


def method(options: GlcmOptions) -> str:
    return (
        f"23 features of the {'symmetric ' if options.symmetric else ''}grey-level co-occurrence matrix "
        f"({options.levels} levels, distances {options.distances}, angles {options.angles})"
    )


FAMILY = Family(
    GlcmOptions,
    compute,
    columns,
    method,
    reference="Zwanenburg A, et al. The Image Biomarker Standardization Initiative. "
    "Radiology 2020;295:328-338.",
)
