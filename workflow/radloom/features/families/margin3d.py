"""A region in a volume against its surroundings: contrast, sharpness of its border, and irregularity.

Lengths are in working voxels. No value changes with the image's gain, so these suit MR, which has no unit.
"""

import math
from typing import Any

import numpy as np
import scipy

from radloom.base import Array
from radloom.features.family import Family, NoOptions
from radloom.features.voxels import Voxels
from radloom.images.boxes import box_around, widened
from radloom.images.grid import SURROUNDINGS

REACH = SURROUNDINGS - 1
SHELLS = {"inner": (-1.5, 0), "near": (0, 2), "middle": (2, 4), "far": (4, REACH)}
PERCENTILES = (10, 50, 90)
SMOOTHINGS = (1, 2, 4)  # Gaussian σ
TINY = 1e-3  # of the values' deviation: it keeps ratios finite

COLUMNS = {
    **{
        f"margin3d_{shell}_{name}": f"{formula}, for the shell {low:g} to {high:g} voxels outside the mask"
        for shell, (low, high) in SHELLS.items()
        for name, formula in (
            ("ratio", "(its mean - the mask's) / (|its mean| + |the mask's|)"),
            ("contrast", "Difference of its mean from the mask's, over the root of their summed variances"),
            ("roughness", "ln(its deviation over the mask's)"),
            ("alike", "Share of voxels between the mask's quartiles"),
        )
    },
    **{
        f"margin3d_relative_p{value}": f"asinh of percentile {value} as a z-score of the surroundings"
        for value in PERCENTILES
    },
    "margin3d_step": "Mean outward gradient along the border, over the deviation of mask and surroundings",
    "margin3d_weakest": "Percentile 10 of that outward gradient",
    "margin3d_strongest": "Percentile 90 of that outward gradient",
    "margin3d_evenness": "asinh of the mean of that outward gradient over its deviation",
    "margin3d_alignment": "Mean size of that outward gradient over that of the whole gradient",
    "margin3d_sharpness": "ln(mean gradient along the border over that inside the mask)",
    "margin3d_radius": "ln of the radius of a sphere of the mask's volume, in mm or else in voxels",
    "margin3d_thickness": "ln of the greatest depth in the mask, in mm or else in voxels",
    "margin3d_widest": "ln of the mask's greatest area in an acquired slice, in mm² or else in voxels",
    "margin3d_plane_area": "Mean over its voxels of ln(the area in their slice)",
    "margin3d_plane_width": "Mean over its voxels of ln(area over city-block perimeter in their slice)",
    "margin3d_plane_raggedness": "Mean over its voxels of ln(that perimeter squared over that area)",
    **{
        f"margin3d_{name}_s{sigma}": f"{formula} when the mask is smoothed at σ = {sigma}, over its volume"
        for sigma in SMOOTHINGS
        for name, formula in (("spikes", "Volume that is lost"), ("bays", "Volume that is filled"))
    },
}


def pooled(voxels: Voxels, _: NoOptions) -> dict[str, float]:
    assert voxels.outline is not None
    box = widened(voxels.box, (REACH,) * 3, voxels.image.shape)
    image, mask = voxels.image.values[box], voxels.outline[box]
    sides = np.divide(voxels.spacing, min(voxels.spacing))
    inward = scipy.ndimage.distance_transform_edt(np.pad(mask, 1), sides)[1:-1, 1:-1, 1:-1].astype(np.float32)
    outside = scipy.ndimage.distance_transform_edt(~mask, sides).astype(np.float32) - inward
    unit = float(image[outside <= REACH].std(dtype=np.float64)) or 1.0
    volume = np.count_nonzero(mask) * math.prod(voxels.spacing)
    values = [
        *_contrast(image, mask, outside, unit),
        *_sharpness(image, mask, outside, unit),
        math.log(3 * volume / (4 * math.pi)) / 3,
        math.log(inward.max() * min(voxels.spacing)),
        *_in_plane(mask, voxels.spacing),
        *_irregularity(mask[box_around(mask)]),
    ]
    return dict(zip(COLUMNS, map(float, values), strict=True))


