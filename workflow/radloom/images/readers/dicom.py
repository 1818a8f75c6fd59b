"""DICOM, in real units (PS3.3 C.11.1, C.7.6.16). Display windows are not applied."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, pixels, uid

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image, check_size, from_samples, stored_range

PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
LPS_TO_RAS = np.array([[-1], [-1], [1]])
NOT_SCANS = {"SEG": "segmentation", "RTDOSE": "dose map", "RTSTRUCT": "structure set", "SR": "report"}


def patient_id(path: Path) -> str:
    try:
        header = pydicom.dcmread(path, force=True, stop_before_pixels=True, specific_tags=["PatientID"])
        return str(header.get("PatientID") or "").strip()
    except Exception:  # `read` reports the damage, once the other images are done
        return ""


def read(data: bytes) -> Image:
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

    image = from_samples(stored, "DICOM", dataset.get("BitsStored"))
    if dataset.SamplesPerPixel == 1:
        image.encoding.inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
        image.encoding.padding = _padding(image.values, dataset)
        transforms = [
            _group(dataset, "PixelValueTransformationSequence", frame) for frame in range(len(stored))
        ]
        image.values = np.stack([_real(*pair) for pair in zip(image.values, transforms, strict=True)])
        if image.encoding.nominal:
            low, high = stored_range(image.encoding.bits, dataset.PixelRepresentation == 1)
            possible = _real(np.arange(low, high + 1), transforms[0])
            image.encoding.nominal = (float(possible.min()), float(possible.max()))
    return _described(image, dataset)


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


def _described(image: Image, dataset: Dataset) -> Image:
    image.encoding.scout = any(kind in str(dataset.get("ImageType")) for kind in ("LOCALIZER", "SCREEN SAVE"))
    image.unit = "HU" if dataset.get("Modality") == "CT" else str(dataset.get("Units") or "")
    measures = _group(dataset, "PixelMeasuresSequence", 0)
    spacing = measures.get("PixelSpacing") or dataset.get("ImagerPixelSpacing")
    if spacing and np.size(spacing) == 2 and min(spacing) > 0:
        image.set_spacing(float(spacing[0]), float(spacing[1]))
        _place(image, dataset, float(measures.get("SliceThickness") or 1))
    return image


def _place(image: Image, dataset: Dataset, thickness: float) -> None:
    """Complete the affine from the frames' positions and orientation, if given (PS3.3 C.7.6.2.1.1)."""
    cosines = _group(dataset, "PlaneOrientationSequence", 0).get("ImageOrientationPatient")
    frames = len(image.values)
    first, last = (
        _group(dataset, "PlanePositionSequence", frame).get("ImagePositionPatient")
        for frame in (0, frames - 1)
    )
    if (np.size(cosines), np.size(first), np.size(last)) != (6, 3, 3):
        return
    across, down = np.array(cosines, float).reshape(2, 3)
    normal = np.cross(across, down)
    step = np.subtract(last, first, dtype=float) / (frames - 1) if frames > 1 else normal * thickness
    if abs(step @ normal) < 1e-6:  # frames in time, or cosines that span no plane
        return
    in_plane = np.column_stack([down / np.linalg.norm(down), across / np.linalg.norm(across)])
    image.affine[:3] = LPS_TO_RAS * np.column_stack([step, in_plane * image.spacing, np.array(first, float)])
    image.geometry = "position"
