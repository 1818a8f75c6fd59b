"""IBSI's grey-level size-zone matrix (GLSZM)."""

from radloom.features import matrices
from radloom.features.family import NoOptions
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = matrices.features_of(
    "szm",
    "zones of level i and j voxels",
    {
        "sze": ("5QRC", "Small zone emphasis"),
        "lze": ("48P8", "Large zone emphasis"),
        "lgze": ("XMSY", "Low grey level emphasis"),
        "hgze": ("5GN9", "High grey level emphasis"),
        "szlge": ("5RAI", "Small zone low grey level emphasis"),
        "szhge": ("HW1V", "Small zone high grey level emphasis"),
        "lzlge": ("YH51", "Large zone low grey level emphasis"),
        "lzhge": ("J17V", "Large zone high grey level emphasis"),
        "glnu": ("JNSA", "Grey level non-uniformity"),
        "glnu_norm": ("Y1RO", "Normalised grey level non-uniformity"),
        "zsnu": ("4JP3", "Zone size non-uniformity"),
        "zsnu_norm": ("VB3A", "Normalised zone size non-uniformity"),
        "z_perc": ("P30P", "Zone percentage"),
        "gl_var": ("BYLV", "Grey level variance"),
        "zs_var": ("3NSA", "Zone size variance"),
        "zs_entr": ("GU8N", "Zone size entropy"),
    },
)


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    levels, sizes, _distances = voxels.shared(matrices.zones)
    return matrices.describe_zones(levels, sizes, voxels)


FAMILY = ibsi_family(
    FEATURES, compute, lambda _: "16 size-zone features (GLSZM, linked at Chebyshev distance 1)", binned=True
)
