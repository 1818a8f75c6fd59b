"""Each fast path against a library or the plain formula, on awkward sizes and on masks."""

import numpy as np
import pytest
import pywt
import scipy
import skimage
from scipy import signal, stats
from skimage.feature import graycomatrix, graycoprops

import radloom
from radloom.features.families.shape import _convex_area
from radloom.features.frames import distance_inside
from radloom.features.tiles import maps
from radloom.images import intensity
from radloom.images.image import Encoding
from support.cohorts import disc

SHAPES = [(3, 3), (4, 97), (61, 5), (17, 23), (64, 64), (67, 330), (101, 131), (257, 300)]


@pytest.fixture(params=[(shape, masked) for shape in SHAPES for masked in (False, True)], ids=str)
def case(request):
    shape, masked = request.param
    random = np.random.default_rng(shape)
    image = (random.integers(0, 140, shape) + np.linspace(0, 110, shape[1])).astype(np.uint8)
    centre = tuple(random.uniform(0.3, 0.7, 2) * shape)
    mask = disc(shape, max(min(shape) / 3, 12), centre) if masked else None
    return image, mask, np.ones(shape, bool) if mask is None else mask


def extract(image, mask, family, **options):
    features = {"families": [family]} | ({family: options} if options else {})
    settings = {"preprocess": {"size": "native", "intensity": "nominal"}, "features": features}
    return radloom.extract(image, mask, settings)


def check_subband(found, name, values):
    assert found[f"{name}_mean"] == pytest.approx(values.mean(), rel=1e-4, abs=1e-4)
    assert found[f"{name}_variance"] == pytest.approx(values.var(), rel=2e-4, abs=1e-4)
    if len(values) > 2000:  # among few values, one that sits on a bin's edge moves the entropy
        bits = stats.entropy(np.histogram(values, 256)[0], base=2)
        assert found[f"{name}_entropy"] == pytest.approx(bits, abs=0.02)


def test_hist(case):
    image, mask, region = case
    values = image[region].astype(float)
    shares = np.bincount(image[region], minlength=256) / len(values)
    expected = [values.mean(), values.var(), stats.skew(values), stats.kurtosis(values), shares @ shares]
    expected += [stats.entropy(shares, base=2), shares.var(), stats.kurtosis(shares)]
    assert list(extract(image, mask, "hist").values()) == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(("levels", "distance", "symmetric"), [(32, 1, True), (8, 2, False), (256, 1, True)])
