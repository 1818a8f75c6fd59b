"""The preprocessing settings."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from radloom.base import Section
from radloom.images.image import HOUNSFIELD
from radloom.wording import listed

type Scale = Literal["physical", "robust", "nominal"] | tuple[float, float]
type Interpolation = Literal["linear", "cubic", "nearest"]
type Channel = Literal["red", "green", "blue"] | Annotated[int, Field(ge=0)]

DEFAULT_SPACING = 1.0  # mm, for volumes with masks
CT_WINDOW = (-1000.0, 400.0)  # HU: from air to bone
OF_VOLUMES = {
    "auto": "In a volume, statistics and filter responses were pooled over the acquired slices, and "
    "co-occurrence was 3D. Other features were averaged over the slices.",
    "all": "Volumes were measured slice by slice, and each feature was averaged over the slices.",
    "middle": "Of each volume, the middle slice was measured.",
    "largest": "Of each volume, the slice with the largest mask area was measured.",
}
INTERPOLATIONS = {"linear": "linear", "cubic": "cubic spline", "nearest": "nearest-neighbour"}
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
        "auto",
        description="The longer side in pixels, `native`, or `auto`: 256 without masks, native for pictures "
        "with masks, and voxels of 1 mm for volumes with masks",
    )
    spacing_mm: float | None = Field(
        None,
        gt=0,
        description="Resample to this pixel size instead. A volume with a mask gets cubes, on IBSI's grid",
    )
    interpolation: Interpolation = Field(
        "linear", description="Of the image: `linear`, `cubic` or `nearest`. A mask's is always linear"
    )
    lengths: Literal["auto", "pixels"] = Field(
        "auto",
        description="`auto` gives lengths in mm where the file has a pixel spacing; `pixels` never does",
    )
    intensity: Literal["auto", "physical", "robust", "nominal"] | tuple[float, float] = Field(
        "auto",
        description="`physical` keeps the file's units. The others map a range to 0 and 255. `robust`: the "
        "0.1 and 99.9 percentiles; `nominal`: the file's range; `[low, high]`: a clipped window. `auto` is "
        "`physical` for volumes, CT and PET with masks, [-1000, 400] for CT without, and otherwise `robust`",
    )
    resegment: tuple[float | None, float | None] | None = Field(
        None,
        description="`[low, high]` in the file's units: only the mask's voxels in this range count, "
        "except for shape. Either end may be null",
    )
    outlier_sigma: float | None = Field(
        None, gt=0, description="Then also leave out those more than so many deviations from the mean"
    )
    channel: Channel | list[Channel] | None = Field(
        None,
        description="Red, green, blue, or a channel's number from 0. By default, colour's luminance. "
        "A list, as `[red, green, blue]`, gives each channel its own columns",
    )
    slices: Literal["auto", "3d", "all", "middle", "largest"] = Field(
        "auto",
        description="`auto` measures volumes in 3D, and `3d` also a lone slice with a mask. Otherwise in 2D: "
        "`all` slices (averaged), the `middle` one, or that with the `largest` mask area",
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

    @field_validator("channel")
    @classmethod
    def _channels_differ(cls, value: object) -> object:
        if isinstance(value, list) and (not value or len(set(value)) < len(value)):
            raise ValueError("list one or more channels, each of them once")
        return value

    @field_validator("resegment")
    @classmethod
    def _is_a_range(cls, value: tuple[float | None, float | None] | None) -> object:
        low, high = value or (None, None)
        if low is not None and high is not None and low >= high:
            raise ValueError("a range is [low, high], with low below high")
        return None if low is None and high is None else value

    @model_validator(mode="after")
    def _resegmentation_has_units(self) -> Self:
        if self.resegment and (self.intensity not in ("auto", "physical") or self.enhance or self.equalize):
            raise ValueError(
                "`resegment` is in the file's own units, so intensity must be `auto` or `physical`, "
                "without `enhance` and `equalize`"
            )
        return self

    @model_validator(mode="after")
    def _filters_have_grey_levels(self) -> Self:
        if self.intensity == "physical" and (self.enhance or self.equalize):
            raise ValueError("`enhance` and `equalize` need grey levels, so intensity cannot be `physical`")
        return self

    @property
    def channels(self) -> dict[str, Channel]:
        """By its name, each channel that has its own columns."""
        return {str(each): each for each in self.channel} if isinstance(self.channel, list) else {}

    @property
    def one_channel(self) -> Channel | None:
        """Of settings that are for one channel."""
        assert not isinstance(self.channel, list)
        return self.channel

    def in_3d(self, slices: int, masked: bool) -> bool:
        """Whether an image of so many slices is measured as a volume."""
        return (self.slices in ("auto", "3d") and slices > 1) or (self.slices == "3d" and masked)

    def scale_for(self, unit: str, masked: bool, slices: int = 1) -> Scale:
        """What `intensity` comes to for a file whose values have this unit, or none."""
        if self.intensity != "auto":
            return self.intensity
        volume = self.in_3d(slices, masked) or (slices > 1 and self.slices != "all")
        if (unit or volume or self.resegment) and masked and not (self.enhance or self.equalize):
            return "physical"
        return CT_WINDOW if unit == HOUNSFIELD else "robust"

    def longer_side(self, masked: bool) -> int | None:
        if self.size == "auto":
            return None if masked else 256
        return None if self.size == "native" else self.size

    def method(
        self, masked: bool, colour: bool, volumes: bool, units: Collection[str] = ("",), spaced: bool = True
    ) -> str:
        """This stage's part of the methods paragraph. The arguments say what the cohort held."""
        scalings, slices = defaultdict(list), 2 if volumes else 1
        is_cropped = masked and self.in_3d(slices, masked)
        for unit in sorted(units, reverse=True):
            kind = "CT images" if unit == HOUNSFIELD else f"PET images in {unit}" if unit else "Other images"
            scalings[self._scaling(unit, masked, slices)].append(kind)
        steps = [] if is_cropped else [self._resizing(masked)]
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
            sentences += [f"All were {listed(steps)}."] if steps else []
        physical = any(self.scale_for(unit, masked, slices) == "physical" for unit in units)
        if is_cropped:
            sentences.append(self._resampling(physical, spaced))
        elif masked and physical:
            sentences.append(IN_OWN_UNITS)
        if is_cropped or self.resegment or self.outlier_sigma:
            sentences.append(self._resegmentation())
        if colour and not self.channels:
            grey = "luminance (ITU-R BT.601)" if self.channel is None else f"channel `{self.channel}`"
            sentences.insert(0, f"Colour images were reduced to their {grey}.")
        if volumes and not is_cropped:
            sentences.append(OF_VOLUMES["auto" if self.slices == "3d" else self.slices])
        return " ".join(sentences)

    def _resizing(self, masked: bool) -> str:
        how = {"linear": "", "cubic": " (bicubic)", "nearest": " (nearest neighbour)"}[self.interpolation]
        if self.spacing_mm:
            return f"resampled to pixels of {self.spacing_mm:g} mm{how}"
        if side := self.longer_side(masked):
            return f"resized to {side} pixels on the longer side{how}"
        return f"kept at their own resolution, with square pixels{how}"

    def _resampling(self, physical: bool, spaced: bool) -> str:
        """Items 50 to 54 of IBSI's reporting guidelines, for volumes with masks."""
        if self.spacing_mm or (self.size == "auto" and spaced):
            voxels = f"isotropic voxels of {self.spacing_mm or DEFAULT_SPACING:g} mm"
        elif isinstance(self.size, int):
            voxels = f"isotropic voxels, {self.size} to the longer side of a slice,"
        else:
            voxels = "upright voxels of its own size"
        anchor = "the whole image" if self.spacing_mm else "the mask's bounding box"
        rounding = (
            "Whole-numbered values, such as HU, were rounded again" if physical else "Values were not rounded"
        )
        return (
            f"Each volume was cropped around its mask and resampled in 3D to {voxels} by "
            f"{INTERPOLATIONS[self.interpolation]} interpolation. "
            f"The grid was aligned by centre with {anchor}, and its size was rounded up. "
            f"Edges were padded with the nearest value. {rounding}. "
            "The mask was interpolated linearly, and voxels that were at least half inside were kept. "
            "Planar filters worked in the acquired plane, and their responses were pooled over the region."
        )

    def _resegmentation(self) -> str:
        low, high = self.resegment or (None, None)
        limits = [
            f"{word} {value:g}" for word, value in (("at least", low), ("at most", high)) if value is not None
        ]
        steps = [f"values of {listed(limits)}"] if limits else []
        if self.outlier_sigma:
            steps.append(f"values within {self.outlier_sigma:g} standard deviations of the mean")
        if not steps:
            return "The mask was not re-segmented."
        return (
            "The intensity mask, but not the morphological one, was re-segmented to "
            + ", and then to ".join(steps)
            + "."
        )

    def _scaling(self, unit: str, masked: bool, slices: int) -> str:
        scale = self.scale_for(unit, masked, slices)
        if scale == "physical":
            return f"measured in their own units ({unit})" if unit else "measured in their files' own units"
        if isinstance(scale, tuple):
            window = f"{scale[0]:g} to {scale[1]:g} {unit}".strip()
            return f"clipped to the window from {window}, which was scaled to span 0 to 255"
        span = "their 0.1 and 99.9 percentiles" if scale == "robust" else "their file's range"
        return f"scaled so that {span} spanned 0 to 255"
