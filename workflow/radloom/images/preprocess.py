"""From a file's image to the working image. An image's result never depends on other images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.images import enhancement, intensity, orientation, planar, regions, surroundings, volumes
from radloom.images.boxes import Box
from radloom.images.facts import Facts, kind_of_image
from radloom.images.image import ARBITRARY, GREY_LEVELS, Image
from radloom.images.padding import filled, with_missing
from radloom.images.settings import PreprocessSettings
from radloom.images.shrinking import resize
from radloom.images.structures import Label, Mask
from radloom.images.working import Scope, Working

THUMBNAIL = 32

Watch = Callable[[str, Array, Array | None], None]


@dataclass(eq=False)
class Preprocessed:
    image: Image  # the working image, in float32
    mask: Array | None  # on its grid
    facts: Facts
    kind: str
    source: Image  # as it was read
    halfway: Image  # the whole middle slice, before flipping and filtering
    picture: Image | None  # a 2D image without a mask, before resizing too

    @property
    def middle(self) -> Array:
        """That slice in grey levels."""
        return np.asarray(intensity.for_display(_finite(self.halfway))[0])

    @property
    def thumbnail(self) -> bytes:
        """By which copies are recognised."""
        small = resize(_finite(self.halfway).values[0], (THUMBNAIL, THUMBNAIL), reducing_gap=4)
        low, high = small.min(), small.max()
        flat = 4e-6 * max(high, -low) if self.halfway.is_physical else 1e-3
        stretch = 255 / (high - low) if high - low > flat else 0
        return bytes(np.rint((small - low) * stretch).astype(np.uint8).tobytes())


@dataclass
class _Made:
    """What either route gives: slice by slice, or as a volume."""

    image: Image
    mask: Array | None
    halfway: Image
    colour: bool
    blank: bool
    flipped: bool
    picture: Image | None = None


def preprocess(
    source: Image,
    masks: Sequence[Mask],
    settings: PreprocessSettings,
    mask_label: Label = None,
    watch: Watch | None = None,
) -> Preprocessed:
    """Run each step in order. `watch` sees the step's name, and the grey levels and mask after it."""
    return preprocess_region(
        source, regions.region(source, masks, mask_label) if masks else None, settings, watch
    )


def preprocess_region(
    source: Image, mask: Array | None, settings: PreprocessSettings, watch: Watch | None = None
) -> Preprocessed:
    """`mask` is on the image's grid."""
    if mask is None and (settings.resegment or settings.outlier_sigma):
        raise BadImage("it has no mask, which preprocess.resegment and preprocess.outlier_sigma need")
    in_3d = settings.in_3d(len(source.values), masked=mask is not None)
    upright = source
    if in_3d:
        turn = orientation.acquired_turn(source)
        upright = orientation.turned(source, turn)
        mask = mask if mask is None or upright is source else turn.apply(mask)
    if in_3d and mask is not None:
        made = _as_a_volume(upright, mask, settings, watch)
    else:
        made = _slice_by_slice(upright, mask, settings, watch)

    lowest, highest = settings.resegment or (None, None)
    image = Working.of(made.image, Scope(in_3d, lowest, highest, settings.outlier_sigma))
    image.values = np.ascontiguousarray(image.values)
    if settings.lengths == "pixels" and image.spacing:
        image.geometry = "aspect"
    slices, height, width = upright.shape
    facts = Facts(
        format=source.encoding.format,
        width=width,
        height=height,
        slices=slices,
        bits=source.encoding.bits,
        spacing_mm=upright.spacing[1] if upright.spacing else None,
        colour=made.colour,
        scout=source.encoding.scout,
        blank=made.blank,
        flipped=made.flipped,
        intensity_unit=source.unit,
        slice_mm=orientation.slice_gap(upright) if in_3d or slices > 1 else None,
    )
    kind = kind_of_image(source, settings.intensity == "auto", in_3d)
    mask = None if made.mask is None else np.ascontiguousarray(made.mask)
    return Preprocessed(image, mask, facts, kind, source, made.halfway, made.picture)


