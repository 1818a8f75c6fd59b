"""The report's settings."""

from typing import Literal

from pydantic import Field

from radloom.base import Section


class ReportSettings(Section):
    thumbnails: bool = Field(True, description="Show images. Turn off if text burnt into them is private")
    figures: list[Literal["wavelets", "filter_bank", "responses"]] = Field(
        [], description="Extra figures: `wavelets`, `filter_bank`, `responses`"
    )
