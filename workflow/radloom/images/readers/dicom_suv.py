"""PET values as body-weight SUV, after QIBA's vendor-neutral pseudo-code (2018) and PS3.3 C.8.9.1."""

import datetime
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pydicom import Dataset

from radloom.images.readers.dicom_header import Header, items, maker_of, number, text

DAY = 86_400  # seconds
EARLY = 600  # seconds. A dynamic scan starts just before the injection
LONG_LIVED = DAY / 4  # With a longer half-life, the scan may be days after the injection
MOST_HALF_LIVES = 10
PHILIPS_SUV, PHILIPS_ACTIVITY = 0x70531000, 0x70531009
SCAN_START = {"GE": 0x0009100D, "SIEMENS": 0x00711022}
MAPPED_UNITS = {"Bq/ml": "BQML", "g/ml{SUVbw}": "GML", "{SUVbw}g/ml": "GML"}
CLOCK = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
LEAST_DOSE = 1e4  # Bq. A smaller number is in MBq
MOST_WEIGHT = 1000  # kg. A larger number is in grams


class NoSuv(Exception):
    """Says what the header lacks."""


class Moment(NamedTuple):
    day: int  # its number, or 0 without a date
    clock: float  # seconds into it

    def clock_since(self, other: Moment) -> float:
        """Seconds by the clocks alone, the shorter way round."""
        return (self.clock - other.clock + DAY / 2) % DAY - DAY / 2

    def since(self, other: Moment) -> float:
        if self.day and other.day:
            return (self.day - other.day) * DAY + self.clock - other.clock
        return self.clock_since(other)


def suv_factors(headers: Sequence[Header]) -> list[float]:
    """By which each slice's rescaled values become SUV, in g/ml."""
    # A series that was reconstructed again carries that later time, which is no slice's reference.
    is_restamped = any(_is_restamped(header.dataset) for header in headers)
    return [_factor(header, is_restamped) for header in headers]


def _factor(header: Header, is_restamped: bool) -> float:
    dataset, units = header.dataset, units_of(header)
    stated = {"GML": 1.0, "CNTS": _private_number(dataset, PHILIPS_SUV)}.get(units)
    to_activity = {"BQML": 1.0, "CNTS": _private_number(dataset, PHILIPS_ACTIVITY)}.get(units)
    kind = text(dataset, "SUVType")
    if stated and kind in ("", "BW"):
        return stated
    if not to_activity:
        raise NoSuv(f"its SUV is of type {kind}" if stated else f"its Units are {units or 'not stated'}")
    if (corrections := text(dataset, "CorrectedImage")) and "ATTN" not in corrections:
        raise NoSuv("it is not corrected for attenuation")
    drug = next(iter(items(dataset, "RadiopharmaceuticalInformationSequence")), Dataset())
    weight, dose = _positive(dataset, "PatientWeight"), _positive(drug, "RadionuclideTotalDose")
    grams = weight if weight > MOST_WEIGHT else 1000 * weight
    becquerels = dose if dose > LEAST_DOSE else 1e6 * dose
    return to_activity * grams / (becquerels * _share_left(dataset, drug, is_restamped))


def units_of(header: Header) -> str:
    """An enhanced PET names them in its mapping to real-world values."""
    return text(header.dataset, "Units") or MAPPED_UNITS.get(header.mapped_unit(), "")


def mapped_rescale(header: Header, frame: int) -> tuple[float, float] | None:
    """The slope and intercept that lead to an enhanced PET's units. Its rescale may be for display alone."""
    if header.modality != "PT" or text(header.dataset, "Units") or not units_of(header):
        return None
    mapping = header.group("RealWorldValueMappingSequence", frame)
    slope = mapping.get("RealWorldValueSlope")
    return (slope, mapping.get("RealWorldValueIntercept") or 0) if slope else None


