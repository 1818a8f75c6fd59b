"""RTSTRUCT, SEG and Slicer's segmentations give the voxels that were drawn, on any grid of the image."""

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import radloom
from radloom.errors import BadImage, EmptyMask
from support.dicom import item
from support.pictures import nifti
from support.series import AXIAL, SHAPE, Series, arranged, in_space, loaded, nrrd_file, scan

VALUES, LESION = scan()
SERIES = Series(VALUES)
# A hole with an island in it, a second part in the same slices, and a third beyond empty ones.
RING = np.zeros(SHAPE, bool)
RING[1:4, 2:16, 3:17], RING[1:4, 5:13, 6:14], RING[2, 8:10, 9:11] = True, False, True
RING[1:3, 20:, 24:], RING[7, 3:6, 22:25] = True, True


def slicer(path, segments):
    fields = {}
    for at, name in enumerate(segments):
        fields |= {f"Segment{at}_Name": name, f"Segment{at}_Layer": at, f"Segment{at}_LabelValue": 1}
    return nrrd_file(f"{path}.seg.nrrd", np.stack(list(segments.values())).astype(np.uint8), AXIAL, **fields)


WRITERS = {
    "RTSTRUCT": SERIES.rtstruct,
    "RTSTRUCT with XOR": lambda path, masks: SERIES.rtstruct(path, masks, "CLOSEDPLANAR_XOR"),
    "SEG": SERIES.seg,
    "SEG of fractions": lambda path, masks: SERIES.seg(path, masks, "FRACTIONAL"),
    "Slicer": slicer,
}


@pytest.fixture
def ct():
    return SERIES.write("ct")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_structure_is_chosen_by_name_or_number_with_its_holes_and_parts(writer, ct):
    mask = WRITERS[writer]("mask", {"GTV 1": LESION, "Ring": RING})
    for label, right in (("GTV 1", LESION), ("gtv  1", LESION), ("Ring", RING), (2, RING)):
        assert np.array_equal(loaded(ct, mask, mask_label=label)[1], right)
    volume, inside = loaded(nifti("ct.nii", VALUES, AXIAL, (2, 0, 1), (1, -1, 1)), mask, mask_label="Ring")
    assert np.array_equal(arranged(volume, AXIAL, inside), RING)
    with pytest.raises(BadImage, match=r"2 structures: 'GTV 1', 'Ring'.*--set 'mask_label=GTV 1'"):
        radloom.extract(ct, mask)
    with pytest.raises(EmptyMask, match=r"no structure 'CTV', only 'GTV 1', 'Ring'"):
        loaded(ct, mask, mask_label="CTV")


def test_a_label_map_in_a_seg_or_from_slicer_has_names_too(ct):
    apart = {"Lésion": LESION & ~RING, "Ring": RING}
    fields = {
        "Segment0_Name": "L?sion",
        "Segment0_LabelValue": 4,
        "Segment1_Name": "Ring",
        "Segment1_LabelValue": 9,
    }
    path = nrrd_file("x.seg.nrrd", (4 * apart["Lésion"] + 9 * RING).astype(np.uint8), AXIAL, **fields)
    path.write_bytes(path.read_bytes().replace(b"L?sion", "Lésion".encode()))
    for mask in (path, SERIES.seg("seg", apart, "LABELMAP")):
        assert all(np.array_equal(loaded(ct, mask, mask_label=name)[1], apart[name]) for name in apart)
    assert np.array_equal(loaded(ct, path, mask_label=9)[1], RING)
    with pytest.raises(BadImage, match="label map, which has no names"):
        loaded(ct, RING, mask_label="Ring")


def test_points_are_no_structures_and_an_unnamed_one_goes_by_number(ct):
    isocentre = [in_space(AXIAL, [[3, 4, 5]])]
    assert np.array_equal(loaded(ct, SERIES.rtstruct("one", {"iso": isocentre, "": RING}))[1], RING)
    with pytest.raises(BadImage, match=r"'GTV', number 2 \(unnamed\)"):
        loaded(ct, SERIES.rtstruct("two", {"GTV": LESION, "": RING}))
    with pytest.raises(EmptyMask, match="no structure in it encloses anything"):
        loaded(ct, SERIES.rtstruct("none", {"iso": isocentre}))


