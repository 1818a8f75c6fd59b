"""IBSI's morphology. Lengths are in millimetres, or in voxels if the file gives no spacing."""

import math

import numpy as np
from pydantic import Field

from radloom.base import Array, Section
from radloom.features import mesh
from radloom.features.autocorrelation import moran_and_geary
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = {
    "morph_volume": ("RNU0", "Volume (mesh), in mm³"),
    "morph_vol_approx": ("YEKZ", "Volume (voxel counting), in mm³"),
    "morph_area_mesh": ("C0JK", "Surface area (mesh), in mm²"),
    "morph_av": ("2PR5", "Surface to volume ratio, per mm"),
    "morph_comp_1": ("SKGS", "Compactness 1"),
    "morph_comp_2": ("BQWJ", "Compactness 2"),
    "morph_sph_dispr": ("KRCK", "Spherical disproportion"),
    "morph_sphericity": ("QCFX", "Sphericity"),
    "morph_asphericity": ("25C7", "Asphericity"),
    "morph_com": ("KLMA", "Centre of mass shift, in mm"),
    "morph_diam": ("L0JK", "Maximum 3D diameter, in mm"),
    "morph_pca_maj_axis": ("TDIC", "Major axis length, in mm"),
    "morph_pca_min_axis": ("P9VJ", "Minor axis length, in mm"),
    "morph_pca_least_axis": ("7J51", "Least axis length, in mm"),
    "morph_pca_elongation": ("Q3CK", "Elongation"),
    "morph_pca_flatness": ("N17B", "Flatness"),
    "morph_vol_dens_aabb": ("PBX1", "Volume density (axis-aligned bounding box)"),
    "morph_area_dens_aabb": ("R59B", "Area density (axis-aligned bounding box)"),
    "morph_vol_dens_aee": ("6BDE", "Volume density (approximate enclosing ellipsoid)"),
    "morph_area_dens_aee": ("RDD2", "Area density (approximate enclosing ellipsoid)"),
    "morph_vol_dens_conv_hull": ("R3ER", "Volume density (convex hull)"),
    "morph_area_dens_conv_hull": ("7T7F", "Area density (convex hull)"),
    "morph_integ_int": ("99N0", "Integrated intensity"),
    "morph_moran_i": ("N365", "Moran's I index"),
    "morph_geary_c": ("NPT7", "Geary's C measure"),
}
PAIRWISE = ("morph_moran_i", "morph_geary_c")
FLAT = 1e-9  # of the greatest variance: an axis with less has no length


class MorphOptions(Section):
    autocorrelation: bool = Field(
        True, description="Include Moran's I and Geary's C, which are sums over pairs"
    )


def compute(voxels: Voxels, options: MorphOptions) -> list[float]:
    from radloom.features.compiled import hull, shapes

    assert voxels.outline is not None
    outline, spacing = voxels.outline[voxels.box].copy(), voxels.spacing
    solid = np.zeros(np.add(outline.shape, 2), np.uint8)
    solid[1:-1, 1:-1, 1:-1] = outline
    area, volume = mesh.area_and_volume(shapes.cubes(solid), spacing)
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area

    values = voxels.image.values[voxels.box].copy()
    sums = shapes.moments(outline, values)
    weighted = sums if voxels.mask is voxels.outline else shapes.moments(voxels.inside, values)
    count, mass = sums[0, 0], weighted[0, 4]
    shift = math.hypot(*(weighted[1:4, 4] / mass - sums[0, 1:4] / count) * spacing) if mass else math.nan
    major, minor, least = _semi_axes(sums, spacing)

    points = hull.outermost(solid)
    hull_area, hull_volume, diameter = hull.measures(points, hull.hull_faces(points), np.divide(spacing, 2))
    high, deep, wide = (size * step for size, step in zip(outline.shape, spacing, strict=True))
    pairwise = (
        moran_and_geary(voxels.values, voxels.inside, spacing) if options.autocorrelation else [math.nan] * 2
    )
    return [
        volume,
        count * math.prod(spacing),
        area,
        area / volume,
        volume / math.sqrt(math.pi * area**3),
        sphericity**3,
        1 / sphericity,
        sphericity,
        1 / sphericity - 1,
        shift,
        diameter,
        2 * major,
        2 * minor,
        2 * least,
        minor / major if major else math.nan,
        least / major if major else math.nan,
        volume / (high * deep * wide),
        area / (2 * (high * deep + deep * wide + wide * high)),
        volume / (4 / 3 * math.pi * major * minor * least) if least else math.nan,
        area / _ellipsoid_area(major, minor, least) if least else math.nan,
        volume / hull_volume,
        area / hull_area,
        volume * mass / weighted[0, 0],
        *pairwise,
    ]


def _semi_axes(sums: Array, spacing: tuple[float, ...]) -> list[float]:
    """Twice the voxels' deviation along each of their principal axes, the longest first."""
    count, totals = sums[0, 0], sums[0, 1:4]
    scatter = (sums[1:4, 1:4] - totals[:, None] * totals / count) * spacing * np.array(spacing)[:, None]
    variances = np.linalg.eigvalsh(scatter / max(count - 1, 1))[::-1].tolist()
    return [2 * math.sqrt(each) if each > FLAT * abs(variances[0]) else 0.0 for each in variances]


def _ellipsoid_area(a: float, b: float, c: float) -> float:
    """IBSI's series of Legendre polynomials. With its eccentricities, it is a little under the true area."""
    alpha, beta = 1 - (b / a) ** 2, 1 - (c / a) ** 2  # both squared
    total, before, term = 0.0, 0.0, 1.0  # term n is the polynomial times its power, by Bonnet's recursion
    for n in range(21):
        total += term / (1 - 4 * n * n)
        before, term = term, ((2 * n + 1) * (alpha + beta) / 2 * term - n * alpha * beta * before) / (n + 1)
    return 4 * math.pi * a * b * total


def columns(options: MorphOptions) -> dict[str, str]:
    left_out = () if options.autocorrelation else PAIRWISE
    return {name: text for name, (_, text) in FEATURES.items() if name not in left_out}


def method(options: MorphOptions) -> str:
    return f"{len(columns(options))} morphological features, from a marching-cubes mesh of the mask"


FAMILY = ibsi_family(
    FEATURES, compute, method, MorphOptions, columns=columns, lengths=True, outline=True, planar=False
)
