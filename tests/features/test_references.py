"""Values that were computed elsewhere."""

import numpy as np
import pandas as pd
import pytest

import radloom

EXACT = {"size": "native", "intensity": "nominal"}
CASES = {
    "flair_whole": ("lgg-flair/images/TCGA_CS_4941_19960909_12.png", None),
    "ultrasound_whole": ("breast-ultrasound/images/case001.png", None),
    "ultrasound_masked": ("breast-ultrasound/images/case001.png", "breast-ultrasound/masks/case001.png"),
}


@pytest.mark.parametrize("case", CASES)
def test_reference_values(shared, case):
    image, mask = (name and shared / "data" / name for name in CASES[case])
    found = radloom.extract(image, mask, {"preprocess": EXACT})
    expected = pd.read_csv(shared / "reference/feature-values.csv", index_col=0)[case]
    assert len(expected) > 170
    for name, value in expected.items():
        allowed = 1e-4 * abs(value) + (1e-9 if name == "hist_count_variance" else 1e-5)
        if name.startswith(("dwt", "gabor")) and name.endswith("entropy"):
            allowed = 0.02
        assert abs(found[name] - value) <= allowed, name


def test_ibsi_phantom(shared):
    voxels = pd.read_csv(shared / "reference/ibsi-phantom.csv")
    where = tuple(voxels[["slice", "row", "column"]].to_numpy().T)
    image, mask = np.zeros((2, *(axis.max() + 1 for axis in where), 1), np.uint8)
    image[where], mask[where] = (voxels[["level"]] - 0.5) * 256 / 6, voxels[["in_region"]]
    settings = {
        "preprocess": EXACT | {"slices": "all"},
        "features": {"families": ["glcm"], "glcm": {"levels": 6}},
    }
    found = radloom.extract(image, mask, settings)
    expected = pd.read_csv(shared / "reference/ibsi-glcm.csv", index_col=0)["value"].to_dict()
    assert {name: float(f"{value:.3g}") for name, value in found.items()} == expected
