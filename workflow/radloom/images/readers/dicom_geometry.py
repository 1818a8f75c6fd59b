"""The size of a DICOM image's pixels, and the place of its frames in the patient."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from radloom.base import Array
from radloom.images.image import Frames, Image
from radloom.images.readers.dicom_header import Header, Plane, number, numbers
from radloom.images.readers.voxels import LPS_TO_RAS
from radloom.images.series import SAME_PLACE

SAME_DIRECTION = 2e-3  # of a cosine
TWO_DIMENSIONAL, CENTIMETRES = 1, 3  # an ultrasound region's spatial format and unit (PS3.3 C.8.5.5.1)


def stacking_order(planes: Sequence[Plane | None]) -> Array | None:
    """Along their normal. None unless all are parallel, and each has a place of its own."""
    placed = [plane for plane in planes if plane]
    if (
        len(placed) < len(planes)
        or np.ptp([plane.cosines for plane in placed], axis=0).max() > SAME_DIRECTION
    ):
        return None
    heights = np.array([plane.origin for plane in placed]) @ placed[0].normal
    order = np.argsort(heights)
    return None if (np.diff(heights[order]) < SAME_PLACE).any() else order


def set_geometry(
    image: Image, header: Header, frame: int, planes: Sequence[Plane], order: Array | None
) -> None:
    """As much as that frame's header gives. `planes` are those of the slices, if they have an `order`."""
    dataset, measures = header.dataset, header.group("PixelMeasuresSequence", frame)
    spacing = (
        _pair(measures, "PixelSpacing")
        or _pair(header.group("FramePixelDataPropertiesSequence", frame), "ImagerPixelSpacing")
        or _pair(dataset, "NominalScannedPixelSpacing")
        or _ultrasound_spacing(dataset)
    )
    if spacing:
        image.set_spacing(*spacing)
        if order is not None:
            _place(image, planes, order, measures)
    elif aspect := _pair(dataset, "PixelAspectRatio"):
        image.set_aspect(*aspect)


def _pair(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    found = numbers(dataset, keyword, 2)
    return (found[0], found[1]) if found and min(found) > 0 else None


def _ultrasound_spacing(dataset: Dataset) -> tuple[float, float] | None:
    """None if the picture holds scans at several scales."""
    sizes = [
        (10 * abs(region.get("PhysicalDeltaY") or 0), 10 * abs(region.get("PhysicalDeltaX") or 0))
        for region in dataset.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") in (None, TWO_DIMENSIONAL)
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    ]
    return sizes[0] if sizes and min(sizes[0]) > 0 and np.allclose(sizes, sizes[0], rtol=1e-3) else None


def _place(image: Image, planes: Sequence[Plane], order: Array, measures: Dataset) -> None:
    across, down = np.reshape(planes[0].cosines, (2, 3)) * LPS_TO_RAS
    normal, origins = np.cross(across, down), np.array([plane.origin for plane in planes]) * LPS_TO_RAS
    stated = abs(number(measures, "SpacingBetweenSlices") or number(measures, "SliceThickness") or 0)
    if len(planes) == 1:
        depth = stated or 1.0
        step = normal * depth
    else:
        # A mask may leave out its empty frames, and those that remain are no thicker for that.
        gap = float(np.diff(origins @ normal).min())
        depth = stated if 0 < stated < 0.6 * gap else gap
        step = (origins[-1] - origins[0]) / (len(planes) - 1)
    in_plane = np.column_stack([down / np.linalg.norm(down), across / np.linalg.norm(across)])
    image.affine[:3] = np.column_stack([step, in_plane * image.spacing, origins[0]])
    image.geometry, image.encoding.frames = "position", Frames(order, origins, depth)