def _slice_by_slice(
    source: Image, mask: Array | None, settings: PreprocessSettings, watch: Watch | None
) -> _Made:
    kept = _slices(len(source.values), mask, settings.slices)
    chosen = source.take_slices(kept.start, kept.stop)
    mask, padding = (None if stack is None else stack[kept] for stack in (mask, source.encoding.padding))
    if mask is not None and len(mask) < len(source.values) and not mask.any():
        raise EmptyMask("its mask is empty in the chosen slice")
    grey, colour = intensity.to_grey(chosen, settings.one_channel)
    grey, padding = with_missing(grey, padding, mask)
    scale = settings.scale_for(source.unit, mask is not None, len(source.values))
    if scale == "physical":
        values, unit = intensity.physical(grey, source, padding, mask), source.unit or ARBITRARY
    else:
        values, unit = intensity.scale(grey, source.encoding, padding, scale), GREY_LEVELS
    image = Image(values, chosen.affine, chosen.geometry, unit)
    picture = replace(image) if mask is None and len(source.values) == 1 else None
    _show(watch, "scaled", image, mask)

    shape = planar.resized_shape(image, settings, masked=mask is not None)
    if shape != image.shape[1:]:
        image, mask = planar.resized(image, mask, shape, settings.interpolation)
        _show(watch, "resized", image, mask)
    halfway = _halfway(image)

    flipped = settings.flip and planar.right_is_brighter(image.values)
    if flipped:
        image, mask = planar.mirrored(image, mask)
    if settings.flip:
        _show(watch, "flipped", image, mask)
    if image.is_physical and mask is not None:
        image, mask = surroundings.isolate(image, mask)
        _show(watch, "cropped", image, mask)
    _filter(image, mask, settings, watch)
    return _Made(image, mask, halfway, colour, _is_flat(grey), flipped, picture)


def _as_a_volume(source: Image, mask: Array, settings: PreprocessSettings, watch: Watch | None) -> _Made:
    """In its own units, only the voxels around the region are looked at."""
    grey, colour = intensity.to_grey(source, settings.one_channel)
    whole, declared = Image(grey, source.affine, source.geometry, ARBITRARY), source.encoding.padding
    scale = settings.scale_for(source.unit, True, len(source.values))
    if scale == "physical":
        whole.unit = source.unit or ARBITRARY

        def read(box: Box) -> Array:
            padding = None if declared is None else declared[box]
            return intensity.physical(filled(grey[box], mask[box]), source, padding, mask[box])

    else:
        finite, padding = with_missing(grey, declared, mask)
        whole.values, whole.unit = intensity.scale(finite, source.encoding, padding, scale), GREY_LEVELS

        def read(box: Box) -> Array:
            return whole.values[box]

    if watch:
        at = int(mask.sum(axis=(1, 2)).argmax())
        _show(watch, "as read", _finite(whole.take_slices(at, at + 1)), mask[at : at + 1])
    halfway = _halfway(whole)
    _filter(whole, mask, settings, watch)
    image, inside = volumes.resample(source, mask, settings, read, whole.unit)
    _show(watch, "resampled", image, inside)
    flipped = settings.flip and planar.right_is_brighter(_finite(whole).values)
    if flipped:
        image, mirrored = planar.mirrored(image, inside)
        assert mirrored is not None
        inside = mirrored
    if settings.flip:
        _show(watch, "flipped", image, inside)
    blank = _is_flat(image.values) and _is_flat(grey)
    return _Made(image, inside, halfway, colour, blank, flipped)


def _is_flat(values: Array) -> bool:
    """Most images are told by their middle row alone."""
    row = values[len(values) // 2, values.shape[1] // 2]
    return bool(row.min() == row.max() and values.min() == values.max())


def _filter(image: Image, mask: Array | None, settings: PreprocessSettings, watch: Watch | None) -> None:
    if settings.enhance:
        image.values = np.stack([enhancement.enhance(plane, settings.enhancement) for plane in image.values])
        _show(watch, "enhanced", image, mask)
    if settings.equalize:
        image.values = enhancement.equalize(image.values)
        _show(watch, "equalised", image, mask)


def _show(watch: Watch | None, step: str, image: Image, mask: Array | None) -> None:
    if watch:
        watch(step, intensity.for_display(image), mask)


def _halfway(image: Image) -> Image:
    at = len(image.values) // 2
    return Image(image.values[at : at + 1], unit=image.unit)


def _finite(image: Image) -> Image:
    """In float32. Grey levels are so already."""
    if not image.is_physical:
        return image
    values = image.values.astype(np.float32)
    values[~np.isfinite(values)] = 0
    return Image(values, unit=image.unit)


def _slices(total: int, mask: Array | None, choice: str) -> slice:
    if choice not in ("middle", "largest") or total == 1:
        return slice(0, total)
    if choice == "middle":
        return slice(total // 2, total // 2 + 1)
    if mask is None:
        raise BadImage("preprocess.slices is `largest`, which needs a mask")
    largest = int(mask.sum(axis=(1, 2)).argmax())
    return slice(largest, largest + 1)
