"""What is recorded of an image besides its features."""

from dataclasses import dataclass

from radloom.images.image import Image
from radloom.images.orientation import slice_gap


@dataclass(slots=True)
class Facts:
    """About the file, and what was done to it. These are columns of samples.csv."""

    format: str
    width: int
    height: int
    slices: int
    bits: int
    spacing_mm: float | None
    colour: bool
    scout: bool
    blank: bool
    flipped: bool
    intensity_unit: str = ""  # of the file's values, if it is a CT or a PET
    slice_mm: float | None = None  # from one slice of a volume to the next


def kind_of_image(image: Image, by_unit: bool, in_3d: bool = False) -> str:
    """Images of one kind take one route through preprocessing and the families.

    `by_unit` says whether the settings let an image's unit choose its scale.
    """
    if in_3d:
        return f"3D volume in {'millimetres' if slice_gap(image) else 'pixels'}"
    down, across = image.pixel_size
    if image.is_physical and by_unit:
        grid = "physical units"
    elif down != across:
        grid = "oblong millimetres"
    else:
        grid = "square millimetres" if image.spacing else "pixels"
    return f"{'volume' if len(image.values) > 1 else 'picture'} in {grid}"
