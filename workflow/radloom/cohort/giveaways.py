"""Finds the columns of a feature table that tell the label without measuring anything."""

import fnmatch
import re
from collections import Counter
from collections.abc import MutableMapping, Sequence

import numpy as np

from radloom.base import Array
from radloom.cohort.case import Cohort
from radloom.wording import canonical, count, some

IDENTIFIER = re.compile(
    r"(.*[\W_])?(?i:u?id|mrn)|.*[a-z](Id|ID|UID)|(?i:accession.*|(k|cv)?[\W_]?fold)"
    r"|(?i:(patient|pat|pt|subject|case|record|study|series|image|scan|exam|serial|sample|hospital|volume|row|s|sl|sr)[\W_]*"
    r"(id|no|nr|num|number|code|index|idx|#)\W?)"
)
COUNTER = re.compile(r"(no|nr|num|number|idx|seq|serial|order)\W?", re.I)
IMAGE_FEATURE = re.compile(
    r"original|wavelet|sigma|firstorder|shape|gl(cm|rlm|szm|zlm|dzm|dm)|ng[tl]dm|haralick|gabor|laws|fractal|hist(?!o(?!gram))"
    r"|^(local_\w+_[sw]\d|(spots|layout|margin|symmetry)_)"
    r"|moment|zernike|texture|intensity|entropy|energy|kurt|skew|contrast|homogen|correlation|varian|percentile"
    r"|spheric|compactness|surface|eccentricity|perimeter|diameter|volume|coarseness|busyness|dissimilar|complexity|strength|cluster|lacunar"
    r"|(?<![a-z])(dwt|fft|lbp|hog|hu|area|vol|mean|median|mode|std|stdev|sd|var|rms|mad|min|max|iqr|range"
    r"|[sl][rz]e|([sl][rz])?[lh]gl?[rz]?e|(gl|rl|zs)(nu?|v)|[rz]p)(?![a-z])",  # SRE, SRLGE, GLN, RP
    re.I,
)
CLINICAL = re.compile(
    r"surviv|death|dead|recur|relapse|progress|respon|event|status|outcome|follow|grade|stage|diagnos"
    r"|(?<![a-z])(os|pfs|dfs|rfs|time|days|months|years|label|target|class|type|dx)(?![a-z])",
    re.I,
)
QUANTITY = re.compile(
    r"(?<![a-z])(age|size|weight|height|bmi|mm|cm|ml|kg|count|voxels?|pixels?|adc|suv|psa|ki)(?![a-z])", re.I
)
# How many rows, and how many different numbers, it takes for a pattern to be no accident.
ENOUGH_ROWS, ENOUGH_NUMBERS = 10, 6
ROWS_EACH = 5  # likewise, for each class or each value
MOST_CODES = 50
MOST_NAMED = 40


class Rows:
    """What is known of each row, in the file's order: as codes, with -1 where it is not."""

    def __init__(self, labellings: Sequence[Sequence[str]], patients: Sequence[str]) -> None:
        """`labellings` are the labels as given, and as `classes` left them."""
        self.labellings = [_codes(labels) for labels in dict.fromkeys(map(tuple, labellings)) if any(labels)]
        self.patients = _codes([canonical(name) for name in patients]) if any(patients) else None


def _codes(texts: Sequence[str]) -> Array:
    codes = {"": -1}
    return np.array([codes.setdefault(text, len(codes) - 1) for text in texts])


def screen(features: MutableMapping[str, Array], rows: Rows, keep: Sequence[str], cohort: Cohort) -> None:
    """Deletes the giveaways, and names the columns among which other outcomes could hide."""
    reasons = {
        name: reason
        for name, values in features.items()
        if not any(fnmatch.fnmatchcase(name, pattern) for pattern in keep)
        if (reason := _giveaway(name, values, rows))
    }
    findings = [
        f"Not used, for looking like {reason}: "
        f"{some(repr(name) for name in reasons if reasons[name] == reason)}. To use such a column as a "
        "feature, name it in columns.keep."
        for reason in dict.fromkeys(reasons.values())
    ]
    for name in reasons:
        del features[name]
    for finding in findings:
        cohort.note("columns", finding)
    if not features:
        cohort.problems += ["No column is left to be a feature.", *findings]
    if others := _other_columns(features):
        cohort.note(
            "columns",
            f"Features that are not plainly from images ({count(len(others), 'column')}): "
            f"{some(others, MOST_NAMED)}. Name the clinical ones in `covariates`, "
            "and leave out any outcome with columns.ignore.",
            "warning",
        )


def _other_columns(features: MutableMapping[str, Array]) -> list[str]:
    """Those most like outcomes come first. A series such as V1 to V512 is taken for image features."""
    stems = {name: re.sub(r"\d+", "#", name) for name in features}
    series = Counter(stems.values())
    others = [
        name
        for name in features
        if CLINICAL.search(name) or not (_is_image_feature(name) or series[stems[name]] >= ROWS_EACH)
    ]
    return sorted(others, key=lambda name: (not CLINICAL.search(name), not _are_whole(features[name])))


