"""The count of what was found, and of what became of it, from which the flow chart is drawn."""

from dataclasses import dataclass, field
from typing import Literal

type Source = Literal["folder", "sheet", "table"]
type Reason = Literal[
    "no_image_type",
    "masks",
    "other_dicom",
    "pictures_beside",
    "blank_rows",
    "slices_joined",
    "rows_merged",
    "series_unmatched",
    "series_not_outlined",
    "fold_copies",
    "lesions",
    "scans_joined",
    "no_label",
    "other_classes",
    "bad",
    "empty_masks",
    "tied_to_test",
]


@dataclass
class Tally:
    source: Source = "folder"
    found: int = 0  # files in a folder, or else rows
    fewer: dict[Reason, int] = field(default_factory=dict)  # negative where one image became several cases

    def subtract(self, reason: Reason, size: int) -> None:
        if total := self.fewer.pop(reason, 0) + size:
            self.fewer[reason] = total

    @property
    def remaining(self) -> int:
        return self.found - sum(self.fewer.values())
