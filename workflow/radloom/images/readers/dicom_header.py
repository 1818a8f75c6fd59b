"""A DICOM file's header, and what it says of the file's kind and series.

pydicom takes longer to convert a value than to read the whole header. A series has hundreds of headers, so
the few values that each one needs are taken from their bytes.
"""

import io
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag, Tag

from radloom.images.image import Identity
from radloom.images.series import Kind

OUTLINES = {"RTSTRUCT": "structure set", "SEG": "segmentation"}
TOMOGRAPHS = ("CT", "MR", "PT")
REPORTS = {"SR", "PR", "KO", "DOC", "REG", "RWV", "FID", "RTPLAN", "RTRECORD"}
LOCALIZER_TYPE = re.compile("LOCALIZER|SCOUT|TOPOGRAM")
LOCALIZER_TITLE = re.compile(r"(?<![a-z])(locali[sz]er|scout|topogram|surview|3.?pl(ane)?.?loc)", re.I)
CAPTURE_TYPE = re.compile("SCREEN ?SAVE|SCREEN_?SHOT|DOSE_?(INFO|REPORT)")
EMISSION_CLASSES = {
    uid.PositronEmissionTomographyImageStorage,
    uid.EnhancedPETImageStorage,
    uid.NuclearMedicineImageStorage,
}
PIXEL_DATA, TRANSFER_SYNTAX = b"\xe0\x7f\x10\x00", 0x00020010
USUAL_LENGTH = 1 << 17  # bytes, within which most headers end
BULKY = 2000  # bytes. Vendors' private elements can be as large as the pixels


@cache
def _tag(keyword: str | int) -> BaseTag:
    return Tag(keyword)


def text(dataset: Dataset, keyword: str) -> str:
    """An attribute that DICOM holds as plain ASCII, such as a code, a UID or a decimal. Empty if absent."""
    element = dataset.get_item(_tag(keyword), keep_deferred=True)
    if element is None or element.value is None:
        return ""
    value = element.value
    if isinstance(value, bytes):
        return value.decode("latin-1").strip("\0 ")
    return "\\".join(map(str, value)) if isinstance(value, MultiValue | list) else str(value)


def numbers(dataset: Dataset, keyword: str, count: int) -> tuple[float, ...] | None:
    """Of a decimal or integer string. None if it is absent, blank or malformed."""
    try:
        found = tuple(map(float, text(dataset, keyword).split("\\")))
    except ValueError:
        return None
    return found if len(found) == count and abs(sum(found)) < np.inf else None


def number(dataset: Dataset, keyword: str) -> float | None:
    found = numbers(dataset, keyword, 1)
    return found[0] if found else None


def short(dataset: Dataset, keyword: str) -> int:
    """An unsigned short, or 0 if it is absent."""
    element = dataset.get_item(_tag(keyword), keep_deferred=True)
    if isinstance(element, RawDataElement) and element.length == 2 and element.value:
        return int.from_bytes(element.value, "little" if element.is_little_endian else "big")
    return int(dataset.get(keyword) or 0)


def items(dataset: Dataset, *keywords: str | int) -> list[Dataset]:
    """Those of a sequence, or of sequences within it."""
    found = [dataset]
    for keyword in keywords:
        found = [
            item for parent in found if _tag(keyword) in parent for item in parent[_tag(keyword)].value or ()
        ]
    return [item for item in found if isinstance(item, Dataset)]  # a private sequence may be left as bytes


def maker_of(dataset: Dataset) -> str:
    """`GE`, `PHILIPS` or `SIEMENS`, whose private elements radloom knows. Empty for any other."""
    found = re.search("^GE|PHILIPS|SIEMENS", text(dataset, "Manufacturer").upper())
    return found[0] if found else ""


class Plane(NamedTuple):
    """Where a frame lies, in DICOM's coordinates: millimetres to the left, the back and the top."""

    origin: tuple[float, ...]
    cosines: tuple[float, ...]  # along a row, and then down a column

    @property
    def normal(self) -> tuple[float, float, float]:
        a, b, c, d, e, f = self.cosines
        return b * f - c * e, c * d - a * f, a * e - b * d

    def height(self, normal: tuple[float, float, float]) -> float:
        return sum(at * towards for at, towards in zip(self.origin, normal, strict=True))


def _ends_meta(tag: int, _vr: str | None, _length: int) -> bool:
    return tag >> 16 != 2


def _are_pixels(tag: int, _vr: str | None, _length: int) -> bool:
    return tag >> 16 == 0x7FE0


