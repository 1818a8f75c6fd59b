"""PET values as body-weight SUV, after QIBA's vendor-neutral pseudo-code (2018) and PS3.3 C.8.9.1."""

import datetime
import math
import re

from pydicom import Dataset

from radloom.images.readers.dicom_header import Header, items, number, text

DAY = 86_400  # seconds
PHILIPS_SUV, PHILIPS_ACTIVITY, GE_SCAN_START = 0x70531000, 0x70531009, 0x0009100D
CLOCK = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
LEAST_DOSE = 1e4  # Bq. A smaller number is in MBq
MOST_WEIGHT = 1000  # kg. A larger number is in grams


class NoSuv(Exception):
    """Says what the header lacks."""


def suv_factor(header: Header) -> float:
    """By which a slice's rescaled values become SUV, in g/ml."""
    dataset, units = header.dataset, units_of(header)
    if units == "GML":
        if (kind := text(dataset, "SUVType")) not in ("", "BW"):
            raise NoSuv(f"its SUV is of type {kind}")
        return 1.0
    to_activity = 1.0
    if units == "CNTS":
        if factor := _private_number(dataset, PHILIPS_SUV):
            return factor
        to_activity = _private_number(dataset, PHILIPS_ACTIVITY)
    if units not in ("BQML", "CNTS") or not to_activity:
        raise NoSuv(f"its Units are {units or 'not stated'}")
    if (corrections := text(dataset, "CorrectedImage")) and "ATTN" not in corrections:
        raise NoSuv("it is not corrected for attenuation")
    drug = next(iter(items(dataset, "RadiopharmaceuticalInformationSequence")), Dataset())
    weight, dose = _positive(dataset, "PatientWeight"), _positive(drug, "RadionuclideTotalDose")
    grams = weight if weight > MOST_WEIGHT else 1000 * weight
    becquerels = dose if dose > LEAST_DOSE else 1e6 * dose
    return to_activity * grams / (becquerels * _share_left(dataset, drug))


def units_of(header: Header) -> str:
    """An enhanced PET names them in its mapping to real-world values."""
    mapping = items(header.group("RealWorldValueMappingSequence"), "MeasurementUnitsCodeSequence")
    code = text(mapping[0], "CodeValue") if mapping else ""
    return text(header.dataset, "Units") or {"Bq/ml": "BQML", "g/ml{SUVbw}": "GML", "{SUVbw}g/ml": "GML"}.get(
        code, ""
    )


def _share_left(dataset: Dataset, drug: Dataset) -> float:
    """Of the dose, at the moment that the values stand for."""
    correction = text(dataset, "DecayCorrection")
    reference = _date_time(text(dataset, "DecayCorrectionDateTime"))
    if correction == "ADMIN":
        return 1.0
    if correction not in ("START", "NONE") and not reference:
        raise NoSuv("it has no DecayCorrection")
    half_life = _positive(drug, "RadionuclideHalfLife")
    rate = math.log(2) / half_life
    injected = _date_time(text(drug, "RadiopharmaceuticalStartDateTime")) or _date_time(
        "", text(drug, "RadiopharmaceuticalStartTime")
    )
    if not injected:
        raise NoSuv("it has no RadiopharmaceuticalStartTime")
    day, clock = reference or _scan_moment(dataset, rate, corrected=correction == "START")
    elapsed = (clock - injected[1]) % DAY
    if (
        day
        and injected[0]
        and 0 <= (dated := (day - injected[0]) * DAY + clock - injected[1]) < 10 * half_life
    ):
        elapsed = dated  # anonymising may shift one date alone, so dates count only where they make sense
    elif DAY - elapsed < 600:  # a dynamic scan starts just before the injection
        elapsed -= DAY
    if elapsed > 10 * half_life:
        raise NoSuv("its injection time is not shortly before its scan")
    return math.exp(-rate * elapsed)


def _scan_moment(dataset: Dataset, rate: float, corrected: bool) -> tuple[int, float]:
    """The start of the scan if the values are corrected to that, or else the middle of the slice's counts."""
    series = _date_time(text(dataset, "SeriesDate"), text(dataset, "SeriesTime"))
    acquired = _date_time(text(dataset, "AcquisitionDate"), text(dataset, "AcquisitionTime"))
    # A series that was reconstructed again later carries that later time.
    if corrected and series and (not acquired or _is_not_after(series, acquired)):
        return series
    if corrected and (start := _date_time(_private_text(dataset, GE_SCAN_START))):
        return start
    if not acquired:
        raise NoSuv("it has no AcquisitionTime")
    duration = (number(dataset, "ActualFrameDuration") or 0) / 1000
    middle = math.log(rate * duration / -math.expm1(-rate * duration)) / rate if duration > 0 else 0
    if not corrected:
        return acquired[0], acquired[1] + middle
    if (offset := number(dataset, "FrameReferenceTime")) is None:
        raise NoSuv("its SeriesTime is after its acquisition, and it has no FrameReferenceTime")
    return acquired[0], acquired[1] + middle - offset / 1000


def _is_not_after(one: tuple[int, float], other: tuple[int, float]) -> bool:
    if one[0] and other[0]:
        return (one[0] - other[0]) * DAY + one[1] < other[1] + 1
    return (other[1] + 1 - one[1]) % DAY < DAY / 2


def _date_time(date: str, clock: str | None = None) -> tuple[int, float] | None:
    """The day's number, or 0 without one, and the seconds into it. `date` alone is both."""
    if not (found := CLOCK.match(date[8:] if clock is None else clock)):
        return None
    hours, minutes, seconds = (float(part or 0) for part in found.groups())
    try:
        day = datetime.date.fromisoformat(date[:8]).toordinal()
    except ValueError:
        day = 0
    return day, 3600 * hours + 60 * minutes + seconds


def _positive(dataset: Dataset, keyword: str) -> float:
    if (value := number(dataset, keyword) or 0) <= 0:
        raise NoSuv(f"it has no {keyword}")
    return value


def _private_text(dataset: Dataset, tag: int) -> str:
    value = dataset[tag].value if tag in dataset else ""
    return value.decode("latin-1").strip("\0 ") if isinstance(value, bytes) else str(value or "")


def _private_number(dataset: Dataset, tag: int) -> float:
    try:
        return float(_private_text(dataset, tag))
    except ValueError:
        return 0


def obstacle(header: Header) -> str:
    """Why a PET cannot be had in SUV. Empty if it can, or is no PET."""
    try:
        if header.modality == "PT":
            suv_factor(header)
    except NoSuv as cause:
        return str(cause)
    return ""
