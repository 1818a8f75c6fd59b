"""The split that the input gives: into training and test, or into folds."""

import re
from collections import Counter

from radloom.cohort.case import Cohort
from radloom.wording import normalise, some

PART_OF = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
}
ENDINGS = ["", *(gap + noun for gap in ("", " ", "_", "-") for noun in ("set", "data", "images"))]
SPLITS = {word + ending: part for word, part in PART_OF.items() for ending in ENDINGS}  # by spelling
FOLD = re.compile(r"(?:cv|k)?[ _-]?fold[ _-]?([0-9]{1,4})")


def fold_of(name: str) -> str:
    """`fold_3` for any spelling of it, such as `Fold 03`. Otherwise empty."""
    return f"fold_{int(found[1])}" if (found := FOLD.fullmatch(normalise(name))) else ""


def settle_split(cohort: Cohort, labelled: bool) -> None:
    """Validation images join training if there is a test part, and otherwise are the test part."""
    parts = {
        text: SPLITS.get(normalise(text)) or fold_of(text) for text in {case.split for case in cohort.cases}
    }
    if parts.keys() <= {""}:
        return
    if odd := [case for case in cohort.cases if not parts[case.split]]:
        if labelled:
            texts, names = sorted({repr(case.split) for case in odd}), (case.image_id for case in odd)
            cohort.problems.append(
                f"Each image's split must be train, val, test or fold_N, not {some(texts)}: {some(names, 3)}."
            )
        return
    held_out = next((part for part in ("test", "val") if part in parts.values()), None)
    if held_out or "train" in parts.values():  # folds beside a test part are all for training
        parts = {text: "test" if part == held_out else "train" for text, part in parts.items()}
    for case in cohort.cases:
        case.split = parts[case.split]
    if labelled and len(sizes := Counter(case.split for case in cohort.cases)) > 1:
        cohort.note(
            "splits", f"The input's split: {some(f'{part} ({sizes[part]:,})' for part in sorted(sizes))}."
        )
