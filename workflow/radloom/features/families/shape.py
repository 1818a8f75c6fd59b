"""The mask's size and form. Lengths are in millimetres, or in working pixels if the file gives no spacing."""

import math

import cv2
import numpy as np
import skimage

from radloom.base import Array
from radloom.features.family import Family, NoOptions, View

HU_FLOOR = 1e-12  # far below any real asymmetry, and above rounding error
EDGE_MIDPOINTS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])

COLUMNS = {
    "shape_area": "Area of the mask, in mm², or in working pixels if the file gives no spacing",
    "shape_perimeter": "Length of the outline, smoothed over three vertices, in mm or else in working pixels",
    "shape_sphericity": "2√(π area) / perimeter: 1 for a disc",
    "shape_nmi": "Root of the summed squared distances to the centroid, over the area",
    **{f"shape_hu_{n}": f"Hu's moment invariant {n}, as sign(h) log2(1 + |h| / 1e-12)" for n in range(1, 8)},
    "shape_eccentricity": "Eccentricity of the ellipse with the same second moments: 0 for a disc",
    "shape_solidity": "Area over the area of the convex hull",
}


def _perimeter(mask: Array) -> float:
    """Smoothing removes the pixel staircase, which would lengthen slanted edges by up to 8%."""
    length = 0.0
    for outline in skimage.measure.find_contours(np.pad(mask, 1), 0.5):
        steps = np.diff(outline, axis=0)
        smooth = (np.roll(steps, 1, axis=0) + steps + np.roll(steps, -1, axis=0)) / 3
        length += float(np.linalg.norm(smooth, axis=1).sum())
    return length


def _convex_area(mask: Array) -> int:
    """As scikit-image counts it, but by rows: the pixels within the hull of the midpoints of pixel edges."""
    corners = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))).reshape(-1, 1, 2)
    midpoints = (corners + EDGE_MIDPOINTS).reshape(-1, 2).astype(np.float32)
    x, y = cv2.convexHull(midpoints).reshape(-1, 2).T.astype(float)
    top, bottom = y.argmin(), y.argmax()
    down, up = (
        (start + np.arange((end - start) % len(y) + 1)) % len(y)
        for start, end in ((top, bottom), (bottom, top))
    )
    rows = np.arange(math.ceil(y[top]), math.floor(y[bottom]) + 1)
    left, right = np.sort([np.interp(rows, y[side], x[side]) for side in (down, up[::-1])], axis=0)
    return int((np.floor(right + 1e-9) - np.ceil(left - 1e-9) + 1).sum())


def compute(view: View, _: NoOptions) -> dict[str, float]:
    assert view.inside is not None
    (region,) = skimage.measure.regionprops(view.inside.astype(np.uint8))
    area, perimeter, central = region.area, _perimeter(view.inside), region.moments_central
    values = (
        area * view.pixel_length**2,
        perimeter * view.pixel_length,
        2 * math.sqrt(math.pi * area) / perimeter,
        math.sqrt(central[2, 0] + central[0, 2]) / area,
        *np.sign(region.moments_hu) * np.log2(1 + np.abs(region.moments_hu) / HU_FLOOR),
        region.eccentricity,
        area / _convex_area(view.inside),
    )
    return dict(zip(COLUMNS, map(float, values), strict=True))


FAMILY = Family(
    NoOptions,
    compute,
    lambda _: COLUMNS,
    lambda _: (
        "the mask's area and perimeter (in millimetres where a pixel spacing was used, and otherwise "
        "in pixels), sphericity, moment invariants, eccentricity and solidity"
    ),
    suits="masks",
    lengths=True,
    outline=True,
)
