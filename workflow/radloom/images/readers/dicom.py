"""DICOM, in real units (PS3.3 C.11.1, C.7.6.16). Display windows are not applied."""

import io

import numpy as np
import pydicom
from pydicom import Dataset, pixels

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import ARBITRARY, HOUNSFIELD, Image, check_size, from_samples, stored_range
from radloom.images.readers.dicom_geometry import group, set_geometry
from radloom.images.readers.dicom_pixels import stored_values

PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
NOT_SCANS = {"SEG": "segmentation", "RTDOSE": "dose map", "RTSTRUCT": "structure set", "SR": "report"}


def read(data: bytes) -> Image:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if kind := NOT_SCANS.get(str(dataset.get("Modality"))):
        raise BadImage(f"it is a DICOM {kind}, with no pixels of a scan")
    if not any(tag in dataset for tag in PIXEL_TAGS):
        raise BadImage("it is a DICOM file with no pixels, or is truncated")
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_size(dataset.Rows, dataset.Columns, frames)
    stored = stored_values(dataset, frames)
    if dataset.SamplesPerPixel > 1:
        image = from_samples(stored, "DICOM", dataset.get("BitsStored"))
    elif dataset.PhotometricInterpretation == "PALETTE COLOR":
        image = from_samples(pixels.apply_color_lut(stored[..., 0], dataset), "DICOM")
        image.encoding.stored = stored[..., 0]
    else:
        image = _monochrome(stored, dataset)
    image.encoding.scout = any(kind in str(dataset.get("ImageType")) for kind in ("LOCALIZER", "SCREEN SAVE"))
    set_geometry(image, dataset)
    return image


def _monochrome(stored: Array, dataset: Dataset) -> Image:
    image = from_samples(stored, "DICOM", dataset.get("BitsStored"))
    image.unit, encoding = _unit(dataset), image.encoding
    encoding.stored, encoding.padding = image.values, _padding(image.values, dataset)
    encoding.inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
    transforms = [group(dataset, "PixelValueTransformationSequence", frame) for frame in range(len(stored))]
    image.values = np.stack([_real(*pair) for pair in zip(image.values, transforms, strict=True)])
    if encoding.nominal:
        low, high = stored_range(encoding.bits, dataset.PixelRepresentation == 1)
        possible = _real(np.arange(low, high + 1), transforms[0])
        encoding.nominal = (float(possible.min()), float(possible.max()))
    return image


def _real(stored: Array, transform: Dataset) -> Array:
    if transform.get("ModalityLUTSequence"):
        return pixels.apply_modality_lut(stored.astype(np.int32), transform)
    slope, intercept = (
        float(transform.get("RescaleSlope") or 1),
        float(transform.get("RescaleIntercept") or 0),
    )
    return stored if (slope, intercept) == (1, 0) else stored * slope + intercept


def _padding(stored: Array, dataset: Dataset) -> Array | None:
    limits = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    values = [
        int.from_bytes(limit, "little") if isinstance(limit, bytes) else limit
        for limit in limits
        if limit is not None
    ]
    if not values:
        return None
    # The value is US or SS, and writers mix the two up.
    typed = np.array(values).astype(np.int16 if stored.dtype.kind == "i" else np.uint16)
    return np.asarray((stored >= typed.min()) & (stored <= typed.max()))


def _unit(dataset: Dataset) -> str:
    modality = dataset.get("Modality")
    if modality == "CT":
        return HOUNSFIELD
    return str(dataset.get("Units") or ARBITRARY) if modality == "PT" else ""
