"""The mask's border: contrast with its surroundings, sharpness and irregularity.

R is the radius of a disc of the mask's area. A large lesion is first shrunk, so that the lengths
in pixels below mean about the same for it as for a small one.
"""

import math

import numpy as np
import skimage

from radloom.base import Array
from radloom.features.family import Family, NoOptions, View, to_grey_levels
from radloom.features.frames import blur, distance_inside, shrink, shrink_mask, slopes

MOST_SIDE = 320
FLOOR = 5  # grey levels added to both sides of a ratio, for lesions that are nearly black
BANDS = ((2, 3), (4, 7), (8, 15), (16, 31))  # cycles around the outline
SMOOTHINGS = (2, 5, 10)  # in 256ths of the outline's length
EDGE_SIGMAS = {"fine": 1.5, "coarse": 4}

CONTRAST = {
    f"margin_{ring}_{name}": f"{formula}, for the ring {where}"
    for ring, where in (
        ("near", "up to 0.15 R outside"),
        ("far", "0.15 to 0.6 R outside"),
        ("inner", "0.2 R inside"),
    )
    for name, formula in (
        ("ratio", "ln(its mean over the mask's)"),
        ("contrast", "Difference of its mean from the mask's, over the root of their summed variances"),
        ("roughness", "ln(its deviation over the mask's)"),
    )
} | {
    **{
        f"margin_{side}": f"ln(mean of the surroundings {side} over the mask's)"
        for side in ("above", "below", "beside")
    },
    "margin_shadow": "margin_below - margin_beside: negative for an acoustic shadow",
}
SHARPNESS = {
    f"margin_{scale}_{name}": f"{formula}, along the border at σ = {sigma}"
    for scale, sigma in EDGE_SIGMAS.items()
    for name, formula in (
        ("step", "asinh of the mean outward gradient"),
        ("weakest", "asinh of percentile 10 of the outward gradient"),
        ("strongest", "asinh of percentile 90 of the outward gradient"),
        ("evenness", "Mean of the outward gradient over its deviation"),
        ("alignment", "Mean size of the outward gradient over that of the whole gradient"),
        ("sharpness", "ln(mean gradient over that inside the mask)"),
    )
}
IRREGULARITY = {
    "margin_radius": "ln R, in mm, or in working pixels if the file gives no spacing",
    "margin_tallness": "ln(the mask's vertical deviation over its horizontal one)",
    "margin_radial": "ln(deviation over mean of the outline's distance from its centre)",
    **{
        f"margin_ripple_{low}": f"ln(the outline's power at {low} to {high} cycles over that at 1)"
        for low, high in BANDS
    },
    **{
        f"margin_{name}_{width}": f"{formula} of the outline smoothed over {width}/256 of its length"
        for width in SMOOTHINGS
        for name, formula in (
            ("concavity", "ln(0.1 + total inward turning)"),
            ("notches", "Root of the number of bays"),
        )
    },
}
COLUMNS = CONTRAST | SHARPNESS | IRREGULARITY


def compute(view: View, _: NoOptions) -> dict[str, float]:
    assert view.mask is not None
    true_radius = math.sqrt(len(view.values) / math.pi)
    box = view.around(int(0.6 * true_radius) + 20)
    image = view.image[box]
    if view.plane.is_physical:  # ratios need a zero that lies below the surroundings too
        image = to_grey_levels(image, float(image.min()), float(image.max()))
    image, mask = shrink(image, MOST_SIDE), shrink_mask(view.mask[box], MOST_SIDE)
    framed = np.pad(mask, 1)  # so that a mask which fills the image still has a border
    outside = (distance_inside(~framed) - distance_inside(framed))[1:-1, 1:-1]
    values = [
        *_contrast(image, mask, outside),
        *_sharpness(image, mask, outside),
        math.log(true_radius * view.pixel_length),
        *_irregularity(framed),
    ]
    return dict(zip(COLUMNS, map(float, values), strict=True))


