"""Settles the classes, the positive class and the user's split."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from radloom.cohort.case import Cohort
from radloom.cohort.settings import CohortSettings
from radloom.wording import canonical, count, normalise, some

SPLITS = {
    name + ending: part
    for part, names in {
        "train": "train training",
        "test": "test testing",
        "val": "val valid validation",
    }.items()
    for name in names.split()
    for ending in ("", *(gap + noun for gap in ("", " ", "_", "-") for noun in ("set", "data", "images")))
}
NORMAL = re.compile(
    r"normals?|no|healthy|benign|controls?|neg(ative)?|0(\.0)?|false|absent"
    r"|(no|non|not)[ _-].+|(no|non)(tumou?r|cancer|finding|lesion|disease)\w*"
)
MOST_CLASSES = 50


def usual_spellings(texts: Iterable[str]) -> dict[str, str]:
    """`Normal` and `normal ` both map to whichever is the more common, and `3` and `3.0` to `3`."""
    spellings = Counter(texts)
    values = {text: canonical(text) for text in spellings}
    rarest_first = sorted(spellings, key=lambda text: (spellings[text], text))
    usual = {values[text]: text.strip() for text in rarest_first}
    usual |= {
        value: value
        for text, value in values.items()
        if value.lstrip("-").isdigit() and not text.strip().isalpha()  # TRUE stays, unless 1 is there too
    }
    return {text: usual[value] for text, value in values.items()}


def keep_classes(cohort: Cohort, settings: CohortSettings, labelled: bool) -> None:
    usual = usual_spellings(case.label for case in cohort.cases)
    for case in cohort.cases:
        case.label = usual[case.label]
    present = {normalise(label): label for label in {case.label for case in cohort.cases} if label}
    if not settings.classes or not present:
        return
    merges = settings.classes
    if isinstance(merges, list):
        merges = {present.get(normalise(name), name): [name] for name in merges}
    pairs = [(normalise(label), name) for name, labels in merges.items() for label in labels]
    target = dict(pairs)
    if len(set(pairs)) > len(target):
        cohort.problems.append("`classes` puts one label in two classes.")
    if labelled and (unknown := [label for label in target if label not in present]):
        cohort.problems.append(
            f"`classes` names {some(unknown)}, but the labels are {some(sorted(present.values()))}."
        )
    kept = [case for case in cohort.cases if not case.label or normalise(case.label) in target]
    if dropped := len(cohort.cases) - len(kept):
        cohort.note("classes", f"Left out {count(dropped, 'image')} of other classes.")
    if not kept:
        cohort.problems.append("`classes` leaves no image.")
    for case in kept:
        case.label = target.get(normalise(case.label), "")
    cohort.cases = kept


def settle_split(cohort: Cohort, labelled: bool) -> None:
    """Validation images join training if there is a test part, and otherwise are the test part."""
    parts = {text: SPLITS.get(normalise(text)) for text in {case.split for case in cohort.cases}}
    if parts.keys() <= {""}:
        return
    if odd := sorted(repr(text) for text, part in parts.items() if not part):
        if labelled:
            cohort.problems.append(f"Each image's split must be train, val or test, not {some(odd)}.")
        return
    validation = "train" if "test" in parts.values() else "test"
    for case in cohort.cases:
        case.split = validation if parts[case.split] == "val" else str(parts[case.split])


def check_classes(cohort: Cohort, settings: CohortSettings) -> None:
    """What a study needs of its labels. Sets the cohort's classes."""
    patients = defaultdict(set)
    for case in cohort.cases:
        patients[case.label].add(case.ties.group or case.ties.patient or case.image_id)
    if patients.pop("", None):
        bare = [case.image_id for case in cohort.cases if not case.label]
        cohort.problems.append(
            f"No label for {count(len(bare), 'image')}: {some(bare, 5)}. Give a folder per class, a label "
            "column, or --set labels=SHEET. `radloom features` needs no labels."
        )
    cohort.classes = classes = sorted(patients)
    sizes = Counter(case.label for case in cohort.cases)
    cohort.note("classes", f"Classes: {some(f'{name} ({sizes[name]:,})' for name in classes)}.")
    if len(classes) == 1:
        cohort.problems.append(
            f"Every image is of the class {classes[0]!r}; a study needs two or more. "
            "If that is a folder of class folders, give it as the input. "
            "If the labels are in another column, name it with --label."
        )
    elif len(classes) > MOST_CLASSES:
        cohort.problems.append(
            f"There are {len(classes)} classes, over the limit of {MOST_CLASSES}: {some(classes)}."
        )
    elif not any(case.split for case in cohort.cases):
        for name in (name for name in classes if len(patients[name]) < 2):
            cohort.problems.append(
                f"The class {name!r} has one patient, too few to split. Add images, "
                "or leave it out with `classes`."
            )
    if len(classes) == 2:
        _put_positive_last(cohort, settings.positive)
    elif settings.positive and len(classes) > 2:
        cohort.problems.append(
            f"`positive` needs two classes, but there are {some(classes)}. Set `classes` too."
        )


def _put_positive_last(cohort: Cohort, positive: str | None) -> None:
    first, second = cohort.classes
    if positive:
        negatives = [name for name in cohort.classes if normalise(name) != normalise(positive)]
    else:
        negatives = [name for name in cohort.classes if NORMAL.fullmatch(normalise(name))]
    if len(negatives) == 1:
        cohort.classes.sort(key=lambda name: name not in negatives)
        cohort.note("classes", f"The positive class is {cohort.classes[1]!r}.")
    elif positive:
        cohort.problems.append(f"`positive` is {positive!r}, but the classes are {first!r} and {second!r}.")
    else:
        cohort.problems.append(
            f"Which of {first!r} and {second!r} is the finding? Say with --set positive=NAME."
        )
