"""Settles the classes, and which is the positive one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from radloom.cohort.case import Case, Cohort
from radloom.cohort.numbers import GAPS
from radloom.cohort.settings import CohortSettings
from radloom.wording import SPELT_NUMBER, canonical, count, normalise, some

NORMAL = re.compile(
    r"normals?|no|healthy|benign|controls?|neg(ative)?|0|absent"
    r"|(no|non|not)[ _-].+|(no|non)(tumou?r|cancer|finding|lesion|disease)\w*"
)
# Outcomes that a study does not set out to find, though their images may show a lesion.
UNEVENTFUL = re.compile(
    r"alive|living|surviv(ed|ors?)|censored|stable|wild[ _-]?type|wt|low([ _-]?(grade|risk))?|lgg"
    r"|(disease|event|recurrence|relapse|progression)[ _-]?free|non(respon|recur|progress|invasive)\w*"
)
MOST_CLASSES = 50


def means_no_lesion(label: str) -> bool:
    """A benign lesion is still a lesion."""
    return bool(NORMAL.fullmatch(canonical(label))) and canonical(label) != "benign"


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
    """Gives each label one spelling, and leaves out the cases that the settings do not want."""
    usual = usual_spellings(case.label for case in cohort.cases)
    if not settings.classes:
        gaps = _spelt_out_gaps(cohort, set(usual.values()), settings)
        usual = {text: "" if label in gaps else label for text, label in usual.items()}
    for case in cohort.cases:
        case.label = usual[case.label]
    if labelled and settings.on_missing_label == "skip":
        _skip_unlabelled(cohort)
    present = {canonical(label): label for label in usual.values() if label}
    if not settings.classes or not present:
        return
    merges = settings.classes
    if isinstance(merges, list):
        merges = {present.get(canonical(name), name): [name] for name in merges}
    pairs = [(canonical(label), name) for name, labels in merges.items() for label in labels]
    target = dict(pairs)
    if twice := sorted({label for label, name in pairs if target[label] != name}):
        cohort.problems.append(f"`classes` puts {some(twice)} in two classes. Give each label to one.")
    if labelled and (unknown := [label for label in target if label not in present]):
        cohort.problems.append(
            f"`classes` names {some(unknown)}, but the labels are {some(sorted(present.values()))}."
        )
    class_of = {"": ""} | {label: target[value] for value, label in present.items() if value in target}
    kept = [case for case in cohort.cases if case.label in class_of]
    if dropped := len(cohort.cases) - len(kept):
        cohort.note("classes", f"Left out {count(dropped, 'image')} of other classes.")
    if not kept:
        cohort.problems.append("`classes` leaves no image.")
    teachers = [
        case for case in cohort.cases if case.label not in class_of and (case.marks or case.mark_masks)
    ]
    if teachers:
        verb = "teaches" if len(teachers) == 1 else "teach"
        cohort.note("classes", f"Of those, the {len(teachers):,} with marks still {verb} the finder.")
    for case in teachers:
        case.teaches = True
    for case in kept:
        case.label = class_of[case.label]
    cohort.keep(kept, "other_classes")
    cohort.cases += teachers


def _spelt_out_gaps(cohort: Cohort, labels: set[str], settings: CohortSettings) -> set[str]:
    """Labels such as `NA` that stand for none. Among words, `NA` may be a class."""
    gaps = {label for label in labels if normalise(label) in GAPS}
    others = labels - gaps - {""}
    if not gaps or len(others) < 2:
        return set()
    if settings.on_missing_label == "skip" or all(SPELT_NUMBER.fullmatch(canonical(name)) for name in others):
        return gaps
    cohort.note(
        "classes",
        f"The classes include {some(map(repr, sorted(gaps)))}. "
        "If that means no label, --set on_missing_label=skip.",
        "warning",
    )
    return set()


def _skip_unlabelled(cohort: Cohort) -> None:
    bare = [case.image_id for case in cohort.cases if not case.label]
    if 0 < len(bare) < len(cohort.cases):  # with no label at all, the input is at fault
        cohort.note("classes", f"Left out {count(len(bare), 'image')} without a label: {some(bare, 3)}.")
        cohort.keep([case for case in cohort.cases if case.label], "no_label")


def check_classes(cohort: Cohort, settings: CohortSettings) -> None:
    """What a study needs of its labels. Sets the cohort's classes."""
    cases, patients = [case for case in cohort.cases if not case.teaches], defaultdict(set)
    for case in cases:
        patients[case.label].add(case.ties.group or case.ties.patient or case.image_id)
    if patients.pop("", None):
        bare = [case.image_id for case in cases if not case.label]
        remedy = _how_to_label(cases, some_are=bool(patients))
        cohort.problems.append(f"No label for {count(len(bare), 'image')}: {some(bare, 5)}. {remedy}")
    cohort.classes = classes = sorted(patients)
    sizes = Counter(case.label for case in cases)
    if classes:
        cohort.note("classes", f"Classes: {some(f'{name} ({sizes[name]:,})' for name in classes)}.")
    if len(classes) == 1 and settings.classes:
        cohort.problems.append(f"`classes` leaves only {classes[0]!r}; a study needs two or more.")
    elif len(classes) == 1:
        cohort.problems.append(
            f"Every image is of the class {classes[0]!r}; a study needs two or more. "
            "If that is a folder of class folders, give it as the input. "
            "If the labels are in another column, name it with --label."
        )
    elif len(classes) > 2 and all(len(each) == 1 for each in patients.values()) and not settings.labels:
        cohort.problems.append(
            f"Each of the {len(classes):,} classes has one patient: {some(classes, 3)}. If these are "
            "patients, give their labels with --set labels=SHEET, or name the label column with --label."
        )
    elif len(classes) > MOST_CLASSES:
        cohort.problems.append(
            f"There are {len(classes)} classes, over the limit of {MOST_CLASSES}: {some(classes)}. "
            "Check that these are the labels, or merge them with `classes`."
        )
    elif not any(case.split for case in cases):
        unit = "group" if any(case.ties.group for case in cases) else "patient"
        for name in (name for name in classes if len(patients[name]) < 2):
            cohort.problems.append(
                f"The class {name!r} has one {unit}, too few to split. Add more, "
                "or leave it out with `classes`."
            )
    if len(classes) == 2:
        _put_positive_last(cohort, settings.positive)
    elif settings.positive and len(classes) > 2:
        cohort.problems.append(
            f"`positive` needs two classes, but there are {some(classes)}. Set `classes` too."
        )


