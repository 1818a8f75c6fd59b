"""The report's own small tables, as rows of heading and cell."""

from collections import Counter

import numpy as np

from radloom.base import Record
from radloom.errors import some

MOST_FEATURES, MOST_CLASS_COLUMNS = 12, 5


def cohort(samples: list[Record], classes: list[str]) -> list[Record]:
    return [_describe(name, [row for row in samples if row["label"] == name]) for name in classes] + [
        _describe("All", samples)
    ]


def _describe(name: str, rows: list[Record]) -> Record:
    line = {"Class": name, "Images": f"{len(rows):,}"}
    for column, heading in (("patient", "Patients"), ("group", "Groups")):
        line[heading] = f"{len(known):,}" if (known := {row[column] for row in rows} - {""}) else "unknown"
    for column in ("width", "height") if "width" in rows[0] else ():
        low, median, high = np.percentile([int(row[column]) for row in rows], [0, 50, 100], method="nearest")
        line[column.capitalize()] = f"{median:,}" + (f" ({low:,} to {high:,})" if low < high else "")
    for column in ("format", "split", "site"):
        if rows[0].get(column):
            sizes = Counter(row[column] for row in rows).most_common()
            line[column.capitalize()] = some((f"{value} {size:,}" for value, size in sizes), 5)
    return line


def strongest(differences: list[Record]) -> list[Record]:
    """The rows of metrics/features.csv with the smallest p."""
    return sorted((row for row in differences if row["p"] == row["p"]), key=lambda row: row["p"])[
        :MOST_FEATURES
    ]


def differences(rows: list[Record], classes: list[str]) -> list[Record]:
    return [
        {"Feature": row["feature"]}
        | ({"Class": row["class"]} if len(classes) > 2 else {})
        | {f"Mean in {name}": f"{row[f'mean_{name}']:.5g}" for name in classes[:MOST_CLASS_COLUMNS]}
        | {"Higher in": row["higher_in"], "Effect size": row["effect_size"], "Adjusted p": row["p_adjusted"]}
        for row in rows
    ]


def overview(rows: list[Record]) -> list[Record]:
    return [
        {"Table": row["table"], "Configurations": row["configurations"], "Best": row["best"]}
        | {
            f"{kind.capitalize()} {title}": f"{row[f'{kind}_{measure}']:.3f}"
            for measure, title in (("accuracy", "accuracy"), ("auc", "AUC"))
            for kind in ("mean", "best", "selected")
        }
        for row in rows
    ]