def _contrast(image: Array, mask: Array, outside: Array) -> list[float]:
    own = image[mask]
    radius, mean, variance = math.sqrt(len(own) / math.pi), own.mean(), own.var()

    def pixels(ring: Array) -> Array:
        return np.asarray(image[ring] if ring.any() else own)

    def ratio(ring: Array) -> float:
        return math.log((max(ring.mean(), 0) + FLOOR) / (max(mean, 0) + FLOOR))

    near, far = 0.15 * radius + 1, 0.6 * radius + 4
    values = []
    for low, high in ((0, near), (near, far), (-0.2 * radius - 1.5, 0)):
        ring = pixels((outside > low) & (outside <= high))
        contrast = (ring.mean() - mean) / math.sqrt(ring.var() + variance + 1)
        values += [ratio(ring), contrast, math.log((ring.std() + 1) / (math.sqrt(variance) + 1))]
    down, across = (
        (np.arange(size) - held.mean()) / (held.std() + 1)
        for size, held in zip(mask.shape, np.nonzero(mask), strict=True)
    )
    down = down[:, None]
    around = (outside > 0) & (outside <= far)
    above, below, beside = (
        ratio(pixels(around & sector))
        for sector in (-down > abs(across), down > abs(across), abs(across) >= abs(down))
    )
    return [*values, above, below, beside, below - beside]


def _sharpness(image: Array, mask: Array, outside: Array) -> list[float]:
    def uphill(values: Array) -> Array:
        down, across = slopes(values)
        return np.asarray(across + 1j * down)

    border = np.abs(outside) <= 1.5
    normal = uphill(blur(outside, 2))[border]
    normal /= np.abs(normal) + 1e-6
    values = []
    for sigma in EDGE_SIGMAS.values():
        slope = uphill(blur(image, sigma))
        outward, whole = (slope[border] * normal.conj()).real, np.abs(slope[border]).mean() + 1e-3
        values += [
            *np.arcsinh([outward.mean(), *np.percentile(outward, [10, 90])]),
            outward.mean() / (outward.std() + 1e-3),
            np.abs(outward).mean() / whole,
            math.log(whole / (np.abs(slope[mask]).mean() + 1e-3)),
        ]
    return values


def _irregularity(mask: Array) -> list[float]:
    """From the longest outline, as 256 evenly spaced points of the complex plane."""
    rows, columns = np.nonzero(mask)
    outline = max(skimage.measure.find_contours(mask, 0.5), key=len) @ np.array([1j, 1])
    along = np.r_[0, np.abs(np.diff(outline)).cumsum()]
    points = np.interp(np.linspace(0, along[-1], 256, endpoint=False), along, outline)
    points -= points.mean()
    spectrum, cycles = np.fft.fft(points), np.abs(np.fft.fftfreq(256, 1 / 256))
    power = np.abs(spectrum) ** 2
    values = [
        math.log((rows.std() + 1) / (columns.std() + 1)),
        math.log(np.abs(points).std() / np.abs(points).mean() + 1e-3),
        *(
            math.log(power[(cycles >= low) & (cycles <= high)].sum() / power[cycles == 1].sum() + 1e-8)
            for low, high in BANDS
        ),
    ]
    for width in SMOOTHINGS:
        smooth = np.fft.ifft(spectrum * np.exp(-0.5 * (2 * math.pi * cycles * width / 256) ** 2))
        steps = np.roll(smooth, -1) - smooth
        turns = np.angle(np.roll(steps, -1) * steps.conj())
        inward = turns * np.sign(turns.sum()) < -1e-6
        values += [
            math.log(0.1 + np.abs(turns[inward]).sum()),
            math.sqrt(np.sum(inward & ~np.roll(inward, 1))),
        ]
    return values


FAMILY = Family(
    NoOptions,
    compute,
    lambda _: COLUMNS,
    lambda _: "the contrast, sharpness and irregularity of the mask's border",
    suits="masks",
    lengths=True,
    outline=True,
)
