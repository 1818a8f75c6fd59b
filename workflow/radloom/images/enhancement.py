"""Optional steps that bring out detail in grey levels: a Gabor filter, and histogram equalisation."""

import math

import numpy as np
import scipy

from radloom.base import Array
from radloom.images.settings import Enhancement


def enhance(plane: Array, settings: Enhancement) -> Array:
    """The even Gabor response averaged over orientations, which peaks on round bright masses."""
    enhanced, lit = np.zeros_like(plane), plane > 0
    # The step up from a film's black frame would outshine any mass, so the frame is cut away.
    rows, columns = (np.flatnonzero(lit.mean(axis) > 0.02) for axis in (1, 0))
    if len(rows) and len(columns):
        film = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        enhanced[film] = np.maximum(_pooled_gabor(plane[film], settings), 0) * lit[film]
    peak = float(enhanced.max())
    return enhanced * np.float32(255 / peak if peak > 1e-3 else 0)


def _pooled_gabor(plane: Array, settings: Enhancement) -> Array:
    sigma = settings.width * settings.wavelength
    # The pooled filter is even along both axes, so on the mirrored image it is a product of DCTs.
    down, across = (np.arange(size) / (2 * size) for size in plane.shape)

    def even_gaussian(frequencies: Array, centre: float) -> Array:
        pair = np.exp(-2 * (math.pi * sigma * (frequencies - np.array([[centre], [-centre]]))) ** 2)
        return np.asarray(pair.mean(axis=0), np.float32)

    angles = np.arange(settings.orientations) * math.pi / settings.orientations
    rows = np.array([even_gaussian(down, centre) for centre in np.sin(angles) / settings.wavelength])
    columns = np.array([even_gaussian(across, centre) for centre in np.cos(angles) / settings.wavelength])
    return np.asarray(scipy.fft.idctn(scipy.fft.dctn(plane) * (rows.T @ columns / settings.orientations)))


def equalize(image: Array) -> Array:
    """Map through the cumulative histogram of 256 levels, counted from above black."""
    levels = image.clip(0, 255).astype(np.uint8)
    cumulative = np.bincount(levels.ravel(), minlength=256).cumsum()
    above_black = cumulative - cumulative[0]
    return np.asarray((255 * above_black / max(above_black[-1], 1)).astype(np.float32)[levels])
