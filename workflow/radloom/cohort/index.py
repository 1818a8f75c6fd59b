"""Looks up the cases that a sheet's cell means: one image by its path, or all those of a patient."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

from radloom.cohort.case import Case
from radloom.cohort.files import stem
from radloom.cohort.identifiers import sheet_token
from radloom.cohort.patients import patient_in_path
from radloom.wording import canonical


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class Index:
    """The cases that a row's cell may mean."""

    def __init__(
        self, cases: Sequence[Case], rows: Sequence[Case], patient_rule: str, ids: Mapping[str, str]
    ) -> None:
        self._cases, self._patient_rule, self._ids = cases, patient_rule, ids
        self._named = {row.image for row in rows}
        self._whole = {case.image: [case] for case in cases}
        self._by_ending: dict[tuple[int, Callable[[str], str]], dict[str, list[Case]]] = {}

    def images(self, name: str) -> list[Case]:
        """An exact match comes before one of another spelling, such as `1.0` for 1.png."""
        if name in self._whole:
            return self._whole[name]
        for ending in _endings(name):
            if found := self._ending_in(ending, str) or self._ending_in(ending, canonical):
                if ending != name:  # a row of another folder is not that of an image which has its own
                    return [case for case in found if case.image not in self._named]
                return [case for case in found if stem(case.image) == name] or found
        return []

    def patient(self, name: str) -> list[Case]:
        others = self._by_header if self.goes_by_header else self._by_folder
        return self._by_pattern.get(canonical(name)) or others.get(canonical(name), [])

    @cached_property
    def goes_by_header(self) -> bool:
        """If the sheet names more PatientIDs than folders, or its folders are not those of one patient."""
        if len(self._by_header) != len(self._by_folder):
            return len(self._by_header) > len(self._by_folder)
        held = ({self._ids.get(case.first_file) for case in cases} for cases in self._by_folder.values())
        return self.is_disputed and any(len(ids) > 1 for ids in held)

    @cached_property
    def is_disputed(self) -> bool:
        """Whether the sheet names as many of each, and the two give many of the images to other rows."""
        if not self._by_header or self._by_pattern or len(self._by_header) != len(self._by_folder):
            return False
        row_of = {case.image: name for name, cases in self._by_header.items() for case in cases}
        agree = [
            row_of.get(case.image, name) == name for name, cases in self._by_folder.items() for case in cases
        ]
        return sum(agree) < 0.75 * len(agree)

    @cached_property
    def _by_header(self) -> dict[str, list[Case]]:
        found = defaultdict(list)
        named = {sheet_token(name): canonical(name) for name in self._named} if self._ids else {}
        for case in self._cases if named else ():
            if name := named.get(self._ids.get(case.first_file, "")):
                found[name].append(case)
        return found

    def _ending_in(self, ending: str, key: Callable[[str], str]) -> list[Case]:
        length = ending.count("/") + 1
        if (length, key) not in self._by_ending:
            found = self._by_ending[length, key] = {}
            for case in self._cases:
                own = "/".join(case.image.split("/")[-length:])
                for name in {key(own), key(stem(own))}:
                    found.setdefault(name, []).append(case)
        return self._by_ending[length, key].get(key(ending), [])

    @cached_property
    def _by_pattern(self) -> dict[str, list[Case]]:
        found = defaultdict(list)
        if self._patient_rule not in ("auto", "none"):
            for case in self._cases:
                if name := patient_in_path(case, self._patient_rule):
                    found[canonical(name)].append(case)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[Case]]:
        """A series folder `1` is not patient 1: of two in a path, the level that has more patients counts."""
        named, value_of = set(map(canonical, self._named)), cache(canonical)

        def named_folders(case: Case) -> list[tuple[int, str]]:
            folders = map(value_of, case.first_file.split("/")[:-1])
            return [(level, name) for level, name in enumerate(folders) if name in named]

        matches = [named_folders(case) for case in self._cases]
        patients_at = Counter(level for level, _ in {place for places in matches for place in places})
        found = defaultdict(list)
        for case, places in zip(self._cases, matches, strict=True):
            if places:
                _, patient = max(places, key=lambda place: patients_at[place[0]])
                found[patient].append(case)
        return found
