"""Settles the classes, the positive class and the user's split."""

import re
import unicodedata
from collections import Counter, defaultdict

from radloom.cohort.sample import Cohort
from radloom.cohort.settings import CohortSettings
from radloom.errors import count, some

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


def fold(text: str) -> str:
    """What is left of a name when case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def unify_spelling(cohort: Cohort, attribute: str) -> None:
    """`Normal` and `normal ` become whichever is the more common."""
    spellings = Counter(getattr(sample, attribute) for sample in cohort.samples)
    usual = {fold(text): text.strip() for text in sorted(spellings, key=lambda text: (spellings[text], text))}
    renamed = {text: usual[fold(text)] for text in spellings}
    for sample in cohort.samples:
        setattr(sample, attribute, renamed[getattr(sample, attribute)])


def keep_classes(cohort: Cohort, settings: CohortSettings, labelled: bool) -> None:
    unify_spelling(cohort, "label")
    present = {fold(label): label for label in {sample.label for sample in cohort.samples} if label}
    if not settings.classes or not present:
        return
    merges = settings.classes
    if isinstance(merges, list):
        merges = {present.get(fold(name), name): [name] for name in merges}
    pairs = [(fold(label), name) for name, labels in merges.items() for label in labels]
    target = dict(pairs)
    if len(set(pairs)) > len(target):
        cohort.problems.append("`classes` puts one label in two classes.")
    if labelled and (unknown := [label for label in target if label not in present]):
        cohort.problems.append(
            f"`classes` names {some(unknown)}, but the labels are {some(sorted(present.values()))}."
        )
    kept = [sample for sample in cohort.samples if not sample.label or fold(sample.label) in target]
    if dropped := len(cohort.samples) - len(kept):
        cohort.notes.append(f"Left out {count(dropped, 'image')} of other classes.")
    if not kept:
        cohort.problems.append("`classes` leaves no image.")
    for sample in kept:
        sample.label = target.get(fold(sample.label), "")
    cohort.samples = kept


def settle_split(cohort: Cohort, labelled: bool) -> None:
    """Validation images join training if there is a test part, and otherwise are the test part."""
    parts = {text: SPLITS.get(fold(text)) for text in {sample.split for sample in cohort.samples}}
    if parts.keys() <= {""}:
        return
    if odd := sorted(repr(text) for text, part in parts.items() if not part):
        if labelled:
            cohort.problems.append(f"Each image's split must be train, val or test, not {some(odd)}.")
        return
    validation = "train" if "test" in parts.values() else "test"
    for sample in cohort.samples:
        sample.split = validation if parts[sample.split] == "val" else str(parts[sample.split])


def check_classes(cohort: Cohort, settings: CohortSettings) -> None:
    """What a study needs of its labels. Sets the cohort's classes."""
    patients = defaultdict(set)
    for sample in cohort.samples:
        patients[sample.label].add(sample.group or sample.patient or sample.image_id)
    if patients.pop("", None):
        bare = [sample.image_id for sample in cohort.samples if not sample.label]
        cohort.problems.append(
            f"No label for {count(len(bare), 'image')}: {some(bare, 5)}. Give a folder per class, a label "
            "column, or --set labels=SHEET. `radloom features` needs no labels."
        )
    cohort.classes = classes = sorted(patients)
    sizes = Counter(sample.label for sample in cohort.samples)
    cohort.notes.append(f"Classes: {some(f'{name} ({sizes[name]:,})' for name in classes)}.")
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
    elif not any(sample.split for sample in cohort.samples):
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
        negatives = [name for name in cohort.classes if fold(name) != fold(positive)]
    else:
        negatives = [name for name in cohort.classes if NORMAL.fullmatch(fold(name))]
    if len(negatives) == 1:
        cohort.classes.sort(key=lambda name: name not in negatives)
        cohort.notes.append(f"The positive class is {cohort.classes[1]!r}.")
    elif positive:
        cohort.problems.append(f"`positive` is {positive!r}, but the classes are {first!r} and {second!r}.")
    else:
        cohort.problems.append(
            f"Which of {first!r} and {second!r} is the finding? Say with --set positive=NAME."
        )
