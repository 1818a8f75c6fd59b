"""A cohort and its samples."""

from dataclasses import dataclass, field
from pathlib import Path

from radloom.errors import RadloomError


@dataclass(slots=True)
class Sample:
    image_id: str
    image: str = ""  # relative to the cohort's root, like the masks
    masks: list[str] = field(default_factory=list)
    label: str = ""
    patient: str = ""
    group: str = ""
    split: str = ""
    site: str = ""
    subfolder: str = ""  # below the class folder
    extra: dict[str, str] = field(default_factory=dict)  # the sheet's other columns


@dataclass
class Cohort:
    root: Path
    samples: list[Sample] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # of two, the positive one is last
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def masked(self) -> bool:
        return any(sample.masks for sample in self.samples)

    def stop_on_problems(self) -> None:
        if self.problems:
            raise RadloomError("\n".join(self.problems))
