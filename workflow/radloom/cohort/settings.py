"""The settings that say what the cohort is."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from radloom.base import Json, Section

Labels = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
type MaskLabel = Annotated[int | str, Field(union_mode="left_to_right")]


class Columns(Section):
    image: str | None = Field(None, description="The sheet's column of image paths, if not a usual name")
    image_id: str | None = Field(None, description="Likewise, of image ids")
    label: str | None = Field(None, description="Likewise, of labels")
    patient: str | None = Field(None, description="Likewise, of patients")
    group: str | None = Field(None, description="Likewise, of other groups that must stay together")
    mask: str | None = Field(None, description="Likewise, of mask paths")
    split: str | None = Field(None, description="Likewise, of train and test")
    site: str | None = Field(None, description="Likewise, of sites")
    scan: str | None = Field(
        None, description="Likewise, of the names of a case's several scans. `none` keeps each row a case"
    )
    ignore: Labels = Field([], description="Patterns for a feature table's columns that are not features")
    keep: Labels = Field([], description="Patterns for those that are, though they look like ids or labels")


class CohortSettings(Section):
    input: str = Field("demo", min_length=1, description="A folder, a sample sheet, or `demo` (synthetic)")
    labels: str | None = Field(None, description="A sheet that labels the images of an input folder")
    tab: str | None = Field(
        None, description="The tab to read, where a workbook has several that could be it"
    )
    on_missing_label: Literal["stop", "skip"] = Field(
        "stop", description="`stop` lists the images or rows that have no label; `skip` leaves them out"
    )
    classes: list[str] | dict[str, Labels] | None = Field(
        None,
        description="Labels to keep, `[normal, malignant]`, or to merge, `{ill: [benign, malignant], ...}`",
    )
    positive: str | None = Field(
        None, description="The positive one of two classes. Inferred where the other plainly means normal"
    )
    patient: str = Field("auto", description="`auto`, `none`, or a regular expression to find it in the path")
    copies: Literal["similar", "identical"] = Field(
        "similar",
        description="Which pictures count as copies. `identical` suits images warped onto one template",
    )
    masks: Literal["auto", "none"] = Field("auto", description="`none` ignores all masks")
    mask_label: MaskLabel | list[MaskLabel] | dict[str, MaskLabel] | None = Field(
        None,
        description="The value to take from a label map, or the name or number of a structure. "
        "A list, or a mapping such as `{rv: 1, lv: 3}`, gives each region its own columns",
    )
    marks: str = Field(
        "auto",
        min_length=1,
        description="Where the lesions are, for the finder: a sheet, `masks` or `none`. "
        "`auto` takes a marks.csv beside the images or samples.csv",
    )
    series: str = Field(
        "auto",
        description="Which DICOM series to take: a regular expression for a title such as `CT 3 Venous`. "
        "`auto` takes all, or the outlined ones. With `none`, each slice in a folder is an image of its own",
    )
    volume: int | str | None = Field(
        None,
        union_mode="left_to_right",
        description="Of a series or file with several echoes, phases or times: the number or name of one",
    )
    on_missing_slice: Literal["stop", "interpolate"] = Field(
        "stop", description="`stop` makes a series with a gap a bad image; `interpolate` fills the gap"
    )
    on_other_series: Literal["stop", "use"] = Field(
        "stop", description="`use` accepts an RTSTRUCT or SEG that was drawn on another series than its image"
    )
    covariates: Labels = Field(
        [],
        description="Clinical columns of the sheet or table, as `[age, sex]`, to which the images must add",
    )
    columns: Columns = Field(default_factory=Columns)

    @property
    def marks_sheet(self) -> str | None:
        return None if self.marks in ("auto", "none", "masks") else self.marks

    @property
    def regions(self) -> dict[str, int | str]:
        """By its name, the label of each region that has its own columns."""
        if isinstance(self.mask_label, list):
            return {str(label).partition("|")[0]: label for label in self.mask_label}
        return self.mask_label if isinstance(self.mask_label, dict) else {}

    @property
    def one_label(self) -> int | str | None:
        """Of settings that are for one region."""
        assert not isinstance(self.mask_label, list | dict)
        return self.mask_label

    def for_reading(self) -> Json:
        """The settings that decide which voxels a scan's files give."""
        return self.model_dump(
            mode="json", include={"mask_label", "volume", "on_missing_slice", "on_other_series"}
        )

    @field_validator("patient", "series")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return pattern

    @field_validator("mask_label")
    @classmethod
    def _regions_differ(cls, given: Any) -> Any:
        if isinstance(given, list | dict):
            labels = list(given.values() if isinstance(given, dict) else given)
            if not labels or len(set(labels)) < len(labels):
                raise ValueError("list one or more regions, each of them once")
            if not all(re.search(r"[^\W_]", str(name)) for name in given):
                raise ValueError("a region's name needs a letter or a digit")
        return given

    @field_validator("covariates")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @field_validator("input", "labels", "marks", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if hasattr(value, "__fspath__") else value
