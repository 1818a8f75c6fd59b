"""A mask lands on the same pixels however it and its image were saved, or else is refused."""

import itertools

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import radloom
from radloom import measure
from radloom.errors import BadImage, EmptyMask
from radloom.images.regions import region
from support import dicom, pictures
from support.cohorts import disc, save, texture
from support.pictures import PLACE, frames, nifti, on_grid, tagged

SHAPE = (7, 30, 36)
NUMBERS = np.arange(np.prod(SHAPE), dtype=np.uint16).reshape(SHAPE)  # each voxel holds its own number
MASK = np.zeros(SHAPE, np.uint8)
MASK[1:3, 4:12, 6:20], MASK[1:5, 12:16, 6:10] = 1, 1
ORDERS = list(itertools.permutations(range(3)))


def selected(image, mask):
    image = measure.read(image)
    return sorted(image.values[region(image, [measure.read(mask)], None)].tolist())


def numbers_in(mask, numbers=NUMBERS):
    return sorted(numbers[mask > 0].tolist())


def any_placed_form(random, path, values, affine):
    if random.random() < 0.5:
        order, flips = ORDERS[random.integers(6)], random.choice([-1, 1], 3)
        return nifti(path.with_suffix(".nii"), values, affine, order, flips)
    # Prone, feet first, or with rows for columns.
    turn = np.column_stack([[0, *1 + random.permutation(2)], random.choice([-1, 1], 3)])
    turned = nibabel.Nifti1Image(values, affine).as_reoriented(turn)
    return frames(path, np.asarray(turned.dataobj), turned.affine, random.permutation(len(values)))


@pytest.mark.parametrize("seed", range(60))
def test_a_placed_mask_lands_on_its_voxels_in_any_form_and_on_any_grid(seed, tmp_path):
    random = np.random.default_rng(seed)
    place = PLACE.copy()
    if seed % 2:
        place[:3] = Rotation.random(rng=random).as_matrix() @ place[:3]
    mask, affine = [
        (MASK, on_grid(random.uniform(-0.05, 0.05, 3), place=place)),
        (MASK[1:5, 4:16, 6:20], on_grid((1, 4, 6), place=place)),
        (np.pad(MASK, 3), on_grid((-3, -3, -3), place=place)),
        (
            np.kron(MASK, np.ones((3, 2, 2), np.uint8)),
            on_grid((-1 / 3, -0.25, -0.25), (1 / 3, 0.5, 0.5), place),
        ),
        (MASK[1::2, ::2, ::2], on_grid((1.5, 0.5, 0.5), (2, 2, 2), place)),
    ][seed % 5]
    image = any_placed_form(random, tmp_path / "image", NUMBERS, place)
    assert selected(image, any_placed_form(random, tmp_path / "mask", mask, affine)) == numbers_in(MASK)


def test_frames_may_be_unevenly_spaced_tilted_or_left_out(tmp_path):
    kept = [6, 0, 1, 4, 2]
    uneven = frames(tmp_path / "uneven", NUMBERS, order=kept)
    assert selected(uneven, nifti(tmp_path / "m.nii", MASK)) == numbers_in(MASK[kept], NUMBERS[kept])
    sparse = frames(tmp_path / "sparse", MASK, order=[4, 1])
    assert selected(nifti(tmp_path / "i.nii", NUMBERS), sparse) == numbers_in(MASK[[1, 4]], NUMBERS[[1, 4]])

    sheared = PLACE.copy()
    sheared[1, 0] = -0.8  # each slice lies a row farther back
    straight = np.stack([np.roll(plane, at, axis=0) for at, plane in enumerate(MASK)])
    tilted = frames(tmp_path / "tilted", NUMBERS, sheared)
    assert selected(tilted, nifti(tmp_path / "m.nii", straight)) == numbers_in(MASK)


def test_one_slice_takes_its_part_of_a_volumes_mask(tmp_path):
    mask = nifti(tmp_path / "m.nii", MASK)
    assert selected(frames(tmp_path / "3", NUMBERS, order=[3]), mask) == numbers_in(MASK[3], NUMBERS[3])
    with pytest.raises(EmptyMask, match="empty in this slice"):
        selected(frames(tmp_path / "5", NUMBERS, order=[5]), mask)
    with pytest.raises(BadImage, match="does not overlap"):
        selected(tmp_path / "3", frames(tmp_path / "2", MASK, order=[2]))


