"""Slice order, axis order, format and tilt change neither a volume, nor its region, nor a feature."""

import gzip
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import radloom
from radloom.errors import BadImage
from support.pictures import nifti
from support.series import AXIAL, Series, arranged, loaded, metaimage, nrrd_file, scan

VALUES, MASK = scan()


def turned(random, values, affine, keep_slices):
    """The same voxels in another order. A series keeps the plane that it was acquired in."""
    order = [0, *1 + random.permutation(2)] if keep_slices else random.permutation(3)
    file = nibabel.Nifti1Image(values, affine).as_reoriented(
        np.column_stack([order, random.choice([-1, 1], 3)])
    )
    return np.asarray(file.dataobj), file.affine


def any_form(random, folder, values, affine, is_mask):
    form = random.choice(
        ["nifti", "nrrd", "nhdr", "mha", "mhd", "series", "enhanced", *["rtstruct", "seg"] * 2 * is_mask]
    )
    values, affine = turned(
        random, values.astype(np.int16), affine, keep_slices=form in ("series", "enhanced", "rtstruct", "seg")
    )
    series, order = (
        Series(values - 1024 * is_mask * (form in ("series", "enhanced")), affine),
        random.permutation(len(values)),
    )
    folder.mkdir()
    if form in ("rtstruct", "seg"):
        return getattr(series, form)(folder / "x", {"GTV": values > 0})
    if form == "series":
        return series.write(folder, names=lambda at: f"{order[at]}")
    if form == "enhanced":
        return series.enhanced(folder / "x", order)
    if form == "nifti":
        return nifti(folder / "x.nii.gz", values, affine)
    if form in ("mha", "mhd"):
        return metaimage(folder / f"x.{form}", values, affine, compressed=random.random() < 0.5)
    space = random.choice(["left-posterior-superior", "right-anterior-superior"])
    return nrrd_file(
        folder / f"x.{form}",
        values,
        affine,
        str(space),
        encoding=str(random.choice(["raw", "gzip", "bzip2"])),
    )


def any_place(random, seed):
    affine = AXIAL.copy()
    if seed % 2:
        affine[1, 0] = random.uniform(-1, 1)  # the gantry's tilt
    if seed % 3:
        affine[:3] = Rotation.random(rng=random).as_matrix() @ affine[:3]
    return affine


@pytest.mark.parametrize("seed", range(60))
def test_every_form_gives_the_same_volume_and_region(seed, tmp_path):
    random = np.random.default_rng(seed)
    affine = any_place(random, seed)
    image = any_form(random, tmp_path / "image", VALUES, affine, is_mask=False)
    volume, inside = loaded(image, any_form(random, tmp_path / "mask", MASK, affine, is_mask=True))
    assert np.array_equal(arranged(volume, affine), VALUES)
    assert np.array_equal(arranged(volume, affine, inside), MASK)


def test_a_nifti_with_a_rescale_stays_at_16_bits():
    file = nibabel.Nifti1Image((VALUES + 1024).astype(np.uint16), AXIAL)
    file.header.set_slope_inter(1, -1024)
    nibabel.save(file, "ct.nii.gz")
    for given in ("ct.nii.gz", nibabel.load("ct.nii.gz")):
        volume, _ = loaded(given)
        assert volume.values.dtype == np.int16 and np.array_equal(arranged(volume, AXIAL), VALUES)


@pytest.mark.parametrize(("added", "dtype"), [(0, np.int16), (0.25, np.float32)])
def test_a_large_scan_in_floating_point_is_held_in_fewer_bits(added, dtype, monkeypatch):
    monkeypatch.setattr("radloom.images.readers.nifti.BULKY", 0)
    values = VALUES + added * MASK.astype(float)
    volume, _ = loaded(nifti("ct.nii.gz", values, AXIAL))
    assert volume.values.dtype == dtype and np.array_equal(volume.values, values)
    assert (volume.encoding.bits, volume.encoding.nominal) == (64, None)


def test_a_nifti_may_be_packed_in_several_gzip_members():
    data = nibabel.Nifti1Image(VALUES, AXIAL).to_bytes()
    Path("ct.nii.gz").write_bytes(
        gzip.compress(data[:100]) + gzip.compress(data[100:5000]) + gzip.compress(data[5000:])
    )
    assert np.array_equal(arranged(loaded("ct.nii.gz")[0], AXIAL), VALUES)


def test_a_small_mask_in_a_large_volume_is_found_whole():
    mask = np.zeros((130, 256, 256), np.float32)
    mask[60:70, 100:126, 3:33] = 3 * MASK
    image = nifti("ct.nii", np.zeros(mask.shape, np.uint8), AXIAL)
    assert np.array_equal(
        loaded(image, nifti("mask.nii.gz", mask, AXIAL, (2, 1, 0)), mask_label=3)[1], mask > 0
    )


def test_one_of_a_files_several_volumes_can_be_chosen():
    nibabel.save(nibabel.Nifti1Image(np.stack([VALUES, -VALUES], axis=3), AXIAL), "x.nii")
    for path in ("x.nii", nrrd_file("x.nrrd", np.stack([VALUES, -VALUES]), AXIAL)):
        with pytest.raises(BadImage, match=r"several volumes: \[1\] volume 1, \[2\] volume 2.*--set volume="):
            radloom.extract(path)
        assert np.array_equal(arranged(loaded(path, volume=2)[0], AXIAL), -VALUES)


def test_a_header_without_its_voxels_and_a_file_cut_short_are_named():
    metaimage("x.mhd", VALUES, AXIAL).with_suffix(".raw").unlink()
    with pytest.raises(BadImage, match=r"voxels are in 'x\.raw', which is not a file beside it"):
        loaded("x.mhd")
    for path in (
        metaimage("x.mha", VALUES, AXIAL),
        metaimage("z.mha", VALUES, AXIAL, True),
        nrrd_file("x.nrrd", VALUES, AXIAL),
    ):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(BadImage, match="truncated"):
            loaded(path)


def test_the_hearts_have_their_size_from_pixdim(shared):
    volume, inside = loaded(
        *(shared / "data/hearts" / part / "001_ED.nii.gz" for part in ("images", "masks"))
    )
    assert volume.voxel_size.tolist() == [10, 1.5625, 1.5625] and inside.any()


@pytest.mark.parametrize("seed", range(12))
def test_every_form_gives_the_same_features(seed, tmp_path):
    random = np.random.default_rng(seed)
    affine = any_place(random, seed)
    image, mask = nifti("image.nii", VALUES, affine), nifti("mask.nii", MASK.astype(np.uint8), affine)
    other_image = any_form(random, tmp_path / "image", VALUES, affine, is_mask=False)
    other_mask = any_form(random, tmp_path / "mask", MASK, affine, is_mask=True)
    right = radloom.extract(image, mask)
    assert radloom.extract(other_image, other_mask) == pytest.approx(right, rel=1e-4, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("masked", [True, False])
def test_a_public_sagittal_series_has_the_features_of_its_nifti(masked, shared):
    folder = shared / "data/series/mr-sagittal"
    reference = nibabel.load(next((folder / "ref").iterdir()))
    mask = nibabel.Nifti1Image(np.uint8(reference.get_fdata() > 100), reference.affine) if masked else None
    right = radloom.extract(reference, mask)
    assert radloom.extract(folder / "dicom", mask) == pytest.approx(right, rel=1e-4, abs=1e-6, nan_ok=True)
