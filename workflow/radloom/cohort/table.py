"""Reads a feature table from any tool: CSV, Excel or Parquet."""

import fnmatch
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from radloom.cohort import labels
from radloom.cohort.case import Case, Cohort
from radloom.cohort.discover import settle
from radloom.cohort.giveaways import Rows, screen
from radloom.cohort.numbers import GROUPED, NO_NUMBER
from radloom.cohort.parquet import ParquetColumns
from radloom.cohort.roles import ROLE_OF, find_roles, plain
from radloom.cohort.settings import CohortSettings
from radloom.cohort.sheet import open_sheet
from radloom.cohort.tally import Tally
from radloom.errors import RadloomError
from radloom.spool import Spool
from radloom.wording import TRUTHS, count, some

NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
LIKE_A_NUMBER = "[-+$€£(]?\\d[\\d.,'\\s\xa0\u202f]*(e[+-]?\\d+)?[-%)]?"
THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
# Row numbers, and PyRadiomics' notes on its input, would give away a sorted table's labels.
BOOKKEEPING = re.compile(r"(unnamed\d*|index|row|indexlevel\d+|diagnostics.+)?")


@dataclass
class Cells:
    """A table as it was given."""

    header: list[str]
    frame: pd.DataFrame  # indexed by the rows' numbers in the file
    separator: str = ""
    on_disk: ParquetColumns | None = None  # it has the columns that `frame` lacks

    def column(self, name: str) -> pd.Series:
        if self.on_disk and name in self.on_disk.floats:
            return self.on_disk.read(name).set_axis(self.frame.index)
        return self.frame[name] if name else self.frame.iloc[:, self.header.index(name)]  # blanks may repeat


def read_table(
    path: Path,
    settings: CohortSettings,
    labelled: bool,
    loaded: pd.DataFrame | None = None,
    scratch: Path | None = None,
) -> tuple[Cohort, Spool]:
    """The checked cases, and each feature's values in their order. `path` only names a `loaded` table.

    The values of a large table wait in the folder `scratch`.
    """
    table = _load(path, settings, labelled) if loaded is None else _of_frame(loaded)
    header, size = table.header, len(table.frame)
    if repeated := [name for name, times in Counter(header).items() if name and times > 1]:
        raise RadloomError(f"{path} has more than one column named {some(repeated)}. Rename them.")
    if not size:
        raise RadloomError(f"{path} has a header but no rows.")
    roles = find_roles(path, header, settings.columns, labelled)
    cells = {role: as_text(table.column(header[at])) for role, at in roles.items() if role != "mask"}
    numbered = [f"{row:0{len(str(size))}}" for row in range(1, size + 1)]
    given = cells.pop("image_id", None) or cells.get("image") or numbered
    cases = [
        Case.from_cells(name or numbered[row], {role: column[row] for role, column in cells.items()})
        for row, name in enumerate(given)
    ]
    row_of = {case.image_id: row for row, case in enumerate(cases)}
    cohort = Cohort(path.parent, cases, roles={role: header[at] for role, at in roles.items()})
    cohort.tally = Tally("table", len(cases))

    others = [name for at, name in enumerate(header) if name and at not in roles.values()]
    clinical = [name for name in others if plain(name) in map(plain, settings.covariates)]
    if absent := [name for name in settings.covariates if plain(name) not in map(plain, header)]:
        raise RadloomError(
            f"{path} has no column for the covariate {absent[0]!r}. It has {some(header, 20)}."
        )
    for name in clinical:
        for case, cell in zip(cases, as_text(table.column(name)), strict=True):
            case.covariates[name] = cell
    candidates = [
        name
        for name in others
        if name not in clinical and plain(name) not in ROLE_OF and not BOOKKEEPING.fullmatch(plain(name))
        if not any(fnmatch.fnmatchcase(name, pattern) for pattern in settings.columns.ignore)
    ]
    features = _numbers(path, table, candidates, cohort, labelled, scratch)
    given_labels = labels.usual_spellings(case.label for case in cases)
    labels.keep_classes(cohort, settings, labelled)
    if not features and not cohort.problems:
        cohort.problems.append(f"{path} has no column of numbers. For a sheet of images, use `radloom run`.")
    if labelled and features:
        classes = np.full(len(cases), "", object)
        classes[[row_of[case.image_id] for case in cohort.cases]] = [case.label for case in cohort.cases]
        spelt = [given_labels[label] for label in cells.get("label", [])]
        screen(
            features, Rows([spelt, list(classes)], cells.get("patient", [])), settings.columns.keep, cohort
        )
    if unused := [name for name in others if name not in features and name not in clinical]:
        cohort.note("columns", f"Not used as features: {some(unused)}.")
    settle(cohort, settings, labelled, {})
    order = np.array([row_of[case.image_id] for case in cohort.cases])
    features.keep(order)
    return cohort, features


