"""Each kind of study through each command, on a small and a large generated cohort, on two cores."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pydicom
from PIL import Image
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

import radloom
from benchmarks.measuring import Row, command, phantom, race, scratch

COVARIATES = "--set=covariates=[age,stage]"
NETWORK = "--set=features.network=facebook/dinov2-small"
SLICES, SIDE, SPACING = 40, 256, (0.8, 0.8, 2.5)


def write_picture(folder: Path, number: int) -> dict[str, object]:
    """Without a patient, so that copies are searched for."""
    Image.fromarray(phantom((300, 420), number)).save(folder / f"{number}.png", compress_level=1)
    return {"image": f"{number}.png"}


def write_series(folder: Path, number: int) -> dict[str, object]:
    """A CT as DICOM slices, and a ball of 15 mm radius as its mask."""
    values = np.random.default_rng(number).integers(-60, 60, (SLICES, SIDE, SIDE), np.int16)
    (series := folder / str(number)).mkdir()
    file = pydicom.Dataset()
    file.file_meta = pydicom.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.Modality, file.PatientID = CTImageStorage, "CT", str(number)
    file.StudyInstanceUID, file.SeriesInstanceUID = generate_uid(), generate_uid()
    file.ImageOrientationPatient, file.PixelSpacing = [1, 0, 0, 0, 1, 0], list(SPACING[:2])
    file.RescaleSlope, file.RescaleIntercept = 1, 0
    for at, pixels in enumerate(values):
        file.ImagePositionPatient = [0, 0, at * SPACING[2]]
        file.set_pixel_data(pixels, "MONOCHROME2", 16)
        file.save_as(series / f"{at}.dcm", enforce_file_format=True)
    axes = np.ogrid[:SIDE, :SIDE, :SLICES]
    mask = sum(((axis - axis.mean()) * step) ** 2 for axis, step in zip(axes, SPACING, strict=True)) < 15**2
    affine = np.diag([-SPACING[0], -SPACING[1], SPACING[2], 1])
    nibabel.save(nibabel.Nifti1Image(mask.view(np.uint8), affine), folder / f"{number}.nii.gz")
    return {"image": series.name, "mask": f"{number}.nii.gz", "patient": number}


def write_sheet(write: Callable[[Path, int], dict[str, object]], size: int) -> Path:
    folder, random = scratch(), np.random.default_rng(size)
    sheet = pd.DataFrame([write(folder, number) for number in range(size)])
    sheet["label"] = np.resize(["benign", "malignant"], size)
    sheet["age"], sheet["stage"] = random.integers(30, 90, size), random.choice(["I", "II", "III"], size)
    sheet.to_csv(folder / "all.csv", index=False)
    sheet[:1].drop(columns="label").to_csv(folder / "one.csv", index=False)
    sheet.drop(columns="label").to_csv(folder / "new.csv", index=False)
    time.sleep(2)  # files younger than this are hashed again on every run
    return folder / "all.csv"


def commands(what: str, sheet: Path, *settings: str) -> Row:
    results, first = scratch(), pd.read_csv(sheet, dtype=str).iloc[0]
    study = ("run", sheet, "--cores", 2, "--out", results, COVARIATES, *settings)
    calls = {
        "run": study,
        "again": study,
        "predict one": ("predict", results, sheet.with_name("one.csv"), "--out", scratch() / "one.csv"),
        "predict all": ("predict", results, sheet.with_name("new.csv"), "--out", scratch() / "new.csv"),
        "explain": ("explain", results, first["image"]),
    }
    shown = [f"{name} {command('radloom', *call).seconds:.1f} s" for name, call in calls.items()]
    files = [sheet.with_name(first[role]) for role in ("image", "mask") if role in first]
    options = {"features": {"network": NETWORK.rpartition("=")[2]}} if NETWORK in settings else None
    (seconds,) = race(partial(radloom.extract, *files, settings=options), rounds=3)
    return Row(what, f"{'; '.join(shown)}; `extract` {1000 * seconds:.0f} ms")


def run() -> Iterator[Row]:
    for size in (30, 600):
        yield commands(f"{size} pictures of 300 × 420", write_sheet(write_picture, size))
    for size in (20, 200):
        yield commands(f"{size} CT series of {SLICES} slices", write_sheet(write_series, size))
    for size in (30, 150) if find_spec("transformers") else ():
        yield commands(f"{size} pictures, with the network", write_sheet(write_picture, size), NETWORK)
