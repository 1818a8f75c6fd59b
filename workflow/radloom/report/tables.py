"""The report's own small tables, as rows of heading and cell."""

import math
from collections import Counter
from dataclasses import astuple

import numpy as np

from radloom.cohort.parts import row_noun
from radloom.scoring.scores import Difference, Estimate, Overview, Usefulness
from radloom.spreadsheet import Row
from radloom.study.samples import Sample
from radloom.wording import some

MOST_FEATURES, MOST_CLASS_COLUMNS = 12, 5
USEFULNESS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "slope": "Calibration slope",
    "intercept": "Calibration intercept",
}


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
        f"{row_noun(each.part for each in samples[0].parts).capitalize()}s": f"{len(samples):,}",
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
    return some((f"{value} ({size:,})" for value, size in Counter(values).most_common()), 5)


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


def usefulness(found: Usefulness) -> list[Row]:
    rows = []
    for point, line in zip(found.operating_points, found.calibration, strict=True):
        row: Row = {"Model": point.configuration.classifier, "Class": point.context["class"]}
        if "threshold" in point.context:
            row["Threshold"] = number(point.context["threshold"], ".2f")
        measures = point.measures | line.measures
        rows.append(row | {title: with_interval(measures[name]) for name, title in USEFULNESS.items()})
    return rows


def with_interval(estimate: Estimate) -> str:
    value, low, high = (number(each, ".2f") for each in astuple(estimate))
    return (
        value
        if math.isnan(estimate.value)
        else f"{value} ({low}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high})"
    )


def characteristics(rows: list[Row]) -> list[Row]:
    """With each covariate's name once, and p as a paper prints it."""
    shown, before = [], None
    for row in rows:
        name, p = row["covariate"], row["p"]
        cells = {
            key.removeprefix("class ") + " ": cell for key, cell in row.items() if key.startswith("class ")
        }
        test = "" if not isinstance(p, float) else "< 0.001" if p < 0.001 else f"{p:.3f}"
        shown.append(
            {
                "Covariate": "" if name == before else name,
                "": row["level"],
                "All": row["all"],
                **cells,
                "p": test,
            }
        )
        before = name
    return shown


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
