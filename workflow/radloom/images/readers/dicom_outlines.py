"""DICOM's structure sets (PS3.3 C.8.8.5) and segmentations (C.8.20). Only the chosen structure is decoded."""

import io
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images import contours
from radloom.images.image import Encoding, Image, check_length, check_size
from radloom.images.readers.dicom_geometry import set_geometry, stacking_order
from radloom.images.readers.dicom_header import Header, items, number, short, text
from radloom.images.readers.dicom_pixels import NO_PIXELS, stored_values
from radloom.images.readers.guard import guarded
from radloom.images.readers.voxels import LPS_TO_RAS
from radloom.images.structures import Structure, Structures, is_drawn_on

CLOSED = {"CLOSED_PLANAR", "CLOSEDPLANAR_XOR", "INTERPOLATED_PLANAR"}


def read(data: bytes, header: Header) -> Structures:
    found = _structure_set(header) if header.modality == "RTSTRUCT" else _segmentation(data, header)
    return Structures(found, header.identity)


def _structure_set(header: Header) -> list[Structure]:
    dataset = header.dataset
    if "ROIContourSequence" not in dataset:
        raise BadImage("it is damaged or truncated (it has no ROIContourSequence)")
    raw = dataset.get_item("ROIContourSequence")
    if isinstance(raw, RawDataElement) and raw.value:
        check_length((raw.length,), 1, len(raw.value))
    names = {
        number(item, "ROINumber"): str(item.get("ROIName") or "").strip()
        for item in items(dataset, "StructureSetROISequence")
    }
    structures = []
    for item in items(dataset, "ROIContourSequence"):
        at = number(item, "ReferencedROINumber") or 0
        closed = [
            each for each in items(item, "ContourSequence") if text(each, "ContourGeometricType") in CLOSED
        ]
        if closed:  # the others are points and lines, such as an isocentre
            structures.append(Structure(int(at), names.get(at, ""), partial(_filled, header, closed)))
    return structures


def _filled(header: Header, closed: list[Dataset], image: Image) -> Image:
    with guarded("its mask"):
        points = [_points(written) for item in closed if (written := text(item, "ContourData"))]
        if not points:
            raise ValueError("its contours have no points")
    exclusive = text(closed[0], "ContourGeometricType") == "CLOSEDPLANAR_XOR"
    mask = contours.fill(points, image, is_drawn_on(image, header.identity), exclusive)
    mask.encoding.identity = header.identity
    return mask


def _points(written: str) -> Array:
    numbers = np.fromstring(written, sep="\\")
    if len(numbers) <= written.count("\\") or not np.isfinite(numbers).all():
        raise ValueError("a contour's points are not numbers")
    return np.asarray(numbers.reshape(-1, 3) * LPS_TO_RAS)


def _segmentation(data: bytes, header: Header) -> list[Structure]:
    if "Rows" not in header.dataset or not (segments := items(header.dataset, "SegmentSequence")):
        raise BadImage(NO_PIXELS)
    is_label_map = text(header.dataset, "SegmentationType") == "LABELMAP"
    frames_of = defaultdict(list)
    for frame in range(header.frames):
        identified = header.group("SegmentIdentificationSequence", frame)
        owner = short(identified, "ReferencedSegmentNumber") or short(segments[0], "SegmentNumber")
        frames_of[owner].append(frame)
    pixels = _Pixels(pydicom.dcmread(io.BytesIO(data), force=True), header, is_label_map)
    structures = []
    for segment in segments:
        at = short(segment, "SegmentNumber")
        frames = list(range(header.frames)) if is_label_map else frames_of[at]
        if frames and not (is_label_map and at == 0):  # that is the background
            name = str(segment.get("SegmentLabel") or "").strip()
            structures.append(Structure(at, name, partial(_segment, header, pixels, at, frames)))
    return structures


@dataclass
class _Pixels:
    dataset: Dataset
    header: Header
    is_label_map: bool

    def inside(self, segment: int, frame: int) -> Array:
        dataset, size = self.dataset, math.prod(self.header.shape)
        if dataset.BitsAllocated == 1 and not dataset["PixelData"].is_undefined_length:
            first, skip = divmod(frame * size, 8)  # a frame may start within a byte
            packed = np.frombuffer(dataset.PixelData, np.uint8, (skip + size + 7) // 8, first)
            return np.unpackbits(packed, bitorder="little")[skip : skip + size].reshape(self.header.shape) > 0
        values = self._decoded[frame, ..., 0]
        return np.asarray(values == segment if self.is_label_map else values >= self._half)

    @cached_property
    def _decoded(self) -> Array:
        return stored_values(self.dataset, self.header.frames)

    @cached_property
    def _half(self) -> float:
        """Some writers of fractions state 255 as the most, and write 1."""
        stated = short(self.dataset, "MaximumFractionalValue")
        return stated / 2 if stated and self._decoded.max() > 1 else 0.5


def _segment(header: Header, pixels: _Pixels, segment: int, frames: list[int], image: Image) -> Image:
    with guarded("its mask"):
        check_size(*header.shape, len(frames))
        at_place = defaultdict(list)
        for frame in frames:
            at_place[header.plane(frame) or frame].append(frame)
        planes = [header.plane(together[0]) for together in at_place.values()]
        order = stacking_order(planes)
        groups = list(at_place.values())
        inside = np.zeros((len(groups), *header.shape), bool)
        for at, source in enumerate(range(len(groups)) if order is None else order):
            for frame in groups[source]:
                if (plane := pixels.inside(segment, frame)).any():
                    inside[at] |= plane
        mask = Image(inside, encoding=Encoding("SEG", identity=header.identity))
        ordered = [] if order is None else [plane for at in order if (plane := planes[at])]
        set_geometry(mask, header, frames[0], ordered, order)
    states_gap = number(header.group("PixelMeasuresSequence", frames[0]), "SpacingBetweenSlices")
    if mask.encoding.frames and not states_gap and is_drawn_on(image, header.identity):
        mask.encoding.frames.depth = min(mask.depth, image.depth)  # slices may be thicker than their gap
    return mask
