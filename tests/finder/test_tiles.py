"""Tiles lie where they say, in the input's own pixels, however it is turned or resized on the way."""

import sys

import numpy as np
import pytest
from PIL import Image as Pillow

from radloom.features.tiles.frame import LARGEST
from radloom.images.image import Image
from support.cohorts import disc, texture
from support.lesions import picture, tiles_of
from support.running import ROOT, call

SMOOTH = 1  # the feature that is the picture, smoothed


def breast(shape, spot):
    """Brighter on the left, on black, with a bright spot at (x, y)."""
    tissue = disc(shape, 0.45 * shape[0], (shape[0] / 2, 0)) * np.linspace(150, 30, shape[1])
    return (tissue + 100 * disc(shape, max(shape) / 20, spot[::-1])).astype(np.uint8)


def brightest(tiles):
    best = tiles[tiles["features"][:, SMOOTH].argmax()]
    return [float(best["x"]), float(best["y"])], float(max(best["width"], best["height"]))


@pytest.mark.parametrize("shape", [(128, 100), (400, 300), (2 * LARGEST, 1800)])
def test_a_spot_is_placed_in_the_input_whichever_way_it_faces(shape):
    x, y = 0.2 * shape[0], 0.6 * shape[0]
    left = breast(shape, (x, y))
    for image, spot in ((left, (x, y)), (left[:, ::-1], (shape[1] - x, y))):
        found, step = brightest(tiles_of(image))
        assert found == pytest.approx(spot, abs=1.5 * step)


def test_both_breasts_get_the_same_tiles():
    left = breast((256, 256), (50, 150))
    one, other = tiles_of(left), tiles_of(left[:, ::-1])
    assert (one["features"] == other["features"]).all()
    assert one["x"] == pytest.approx(256 - other["x"], abs=1e-3)


def test_oblong_pixels_and_an_orientation_tag(tmp_path):
    square = breast((300, 240), (60, 180))
    oblong = Image(square[None, ::3])
    oblong.set_spacing(0.3, 0.1)
    found, step = brightest(tiles_of(oblong))
    assert found == pytest.approx((60, 60), abs=step)
    tags = Pillow.Exif()
    tags[274] = 6
    Pillow.fromarray(np.rot90(square)).save(tmp_path / "turned.png", exif=tags)
    assert tiles_of(tmp_path / "turned.png").tobytes() == tiles_of(square).tobytes()


def test_the_background_has_no_tiles():
    tiles = tiles_of(breast((256, 256), (50, 150)))
    assert np.hypot(tiles["x"], tiles["y"] - 128).max() < 125


def test_every_limb_has_tiles_but_no_white_margin_or_label():
    image = np.zeros((256, 256), np.uint8)
    image[:, 80:120], image[:, 150:180] = texture(0, (256, 40)), texture(1, (256, 30))
    image[:, :50] = image[40:140, 210:245] = 255
    x = tiles_of(image)["x"]
    assert (x.min(), x.max()) == pytest.approx((80, 180), abs=8)


def test_specks_of_one_pixel_stay_visible_in_a_large_film():
    plain = texture(0, (1024, 800)) // 4 + 90
    speckled, random = plain.copy(), np.random.default_rng(0)
    speckled[600 + random.integers(30, size=12), 300 + random.integers(30, size=12)] += 40
    before, after = tiles_of(plain), tiles_of(speckled)
    change = np.abs(after["features"].astype(float) - before["features"])
    best = after[change.max(axis=1).argmax()]
    assert change.max() > 3 and (best["x"], best["y"]) == pytest.approx((315, 615), abs=30)


@pytest.mark.parametrize("seed", range(12))
def test_any_picture_gives_finite_tiles_inside_it(seed):
    random = np.random.default_rng(seed)
    shape = [(1, 1), (2, 300), (500, 3), (9, 9)][seed] if seed < 4 else random.integers(8, 200, 2)
    image = [random.integers(0, 256, shape), np.zeros(shape), random.random(shape) > 0.99][seed % 3]
    tiles = tiles_of(image.astype(np.uint8))
    assert len(tiles) and np.isfinite(tiles["features"]).all()
    assert ((tiles["x"] > 0) & (tiles["x"] < shape[1]) & (tiles["y"] > 0) & (tiles["y"] < shape[0])).all()


def test_the_same_picture_always_gives_the_same_bytes():
    image, clutter, seen = breast((256, 256), (50, 150)), [], set()
    for size in range(12):
        clutter.append(np.ones(1237 * size + 5, np.uint8))  # moves the next arrays in memory
        seen.add(tiles_of(image).tobytes())
    assert len(seen) == 1


AFTER_OTHER_WORK = """
import cv2, numpy as np, radloom
from radloom.features.tiles import frame, maps
from support.lesions import picture, tiles_of
image = picture(0, 60)
before = radloom.extract(image)
cv2.log(np.ones((8, 8), np.float32))
maps.make_tiles(frame.find_frame(image.astype(np.float32), 128, 96))
np.save("tiles.npy", tiles_of(image))
assert radloom.extract(image) == before
"""


def test_tiles_are_the_same_after_opencv_has_run_with_its_own_settings():
    program = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r}){AFTER_OTHER_WORK}"
    call(sys.executable, "-c", program)
    assert np.load("tiles.npy").tobytes() == tiles_of(picture(0, 60)).tobytes()


def test_a_volume_has_none():
    assert not len(tiles_of(np.stack([texture(seed) for seed in range(5)])))