def _is_image_feature(name: str) -> bool:
    return bool(IMAGE_FEATURE.search(name)) and not CLINICAL.search(name)


def _are_whole(values: Array) -> bool:
    """The first hundred settle it for most columns."""
    return not ((values[:100] % 1 > 0).any() or (values % 1 > 0).any())


def _giveaway(name: str, values: Array, rows: Rows) -> str:
    """What the column looks like, if it is no measurement. Otherwise empty."""
    whole, measured = _are_whole(values), _is_image_feature(name)
    if whole and IDENTIFIER.fullmatch(name):
        return "an id"
    if len(values) < ENOUGH_ROWS:
        return ""
    if any(_is_missing_for_a_class(values, labels) for labels in rows.labellings):
        return "the label (only some classes have a value)"
    first = np.unique(values[: 4 * MOST_CODES])  # spares a measurement the checks of its every row
    first = first[np.isfinite(first)]
    coded = len(first) <= MOST_CODES and (whole or not measured)
    if coded and any(_restates(values, labels, measured) for labels in rows.labellings):
        return "the label as a number"
    if (whole or (_evenly_spaced(first) and _is_standardised(values))) and _numbers_rows(name, values, rows):
        return "an id"
    return ""


def _is_missing_for_a_class(values: Array, labels: Array) -> bool:
    if not (gaps := np.isnan(values)).any():
        return False
    known = labels >= 0
    sizes = np.bincount(labels[known])
    shares = (np.bincount(labels[known], gaps[known]) / sizes)[sizes >= ROWS_EACH]
    return bool((shares == 1).any() and (shares <= 0.2).any())


def _restates(values: Array, labels: Array, measured: bool) -> bool:
    """Each class has one value, as in a recoded or one-hot label; or each of a few values has one class."""
    known = np.isfinite(values) & (labels >= 0)
    levels, codes = np.unique(values[known], return_inverse=True)
    classes, rows = len(np.unique(labels[known])), int(known.sum())
    if len(levels) < 2 or classes < 2 or rows < max(ENOUGH_ROWS - 2, 2 * classes):
        return False
    pairs = len(np.unique(labels[known] * len(levels) + codes))
    if measured:
        return pairs == classes == len(levels)
    return pairs == classes or pairs == len(levels) <= min(rows / ROWS_EACH, 3 * classes)


def _evenly_spaced(levels: Array) -> bool:
    steps = np.diff(levels)
    return len(levels) >= ENOUGH_NUMBERS and bool(np.ptp(steps) <= steps[0] / 100)


def _is_standardised(values: Array) -> bool:
    return bool(abs(np.nanmean(values)) < 0.01 and abs(np.nanstd(values) - 1) < 0.1)


def _numbers_rows(name: str, values: Array, rows: Rows) -> bool:
    """Whether it counts the rows or the patients: in the table's order, within each class, or shuffled."""
    known = np.isfinite(values)
    numbers, levels = values[known], np.unique(values[known])
    if len(levels) < ENOUGH_NUMBERS:
        return False
    steps, distinct = np.diff(numbers), len(levels) == len(numbers)
    if COUNTER.fullmatch(name):
        return True
    if _is_image_feature(name) or QUANTITY.search(name):  # a table may be sorted by one of these
        return distinct and _evenly_spaced(levels) and _run_one_way(steps, ENOUGH_ROWS - 1)
    if _run_one_way(steps, ENOUGH_NUMBERS - 1):
        return True
    # In a shuffled table, the numbers still leave few gaps.
    dense = levels[-1] - levels[0] < 1.25 * len(levels) * np.diff(levels).min()
    for labels in (labels[known] for labels in rows.labellings):
        by_class = np.argsort(labels, kind="stable")
        within = np.diff(numbers[by_class])[np.diff(labels[by_class]) == 0]
        if len(within) >= 0.8 * len(numbers) and _run_one_way(within, ENOUGH_ROWS - 2):
            return True
        in_turn = labels[np.argsort(numbers, kind="stable")]
        in_turn = in_turn[in_turn >= 0]
        if dense and 0 < np.count_nonzero(np.diff(in_turn)) < len(np.unique(in_turn)):  # class after class
            return True
    if rows.patients is not None:
        patients = rows.patients[known]
        distinct |= np.unique([patients, numbers], axis=1).shape[1] == len(levels) == len(np.unique(patients))
    return bool(dense and distinct and len(levels) >= 3 * ENOUGH_ROWS)


def _run_one_way(steps: Array, fewest: int) -> bool:
    """Nine in ten of the changes go the same way, so a count may start again now and then."""
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(up, down) >= max(fewest, 0.9 * (up + down)))
