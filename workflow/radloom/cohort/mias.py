"""mini-MIAS's Info.txt, which gives its labels, patients and marks."""

import posixpath
import re
from collections import defaultdict

from radloom.cohort import files
from radloom.cohort.case import Cohort
from radloom.cohort.mark import Mark

ROW = re.compile(
    r"^(mdb(\d{3}))\s+[FGD]\s+(?:NORM|[A-Z]{4}\s+([BM])(?:[ \t]+(\d+)[ \t]+(\d+)[ \t]+([1-9]\d*))?)", re.M
)
LABELS = {"": "normal", "B": "benign", "M": "malignant"}
SIDE = 1024  # of the films as they were marked, with y counted from the bottom. Copies are often resized


def join(cohort: Cohort, rows: list[tuple[str, ...]]) -> None:
    films, circles = {}, defaultdict(list)
    for film, number, severity, x, y, radius in sorted(rows):  # so that a film's worst finding comes last
        films[film] = int(number), severity
        if radius:
            circles[film].append(Mark("circle", int(x), SIDE - int(y), 2 * int(radius), 2 * int(radius)))
    for case in cohort.cases:
        if (film := files.stem(posixpath.basename(case.image))) in films:
            position, severity = films[film]
            case.label, case.ties.patient = LABELS[severity], f"patient{(position + 1) // 2:03}"
            case.marks, case.marked_side = list(circles[film]), SIDE
