"""IBSI's grey-level distance-zone matrix (GLDZM)."""

from radloom.features import matrices
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = matrices.features_of(
    "dzm",
    "zones of level i at distance j from the edge",
    {
        "sde": ("0GBI", "Small distance emphasis"),
        "lde": ("MB4I", "Large distance emphasis"),
        "lgze": ("S1RA", "Low grey level emphasis"),
        "hgze": ("K26C", "High grey level emphasis"),
        "sdlge": ("RUVG", "Small distance low grey level emphasis"),
        "sdhge": ("DKNJ", "Small distance high grey level emphasis"),
        "ldlge": ("A7WM", "Large distance low grey level emphasis"),
        "ldhge": ("KLTH", "Large distance high grey level emphasis"),
        "glnu": ("VFT7", "Grey level non-uniformity"),
        "glnu_norm": ("7HP3", "Normalised grey level non-uniformity"),
        "zdnu": ("V294", "Zone distance non-uniformity"),
        "zdnu_norm": ("IATH", "Normalised zone distance non-uniformity"),
        "z_perc": ("VIWW", "Zone percentage"),
        "gl_var": ("QK93", "Grey level variance"),
        "zd_var": ("7WT1", "Zone distance variance"),
        "zd_entr": ("GBDU", "Zone distance entropy"),
    },
)


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    levels, _sizes, distances = voxels.shared(matrices.zones)
    return matrices.describe_zones(levels, distances, voxels)


FAMILY = ibsi_family(
    FEATURES,
    compute,
    lambda _: (
        "16 distance-zone features (GLDZM, linked at Chebyshev distance 1, Manhattan distance to the edge)"
    ),
    binned=True,
)
