"""Tells what each folder above an image is: a part of a split, a fold, a class or a patient."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.given_split import SPLITS, fold_of
from radloom.cohort.labels import NORMAL
from radloom.digests import file_sha256
from radloom.wording import canonical, count, normalise

IMAGES = re.compile(r"im(age|g)s?", re.I)
CONTAINER = re.compile(r"scans?|slices|data(set)?|dicoms?|dcm|png|jpe?g|tiff?|nifti|nii", re.I)
PLAINLY_A_CLASS = re.compile(r"normal|healthy|benign|controls?|negative|no([ _-]?(tumou?r|cancer))?", re.I)
NOT_A_PATIENT = re.compile(
    r"(.*[\W_])?(im(age|g)s|batch|export|part|chunk|shard|disc|set|site|cent(re|er)|hospital|scanner|class|grade|stage|type)"
    r"([\W_]*\d+|[\W_]+[a-z])?|(19|20)\d\d([_-]\d\d){0,2}",
    re.I,
)
VARIANT = re.compile(
    r"(orig(inal)?|raw|aug(ment(ed|ation))?|rot(at(ed|ion))?|[hv]?flip(ped)?|zoom(ed)?|shift(ed)?|crop(ped)?"
    r"|resized|mirrored|axial|coronal|sagittal|cc|mlo|t[12](w|ce|gd)?|flair|\d+x)s?([\W_]+(\d+|im(age|g)s))?",
    re.I,
)
PLAINLY_A_PATIENT = re.compile(r"(.*[\W_])?(p|pt|pat|patient|case|sub|subj|subject|id)[\W_]*\d.*", re.I)
# How many folders side by side are taken for patients, if their names hold numbers and if not.
NUMBERED_PATIENTS, NAMED_PATIENTS = 4, 10


@dataclass
class Place:
    """What the folders of one path say."""

    part: str = ""  # train, val or test
    fold: str = ""
    names: list[str] = field(default_factory=list)  # of the other folders, which may be classes or patients
    above_split: int = 0  # how many of those come before the part or fold


def split_by_folder(cohort: Cohort) -> None:
    by_folder = _places(cohort.cases)
    places = [by_folder[_folder(case)] for case in cohort.cases]
    parts, folds = ({place.part for place in places}, {place.fold for place in places})
    if len(folds) > 1 and all(place.fold and place.part for place in places):
        _merge_copied_folds(cohort, places)
    elif len(parts) > 1 or len(folds) > 1:
        rest = "train" if "train" not in parts and len(parts) > 1 else ""  # whatever was not set apart
        for case, place in zip(cohort.cases, places, strict=True):
            case.split = place.part or place.fold or rest


def _merge_copied_folds(cohort: Cohort, places: list[Place]) -> None:
    """In `fold_N/train` and `fold_N/test`, each fold holds a copy of every image. One copy is kept."""
    copies = defaultdict(list)
    for case, place in zip(cohort.cases, places, strict=True):
        copies[file_sha256(cohort.path_of(case.first_file)), *place.names].append((case, place))
    held_out = "test" if any(place.part == "test" for place in places) else "val"
    kept = [min(found, key=lambda copy: copy[1].part != held_out) for found in copies.values()]
    tested_in = [{place.fold for _, place in found if place.part == held_out} for found in copies.values()]
    if all(len(folds) == 1 for folds in tested_in):
        for case, place in kept:
            case.split = place.fold
    elif all(len({place.part == held_out for _, place in found}) == 1 for found in copies.values()):
        for case, place in kept:
            case.split = "test" if place.part == held_out else "train"
    else:
        cohort.note(
            "splits",
            "The fold folders do not test each image exactly once, so radloom makes its own folds.",
            "warning",
        )
    if dropped := len(cohort.cases) - len(kept):
        cohort.note("files", f"Passed over {count(dropped, 'file')} that other fold folders hold too.")
    cohort.keep([case for case, _ in kept], "fold_copies")


def label_by_folder(cases: Sequence[Case]) -> None:
    """The first folder that has no other role is the class, and the next may be the patient."""
    places = _places(cases)
    if _class_is_second(list(places.values())):
        one_wrapper = len({place.names[0] for place in places.values()}) == 1
        for place in places.values():
            outer, label, *inner = place.names
            place.names = [label, *inner] if one_wrapper else [label, outer]
    _skip_other_than_patients([place for place in places.values() if len(place.names) > 1])
    for case in cases:
        names = places[_folder(case)].names
        case.label = names[0] if names else ""
        case.subfolder = names[1] if len(names) > 1 else ""


def class_and_part(files: Iterable[str], labelled: bool) -> Callable[[str], tuple[str, str, str]]:
    """Tells what its folders say of a file's class, if they label it, and of its part and fold."""
    cases = [Case("", [Scan([f"{folder}/x"])]) for folder in {name.rpartition("/")[0] for name in files}]
    places = _places(cases)
    if labelled:
        label_by_folder(cases)
    labels = {_folder(case): case.label for case in cases}
    said = {folder: (labels[folder], place.part, place.fold) for folder, place in places.items()}
    return lambda name: said[name.rpartition("/")[0]]


