"""A two-valued file that is named after an image is its mask."""

import numpy as np
import pytest

from radloom import RadloomError
from radloom.cohort import mask_files
from radloom.cohort.discover import discover
from radloom.settings import load
from support.cohorts import disc, save, texture

STEMS = [f"{label}/{n}" for label in ("no", "yes") for n in (1, 2, 10, 11)]
OUTLINE = disc((48, 48), 9).astype(np.uint8)


def write(root, image="{}/{}.png", **others):
    """`others` maps the form of a name to its pixels, from the image's number."""
    for at, stem in enumerate(STEMS):
        save(root / image.format(*stem.split("/")), texture(at))
        for form, pixels in others.items():
            save(root / form.format(*stem.split("/")), pixels(at))


def masks(source, **settings):
    return {case.image: case.masks for case in discover(source, load(settings), labelled=False).cases}


@pytest.mark.parametrize(
    ("image", "mask", "pixels"),
    [
        ("{}/{}.png", "{}/{}_gt.png", OUTLINE * 255),
        ("{}/{}.png", "{}/{}_1.png", OUTLINE),
        ("{}/{}.png", "{}/{} drawn by AB.tif", OUTLINE * 255),
        ("{}/{}.png", "{}/{}m.jpg", OUTLINE * 255),
        ("{}/{}.png", "{}/{}-tumour.png", OUTLINE[..., None] * np.uint8([255, 0, 0])),
        ("{}/{}.png", "{}/{}_label.png", OUTLINE + disc((48, 48), 3)),
        ("{}/{}.png", "{}/mask_{}.png", OUTLINE),
        ("{}/{}.jpg", "{}/{}.png", OUTLINE),
        ("{}/{}_img.png", "{}/{}_roi.png", OUTLINE),
        ("{}/{}_img.png", "{}/{}_mask.png", OUTLINE),
        ("images/{}/{}.png", "labels/{}/{}.png", OUTLINE),
        ("{}/images/{}.png", "{}/GT/{}_a.png", OUTLINE),
    ],
)
def test_any_name_will_do(image, mask, pixels, tmp_path):
    write(tmp_path, image, **{mask: lambda at: pixels * (at > 2)})  # some are empty
    parts = [stem.split("/") for stem in STEMS]
    assert masks(tmp_path) == {image.format(*part): [mask.format(*part)] for part in parts}
    assert list(masks(tmp_path, masks="none").values()) == [[]] * 8


def test_pictures_stay_pictures(tmp_path):
    others = {
        "{}/{}_1.png": lambda at: texture(at + 9),
        "{}/{}_roi.png": lambda at: texture(at + 20) * OUTLINE,
        "{}/{}_dark.png": lambda at: texture(at + 30) * disc((48, 48), 4),
    }
    write(tmp_path, **others)
    assert list(masks(tmp_path).values()) == [[]] * 32


def test_drawings_are_not_each_others_masks(tmp_path):
    for name in ("a", "a_turned", "b", "b_turned"):
        save(tmp_path / f"{name}.png", OUTLINE)
    assert list(masks(tmp_path).values()) == [[]] * 4


def test_each_mask_goes_to_the_nearest_image(tmp_path):
    for at, name in enumerate(("x", "x_1")):
        save(tmp_path / f"{name}.png", texture(at))
        save(tmp_path / f"{name}_a.png", OUTLINE)
        save(tmp_path / f"{name}_a_2.png", OUTLINE)
    expected = {f"{name}.png": [f"{name}_a.png", f"{name}_a_2.png"] for name in ("x", "x_1")}
    assert masks(tmp_path) == expected
    assert masks(tmp_path / "x.png") == {"x.png": expected["x.png"]}
    (tmp_path / "s.csv").write_text("image\nx.png\nx_1.png\n")
    assert masks(tmp_path / "s.csv") == expected


def test_a_picture_named_like_the_masks_is_not_taken_for_one(tmp_path):
    write(tmp_path, **{"{}/{}_b.png": lambda at: texture(99) if at == 6 else OUTLINE})
    with pytest.raises(RadloomError, match=r"There is none for yes/10\.png, yes/10_b\.png"):
        masks(tmp_path)


def test_an_outline_without_its_image_is_never_studied(tmp_path):
    write(tmp_path, "{}/{}/scan.png", **{"{}/{}/label.png": lambda _: OUTLINE})
    with pytest.raises(RadloomError, match="match no image"):
        masks(tmp_path)


@pytest.mark.parametrize(("suffixes", "reads"), [((), 0), (("gt",), 4)])
def test_only_a_few_files_are_read(suffixes, reads, tmp_path, monkeypatch):
    write(tmp_path, **{f"{{}}/{{}}_{suffix}.png": lambda _: OUTLINE for suffix in suffixes})
    read_image, seen = mask_files.read_image, []
    monkeypatch.setattr(mask_files, "read_image", lambda data: seen.append(data) or read_image(data))
    assert len(masks(tmp_path)) == 8 and len(seen) == reads