def _how_to_label(cases: list[Case], some_are: bool) -> str:
    if some_are:
        return "Label them, or leave them out with --set on_missing_label=skip."
    if others := list(dict.fromkeys(header for case in cases for header in case.covariates)):
        return f"If the labels are in one of the columns {some(others, 20)}, name it with --label."
    return (
        "Give a folder per class, a label column, or --set labels=SHEET. `radloom features` needs no labels."
    )


def _put_positive_last(cohort: Cohort, positive: str | None) -> None:
    first, second = cohort.classes
    if positive:
        negatives = [name for name in cohort.classes if canonical(name) != canonical(positive)]
    else:
        negatives = [name for name in cohort.classes if NORMAL.fullmatch(canonical(name))]
        negatives = negatives or [name for name in cohort.classes if UNEVENTFUL.fullmatch(canonical(name))]
    if len(negatives) == 1:
        cohort.classes.sort(key=lambda name: name not in negatives)
        cohort.note("classes", f"The positive class is {cohort.classes[1]!r}.")
    elif positive:
        cohort.problems.append(f"`positive` is {positive!r}, but the classes are {first!r} and {second!r}.")
    else:
        cohort.problems.append(
            f"Which of {first!r} and {second!r} is the positive class, which the study looks for? Say with "
            "--set positive=NAME."
        )
