"""IBSI's grey-level run-length matrix (GLRLM), with each feature averaged over the directions."""

from radloom.features import matrices
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = matrices.features_of(
    "rlm",
    "runs of level i and length j",
    {
        "sre": ("22OV", "Short runs emphasis"),
        "lre": ("W4KF", "Long runs emphasis"),
        "lgre": ("V3SW", "Low grey level run emphasis"),
        "hgre": ("G3QZ", "High grey level run emphasis"),
        "srlge": ("HTZT", "Short run low grey level emphasis"),
        "srhge": ("GD3A", "Short run high grey level emphasis"),
        "lrlge": ("IVPO", "Long run low grey level emphasis"),
        "lrhge": ("3KUM", "Long run high grey level emphasis"),
        "glnu": ("R5YN", "Grey level non-uniformity"),
        "glnu_norm": ("OVBL", "Normalised grey level non-uniformity"),
        "rlnu": ("W92Y", "Run length non-uniformity"),
        "rlnu_norm": ("IC23", "Normalised run length non-uniformity"),
        "r_perc": ("9ZK5", "Run percentage"),
        "gl_var": ("8CE5", "Grey level variance"),
        "rl_var": ("SXLW", "Run length variance"),
        "rl_entr": ("HJ9O", "Run entropy"),
    },
)


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    from radloom.features.compiled import textures

    levels = voxels.discretised
    counts = textures.runs(levels.flat, levels.spans, levels.shifts, levels.top, max(levels.shape))
    return matrices.describe(counts, voxels)[matrices.WITHOUT_ENERGY]


FAMILY = ibsi_family(FEATURES, compute, lambda _: "16 run-length features (GLRLM)", binned=True)