@pytest.mark.parametrize("writer", ["RTSTRUCT", "SEG"])
@pytest.mark.parametrize("without", [(0, 1, 2), (7, 8, 9)])
def test_slices_missing_from_an_end_are_noticed_where_they_were_outlined(writer, without):
    reaching, within = np.zeros((2, *SHAPE), bool)
    reaching[2:8, 5:9, 5:9] = within[3:7, 5:9, 5:9] = True
    short, mask = (
        SERIES.write("short", without=without),
        WRITERS[writer]("mask", {"a": reaching, "b": within}),
    )
    with pytest.raises(BadImage, match=r"missing slices at an end: .* 2\.5 mm beyond"):
        loaded(short, mask, mask_label="a")
    assert loaded(short, mask, mask_label="b")[1].sum() == within.sum()


def test_an_outline_that_also_refers_to_a_finer_series_leaves_no_stripes_in_it():
    fine = Series(np.repeat(VALUES, 3, axis=0), name="Thin", heights=(np.arange(30) - 1) / 3)
    made = pydicom.dcmread(SERIES.rtstruct("rs", {"GTV": LESION}))
    study = made.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    study.RTReferencedSeriesSequence.append(item(SeriesInstanceUID=fine.uid))
    made.save_as("rs")
    assert np.array_equal(loaded(fine.write("thin"), "rs")[1], np.repeat(LESION, 3, axis=0))
    assert np.array_equal(loaded(SERIES.write("ct"), "rs")[1], LESION)


def test_a_name_may_be_spelt_otherwise_or_be_one_of_several(ct):
    mask = SERIES.rtstruct("rs", {"gtv_1": LESION, "GTV 1-1": RING, "Ring": RING})
    for label in ("GTV-1", "GTV1", "Tumour|GTV 1", "GTV1|Ring"):
        assert np.array_equal(loaded(ct, mask, mask_label=label)[1], LESION)
    with pytest.raises(EmptyMask, match=r"no structure 'GTV11'.*mask_label=GTV\|Tumour"):
        loaded(ct, mask, mask_label="GTV11")


@pytest.mark.parametrize("label", [1, "GTV1"])
def test_structures_of_two_names_are_never_joined(label, ct):
    SERIES.rtstruct("outlines/rs", {"GTV-1": LESION})
    SERIES.seg("outlines/seg", {"GTV_1": RING})
    with pytest.raises(BadImage, match="could be 'GTV-1', 'GTV_1'"):
        loaded(ct, "outlines", mask_label=label)


def box(height, top, left, bottom, right):
    return in_space(
        AXIAL, [[height, top, left], [height, top, right], [height, bottom, right], [height, bottom, left]]
    )


def test_contours_that_overlap_or_repeat_are_joined_and_centres_on_an_edge_are_inside(ct):
    contours = [
        box(2, 1.5, 1.5, 6.5, 6.5),
        box(2, 4.5, 4.5, 9.5, 9.5),
        *[box(3, 2, 3, 8, 5)] * 2,
        box(4, 20.5, 25.5, 27, 31),
    ]
    right = np.zeros(SHAPE, bool)
    right[2, 2:7, 2:7] = right[2, 5:10, 5:10] = right[3, 2:9, 3:6] = right[4, 21:, 26:] = True
    assert np.array_equal(loaded(ct, SERIES.rtstruct("rs", {"a": contours}))[1], right)


@pytest.mark.parametrize("writer", ["RTSTRUCT", "SEG"])
def test_an_outline_of_another_series_is_refused_unless_it_is_wanted(writer):
    mask = WRITERS[writer]("mask", {"GTV": LESION})
    others = {
        "with another PatientID": Series(VALUES, patient="P2"),
        "in the same frame of reference": Series(VALUES, name="Arterial"),
    }
    for cause, series in others.items():
        with pytest.raises(BadImage, match=f"drawn on another series, {cause}.*on_other_series=use"):
            radloom.extract(series.write(cause), mask)
        assert np.array_equal(loaded(cause, mask, on_other_series="use")[1], LESION)


