"""The features of a grey-level co-occurrence matrix, as IBSI defines them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.features.statistics import entropy
from radloom.features.voxels import Levels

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
TAGS = {  # IBSI's tag: its code, its name, and the formula that it stands for
    "joint_max": ("GYBY", "Joint maximum", "max_probability"),
    "joint_avg": ("60VM", "Joint average", "joint_average"),
    "joint_var": ("UR99", "Joint variance", "joint_variance"),
    "joint_entr": ("TU9B", "Joint entropy", "entropy"),
    "diff_avg": ("TF7R", "Difference average", "dissimilarity"),
    "diff_var": ("D3YU", "Difference variance", "difference_variance"),
    "diff_entr": ("NTRS", "Difference entropy", "difference_entropy"),
    "sum_avg": ("ZGXS", "Sum average", "sum_average"),
    "sum_var": ("OEEB", "Sum variance", "sum_variance"),
    "sum_entr": ("P6QZ", "Sum entropy", "sum_entropy"),
    "energy": ("8ZQL", "Angular second moment", "energy"),
    "contrast": ("ACUI", "Contrast", "contrast"),
    "dissimilarity": ("8S9J", "Dissimilarity", "dissimilarity"),
    "inv_diff": ("IB1Z", "Inverse difference", "id"),
    "inv_diff_norm": ("NDRX", "Normalised inverse difference", "idn"),
    "inv_diff_mom": ("WF0Z", "Inverse difference moment", "idm"),
    "inv_diff_mom_norm": ("1QCO", "Normalised inverse difference moment", "idmn"),
    "inv_var": ("E8JP", "Inverse variance", "inverse_variance"),
    "corr": ("NI2N", "Correlation", "correlation"),
    "auto_corr": ("QWB0", "Autocorrelation", "autocorrelation"),
    "clust_tend": ("DG8W", "Cluster tendency", "sum_variance"),
    "clust_shade": ("7NFM", "Cluster shade", "cluster_shade"),
    "clust_prom": ("AE86", "Cluster prominence", "cluster_prominence"),
    "info_corr1": ("R8DG", "Information correlation 1", "imc1"),
    "info_corr2": ("JN9H", "Information correlation 2", "imc2"),
}


@lru_cache(maxsize=4)
def _diagonals(levels: int, matrices: int) -> tuple[Array, Array]:
    """For each cell of a stack of matrices, its bin among the sums and among the differences."""
    matrix, i, j = np.indices((matrices, levels, levels)).reshape(3, -1)
    return matrix * (2 * levels - 1) + i + j, matrix * levels + abs(i - j)


class Marginals(NamedTuple):
    """All that the features need of a stack of normalised matrices. Each has a row for each matrix."""

    p_i: Array
    p_j: Array
    p_sum: Array  # by i + j
    p_k: Array  # by |i - j|
    entropy: Array
    energy: Array
    greatest: Array
    covariance: Array

    @classmethod
    def of(cls, p: Array) -> Marginals:
        matrices, levels, _ = p.shape
        cells, p_i, p_j = p.reshape(matrices, -1), p.sum(axis=2), p.sum(axis=1)
        p_sum, p_k = (
            np.bincount(bins, p.ravel()).reshape(matrices, -1) for bins in _diagonals(levels, matrices)
        )
        level = np.arange(1.0, levels + 1)
        from_i, from_j = (level - (each @ level)[:, None] for each in (p_i, p_j))
        covariance = np.vecdot(from_i, np.matvec(p, from_j))
        return cls(
            p_i, p_j, p_sum, p_k, entropy(cells), np.vecdot(cells, cells), cells.max(axis=1), covariance
        )


def describe(marginals: Marginals) -> dict[str, float]:
    """Each feature's mean over the matrices."""
    p_i, p_j, p_sum, p_k, h_ij, energy, greatest, covariance = marginals
    matrices, levels = p_i.shape
    level, k, total = np.arange(1.0, levels + 1), np.arange(float(levels)), np.arange(2.0, 2 * levels + 1)

    mean_i, mean_j, mean_k = p_i @ level, p_j @ level, p_k @ k
    from_i, from_j = level - mean_i[:, None], level - mean_j[:, None]
    from_sum = total - (mean_i + mean_j)[:, None]
    squared_sum = from_sum * from_sum
    variance_i = np.vecdot(p_i, from_i**2)
    spread = np.sqrt(variance_i * np.vecdot(p_j, from_j**2))
    h_i, h_j = entropy(p_i), entropy(p_j)
    information = np.maximum(h_i + h_j - h_ij, 0)
    by_matrix = {
        "autocorrelation": covariance + mean_i * mean_j,
        "contrast": p_k @ k**2,
        "correlation": np.divide(covariance, spread, out=np.ones(matrices), where=spread > 1e-12),
        "cluster_prominence": np.vecdot(p_sum, squared_sum * squared_sum),
        "cluster_shade": np.vecdot(p_sum, squared_sum * from_sum),
        "dissimilarity": mean_k,
        "energy": energy,
        "entropy": h_ij,
        "max_probability": greatest,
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
    return dict(zip(by_matrix, np.mean(list(by_matrix.values()), axis=1).tolist(), strict=True))


def of_levels(levels: Levels, symmetric: bool) -> dict[str, float]:
    """Means over the directions in which the region has a pair. NaN if it has none."""
    from radloom.features.compiled import summaries, textures

    counts = textures.pairs(levels.flat, levels.spans, levels.shifts, levels.top)
    p_i, p_j, p_sum, p_k, others = summaries.marginals(counts, symmetric)
    if not len(p_i):
        return dict.fromkeys(FORMULAS, math.nan)
    return describe(Marginals(p_i, p_j, p_sum, p_k, *others.T))