def _skip_other_than_patients(places: list[Place]) -> None:
    """Below a class: folders such as `rotated` or `axial`, and batches that hold the patients' folders."""
    batches = all(
        NOT_A_PATIENT.fullmatch(name) and inner and PLAINLY_A_PATIENT.fullmatch(inner[0])
        for _, name, *inner in (place.names for place in places)
    )
    if batches or all(VARIANT.fullmatch(place.names[1]) for place in places):
        for place in places:
            del place.names[1]


def _class_is_second(places: list[Place]) -> bool:
    """Whether the classes lie inside one folder that holds everything, or inside each patient's."""
    if any(len(place.names) < 2 for place in places):
        return False
    outer = {place.names[0] for place in places}
    if any(NORMAL.fullmatch(canonical(name)) for name in outer):
        return False
    if len(outer) == 1 and all(place.above_split for place in places):
        return True
    if _are_patients(outer, classes=2, mixed=False) and {place.names[1] for place in places} == {"0", "1"}:
        return True
    with_normals = {place.names[0] for place in places if PLAINLY_A_CLASS.fullmatch(place.names[1])}
    return len(with_normals) >= min(2, len(outer))


def find_patient_folders(cases: Sequence[Case]) -> None:
    """For cases labelled by a sheet that lacks their patients, where there is clearly a folder for each."""
    if all(case.ties.patient for case in cases):
        return
    places = _places(cases)
    labels = {canonical(label) for label in {case.label for case in cases}}
    for level in range(max((len(place.names) for place in places.values()), default=0)):
        at_level = {
            folder: place.names[level] for folder, place in places.items() if level < len(place.names)
        }
        names = set(at_level.values())
        pairs = {(at_level[_folder(case)], case.label) for case in cases if _folder(case) in at_level}
        if _are_patients(names, len(labels), mixed=len(pairs) > 1.5 * len(names)):
            for case in cases:
                case.subfolder = at_level.get(_folder(case), "")
            return


def _are_patients(names: set[str], classes: int, mixed: bool) -> bool:
    """Where most folders hold `mixed` classes, a number in their names is not evidence enough."""
    numbered = all(PLAINLY_A_PATIENT.fullmatch(name) if mixed else re.search(r"\d", name) for name in names)
    enough = max(NUMBERED_PATIENTS if numbered else NAMED_PATIENTS, 2 * classes)
    return len(names) >= enough and not all(
        NOT_A_PATIENT.fullmatch(name) or VARIANT.fullmatch(name) for name in names
    )


def _folder(case: Case) -> str:
    return case.first_file.rpartition("/")[0]


def _places(cases: Iterable[Case]) -> dict[str, Place]:
    """By the path of each folder that holds images."""
    paths = {folder: tuple(filter(None, folder.split("/"))) for folder in set(map(_folder, cases))}
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths.values():
        for depth, name in enumerate(path):
            children[path[:depth]].add(name)
    has_training = any(SPLITS.get(normalise(name)) == "train" for name in set().union(*children.values()))
    parts = {parent: _parts(parent, children, has_training) for parent in children}
    places = {}
    for folder, path in paths.items():
        places[folder] = place = Place()
        for depth, name in enumerate(path):
            part, fold = parts[path[:depth]].get(name, ""), fold_of(name)
            if part or fold:
                place.part, place.fold = place.part or part, place.fold or fold
                place.above_split = len(place.names)
            elif not _only_holds_images(path[: depth + 1], alone=len(children[path[:depth]]) == 1):
                place.names.append(name)
    return places


def _only_holds_images(path: tuple[str, ...], alone: bool) -> bool:
    *parents, name = path
    unzipped_twice = parents[-1:] == [name] and not name.isdigit()
    return bool(IMAGES.fullmatch(name) or (alone and (unzipped_twice or CONTAINER.fullmatch(name))))


def _parts(
    parent: tuple[str, ...], children: dict[tuple[str, ...], set[str]], has_training: bool
) -> dict[str, str]:
    """Those of a folder's sub-folders that are parts of a split. Beside `control`, `test` is a class."""
    names = children[parent]
    worded = {name: part for name in names if (part := _part_in(name))}
    if "train" in worded.values() and 1 < len(worded) == len(set(worded.values())):  # brain_train, brain_test
        return worded
    parts = {name: SPLITS[normalise(name)] for name in worded if normalise(name) in SPLITS}
    others = {name for name in names - parts.keys() if not fold_of(name)}
    repeats_the_classes = any(others & children.get((*parent, name), set()) for name in parts)
    return parts if has_training or not others or repeats_the_classes else {}


def _part_in(name: str) -> str:
    parts = {SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLITS}
    return parts.pop() if len(parts) == 1 else ""
