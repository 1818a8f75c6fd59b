"""IBSI's neighbouring grey-level dependence matrix (NGLDM)."""

from radloom.features import matrices
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = matrices.features_of(
    "ngl",
    "voxels of level i with j - 1 equal neighbours",
    {
        "lde": ("SODN", "Low dependence emphasis"),
        "hde": ("IMOQ", "High dependence emphasis"),
        "lgce": ("TL9H", "Low grey level count emphasis"),
        "hgce": ("OAE7", "High grey level count emphasis"),
        "ldlge": ("EQ3F", "Low dependence low grey level emphasis"),
        "ldhge": ("JA6D", "Low dependence high grey level emphasis"),
        "hdlge": ("NBZI", "High dependence low grey level emphasis"),
        "hdhge": ("9QMG", "High dependence high grey level emphasis"),
        "glnu": ("FP8K", "Grey level non-uniformity"),
        "glnu_norm": ("5SPA", "Normalised grey level non-uniformity"),
        "dcnu": ("Z87G", "Dependence count non-uniformity"),
        "dcnu_norm": ("OKJI", "Normalised dependence count non-uniformity"),
        "dc_perc": ("6XV8", "Dependence count percentage"),
        "gl_var": ("1PFV", "Grey level variance"),
        "dc_var": ("DNX2", "Dependence count variance"),
        "dc_entr": ("FCBV", "Dependence count entropy"),
        "dc_energy": ("CAS9", "Dependence count energy"),
    },
)


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    return matrices.describe(voxels.shared(matrices.neighbourhoods)[0][None], voxels)


FAMILY = ibsi_family(
    FEATURES,
    compute,
    lambda _: "17 dependence features (NGLDM, Chebyshev distance 1, coarseness 0)",
    binned=True,
)
