"""IBSI's neighbourhood grey-tone difference matrix (NGTDM)."""

from radloom.features import matrices
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = {
    "ngt_coarseness": ("QCDE", "Coarseness, from each level's distance to the mean of its neighbours"),
    "ngt_contrast": ("65HE", "Contrast, from each level's distance to the mean of its neighbours"),
    "ngt_busyness": ("NQ30", "Busyness, from each level's distance to the mean of its neighbours"),
    "ngt_complexity": ("HDEZ", "Complexity, from each level's distance to the mean of its neighbours"),
    "ngt_strength": ("1X9X", "Strength, from each level's distance to the mean of its neighbours"),
}


def compute(voxels: Voxels, _: NoOptions) -> tuple[float, ...]:
    from radloom.features.compiled import summaries

    return summaries.tone_differences(*voxels.shared(matrices.neighbourhoods)[1:])


FAMILY = ibsi_family(
    FEATURES, compute, lambda _: "5 grey-tone difference features (NGTDM, Chebyshev distance 1)", binned=True
)
