"""DICOM images, in real units (PS3.3 C.11.1, C.7.6.16): a file or a series, with no display window."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import pixels

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import ARBITRARY, HOUNSFIELD, SUV, Image, check_size, from_samples, stored_range
from radloom.images.readers import dicom_outlines, dicom_suv
from radloom.images.readers.dicom_geometry import set_geometry, stacking_order
from radloom.images.readers.dicom_header import OUTLINES, Header, items, maker_of, number, short, text
from radloom.images.readers.dicom_pixels import NO_PIXELS, frames_in
from radloom.images.readers.dicom_volumes import Frame, choose_volume
from radloom.images.readers.files import Hashed
from radloom.images.readers.guard import guarded
from radloom.images.readers.options import Wanted
from radloom.images.readers.rescale import RealValues
from radloom.images.series import SAME_PLACE
from radloom.images.structures import Mask

NOT_SCANS = OUTLINES | {"RTDOSE": "dose map", "SR": "report"}
PHILIPS_FRAME, PHILIPS_SCALE_SLOPE = 0x2005140F, 0x2005100E
NO_UNIT = {"", "US", "1", "normalized", "no units"}


def read(data: bytes, wanted: Wanted) -> Mask:
    header = Header.of(data)
    if header.modality in OUTLINES and wanted.as_mask:
        return dicom_outlines.read(data, header)
    _check_is_scan(header)
    frames = [Frame(header, index, lambda: data) for index in range(header.frames)]
    return _assemble(choose_volume(frames, wanted) if _lie_apart(frames) else frames, wanted)


def read_series(files: Sequence[tuple[Hashed, Header]], wanted: Wanted) -> Image:
    """The files are read once more, one at a time, straight into the volume."""
    if len(files) == 1:
        image = read(files[0][0].read(), wanted)
        assert isinstance(image, Image)
        return image
    frames = []
    for file, header in files:
        with guarded(f"its file {os.path.basename(file.path)}"):
            _check_is_scan(header)
        if "MOSAIC" in text(header.dataset, "ImageType"):
            raise BadImage("its files are Siemens mosaics, each with many slices; convert it with dcm2niix")
        frames += [Frame(header, index, file.read, file.path) for index in range(header.frames)]
    if not (placed := [frame for frame in frames if frame.plane]):
        raise BadImage(
            f"its {len(files)} files have no position in the patient, so they make no volume; "
            "list each as an image of its own"
        )
    image = _assemble(choose_volume(placed, wanted), wanted)
    if image.encoding.frames:  # the order of the files' names means nothing
        image.encoding.frames.order = np.arange(len(image.values))
    return image


def _check_is_scan(header: Header) -> None:
    if kind := NOT_SCANS.get(header.modality):
        remedy = "; give it as a mask" if header.modality in OUTLINES else ""
        raise BadImage(f"it is a DICOM {kind}, with no pixels of a scan{remedy}")
    if "Rows" not in header.dataset:
        raise BadImage(NO_PIXELS)
    check_size(*header.shape, header.frames)


def _lie_apart(frames: Sequence[Frame]) -> bool:
    """Whether all have a position, and those differ. The frames of a film share one."""
    origins = [frame.plane.origin for frame in frames if frame.plane]
    return len(origins) == len(frames) > 1 and np.ptp(origins, axis=0).max() > SAME_PLACE


def _assemble(frames: Sequence[Frame], wanted: Wanted) -> Image:
    order = stacking_order([frame.plane for frame in frames])
    frames = frames if order is None else [frames[at] for at in order]
    header, dataset = frames[0].header, frames[0].header.dataset
    check_size(header.shape[0], header.shape[1], len(frames))
    in_palette = text(dataset, "PhotometricInterpretation") == "PALETTE COLOR"
    if short(dataset, "SamplesPerPixel") == 1 and not in_palette:
        image = _monochrome(frames, wanted)
    else:
        stack = RealValues(len(frames))
        for at, stored in _stored(frames):
            stack.put(at, stored)
        if in_palette:
            image = from_samples(pixels.apply_color_lut(stack.values[..., 0], dataset), "DICOM")
            image.encoding.stored = stack.values[..., 0]
        else:
            image = from_samples(stack.values, "DICOM", short(dataset, "BitsStored"))
    image.encoding.scout, image.encoding.identity = header.is_scout, header.identity
    set_geometry(image, header, frames[0].index, [frame.plane for frame in frames if frame.plane], order)
    return image


def _stored(frames: Sequence[Frame]) -> Iterator[tuple[int, Array]]:
    """Each frame's place and its stored values, file by file."""
    by_file = defaultdict(list)
    for at, frame in enumerate(frames):
        by_file[frame.path].append(at)
    for path, places in by_file.items():
        first = frames[places[0]]
        data = first.read()
        with guarded(f"its file {os.path.basename(path)}" if path else ""):
            stored = frames_in(data, first.header)
        yield from ((at, stored[frames[at].index]) for at in places)


