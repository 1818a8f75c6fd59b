"""The preprocessing settings."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from radloom.base import Section
from radloom.wording import listed

OF_VOLUMES = {
    "all": "Volumes were measured slice by slice, and each feature was averaged over the slices.",
    "middle": "Of each volume, the middle slice was measured.",
    "largest": "Of each volume, the slice with the largest mask area was measured.",
}


class Enhancement(Section):
    wavelength: float = Field(96, ge=2, le=512, description="In pixels; about twice the diameter of a mass")
    width: float = Field(0.45, ge=0.2, le=2, description="The Gaussian's σ, as a share of the wavelength")
    orientations: int = Field(8, ge=1, le=32, description="Orientations to pool")


class PreprocessSettings(Section):
    size: Literal["auto", "native"] | Annotated[int, Field(ge=8, le=14_000)] = Field(
        "auto", description="The longer side in pixels, `native`, or `auto`: 256 without masks, native with"
    )
    spacing_mm: float | None = Field(None, gt=0, description="Resample to this pixel size instead")
    intensity: Literal["robust", "nominal"] | tuple[float, float] = Field(
        "robust",
        description="What maps to 0 and 255. `robust`: the 0.1 and 99.9 percentiles; `nominal`: the file's "
        "range; `[low, high]`: a clipped window in the file's units",
    )
    channel: Literal["red", "green", "blue", 0, 1, 2] | None = Field(
        None, description="Of colour images: red, green or blue (0, 1, 2). By default, luminance"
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

    def longer_side(self, masked: bool) -> int | None:
        if self.size == "auto":
            return None if masked else 256
        return None if self.size == "native" else self.size

    def method(self, masked: bool, colour: bool, volumes: bool) -> str:
        """This stage's part of the methods paragraph. The flags say what the cohort held."""
        ranges = {"robust": "their 0.1 and 99.9 percentiles", "nominal": "their file's range"}
        span = ranges.get(str(self.intensity), f"the window {self.intensity}")
        steps = [f"scaled so that {span} spanned 0 to 255"]
        if self.spacing_mm:
            steps.append(f"resampled to pixels of {self.spacing_mm:g} mm")
        elif side := self.longer_side(masked):
            steps.append(f"resized to {side} pixels on the longer side")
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
        sentences = [f"Images were {listed(steps)}."]
        if colour:
            grey = "luminance (ITU-R BT.601)" if self.channel is None else f"channel `{self.channel}`"
            sentences.insert(0, f"Colour images were reduced to their {grey}.")
        if volumes:
            sentences.append(OF_VOLUMES[self.slices])
        return " ".join(sentences)
