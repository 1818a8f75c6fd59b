"""The fastest other libraries, asked for the same statistics.

As a script, `peers.py FOLDER`, this is the baseline: all five families on two processes, writing nothing.
"""

import sys
from collections.abc import Callable
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import cv2
import mahotas
import numpy as np
import pywt
import scipy

cv2.setNumThreads(1)
STRIDES = (2, 2, 4, 4, 8)


def statistics(band: np.ndarray) -> list[float]:
    shares = np.histogram(band, 256)[0] / band.size
    return [band.mean(), band.var(), -np.sum(shares * np.log2(shares + 1e-300))]


@cache
def kernel(scale: int, orientation: int) -> np.ndarray:
    """Cut at 4σ."""
    sigma, angle = 4 * 2 ** (scale / 2), orientation * np.pi / 8
    reach = int(np.ceil(4 * sigma))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / sigma)
    return (np.exp(-(x**2 + y**2) / (2 * sigma**2)) * wave / (2 * np.pi * sigma**2)).astype(np.complex64)


def by_opencv(image: np.ndarray, weights: np.ndarray, points: tuple[slice, slice]) -> np.ndarray:
    parts = (
        cv2.filter2D(image, -1, part.copy(), borderType=cv2.BORDER_REFLECT)
        for part in (weights.real, weights.imag)
    )
    return cv2.magnitude(*(part[points] for part in parts))


def by_scipy(image: np.ndarray, weights: np.ndarray, points: tuple[slice, slice]) -> np.ndarray:
    padded = np.pad(image, len(weights) // 2, "symmetric")
    return np.abs(scipy.signal.fftconvolve(padded, weights, "valid")[points])


def gabor(image: np.ndarray, respond: Callable[..., np.ndarray], every_pixel: bool = False) -> list[float]:
    image, found = image.astype(np.float32), []
    for scale, stride in enumerate([1] * 5 if every_pixel else STRIDES):
        while stride > 1 and image[stride // 2 :: stride, stride // 2 :: stride].size < 4096:
            stride //= 2
        for orientation in range(8):
            found += statistics(
                respond(image, kernel(scale, orientation), (slice(stride // 2, None, stride),) * 2)
            )
    return found


def hist_scipy(image: np.ndarray) -> list[float]:
    values, shares = image.ravel(), np.bincount(image.ravel(), minlength=256) / image.size
    moments = [values.mean(), values.var(), scipy.stats.skew(values), scipy.stats.kurtosis(values)]
    return [*moments, shares @ shares, scipy.stats.entropy(shares, base=2)]


def hist_numpy(image: np.ndarray) -> list[float]:
    """Bare NumPy, so that the baseline loses no time here."""
    centred = image.ravel() - image.mean()
    squared, shares = centred * centred, np.bincount(image.ravel(), minlength=256) / image.size
    return [
        squared.mean(),
        (squared * centred).mean(),
        (squared * squared).mean(),
        shares @ np.log2(shares + 1e-300),
    ]


def glcm_mahotas(image: np.ndarray) -> np.ndarray:
    return mahotas.features.haralick(image // 8, return_mean=True)


def glcm_skimage(image: np.ndarray) -> list[float]:
    from skimage.feature import graycomatrix, graycoprops

    counts = graycomatrix(image // 8, [1], np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    names = ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "mean", "variance", "entropy")
    return [graycoprops(counts, name).mean() for name in names]


def dwt_pywavelets(image: np.ndarray) -> list[list[float]]:
    levels = pywt.wavedec2(image.astype(np.float32), "haar", "symmetric", 3)[1:]
    return [statistics(band) for level in levels for band in level]


def dwt_mahotas(image: np.ndarray) -> list[list[float]]:
    approximation, found = image.astype(np.float32), []
    for _ in range(3):
        top, bottom = (np.hsplit(half, 2) for half in np.vsplit(mahotas.haar(approximation), 2))
        approximation = top[0].copy()
        found += map(statistics, (top[1], *bottom))
    return found


def baseline(path: Path) -> list[object]:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    block = np.abs(scipy.fft.rfft2(image.astype(np.float32), norm="ortho"))[199:500, 199:500].mean()
    return [hist_numpy(image), glcm_mahotas(image), block, dwt_pywavelets(image), gabor(image, by_opencv)]


if __name__ == "__main__":
    with Pool(2) as pool:
        pool.map(baseline, sorted(Path(sys.argv[1]).glob("*.pgm")))
