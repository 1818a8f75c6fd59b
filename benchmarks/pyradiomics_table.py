"""`pyradiomics_table.py RESULTS OUT.csv`: PyRadiomics' features for a study's cached arrays and groups.

It runs in PyRadiomics' own environment, so it imports nothing of radloom. Without masks it takes a
tissue mask; with them it adds shape.
"""

import csv
import logging
import sys
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from radiomics import featureextractor
from scipy import ndimage

CLASSES = ("firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm")


def tissue(image):
    parts, count = ndimage.label(image > 0.3 * image[image >= image.mean()].mean())
    largest = ndimage.binary_fill_holes(parts == 1 + np.argmax(np.bincount(parts.ravel(), minlength=2)[1:]))
    return largest if count else np.ones(image.shape, bool)


def measure(results, sample):
    image, masked = np.load(results / sample["array"]), bool(sample.get("mask_array"))
    mask = np.load(results / sample["mask_array"]) if masked else tissue(image)
    mask[0, 0] &= not mask.all()  # PyRadiomics refuses a full mask
    extractor = featureextractor.RadiomicsFeatureExtractor(binCount=32, force2D=True)
    extractor.enableImageTypeByName("Wavelet")
    extractor.disableAllFeatures()
    for name in CLASSES + ("shape2D",) * masked:
        extractor.enableFeatureClassByName(name)
    found = extractor.execute(
        sitk.GetImageFromArray(image[None]), sitk.GetImageFromArray(mask[None].astype(np.uint8))
    )
    features = {name: float(value) for name, value in found.items() if not name.startswith("diagnostics")}
    return {**{name: sample[name] for name in ("image_id", "label", "group")}, **features}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    results = Path(sys.argv[1])
    with open(results / "samples.csv", newline="") as file, Pool() as pool:
        rows = pool.map(partial(measure, results), list(csv.DictReader(file)))
    with open(sys.argv[2], "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