def _share_left(dataset: Dataset, drug: Dataset, is_restamped: bool) -> float:
    """Of the dose, at the moment that the values stand for."""
    correction = text(dataset, "DecayCorrection")
    reference = _moment(text(dataset, "DecayCorrectionDateTime"))
    if correction == "ADMIN":
        return 1.0
    if correction not in ("START", "NONE") and not reference:
        raise NoSuv("it has no DecayCorrection")
    half_life = _positive(drug, "RadionuclideHalfLife")
    rate = math.log(2) / half_life
    if correction == "NONE":
        reference = _middle_of_counts(dataset, rate)
    return math.exp(-rate * _uptake_time(drug, reference or _start(dataset, rate, is_restamped), half_life))


def _uptake_time(drug: Dataset, scanned: Moment, half_life: float) -> float:
    """Anonymising may shift one date alone, so dates count only where they make sense."""
    injected = _moment(text(drug, "RadiopharmaceuticalStartDateTime")) or _moment(
        "", text(drug, "RadiopharmaceuticalStartTime")
    )
    if not injected:
        raise NoSuv("it has no RadiopharmaceuticalStartTime")
    longest = MOST_HALF_LIVES * half_life
    if scanned.day and injected.day and -EARLY < scanned.since(injected) < longest:
        return scanned.since(injected)
    if half_life > LONG_LIVED:
        raise NoSuv("its nuclide lasts for days, and it has no date of injection that fits its scan's")
    elapsed = (scanned.clock - injected.clock + EARLY) % DAY - EARLY
    if elapsed > longest:
        raise NoSuv("its injection time is not shortly before its scan")
    return elapsed


def _start(dataset: Dataset, rate: float, is_restamped: bool) -> Moment:
    """Of the scan. GE and Siemens keep it in a private element, which is surer than the series' time."""
    maker, series, acquired = maker_of(dataset), _at(dataset, "Series"), _at(dataset, "Acquisition")
    if maker in SCAN_START and (start := _moment(_private_text(dataset, SCAN_START[maker]))):
        public = acquired or series  # anonymisers shift those dates, and may miss this one
        return Moment(public.day, public.clock + start.clock_since(public)) if public else start
    if series and not is_restamped:
        return series
    # GE's offset leads to the start of the slice's counts, and others' to their middle.
    day, clock = _middle_of_counts(dataset, rate) if maker != "GE" or not acquired else acquired
    if (offset := number(dataset, "FrameReferenceTime")) is None:
        raise NoSuv("its SeriesTime is absent or after its acquisition, and it has no FrameReferenceTime")
    return Moment(day, clock - offset / 1000)


def _middle_of_counts(dataset: Dataset, rate: float) -> Moment:
    """When the activity equals its mean over the slice's acquisition."""
    if not (acquired := _at(dataset, "Acquisition")):
        raise NoSuv("it has no AcquisitionTime")
    decay = rate * (number(dataset, "ActualFrameDuration") or 0) / 1000
    middle = math.log(decay / -math.expm1(-decay)) / rate if decay > 0 else 0
    return Moment(acquired.day, acquired.clock + middle)


def _is_restamped(dataset: Dataset) -> bool:
    series, acquired = _at(dataset, "Series"), _at(dataset, "Acquisition")
    return bool(series and acquired and series.since(acquired) >= 1)


def _at(dataset: Dataset, event: str) -> Moment | None:
    return _moment(text(dataset, f"{event}Date"), text(dataset, f"{event}Time"))


def _moment(date: str, clock: str | None = None) -> Moment | None:
    """`date` alone is both."""
    if not (found := CLOCK.match(date[8:] if clock is None else clock)):
        return None
    hours, minutes, seconds = (float(part or 0) for part in found.groups())
    try:
        day = datetime.date.fromisoformat(date[:8]).toordinal()
    except ValueError:
        day = 0
    return Moment(day, 3600 * hours + 60 * minutes + seconds)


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
            suv_factors([header])
    except NoSuv as cause:
        return str(cause)
    return ""