@pytest.mark.parametrize(
    ("origin", "cause"),
    [((0, 0, 90), "does not overlap"), ((9, 0, 0), "does not overlap"), ((0, 0, 27), "% outside")],
)
def test_a_mask_that_lies_elsewhere_is_refused(origin, cause, tmp_path):
    with pytest.raises(BadImage, match=cause):
        selected(nifti(tmp_path / "i.nii", NUMBERS), nifti(tmp_path / "m.nii", MASK, on_grid(origin)))


def test_an_unplaced_mask_follows_a_dicom_files_frames(tmp_path):
    order = [3, 6, 0, 2, 5, 1, 4]
    assert selected(frames(tmp_path / "i", NUMBERS, order=order), MASK[order]) == numbers_in(MASK)
    assert selected(NUMBERS[order], frames(tmp_path / "m", MASK, order=order)) == numbers_in(MASK)


@pytest.mark.parametrize("made_up", [None, np.eye(4), np.diag([-1.0, -1, 1, 1])])
@pytest.mark.parametrize("flips", [(1, 1, 1), (-1, 1, -1)])
def test_a_nifti_without_a_real_position_goes_voxel_for_voxel(made_up, flips, tmp_path):
    image, mask = (
        nifti(tmp_path / f"{at}.nii", each, flips=flips) for at, each in enumerate((NUMBERS, MASK))
    )
    for path, name in ((image, "bare image.nii"), (mask, "bare mask.nii")):
        nibabel.save(nibabel.Nifti1Image(np.asarray(nibabel.load(path).dataobj), made_up), name)
    assert selected(image, "bare mask.nii") == selected("bare image.nii", mask) == numbers_in(MASK)


def test_a_position_that_may_be_made_up_is_not_believed():
    centred = nibabel.affines.from_matvec(np.eye(3), [-1, -10, -2])
    for places in ((centred, np.eye(4)), (np.eye(4), centred)):
        image, mask = map(nibabel.Nifti1Image, (NUMBERS, MASK), places, strict=False)
        with pytest.raises(BadImage, match="starts at the origin"):
            selected(image, mask)


@pytest.mark.parametrize("order", [[2], [3, 6, 0, 2, 5, 1, 4]])
@pytest.mark.parametrize("origin", [(0, -3, -4), (20, 90, 90)])
def test_a_dicom_mask_at_a_made_up_position_goes_pixel_for_pixel(order, origin, tmp_path):
    at_zero = PLACE.copy()
    at_zero[:3, 3] = -order[0] * PLACE[:3, 0]
    image = frames(tmp_path / "i", NUMBERS, on_grid(origin, place=at_zero), order)
    mask = frames(tmp_path / "m", MASK, at_zero, order)
    assert selected(image, mask) == numbers_in(MASK[order], NUMBERS[order])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("flips", list(itertools.product((1, -1), repeat=3)))
def test_an_array_beside_a_nifti_is_right_or_refused(order, flips, tmp_path):
    for part in (np.s_[:], np.s_[:, 8:15, 5:12], np.s_[2:3]):  # a box, a cube and a slice
        image = nifti(tmp_path / "i.nii", NUMBERS[part], order=order, flips=flips)
        mask = nifti(tmp_path / "m.nii", MASK[part], order=order, flips=flips)
        voxels, labels = (np.asarray(nibabel.load(path).dataobj).squeeze() for path in (image, mask))
        for pair in ((image, labels), (image, labels.T), (image, MASK[part]), (voxels, mask)):
            try:
                assert selected(*pair) == numbers_in(MASK[part], NUMBERS[part])
            except BadImage as error:
                assert "more than one way" in str(error)


def test_an_array_follows_a_nifti_where_the_sizes_tell_how(tmp_path):
    assert (
        selected(nifti(tmp_path / "ras.nii", NUMBERS, flips=(1, -1, -1)), MASK[:, ::-1, ::-1].T)
        == (selected(nifti(tmp_path / "lps.nii", NUMBERS), MASK))
        == numbers_in(MASK)
    )


