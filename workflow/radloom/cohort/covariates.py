"""The clinical columns that `covariates` names, and their cells as numbers."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.cohort.case import Case, Cohort
from radloom.cohort.labels import usual_spellings
from radloom.cohort.numbers import GROUPED, NO_NUMBER, NO_TEXT
from radloom.cohort.roles import plain
from radloom.errors import RadloomError
from radloom.wording import canonical, count, some

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")
DECIMAL_COMMA = re.compile(r"[+-]?(\d+,(\d{1,2}|\d{4,})|0,\d+)")  # 1,234 could be a thousand
POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
ACCOUNTANTS_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")  # no level, and refused as a number
FEW_CASES = 10  # in more than these, a column is not empty by chance
FEW_LEVELS, MOST_LEVELS = 12, 50  # of a category


@dataclass
class Covariate:
    name: str
    levels: list[str]  # empty for a number
    span: tuple[float, float] | None = None  # a number's least and most in training

    @property
    def width(self) -> int:
        """A column for each level, or one for the number; and then one for an empty cell."""
        return max(len(self.levels), 1) + 1

    def values(self, cases: Sequence[Case]) -> Array:
        """Each case's number, or the position of its level. NaN for an empty cell or another level."""
        cells = _cells(self.name, cases)
        if self.levels:
            position = {canonical(level): at for at, level in enumerate(self.levels)}
            return np.array([position.get(canonical(cell), math.nan) for cell in cells], float)
        numbers = _numbers(cells)
        for case, cell in zip(cases, cells, strict=True):
            if numbers[cell] is None:
                raise RadloomError(
                    f"The covariate {self.name!r} is a number, but {case.image_id} has {cell!r}. "
                    "Write it as a plain number, such as -1.5, or empty the cell."
                )
        return np.array([numbers[cell] for cell in cells], float)

    def as_in(self, training: Sequence[Case]) -> Covariate:
        """With only the levels, or the span, of these cases."""
        values = self.values(training)
        if not len(known := np.unique(values[~np.isnan(values)])):
            return self
        if self.levels:
            return Covariate(self.name, [self.levels[int(at)] for at in known])
        return Covariate(self.name, [], (float(known[0]), float(known[-1])))

    def surprise(self, cases: Sequence[Case]) -> str:
        """How new cases are unlike the training ones, in a sentence. Empty if they are not."""
        values, cells = self.values(cases), _cells(self.name, cases)
        valueless = {cell for cell, value in zip(cells, values, strict=True) if np.isnan(value)}
        if self.levels and (new := valueless - gaps_among(cells)):
            return (
                f"No training case had {some(map(repr, sorted(new)), 3)} in the covariate {self.name!r}, so "
                f"such cells count as empty. The training cases had {some(map(repr, self.levels))}."
            )
        if len(cases) > FEW_CASES and np.isnan(values).all():
            return f"The covariate {self.name!r} is empty for every new case."
        low, high = self.span or (-math.inf, math.inf)
        if len(far := values[(values < 2 * low - high) | (values > 2 * high - low)]):
            return (
                f"The covariate {self.name!r} ran from {low:g} to {high:g} in training, but is far outside "
                f"that in {count(len(far), 'new case')}, such as {far[0]:g}. Check its unit."
            )
        return ""


