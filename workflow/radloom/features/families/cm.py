"""IBSI's grey-level co-occurrence matrix (GLCM), with each feature averaged over the directions.

These are the features of `glcm`, with IBSI's names and with none of its options.
"""

from radloom.features import cooccurrence
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = {
    f"cm_{tag}": (
        code,
        f"{name}: {cooccurrence.FORMULAS[formula]} for neighbouring levels i, j, with k = |i - j|",
    )
    for tag, (code, name, formula) in cooccurrence.TAGS.items()
}


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    found = cooccurrence.of_levels(voxels.discretised, symmetric=True)
    return [found[formula] for *_names, formula in cooccurrence.TAGS.values()]


FAMILY = ibsi_family(
    FEATURES,
    compute,
    lambda _: "25 co-occurrence features (symmetric GLCM, Chebyshev distance 1)",
    binned=True,
)