def _monochrome(frames: Sequence[Frame], wanted: Wanted) -> Image:
    header, dataset = frames[0].header, frames[0].header.dataset
    unit, factors, no_suv = _unit(frames)
    real, labels = RealValues(len(frames)), RealValues(len(frames))
    limits = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    padding = np.zeros((len(frames), *header.shape), bool) if limits != [None, None] else None
    for at, samples in _stored(frames):
        stored = samples[..., 0]
        real.put(at, *_rescale(stored, frames[at], factors[at]))
        if wanted.as_mask:
            labels.put(at, stored)
        if padding is not None and (outside := _padding(stored, limits)).any():
            padding[at] = outside
    encoding = from_samples(samples[None], "DICOM", short(dataset, "BitsStored")).encoding
    encoding.stored, encoding.padding = labels.values if wanted.as_mask else None, padding
    encoding.inverted, encoding.no_suv = text(dataset, "PhotometricInterpretation") == "MONOCHROME1", no_suv
    if encoding.nominal:
        low, high = stored_range(encoding.bits, short(dataset, "PixelRepresentation") == 1)
        possible, slope, intercept = _rescale(np.arange(low, high + 1), frames[0], factors[0])
        ends = sorted(float(end) * slope + intercept for end in (possible.min(), possible.max()))
        encoding.nominal = (ends[0], ends[1])
    return Image(real.values, unit=unit, encoding=encoding)


def _rescale(stored: Array, frame: Frame, factor: float) -> tuple[Array, float, float]:
    """Values, and the slope and intercept that make them real."""
    if mapped := dicom_suv.mapped_rescale(frame.header, frame.index):
        return stored, factor * mapped[0], factor * mapped[1]
    transform = frame.header.group("PixelValueTransformationSequence", frame.index)
    if items(transform, "ModalityLUTSequence"):
        return pixels.apply_modality_lut(stored.astype(np.int32), transform), factor, 0
    slope, intercept = number(transform, "RescaleSlope"), number(transform, "RescaleIntercept")
    for name, value in (("RescaleSlope", slope), ("RescaleIntercept", intercept)):
        if value is None and text(transform, name):
            raise BadImage(f"it is damaged (its {name} is not a number)")
    return stored, factor * (slope or 1), factor * (intercept or 0)


def _padding(stored: Array, limits: Sequence[bytes | int | None]) -> Array:
    values = [
        int.from_bytes(limit, "little") if isinstance(limit, bytes) else limit
        for limit in limits
        if limit is not None
    ]
    # The value is US or SS, and writers mix the two up.
    typed = np.array(values).astype(np.int16 if stored.dtype.kind == "i" else np.uint16)
    return np.asarray((stored >= typed.min()) & (stored <= typed.max()))


def _to_signal(frame: Frame) -> float:
    """Philips rescales each series for display, and keeps the way back to the signal in a private element.

    dcm2niix undoes that too. 0 for a map, which has a unit or is derived, and where the element is absent.
    """
    header, dataset = frame.header, frame.header.dataset
    transform = header.group("PixelValueTransformationSequence", frame.index)
    units = {text(transform, "RescaleType"), header.mapped_unit(frame.index)}
    if not text(dataset, "ImageType").startswith("ORIGINAL") or not units <= NO_UNIT:
        return 0
    element = header.group(PHILIPS_FRAME, frame.index).get(PHILIPS_SCALE_SLOPE)
    value = element and element.value
    scale = float(np.frombuffer(value, "<f4")[0] if isinstance(value, bytes) else value or 0)
    return 1 / (scale * (number(transform, "RescaleSlope") or 1)) if scale > 0 else 0


def _unit(frames: Sequence[Frame]) -> tuple[str, list[float], str]:
    """The unit; what each frame's rescaled values are multiplied by; and why a PET is not in SUV."""
    header, ones = frames[0].header, [1.0] * len(frames)
    if header.modality == "MR" and len(frames) > 1 and maker_of(header.dataset) == "PHILIPS":
        factors = [_to_signal(frame) for frame in frames]
        return "", factors if all(factors) else ones, ""
    if header.modality != "PT":
        return HOUNSFIELD if header.modality == "CT" else "", ones, ""
    try:
        return SUV, dicom_suv.suv_factors([frame.header for frame in frames]), ""
    except dicom_suv.NoSuv as cause:
        return dicom_suv.units_of(header) or ARBITRARY, ones, str(cause)
