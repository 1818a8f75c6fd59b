"""The size of a DICOM file's pixels, and the place of its frames in the patient."""

from typing import Any

import numpy as np
from pydicom import Dataset

from radloom.base import Array
from radloom.images.image import Frames, Image

LPS_TO_RAS = np.array([-1, -1, 1])
SAME_PLACE = 1e-3  # mm
TWO_DIMENSIONAL, CENTIMETRES = 1, 3  # an ultrasound region's spatial format and unit (PS3.3 C.8.5.5.1)


def group(dataset: Dataset, name: str, frame: int) -> Any:
    """Where a frame's attributes are: in its own functional group, the shared one, or the top level."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    for groups in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or ())):
        if groups.get(name):
            return groups[name][0]
    return dataset


def set_geometry(image: Image, dataset: Dataset) -> None:
    """As much of it as the file gives. Frames that make a stack are sorted along its normal."""
    measures = group(dataset, "PixelMeasuresSequence", 0)
    spacing = (
        _pair(measures.get("PixelSpacing"))
        or _pair(group(dataset, "FramePixelDataPropertiesSequence", 0).get("ImagerPixelSpacing"))
        or _pair(dataset.get("NominalScannedPixelSpacing"))
        or _ultrasound_spacing(dataset)
    )
    if spacing:
        image.set_spacing(*spacing)
        _place(image, dataset, measures)
    elif aspect := _pair(dataset.get("PixelAspectRatio")):
        image.set_aspect(*aspect)


def _numbers(value: Any, count: int) -> Array | None:
    """None for an attribute that is absent, blank or malformed."""
    try:
        numbers = np.array(value, float).reshape(count)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def _pair(value: Any) -> tuple[float, float] | None:
    numbers = _numbers(value, 2)
    return None if numbers is None or numbers.min() <= 0 else (float(numbers[0]), float(numbers[1]))


def _ultrasound_spacing(dataset: Dataset) -> tuple[float, float] | None:
    """None if the picture holds scans at several scales."""
    sizes = [
        (10 * abs(region.get("PhysicalDeltaY") or 0), 10 * abs(region.get("PhysicalDeltaX") or 0))
        for region in dataset.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") in (None, TWO_DIMENSIONAL)
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    ]
    return _pair(sizes[0]) if sizes and np.allclose(sizes, sizes[0], rtol=1e-3) else None


def _of_each_frame(dataset: Dataset, sequence: str, name: str, count: int, frames: int) -> Array | None:
    found = [_numbers(group(dataset, sequence, frame).get(name), count) for frame in range(frames)]
    return None if any(numbers is None for numbers in found) else np.array(found)


def _place(image: Image, dataset: Dataset, measures: Dataset) -> None:
    """Complete the affine from the frames' positions and orientation, if given (PS3.3 C.7.6.2.1.1)."""
    frames = len(image.values)
    cosines = _of_each_frame(dataset, "PlaneOrientationSequence", "ImageOrientationPatient", 6, frames)
    origins = _of_each_frame(dataset, "PlanePositionSequence", "ImagePositionPatient", 3, frames)
    if cosines is None or origins is None or not np.allclose(cosines, cosines[0], atol=1e-3):
        return
    across, down = cosines[0].reshape(2, 3) * LPS_TO_RAS
    normal, origins = np.cross(across, down), origins * LPS_TO_RAS
    order = np.argsort(origins @ normal)
    origins = origins[order]
    gaps = np.diff(origins @ normal)
    if np.linalg.norm(normal) < 0.5 or (gaps < SAME_PLACE).any():  # no plane, or frames in time
        return
    stated = abs(float(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0))
    if frames == 1:
        depth = stated or 1.0
        step = normal * depth
    else:
        # A mask may leave out its empty frames, and those that remain are no thicker for that.
        depth = stated if 0 < stated < 0.6 * gaps.min() else float(gaps.min())
        step = (origins[-1] - origins[0]) / (frames - 1)
    in_plane = np.column_stack([down / np.linalg.norm(down), across / np.linalg.norm(across)])
    image.affine[:3] = np.column_stack([step, in_plane * image.spacing, origins[0]])
    image.geometry, image.encoding.frames = "position", Frames(order, origins, depth)
    if (np.diff(order) != 1).any():
        image.rearrange(lambda stack: stack[order])
