"""The DICOM files of a folder or of a series, and the summary by which they are sorted."""

import os
from collections.abc import Collection, Sequence

from radloom.errors import BadImage
from radloom.images.image import Identity, Image
from radloom.images.readers import HEAD, dicom, dicom_suv, is_plainly_dicom, kind_of
from radloom.images.readers.dicom_header import TOMOGRAPHS, Header, number, numbers, short, text
from radloom.images.readers.files import Hashed, files_under
from radloom.images.readers.guard import guarded
from radloom.images.readers.options import Wanted
from radloom.images.series import SAME_PLACE, About, Summary, one_series, outlines_among

DAMAGED = Summary(About("damaged", Identity()))
OFF_THE_TIE = 0.137  # so that usual sizes, such as 0.625 mm, do not lie where rounding turns


def inspect(path: str) -> tuple[Header | None, Summary | None]:
    """A file's header, if that is readable, and its summary, if it is meant to be DICOM."""
    with open(path, "rb") as file:
        head = file.read(HEAD)
        damaged = DAMAGED if is_plainly_dicom(path, head) else None
        if kind_of(head) != "dicom":
            return None, None if kind_of(head) else damaged
        file.seek(0)
        try:
            with guarded():
                header = Header.read(file)
                summary = _summarise(header)
        except BadImage:
            return None, damaged
    return header.lighten(), summary if summary.about.kind != "scan" or all(header.shape) else damaged


def _summarise(header: Header) -> Summary:
    dataset, kind = header.dataset, header.kind
    description = text(dataset, "SeriesDescription")
    description = description if description.isascii() else str(dataset.SeriesDescription)
    title = " ".join(filter(None, (header.modality, text(dataset, "SeriesNumber"), description)))
    study, no_suv = text(dataset, "StudyInstanceUID"), dicom_suv.obstacle(header)
    if kind not in ("scan", "localizer") or not (plane := header.plane()):
        return Summary(About(kind, header.identity, study, title, no_suv=no_suv))
    height, others = plane.height(plane.normal), filter(None, map(header.plane, range(1, header.frames)))
    moves = any(abs(other.height(plane.normal) - height) > SAME_PLACE for other in others)
    is_volume = moves and header.modality in TOMOGRAPHS
    measures = header.group("PixelMeasuresSequence")
    sizes = (*(numbers(measures, "PixelSpacing", 2) or ()), *plane.cosines)
    grid = " ".join(map(str, (*header.shape, *(round(100 * size + OFF_THE_TIE) for size in sizes))))
    thickness = number(measures, "SliceThickness") or 0
    about = About(
        kind, header.identity, study, title, grid, thickness, is_volume, no_suv, _stated_slices(header)
    )
    return Summary(about, round(height, 3))


def _stated_slices(header: Header) -> int:
    """0 if it is not known. A derived series inherits its source's count, and need not have as many."""
    dataset = header.dataset
    if header.frames > 1 or not text(dataset, "ImageType").startswith("ORIGINAL"):
        return 0
    if header.modality == "PT":
        return short(dataset, "NumberOfSlices")
    return int(number(dataset, "ImagesInAcquisition") or 0)


def read_series(files: Sequence[Hashed], wanted: Wanted) -> Image:
    headers = []
    for file in files:
        data = file.read()
        with guarded(f"its file {os.path.basename(file.path)}"):
            if not data:
                raise BadImage("the file is empty")
            headers.append(Header.of(data).lighten())
    with guarded():
        return dicom.read_series(list(zip(files, headers, strict=True)), wanted)


class Folder:
    """Its DICOM files, at any depth."""

    def __init__(self, path: str) -> None:
        self._headers: dict[str, Header] = {}
        self._summaries: dict[str, Summary] = {}
        for name in files_under(path):
            try:
                header, summary = inspect(name)
            except OSError as error:
                raise BadImage(f"{name} cannot be opened ({error.strerror})") from None
            if summary:
                self._summaries[name] = summary
            if header:
                self._headers[name] = header

    @property
    def outlines(self) -> list[str]:
        return list(outlines_among(self._summaries))

    def read(self, wanted: Wanted, pattern: str, outlines: Collection[Identity]) -> Image:
        series = one_series(self._summaries, pattern, outlines)
        if any(self._summaries[name] is DAMAGED for name in series.files):
            return read_series([Hashed(name) for name in series.files], wanted)  # which says what is wrong
        with guarded():
            return dicom.read_series([(Hashed(name), self._headers[name]) for name in series.files], wanted)