def test_a_nifti_that_itk_drew_on_a_square_picture_lies_on_it(tmp_path):
    numbers, mask = NUMBERS[1, :, :30], MASK[1, :, :30]
    drawn = nibabel.Nifti1Image(mask.T[..., None], np.diag([-1.0, -1, 1, 1]))
    assert selected(save(tmp_path / "i.png", numbers), drawn) == numbers_in(mask, numbers)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("columns", [30, 36])
def test_where_only_one_has_an_orientation_tag_the_sizes_must_tell(orientation, columns, tmp_path):
    numbers, mask = NUMBERS[1, :, :columns], MASK[1, :, :columns]
    image, turned = (
        tagged(tmp_path / "i.png", numbers, orientation),
        tagged(tmp_path / "m.tif", mask, orientation),
    )
    stored = [pictures.stored_for(each, orientation) for each in (numbers, mask)]
    for pair in ((image, mask), (image, stored[1]), (numbers, turned), (stored[0], turned)):
        if orientation > 4 and columns != 30:
            assert selected(*pair) == numbers_in(mask, numbers)
        else:
            with pytest.raises(BadImage, match="only one of the two has an orientation tag"):
                selected(*pair)


PICTURE, LESION = (
    texture(0, (40, 52)),
    np.uint8(255) * (disc((40, 52), 9, (14, 30)) | disc((40, 52), 6, (22, 24))),
)
MILLIMETRE = on_grid(steps=(1, 1.25, 1.25))
PLAIN = {
    "array": lambda path, values: values,
    "pillow": lambda path, values: Image.fromarray(values),
    **{
        suffix: lambda path, values, suffix=suffix: save(path.with_suffix(f".{suffix}"), values)
        for suffix in ("png", "bmp", "gif", "pgm", "tif")
    },
    "rgb": lambda path, values: save(path.with_suffix(".webp"), np.dstack([values] * 3), lossless=True),
    "dicom": lambda path, values: dicom.write(path, dicom.dataset(values.astype(np.uint16) * 4)),
    "placed dicom": lambda path, values: frames(path, values, MILLIMETRE),
    "nifti": lambda path, values: nifti(path.with_suffix(".nii.gz"), values, MILLIMETRE),
}


def test_every_pair_of_forms_and_orientations_gives_the_same_features(tmp_path):
    settings = {"features": {"families": ["hist", "glcm", "shape"]}}
    expected, turns = (
        radloom.extract(PICTURE, LESION, settings),
        list(itertools.product(range(1, 9), ("png", "tif"))),
    )
    images, masks = (
        [write(tmp_path / f"{name} {form}", values) for form, write in PLAIN.items()]
        for name, values in (("image", PICTURE), ("mask", LESION))
    )
    turned_images, turned_masks = (
        [tagged(tmp_path / f"{name} {turn}.{suffix}", values, turn) for turn, suffix in turns]
        for name, values in (("image", PICTURE), ("mask", LESION))
    )
    for pair in (*itertools.product(images, masks), *itertools.product(turned_images, turned_masks)):
        assert radloom.extract(*pair, settings) == pytest.approx(expected, rel=1e-6), pair


@pytest.mark.parametrize("seed", range(8))
def test_every_placed_form_of_a_volume_gives_the_same_statistics(seed, tmp_path):
    random = np.random.default_rng(seed)
    volume = np.stack([texture(at, SHAPE[1:]) for at in range(SHAPE[0])])
    settings = {"preprocess": {"size": "native"}, "features": {"families": ["hist", "glcm"]}}
    pair = [
        any_placed_form(random, tmp_path / str(at), each, PLACE) for at, each in enumerate((volume, MASK))
    ]
    assert radloom.extract(*pair, settings) == pytest.approx(radloom.extract(volume, MASK, settings))


def test_dcm2niix_and_dicom_agree_on_a_sagittal_slice(shared):
    folder = shared / "data/series/mr-sagittal"
    (converted,) = map(nibabel.load, folder.glob("ref/*.nii"))
    bright = nibabel.Nifti1Image((converted.get_fdata() > 100).astype(np.uint8), converted.affine)
    for path in folder.glob("dicom/*.dcm"):
        image = measure.read(path)
        assert (region(image, [measure.read(bright)], None) == (image.values > 100)).all()