def test_glcm(case, levels, distance, symmetric):
    image, mask, region = case
    grey = np.where(region, image.astype(int) * levels // 256, levels)
    # scikit-image counts rows downwards, and rounds a diagonal's length into its offsets.
    counts = [
        graycomatrix(grey, [distance * np.hypot(1, turn % 2)], [-turn * np.pi / 4], levels + 1, symmetric)
        for turn in range(4)
    ]
    counts = np.concatenate(counts, axis=3)[:levels, :levels]
    found = extract(image, mask, "glcm", levels=levels, distances=[distance], symmetric=symmetric)
    names = {"contrast": "contrast", "dissimilarity": "dissimilarity", "idm": "homogeneity", "energy": "ASM"}
    for ours, theirs in (names | {"correlation": "correlation", "joint_variance": "variance"}).items():
        assert found[f"glcm_d{distance}_{ours}"] == pytest.approx(
            graycoprops(counts, theirs).mean(), abs=1e-9
        )


def test_fft(case):
    image, mask, region = case
    box = np.ix_(region.any(axis=1), region.any(axis=0))
    filled = np.where(region, image, image[region].mean())[box]
    block = [[k for k in range(n) if 199 / 1024 <= k / n <= 499 / 1024] for n in filled.shape]
    found = extract(image, mask, "fft")
    assert found["fft_dc"] == pytest.approx(filled.mean())
    expected = np.abs(np.fft.fft2(filled, norm="ortho"))[np.ix_(*block)].mean()
    assert found["fft_block_mean"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("wavelet", ["haar", "db4", "bior2.2", "coif1", "sym5", "dmey"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_dwt(shape, wavelet):
    image = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
    found = extract(image, None, "dwt", wavelet=wavelet)
    for level, details in enumerate(pywt.wavedec2(image.astype(float), wavelet, "symmetric", 3)[:0:-1], 1):
        for letter, detail in zip("hvd", details, strict=True):
            check_subband(found, f"dwt_l{level}_{letter}", detail.ravel())


def test_dwt_counts_a_coefficient_under_half_a_mask(case):
    image, mask, region = case
    found = extract(image, mask, "dwt", levels=2)
    approximation = image.astype(float)
    for level in (1, 2):
        approximation, details = pywt.dwt2(approximation, "haar")
        even = np.pad(region, [(0, size % 2) for size in region.shape], mode="edge")
        region = even.reshape(len(even) // 2, 2, -1, 2).sum(axis=(1, 3)) >= 2
        check_subband(found, f"dwt_l{level}_v", details[1][region])


@pytest.mark.parametrize("stride", ["auto", 1])
def test_gabor(case, stride):
    image, mask, region = case
    found = extract(image, mask, "gabor", stride=stride)
    for scale, orientation in ((1, 1), (2, 4), (3, 5), (4, 8), (5, 3)):
        sigma, angle = 4 * 2 ** ((scale - 1) / 2), (orientation - 1) * np.pi / 8
        reach = int(6 * sigma)
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / sigma)
        kernel = np.exp(-(x**2 + y**2) / (2 * sigma**2)) * wave / (2 * np.pi * sigma**2)
        band = np.abs(signal.fftconvolve(np.pad(image.astype(float), reach, "symmetric"), kernel, "valid"))
        step = 1 if stride == 1 else (2, 2, 4, 4, 8)[scale - 1]
        while step > 1 and region[step // 2 :: step, step // 2 :: step].sum() < 4096:
            step //= 2
        points = np.s_[step // 2 :: step, step // 2 :: step]
        check_subband(found, f"gabor_s{scale}_o{orientation}", band[points][region[points]])


@pytest.mark.parametrize("rows", [40, 120])
def test_gabor_gives_nothing_for_a_flat_picture(rows):
    found = extract(np.full((rows, 90), 250, np.uint8), None, "gabor")
    assert max(found.values()) < 1e-4


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("size", [20, 5000, 300_001, 2_500_000])
@pytest.mark.parametrize("floor", [0, 90])  # with the higher one, many pixels share the lowest value
def test_robust_scaling(dtype, size, floor):
    values = np.random.default_rng(size).normal(120, 25, (1, 1, size)).clip(floor, 255).astype(dtype)
    low, high = np.percentile(values.astype(float), [0.1, 99.9])
    found = intensity.scale(values, Encoding(), None, "robust")
    assert np.abs(found - (values - low) * 255 / (high - low)).max() < 1 / intensity.STEPS


def test_the_tiles_asinh_and_ranks():
    stack = np.random.default_rng(0).standard_cauchy((8, 30, 40)).astype(np.float32)
    np.testing.assert_allclose(maps._squash(stack[0], 0.03), np.arcsinh(stack[0] / 0.03), 1e-6, 1e-6)
    np.testing.assert_array_equal(maps._highest(list(stack), 3), np.sort(stack, axis=0)[:-4:-1])


def ragged_masks():
    random = np.random.default_rng(0)
    for _ in range(150):
        mask = random.random(random.integers(1, 40, 2)) < random.random() ** 3
        mask.flat[random.integers(mask.size)] = True
        yield mask


def test_the_convex_area_is_scikit_images():
    for mask in ragged_masks():
        assert _convex_area(mask) == skimage.morphology.convex_hull_image(mask).sum()


def test_distances_are_scipys():
    for mask in (np.pad(each, 1) for each in (*ragged_masks(), np.ones((320, 300), bool))):
        for side in (mask, ~mask):
            exact = scipy.ndimage.distance_transform_edt(side).astype(np.float32)
            np.testing.assert_array_equal(distance_inside(side), exact)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_a_large_image_of_16_bits_is_scaled_like_its_floats(dtype):
    limits = np.iinfo(dtype)
    image = np.random.default_rng(0).integers(limits.min, limits.max, (1, 800, 700), dtype, endpoint=True)
    ours, plain = (intensity.scale(each, Encoding(), None, "robust") for each in (image, image.astype(float)))
    np.testing.assert_array_equal(ours, plain)
