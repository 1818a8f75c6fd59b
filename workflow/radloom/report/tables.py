"""The report's own small tables, as rows of heading and cell."""

import math
from collections import Counter

import numpy as np

from radloom.scoring.scores import Difference, Overview
from radloom.spreadsheet import Row
from radloom.study.samples import Sample
from radloom.wording import some

MOST_FEATURES, MOST_CLASS_COLUMNS = 12, 5


def cohort(samples: list[Sample], classes: list[str]) -> list[Row]:
    by_class = [
        _describe(name, [sample for sample in samples if sample.case.label == name]) for name in classes
    ]
    return [*by_class, _describe("All", samples)]


def _describe(name: str, samples: list[Sample]) -> Row:
    cases, facts = [sample.case for sample in samples], [sample.facts for sample in samples if sample.facts]
    patients = {case.ties.patient for case in cases} - {""}
    line: Row = {
        "Class": name,
        "Images": f"{len(samples):,}",
        "Patients": f"{len(patients):,}" if patients else "unknown",
        "Groups": f"{len({sample.group for sample in samples}):,}",
    }
    if facts:
        line["Width"] = _span([fact.width for fact in facts])
        line["Height"] = _span([fact.height for fact in facts])
        line["Format"] = _shares([fact.format for fact in facts])
    if cases[0].split:
        line["Split"] = _shares([case.split for case in cases])
    if cases[0].site:
        line["Site"] = _shares([case.site for case in cases])
    return line


def _span(values: list[int]) -> str:
    low, median, high = np.percentile(values, [0, 50, 100], method="nearest")
    return f"{median:,}" + (f" ({low:,} to {high:,})" if low < high else "")


def _shares(values: list[str]) -> str:
    return some((f"{value} {size:,}" for value, size in Counter(values).most_common()), 5)


def strongest(differences: list[Difference]) -> list[Difference]:
    """Those with the smallest p."""
    tested = [item for item in differences if not math.isnan(item.p)]
    return sorted(tested, key=lambda item: item.p)[:MOST_FEATURES]


def differences(items: list[Difference], classes: list[str]) -> list[Row]:
    rows: list[Row] = []
    for item in items:
        row: Row = (
            {"Feature": item.feature, "Class": item.label} if len(classes) > 2 else {"Feature": item.feature}
        )
        for name in classes[:MOST_CLASS_COLUMNS]:
            row[f"Mean in {name}"] = number(item.means[name], ".5g")
        rows.append(
            row
            | {"Higher in": item.higher_in, "Effect size": item.effect_size, "Adjusted p": item.p_adjusted}
        )
    return rows


def overview(lines: list[Overview]) -> list[Row]:
    rows = []
    for line in lines:
        row: Row = {"Table": line.table, "Configurations": line.configurations, "Best": line.best}
        for measure, title in (("accuracy", "accuracy"), ("auc", "AUC")):
            for kind, values in (
                ("Mean", line.means),
                ("Best", line.of_best),
                ("Selected", line.of_selected),
            ):
                row[f"{kind} {title}"] = number(values[measure])
        rows.append(row)
    return rows


def number(value: object, form: str = ".3f") -> str:
    """An undefined one is a dash."""
    if not isinstance(value, float):
        return str(value)
    return "–" if math.isnan(value) else format(value, form)
