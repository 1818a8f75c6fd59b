"""What is recorded of an image besides its features."""

from dataclasses import dataclass

from radloom.images.image import Image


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


def kind_of_image(image: Image) -> str:
    """Images of one kind take one route through preprocessing and the families."""
    if not (spacing := image.spacing):
        grid = "pixels"
    elif image.unit:
        grid = "physical units"
    else:
        grid = "square millimetres" if spacing[0] == spacing[1] else "oblong millimetres"
    return f"{'volume' if len(image.values) > 1 else 'picture'} in {grid}"
