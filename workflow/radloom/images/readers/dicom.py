"""DICOM, in real units (PS3.3 C.11.1, C.7.6.16). Display windows are not applied."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, pixels, uid

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.picture import Picture, check_size, from_samples, stored_range

PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
NOT_SCANS = {"SEG": "segmentation", "RTDOSE": "dose map", "RTSTRUCT": "structure set", "SR": "report"}


def patient_id(path: Path) -> str:
    try:
        header = pydicom.dcmread(path, force=True, stop_before_pixels=True, specific_tags=["PatientID"])
        return str(header.get("PatientID") or "").strip()
    except Exception:  # `read` reports the damage, once the other images are done
        return ""


def read(data: bytes) -> Picture:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if kind := NOT_SCANS.get(str(dataset.get("Modality"))):
        raise BadImage(f"it is a DICOM {kind}, with no pixels of a scan")
    if not any(tag in dataset for tag in PIXEL_TAGS):
        raise BadImage("it is a DICOM file with no pixels, or is truncated")
    frames = int(dataset.get("NumberOfFrames") or 1)
    check_size(dataset.Rows, dataset.Columns, frames)
    stored = _decode(dataset).reshape(-1, dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return _described(from_samples(pixels.apply_color_lut(stored[..., 0], dataset), "DICOM"), dataset)

    picture = from_samples(stored, "DICOM", dataset.get("BitsStored"))
    if dataset.SamplesPerPixel == 1:
        picture.inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
        picture.padding = _padding(picture.pixels, dataset)
        transforms = [
            _group(dataset, "PixelValueTransformationSequence", frame) for frame in range(len(stored))
        ]
        picture.pixels = np.stack([_real(*pair) for pair in zip(picture.pixels, transforms, strict=True)])
        if picture.nominal:
            low, high = stored_range(picture.bits, dataset.PixelRepresentation == 1)
            possible = _real(np.arange(low, high + 1), transforms[0])
            picture.nominal = (float(possible.min()), float(possible.max()))
    return _described(picture, dataset)


def _decode(dataset: Dataset) -> Array:
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = pixels.get_decoder(syntax)
    except NotImplementedError:
        raise BadImage(
            f"it needs a codec for {syntax.name}, which pydicom lacks; export it uncompressed"
        ) from None
    if not decoder.is_available:
        raise BadImage(
            f"it needs a codec for {syntax.name}; install {' or '.join(decoder.missing_dependencies)}"
        )
    try:
        return pixels.pixel_array(dataset)
    except RuntimeError as error:
        if syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8:
            raise BadImage(
                f"it needs a codec for {syntax.name}; install pylibjpeg and pylibjpeg-libjpeg"
            ) from error
        raise


def _group(dataset: Dataset, name: str, frame: int) -> Any:
    """Where a frame's attributes are: in its own functional group, the shared one, or the top level."""
    own = list(dataset.get("PerFrameFunctionalGroupsSequence") or ())[frame : frame + 1]
    for groups in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or ())):
        if groups.get(name):
            return groups[name][0]
    return dataset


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


def _described(picture: Picture, dataset: Dataset) -> Picture:
    picture.scout = any(kind in str(dataset.get("ImageType")) for kind in ("LOCALIZER", "SCREEN SAVE"))
    spacing = _group(dataset, "PixelMeasuresSequence", 0).get("PixelSpacing") or dataset.get(
        "ImagerPixelSpacing"
    )
    if spacing and np.size(spacing) == 2 and min(spacing) > 0:
        picture.spacing = (float(spacing[0]), float(spacing[1]))
    return picture
