"""Each picture's held-out findings, and what they are worth."""

import numpy as np

from radloom.learning.feature_sets import Configuration
from radloom.learning.finder.kinds import normal_classes
from radloom.learning.learners import FINDER
from radloom.learning.settings import TILES
from radloom.parallel import parallel_map
from radloom.scoring.hits import Looked, froc, top_hits
from radloom.study.findings import MapFindings
from radloom.study.pictures import Pictures
from radloom.study.study import Study

CONFIGURATION = Configuration(FINDER, TILES)
SHOWN = 8
PER_WORKER = 300


def look_at_all(study: Study) -> dict[int, Looked]:
    """By row. Each is seen by the finder of the first fold that tested it."""
    pictures = Pictures(study)
    tiled, finders, labels = pictures.of_cases(), pictures.finders, [case.label for case in study.cases]
    normal = normal_classes(study.labels.classes, labels, [bool(each.marks) for each in tiled])

    def look(tested: tuple[int, int]) -> Looked:
        row, fold = tested
        picture, label = tiled[row].loaded(), labels[row]
        return Looked(
            label,
            int(study.labels.groups[row]),
            picture.marks,
            finders[fold].look(picture)[1].findings(),
            chance=float((picture.distances <= 1).any(axis=0).mean()),
            normal=label in normal,
            unseen=len(picture.marks) - len(picture.lesions),
        )

    tests = list(pictures.first_tests.items())
    workers = min(study.job.threads, len(tests) // PER_WORKER)
    return dict(zip(pictures.first_tests, parallel_map(look, tests, workers), strict=True))


def judge(study: Study, looked: dict[int, Looked]) -> MapFindings:
    images = list(looked.values())
    hits = top_hits(images, study.settings.seed)
    if hits:
        verdicts = {row: image.hit for row, image in looked.items() if image.marks}
    else:
        called: dict[int, bool] = {}
        for fold, outcome in zip(
            study.folds[::-1], study.decided(study.outcomes(CONFIGURATION).folds)[::-1], strict=True
        ):
            called |= zip(
                fold.test.tolist(), (outcome.predicted == study.labels.y[fold.test]).tolist(), strict=True
            )
        verdicts = {row: called[row] for row, image in looked.items() if not image.normal}

    def ranked(rows: list[int]) -> list[int]:
        return sorted(rows, key=lambda row: -looked[row].findings[0].score)

    right, wrong = (ranked([row for row in verdicts if verdicts[row] == kind]) for kind in (True, False))
    normal = ranked([row for row, image in looked.items() if image.normal and not image.marks])
    return MapFindings(
        hits,
        froc(images),
        _spread(right),
        len(right),
        _spread(wrong),
        len(wrong),
        normal[: SHOWN // 2],
        sorted({image.label for image in images if image.normal}),
        Pictures(study).teach_by_marks,
    )


def _spread(rows: list[int]) -> list[int]:
    """Evenly, so that what is shown is typical."""
    return [rows[at] for at in np.linspace(0, len(rows) - 1, min(SHOWN, len(rows))).round().astype(int)]