def _contrast(image: Array, mask: Array, outside: Array, unit: float) -> list[float]:
    own, floor = image[mask].astype(np.float64), TINY * unit
    mean, deviation = own.mean(), own.std() + floor
    lower, upper, *percentiles = np.percentile(own, (25, 75, *PERCENTILES))
    values = []
    for low, high in SHELLS.values():
        shell = image[(outside > low) & (outside <= high)].astype(np.float64)
        if not len(shell):
            values += [math.nan] * 4
            continue
        apart, spread = shell.mean() - mean, shell.std() + floor
        values += [
            apart / (abs(shell.mean()) + abs(mean) + floor),
            apart / math.hypot(spread, deviation),
            math.log(spread / deviation),
            np.mean((lower <= shell) & (shell <= upper)),
        ]
    around = image[(outside > 0) & (outside <= REACH)].astype(np.float64)
    if not len(around):
        return [*values, *[math.nan] * len(PERCENTILES)]
    return [*values, *np.arcsinh(np.subtract(percentiles, around.mean()) / (around.std() + floor))]


def _sharpness(image: Array, mask: Array, outside: Array, unit: float) -> list[float]:
    border = np.abs(outside) <= 1
    normal = _slopes(scipy.ndimage.gaussian_filter(outside, 1, mode="nearest"), border)
    slope = _slopes(image, border) / unit
    outward = (slope * normal).sum(axis=0) / (np.linalg.norm(normal, axis=0) + TINY)
    whole, within = (
        np.linalg.norm(each, axis=0).mean() + TINY for each in (slope, _slopes(image, mask) / unit)
    )
    return [
        outward.mean(),
        *np.percentile(outward, [10, 90]),
        math.asinh(outward.mean() / (outward.std() + TINY)),
        np.abs(outward).mean() / whole,
        math.log(whole / within),
    ]


def _slopes(values: Array, where: Array) -> Array:
    """(3, voxels): central differences along each axis."""
    padded = np.pad(values, 1, mode="edge")
    places, flat = np.flatnonzero(np.pad(where, 1)), padded.ravel()
    _, rows, columns = padded.shape
    steps = [flat[places + step] - flat[places - step] for step in (rows * columns, columns, 1)]
    return np.asarray(np.array(steps, float) / 2)


def _in_plane(mask: Array, spacing: tuple[float, ...]) -> list[float]:
    """Slices are often far apart, so the outline is drawn best within them."""
    planes = np.pad(mask[mask.any(axis=(1, 2))], ((0, 0), (1, 1), (1, 1)))
    areas = planes.sum(axis=(1, 2)) * spacing[1] * spacing[2]
    level, upright = (np.diff(planes, axis=axis).sum(axis=(1, 2)) for axis in (1, 2))
    perimeters = level * spacing[2] + upright * spacing[1]
    by_slice = np.log([areas, areas / perimeters, perimeters**2 / areas])
    return [math.log(areas.max()), *(by_slice @ areas / areas.sum())]


def _irregularity(mask: Array) -> list[float]:
    """Each smoothed mask is cut at its median on the border, so that smoothing alone does not shrink it."""
    framed = np.pad(mask, 2)
    values: list[Any] = []
    cross = scipy.ndimage.generate_binary_structure(3, 1)
    border = scipy.ndimage.binary_dilation(framed, cross) ^ scipy.ndimage.binary_erosion(framed, cross)
    for sigma in SMOOTHINGS:
        smooth = scipy.ndimage.gaussian_filter(framed, sigma, output=np.float64, mode="constant")
        kept = smooth >= np.median(smooth[border]) - 1e-9
        values += [
            np.count_nonzero(changed) / np.count_nonzero(mask) for changed in (framed & ~kept, kept & ~framed)
        ]
    return values


FAMILY = Family(
    NoOptions,
    lambda view, options: pooled(view.voxels, options),
    lambda _: COLUMNS,
    lambda _: (
        "the contrast of the mask with its surroundings, and the sharpness and irregularity of its border"
    ),
    suits="volumes",
    lengths=True,
    pooled=pooled,
    planar=False,
    outline=True,
    gaps=True,
)
