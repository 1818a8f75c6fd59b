"""The preprocessing settings."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from radloom.base import Section
from radloom.images.image import ARBITRARY, HOUNSFIELD
from radloom.wording import listed

Scale: TypeAlias = Literal["physical", "robust", "nominal"] | tuple[float, float]

CT_WINDOW = (-1000.0, 400.0)  # HU: from air to bone
OF_VOLUMES = {
    "all": "Volumes were measured slice by slice, and each feature was averaged over the slices.",
    "middle": "Of each volume, the middle slice was measured.",
    "largest": "Of each volume, the slice with the largest mask area was measured.",
}
IN_OWN_UNITS = (
    "In an image's own units, grey levels were equal bins over the region's range, and filters saw only "
    "the pixels within 0.6 of the region's radius and 8 pixels more."
)


class Enhancement(Section):
    wavelength: float = Field(96, ge=2, le=512, description="In pixels; about twice the diameter of a mass")
    width: float = Field(0.45, ge=0.2, le=2, description="The Gaussian's σ, as a share of the wavelength")
    orientations: int = Field(8, ge=1, le=32, description="Orientations to pool")


class PreprocessSettings(Section):
    size: Literal["auto", "native"] | Annotated[int, Field(ge=8, le=14_000)] = Field(
        "auto", description="The longer side in pixels, `native`, or `auto`: 256 without masks, native with"
    )
    spacing_mm: float | None = Field(None, gt=0, description="Resample to this pixel size instead")
    lengths: Literal["auto", "pixels"] = Field(
        "auto",
        description="`auto` gives lengths in mm where the file has a pixel spacing; `pixels` never does",
    )
    intensity: Literal["auto", "physical", "robust", "nominal"] | tuple[float, float] = Field(
        "auto",
        description="`physical` keeps the file's units. The others map a range to 0 and 255. `robust`: the "
        "0.1 and 99.9 percentiles; `nominal`: the file's range; `[low, high]`: a clipped window. `auto` is "
        "`physical` for CT and PET with masks, [-1000, 400] for CT without, and otherwise `robust`",
    )
    channel: Literal["red", "green", "blue"] | Annotated[int, Field(ge=0)] | None = Field(
        None, description="Red, green, blue, or a channel's number from 0. By default, colour's luminance"
    )
    slices: Literal["all", "middle", "largest"] = Field(
        "all", description="Of volumes: `all` (averaged), `middle`, or the `largest` mask area"
    )
    flip: bool = Field(False, description="Mirror images whose right half is the brighter")
    enhance: bool = Field(False, description="Bring out round masses with a Gabor filter")
    enhancement: Enhancement = Field(default_factory=Enhancement)
    equalize: bool = Field(False, description="Equalise the histogram; black stays black")

    @field_validator("intensity")
    @classmethod
    def _rises(cls, value: str | tuple[float, float]) -> str | tuple[float, float]:
        if isinstance(value, tuple) and value[0] >= value[1]:
            raise ValueError("a window is [low, high], with low below high")
        return value

    @model_validator(mode="after")
    def _filters_have_grey_levels(self) -> Self:
        if self.intensity == "physical" and (self.enhance or self.equalize):
            raise ValueError("`enhance` and `equalize` need grey levels, so intensity cannot be `physical`")
        return self

    def scale_for(self, unit: str, masked: bool) -> Scale:
        """What `intensity` comes to for a file whose values have this unit, or none."""
        if self.intensity != "auto":
            return self.intensity
        if unit and masked and not (self.enhance or self.equalize):
            return "physical"
        return CT_WINDOW if unit == HOUNSFIELD else "robust"

    def longer_side(self, masked: bool) -> int | None:
        if self.size == "auto":
            return None if masked else 256
        return None if self.size == "native" else self.size

    def method(self, masked: bool, colour: bool, volumes: bool, units: Collection[str] = ("",)) -> str:
        """This stage's part of the methods paragraph. The arguments say what the cohort held."""
        scalings = defaultdict(list)
        for unit in sorted(units, reverse=True):
            kind = "CT images" if unit == HOUNSFIELD else f"PET images in {unit}" if unit else "Other images"
            scalings[self._scaling(unit, masked)].append(kind)
        steps = []
        if self.spacing_mm:
            steps.append(f"resampled to pixels of {self.spacing_mm:g} mm")
        elif side := self.longer_side(masked):
            steps.append(f"resized to {side} pixels on the longer side")
        else:
            steps.append("kept at their own resolution, with square pixels")
        if self.flip:
            steps.append("mirrored where the right half was the brighter")
        if self.enhance:
            gabor = self.enhancement
            steps.append(
                f"enhanced by a Gabor filter (wavelength {gabor.wavelength:g} pixels, "
                f"σ {gabor.width * gabor.wavelength:g}, {gabor.orientations} orientations)"
            )
        if self.equalize:
            steps.append("histogram-equalised")
        if len(scalings) == 1:
            sentences = [f"Images were {listed([*scalings, *steps])}."]
        else:
            sentences = [f"{listed(kinds)} were {text}." for text, kinds in scalings.items()]
            sentences.append(f"All were {listed(steps)}.")
        if masked and any(self.scale_for(unit, masked) == "physical" for unit in units):
            sentences.append(IN_OWN_UNITS)
        if colour:
            grey = "luminance (ITU-R BT.601)" if self.channel is None else f"channel `{self.channel}`"
            sentences.insert(0, f"Colour images were reduced to their {grey}.")
        if volumes:
            sentences.append(OF_VOLUMES[self.slices])
        return " ".join(sentences)

    def _scaling(self, unit: str, masked: bool) -> str:
        scale = self.scale_for(unit, masked)
        if scale == "physical":
            return f"measured in their own units ({unit or ARBITRARY})"
        if isinstance(scale, tuple):
            window = f"{scale[0]:g} to {scale[1]:g} {unit}".strip()
            return f"clipped to the window from {window}, which was scaled to span 0 to 255"
        span = "their 0.1 and 99.9 percentiles" if scale == "robust" else "their file's range"
        return f"scaled so that {span} spanned 0 to 255"