@dataclass
class Header:
    dataset: Dataset
    end: int = 0  # where it ends in the file, and the pixels' element starts
    syntax: str = ""

    @classmethod
    def read(cls, file: BinaryIO) -> Header:
        if header := cls._plain(file.read(USUAL_LENGTH)):
            return header
        file.seek(0)
        dataset = pydicom.dcmread(file, force=True, stop_before_pixels=True)
        return cls(dataset, file.tell(), text(dataset.file_meta, "TransferSyntaxUID"))

    @classmethod
    def of(cls, data: bytes) -> Header:
        with io.BytesIO(data) as file:  # closed, so that the dataset does not keep the bytes
            return cls.read(file)

    @classmethod
    def _plain(cls, head: bytes) -> Header | None:
        """In a third of `dcmread`'s time, for an ordinary image whose pixels start within these bytes."""
        if not head.startswith(b"DICM", 128) or PIXEL_DATA not in head:
            return None
        file = io.BytesIO(head)
        file.seek(132)
        try:
            meta = {
                int(each.tag): each.value for each in data_element_generator(file, False, True, _ends_meta)
            }
            syntax = bytes(meta[TRANSFER_SYNTAX] or b"").decode().strip("\0 ")
            if syntax in (uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian):
                return None
            implicit = syntax == uid.ImplicitVRLittleEndian
            dataset = Dataset(
                {each.tag: each for each in data_element_generator(file, implicit, True, _are_pixels)}
            )
        except Exception:  # `dcmread` mends what can be mended, and says what cannot
            return None
        dataset.set_original_encoding(implicit, True)
        return cls(dataset, file.tell(), syntax) if head.startswith(PIXEL_DATA, file.tell()) else None

    def lighten(self) -> Header:
        """Drop what is large and of no use, before hundreds of headers are held together."""
        if self.end > 4 * BULKY:
            for tag, element in list(self.dataset.items()):
                if isinstance(element, RawDataElement) and element.length > BULKY and tag.is_private:
                    del self.dataset[tag]
        return self

    @cached_property
    def modality(self) -> str:
        return text(self.dataset, "Modality")

    @cached_property
    def shape(self) -> tuple[int, int]:
        return short(self.dataset, "Rows"), short(self.dataset, "Columns")

    @cached_property
    def frames(self) -> int:
        return int(number(self.dataset, "NumberOfFrames") or 1)

    @cached_property
    def _groups(self) -> tuple[list[Dataset], list[Dataset]]:
        return (
            items(self.dataset, "PerFrameFunctionalGroupsSequence"),
            items(self.dataset, "SharedFunctionalGroupsSequence"),
        )

    def group(self, name: str | int, frame: int = 0) -> Any:
        """Where a frame's attributes are: in its own functional group, the shared one, or the top level."""
        own, shared = self._groups
        for groups in (*own[frame : frame + 1], *shared):
            if found := items(groups, name):
                return found[0]
        return self.dataset

    def mapped_unit(self, frame: int = 0) -> str:
        """The code of the unit that a frame's mapping to real-world values leads to, if it has one."""
        codes = items(self.group("RealWorldValueMappingSequence", frame), "MeasurementUnitsCodeSequence")
        return text(codes[0], "CodeValue") if codes else ""

    def plane(self, frame: int = 0) -> Plane | None:
        """PS3.3 C.7.6.2.1.1. None if the frame has no place in the patient."""
        origin = numbers(self.group("PlanePositionSequence", frame), "ImagePositionPatient", 3)
        cosines = numbers(self.group("PlaneOrientationSequence", frame), "ImageOrientationPatient", 6)
        if not origin or not cosines:
            return None
        plane = Plane(origin, cosines)
        return plane if sum(part**2 for part in plane.normal) > 0.25 else None

    @property
    def is_scout(self) -> bool:
        image_type = text(self.dataset, "ImageType")
        return bool(LOCALIZER_TYPE.search(image_type) or CAPTURE_TYPE.search(image_type))

    @cached_property
    def kind(self) -> Kind:
        image_type, sop_class = text(self.dataset, "ImageType"), text(self.dataset, "SOPClassUID")
        if self.modality in OUTLINES:
            return "outline"
        if self.modality == "RTDOSE":
            return "dose map"
        if self.modality in REPORTS or (not all(self.shape) and self._is_meant_to_have_no_pixels()):
            return "report"
        title = text(self.dataset, "SeriesDescription")
        is_survey = self.modality == "MR" and "survey" in title.lower()  # as Philips calls it
        if LOCALIZER_TYPE.search(image_type) or LOCALIZER_TITLE.search(title) or is_survey:
            return "localizer"
        is_secondary = sop_class.startswith(uid.SecondaryCaptureImageStorage)
        in_colour = short(self.dataset, "SamplesPerPixel") > 1
        is_capture = CAPTURE_TYPE.search(image_type) or (is_secondary and (in_colour or not self.plane()))
        # Elsewhere, a secondary capture may be a scanned film or a photograph.
        is_of_a_scan = self.modality in TOMOGRAPHS or (is_capture and self.plane())
        return "screen capture" if is_capture and is_of_a_scan else "scan"

    def _is_meant_to_have_no_pixels(self) -> bool:
        """As opposed to an image that was cut short."""
        meta = getattr(self.dataset, "file_meta", self.dataset)
        sop_class = text(self.dataset, "SOPClassUID") or text(meta, "MediaStorageSOPClassUID")
        return (
            sop_class.count(".") > 7 and "Image" not in uid.UID(sop_class).name
        ) or sop_class == uid.MediaStorageDirectoryStorage

    @cached_property
    def identity(self) -> Identity:
        """Of an outline: what it was drawn on."""
        dataset = self.dataset
        series, spaces, is_emission = [dataset], [dataset], self.modality in ("PT", "NM")
        if self.modality == "RTSTRUCT":
            spaces += items(dataset, "ReferencedFrameOfReferenceSequence")
            within = (
                "ReferencedFrameOfReferenceSequence",
                "RTReferencedStudySequence",
                "RTReferencedSeriesSequence",
            )
            series = items(dataset, *within)
        elif self.modality == "SEG":
            series = items(dataset, "ReferencedSeriesSequence")
        if self.modality in OUTLINES and series:
            first = series[0]
            images = items(first, "ContourImageSequence") or items(first, "ReferencedInstanceSequence")
            is_emission = bool(images) and text(images[0], "ReferencedSOPClassUID") in EMISSION_CLASSES
        return Identity(
            _distinct(series, "SeriesInstanceUID"),
            _distinct(spaces, "FrameOfReferenceUID"),
            text(dataset, "PatientID"),
            is_emission,
        )


def _distinct(datasets: list[Dataset], keyword: str) -> tuple[str, ...]:
    return tuple(sorted({text(dataset, keyword) for dataset in datasets} - {""}))