def find_covariates(cohort: Cohort, names: Sequence[str]) -> None:
    """Gives each case its covariates under these names, however the sheet's headers spell them."""
    if not names:
        return
    headers = list(dict.fromkeys(header for case in cohort.cases for header in case.covariates))
    role_of = {plain(header): role for role, header in cohort.roles.items()}
    for name in names:
        matches = [name] if name in headers else [each for each in headers if plain(each) == plain(name)]
        if len(matches) == 1:
            for case in cohort.cases:
                case.covariates[name] = case.covariates.pop(matches[0], "")
        elif matches:
            cohort.problems.append(
                f"The covariate {name!r} could be any of the columns {some(map(repr, matches))}. "
                "Spell it exactly as the one that you mean."
            )
        elif (role := role_of.get(plain(name))) in ("site", "group"):
            for case in cohort.cases:
                case.covariates[name] = case.site if role == "site" else case.ties.group
        elif role:
            cohort.problems.append(
                f"The column {name!r} is the {role}, so it cannot be a covariate. Take it out of "
                "`covariates`."
            )
        else:
            remedy = (
                f"The columns are {some(headers, 20)}." if headers else "Give a sheet or table that has it."
            )
            cohort.problems.append(f"There is no column for the covariate {name!r}. {remedy}")


def describe_covariates(names: Sequence[str], cases: Sequence[Case]) -> list[Covariate]:
    """Numbers, or levels of text. A few codes such as 1, 2, 3a and 3b are levels."""
    covariates = []
    for name in names:
        cells = _cells(name, cases)
        numbers, gaps = _numbers(cells), gaps_among(cells)
        filled = [cell for cell in cells if cell not in gaps]
        if not filled:
            raise RadloomError(
                f"The covariate {name!r} is empty for every case. Fill it in, or take it out of `covariates`."
            )
        levels = sorted(set(usual_spellings(filled).values()), key=canonical)
        words = sum(numbers[cell] is None and not ACCOUNTANTS_NEGATIVE.fullmatch(cell) for cell in filled)
        if len(levels) <= FEW_LEVELS:  # among grades, `none` is one
            words += sum(canonical(cell) == "none" for cell in filled)
        is_number = not words or (2 * words < len(filled) and len(levels) > FEW_LEVELS)
        if not is_number and len(levels) > min(MOST_LEVELS, max(FEW_LEVELS, len(filled) // 2)):
            raise RadloomError(
                f"The covariate {name!r} has {len(levels):,} different texts ({some(levels, 3)}), "
                "too many to learn from. Give it as plain numbers, or as a few categories."
            )
        covariate = Covariate(name, [] if is_number else levels)
        covariate.values(cases)  # refuses a word among numbers
        covariates.append(covariate)
    return covariates


def encode(covariates: Sequence[Covariate], cases: Sequence[Case]) -> Array:
    """(cases, columns), with each covariate's `width` in columns. An empty number stays NaN."""
    columns = [np.empty((len(cases), 0))]
    for covariate in covariates:
        values = covariate.values(cases)[:, None]
        columns += [
            values == np.arange(len(covariate.levels)) if covariate.levels else values,
            np.isnan(values),
        ]
    return np.ascontiguousarray(np.hstack(columns))


def _cells(name: str, cases: Sequence[Case]) -> list[str]:
    return [case.covariates[name] for case in cases]


def gaps_among(cells: Sequence[str]) -> set[str]:
    """The cells of a whole column that stand for no value. Where the column has `+`, `-` is a result."""
    meaningful = {"-"} if any(cell.startswith("+") for cell in cells) else set()
    return {cell for cell in set(cells) if canonical(cell) in NO_TEXT} - meaningful


def _numbers(cells: Sequence[str]) -> dict[str, float | None]:
    """By cell: NaN for a gap, and None for what is no number, or could be two."""
    texts = {cell: _ungrouped(cell) for cell in set(cells)}
    commas = any(map(DECIMAL_COMMA.fullmatch, texts.values()))
    numbers: dict[str, float | None] = {}
    for cell, spelt in texts.items():
        text = canonical(spelt).replace(",", ".") if commas else canonical(spelt)
        is_number = NUMBER.fullmatch(text) and not (commas and POINT_OR_THOUSANDS.fullmatch(spelt))
        numbers[cell] = math.nan if text in NO_NUMBER else float(text) if is_number else None
    return numbers


def _ungrouped(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return next(
        (text.replace(mark, "") for mark, number in GROUPED.items() if re.fullmatch(number, text)), text
    )
