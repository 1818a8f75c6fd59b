"""IBSI's reference values: its digital phantom, and its lung CT in configurations C, D and E."""

import nibabel
import numpy as np
import pandas as pd
import pytest

import radloom
from radloom import measure
from radloom.api.extraction import configure
from radloom.images.boxes import box_around
from radloom.settings import load

RANGE, OUTLIERS = {"resegment": [-1000, 400]}, {"outlier_sigma": 3}
CONFIGURATIONS = {
    "C": (RANGE, {"bins": {"width": 25}, "ivh": {"bins": {"width": 2.5}}}),
    "D": (OUTLIERS, {"bins": {"count": 32}}),
    "E": ({"interpolation": "cubic"} | RANGE | OUTLIERS, {"ivh": {"bins": {"count": 1000}}}),
}
FILES = {"NIfTI": ("image.nii.gz", "mask.nii.gz", None), "DICOM": ("dicom/image", "dicom/mask", "GTV-1")}


def reference(shared, configuration):
    rows = pd.read_csv(shared / "reference/ibsi-1.csv", keep_default_na=False)
    rows["column"] = rows["tag"].str.replace(r"_[23]D(_avg)?$", "", regex=True)
    return rows[rows["configuration"] == configuration]


def misses(found, rows):
    """A tolerance of 0 means the digits that are printed, which are three unless it is a count."""

    def matches(row):
        value = found[row.column]
        if row.tolerance:
            return abs(value - row.value) <= row.tolerance * (1 + 1e-9)
        return row.value in (value, float(f"{value:.3g}"))

    return {row.tag: (found[row.column], row.value) for row in rows.itertuples() if not matches(row)}


def settings_of(configuration):
    preprocess, features = CONFIGURATIONS[configuration]
    return {"preprocess": {"spacing_mm": 2} | preprocess, "features": {"families": ["ibsi"]} | features}


@pytest.mark.parametrize("bins", [{"width": 1}, {"count": 6}])
@pytest.mark.parametrize(("slices", "values"), [("auto", 169), ("all", 95)])
def test_the_digital_phantom(shared, slices, values, bins):
    voxels = pd.read_csv(shared / "reference/ibsi-phantom.csv")
    where = tuple(voxels[["column", "row", "slice"]].to_numpy().T)
    image, mask = np.zeros((2, 5, 4, 4), np.int16)
    image[where], mask[where] = voxels["level"], voxels["in_region"]
    settings = {
        "preprocess": {"spacing_mm": 2, "slices": slices, "intensity": "physical"},
        "features": {"families": ["ibsi"], "bins": bins},
    }
    found = radloom.extract(
        *(nibabel.Nifti1Image(each, np.diag([2, 2, 2, 1])) for each in (image, mask)), settings
    )
    rows = reference(shared, "digital_phantom")
    rows = rows[rows["aggregation"].str.startswith("2D") == (slices == "all")]
    assert len(rows) == values and misses(found, rows) == {}


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_the_lung_ct(shared, configuration, form):
    image, mask, structure = FILES[form]
    settings = settings_of(configuration) | {"mask_label": structure}
    found = radloom.extract(shared / "data/ibsi-ct" / image, shared / "data/ibsi-ct" / mask, settings)
    rows = reference(shared, configuration).query("ibsi_code != ''")
    assert len(found) == 169 and len(rows) >= 168 and misses(found, rows) == {}


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_the_diagnostics_of_each_step(shared, configuration):
    image, mask = (measure.read(shared / "data/ibsi-ct" / name) for name in FILES["NIfTI"][:2])
    settings, found = load(settings_of(configuration)), {}
    working = measure.prepare(image, [mask], settings)
    everything = measure.prepare(image, [image.regridded(np.ones(image.shape, np.uint8))], settings).image

    def along_axes(name, step, numbers):
        found.update({f"{name}_{axis}_{step}": number for axis, number in zip("zyx", numbers, strict=True)})

    def of_values(prefix, step, values):
        found.update(
            {f"{prefix}{name}_int_{step}": getattr(values, name)() for name in ("mean", "min", "max")}
        )

    for step, whole in (("init_img", image), ("interp_img", everything)):
        along_axes("img_dim", step, whole.shape)
        along_axes("vox_dim", step, whole.voxel_size)
        of_values("", step, whole.values)
    kept = working.image.scope.resegment(working.image.values, working.mask)
    for step, whole, values, outline, inside in (
        ("init_roi", image, image.values, mask.values > 0, mask.values > 0),
        ("interp_roi", everything, working.image.values, working.mask, working.mask),
        ("reseg_roi", everything, working.image.values, working.mask, kept),
    ):
        along_axes("int_mask_dim", step, whole.shape)
        of_values("int_mask_", step, values[inside])
        for name, region in (("int", inside), ("morph", outline)):
            along_axes(f"{name}_mask_bb_dim", step, region[box_around(region)].shape)
            found[f"{name}_mask_vox_count_{step}"] = region.sum()
    rows = reference(shared, configuration).query("ibsi_code == ''")
    assert len(rows) == 60 and misses(found, rows) == {}


def test_each_column_has_ibsis_code(shared):
    rows = reference(shared, "D").query("ibsi_code != ''")
    _, extractor = configure(settings_of("D"), masked=True, volumes=True)
    assert extractor.codes == dict(zip(rows["column"], rows["ibsi_code"], strict=True))