@pytest.mark.parametrize("writer", ["RTSTRUCT", "SEG"])
def test_the_pet_of_a_pet_ct_takes_the_cts_outline_on_its_own_grid(writer):
    finer = AXIAL @ [[1 / 3, 0, 0, -1 / 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    pet = Series(VALUES.repeat(3, axis=0), finer, name="PET", modality="PT").write("pet")
    assert np.array_equal(loaded(pet, WRITERS[writer]("mask", {"a": RING}))[1], RING.repeat(3, axis=0))


def test_contours_may_cut_through_an_oblique_image():
    turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    centre, heights = np.array([1.0, -2, 3]), np.arange(-7.75, 8, 0.5)
    circles = [
        np.c_[np.sqrt(64 - z * z) * np.c_[np.cos(turn), np.sin(turn)], np.full(90, z)] + centre
        for z in heights
    ]
    affine = nibabel.affines.from_matvec(Rotation.from_euler("xy", [25, 40], degrees=True).as_matrix())
    affine[:3, 3] = centre * [-1, -1, 1] - affine[:3, :3] @ [11.2, 11.4, 11.7]
    volume, inside = loaded(
        nifti("mr.nii", np.zeros((24,) * 3, np.int16), affine), SERIES.rtstruct("rs", {"a": circles})
    )
    places = nibabel.affines.apply_affine(volume.affine, np.moveaxis(np.indices(volume.shape), 0, -1))
    radii = np.linalg.norm(places - centre * [-1, -1, 1], axis=-1)
    assert inside[radii < 7.55].all() and not inside[radii > 8.45].any()
    assert inside.sum() == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.02)


@pytest.mark.parametrize("writer", ["RTSTRUCT", "SEG"])
def test_one_slice_takes_its_own_part(writer, ct):
    mask = WRITERS[writer]("mask", {"a": RING})
    assert np.array_equal(loaded(ct / "IM002", mask)[1], RING[2:3])
    with pytest.raises(EmptyMask, match="empty in this slice"):
        loaded(ct / "IM005", mask)


@pytest.mark.parametrize("writer", ["RTSTRUCT", "SEG", "Slicer"])
def test_a_truncated_outline_is_refused(writer, ct):
    mask = WRITERS[writer]("mask", {"a": ndimage.binary_dilation(LESION)})
    mask.write_bytes(mask.read_bytes()[:-60])
    with pytest.raises(BadImage, match=r"its mask.*truncated"):
        loaded(ct, mask)


def test_a_name_is_read_in_its_files_character_set(ct):
    mask = SERIES.rtstruct("rs", {"腫瘍": LESION, "Rückenmark": RING}, SpecificCharacterSet="ISO_IR 192")
    assert np.array_equal(loaded(ct, mask, mask_label="RÜCKENMARK")[1], RING)
    Series(-VALUES, name="Artériel").write(ct, names=str, SpecificCharacterSet="ISO_IR 192")
    assert np.array_equal(loaded(ct, series="artériel")[0].values, -VALUES)


def test_ibsis_structure_set_equals_its_nifti_mask(shared):
    folder = shared / "data/ibsi-ct"
    image, mask = (nibabel.load(folder / f"{name}.nii.gz") for name in ("image", "mask"))
    volume, inside = loaded(folder / "dicom/image", folder / "dicom/mask", mask_label="GTV-1")
    assert np.array_equal(arranged(volume, image.affine), image.get_fdata())
    assert np.array_equal(arranged(volume, mask.affine, inside), mask.get_fdata() > 0)


@pytest.mark.parametrize(
    ("name", "label", "reference"),
    [("liver", None, "liver_seg"), *(("partial_overlaps", at, f"partial_overlaps-{at}") for at in (1, 2, 3))],
)
def test_dcmqis_segmentations_equal_their_nrrd_files(name, label, reference, shared):
    folder = shared / "data/series/seg-dcmqi"
    values, header = nrrd.read(str(folder / f"{reference}.nrrd"))
    affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(
        header["space directions"].T, header["space origin"]
    )
    volume, inside = loaded(folder / "ct-3slice", folder / f"{name}.dcm", mask_label=label)
    right = values > 0 if label is None else values == label
    assert right.any() and np.array_equal(arranged(volume, affine, inside), right)
    assert np.array_equal(
        loaded(folder / "ct-3slice", folder / f"{reference}.nrrd", mask_label=label)[1], inside
    )


def test_two_specks_in_slices_apart_stay_one_slice_thick_on_a_nifti():
    specks = np.zeros(SHAPE, bool)
    specks[[2, 5], 4:7, 4:7] = True
    assert np.array_equal(
        loaded(nifti("ct.nii", VALUES, AXIAL), SERIES.rtstruct("rs", {"a": specks}))[1], specks
    )