def _load(path: Path, settings: CohortSettings, labelled: bool) -> Cells:
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return _of_parquet(ParquetColumns(path))
    sheet = open_sheet(path, settings, ["label"] if labelled else [], labelled)
    blocks = [pd.DataFrame(columns=sheet.header, dtype="str")]
    while block := dict(itertools.islice(sheet.rows, 2000)):  # as Python strings, a whole table is huge
        blocks.append(pd.DataFrame(list(block.values()), list(block), sheet.header, dtype="str"))
    return Cells(sheet.header, pd.concat(blocks), sheet.separator)


def _of_parquet(file: ParquetColumns) -> Cells:
    frame = _numbered(file.others())
    of_index = [name for name in frame.columns if name not in file.names]
    return Cells([*of_index, *file.names], frame, on_disk=file)


def _of_frame(given: pd.DataFrame) -> Cells:
    frame = _numbered(given)
    return Cells(list(frame.columns), frame)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With rows that count from 1, and any named index as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    return frame.set_axis(frame.index + 1)


def as_text(column: pd.Series) -> list[str]:
    return list(column.convert_dtypes().astype("string").fillna("").str.strip())


def _spelt_plainly(text: pd.Series) -> pd.Series:
    text = text.str.normalize("NFKC").replace(TRUTHS)
    for mark, number in GROUPED.items():
        text = text.mask(text.str.fullmatch(number), text.str.replace(mark, ""))
    return text


def _numbers(
    path: Path, table: Cells, names: list[str], cohort: Cohort, labelled: bool, scratch: Path | None
) -> Spool:
    features = Spool(len(table.frame), scratch)
    marks: dict[str, str] = {}  # an example of each decimal mark
    only_thousands = True
    for name in names:
        column = table.column(name)
        if not pd.api.types.is_numeric_dtype(column):
            text = column.astype("str").fillna("").str.lower().str.replace("[−–]", "-", regex=True)
            text = text[~text.isin(NO_NUMBER)]
            numeric = text.str.fullmatch(NUMBER)
            if not numeric.all():
                text = _spelt_plainly(text)
                numeric = text.str.fullmatch(NUMBER)
            if numeric.mean() < 0.5 and text.str.fullmatch(LIKE_A_NUMBER).mean() < 0.5:
                continue
            if not numeric.all():
                row = numeric.idxmin()
                cohort.problems.append(
                    f"{path}, row {row}: {column[row]!r} is not a plain number, in the column {name!r}. "
                    "Correct or empty the cell, or leave the column out with --set columns.ignore=NAME."
                )
                continue
            for mark in ".,":
                if len(marked := text[text.str.contains(mark, regex=False)]):
                    marks.setdefault(mark, f"{marked.iloc[0]} ({name}, row {marked.index[0]})")
                    only_thousands &= mark == "." or bool(marked.str.fullmatch(THOUSANDS).all())
            column = (
                text.str.replace(",", ".")
                .str.removeprefix("+")
                .astype("float64[pyarrow]")
                .reindex(column.index)
            )
        values = column.to_numpy(float, na_value=np.nan)
        if np.isfinite(values).any() or not labelled:  # a model fills in its own columns
            features[name] = (
                np.where(np.isfinite(values), values, np.nan) if np.isinf(values).any() else values
            )
    if len(marks) == 2 or ("," in marks and only_thousands and table.separator == ","):
        cohort.problems.append(
            f"{path}: is the comma a decimal mark or a thousands separator? It holds "
            f"{' and '.join(marks.values())}. "
            "Save the numbers with one decimal mark and no thousands separators."
        )
    if gaps := sum(int(np.isnan(values).sum()) for values in features.values()):
        cohort.note("columns", f"{count(gaps, 'empty cell')} will be filled in, within each training fold.")
    return features
