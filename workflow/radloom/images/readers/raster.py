"""PNG, JPEG, BMP, GIF and WebP. The frames of an animation are the slices of a volume."""

import io
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, UnidentifiedImageError, features

from radloom.base import Array
from radloom.errors import BadImage, MissingCodec
from radloom.images.image import Image, check_size, from_samples
from radloom.images.turns import ORIENTATIONS

PNG_BIT_DEPTH = 24  # the byte's offset, in the header chunk that always comes first
PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B")
MP_ENTRIES = 0xB002  # the tag that lists a multi-picture JPEG's pictures


def read(data: bytes) -> Image:
    try:
        file = PIL.Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        if data.startswith(b"WEBP", 8) and not features.check("webp"):
            raise MissingCodec("it needs the WebP codec; install a Pillow that has it") from None
        raise BadImage("it is damaged or truncated (its header cannot be read)") from None
    if file.format != "PNG" or data[PNG_BIT_DEPTH] != 16:
        return from_pillow(file)

    import imagecodecs  # Pillow would cut 16-bit colour to 8 bits

    frames = _frames(file)
    decode = imagecodecs.apng_decode if getattr(file, "is_animated", False) else imagecodecs.png_decode
    samples = decode(data).reshape(getattr(file, "n_frames", 1), file.height, file.width, -1)
    return _upright(from_samples(samples[frames], "PNG"), file)


def from_pillow(picture: PIL.Image.Image) -> Image:
    shown, planes, indices = picture.tell(), [], []
    for frame in _frames(picture):
        picture.seek(frame)
        planes.append(np.atleast_3d(_samples(picture)))
        if picture.mode == "P":
            indices.append(np.asarray(picture))
    picture.seek(shown)
    name = "JPEG" if picture.format == "MPO" else picture.format or "Pillow"
    image = from_samples(np.stack(planes) if len(planes) > 1 else planes[0][None], name)
    if len(indices) == len(planes):
        image.encoding.stored = np.stack(indices)
    return _upright(image, picture)


def file_behind(picture: PIL.Image.Image) -> bytes | None:
    """The file that a picture was opened from, unless it has been edited. Pillow keeps only part of it."""
    if getattr(picture, "tile", None) and (stream := getattr(picture, "fp", None)):  # not yet loaded
        stream.seek(0)
        return bytes(stream.read())
    if not (name := getattr(picture, "filename", "")):
        return None
    try:
        with PIL.Image.open(name) as saved:
            saved.seek(picture.tell())
            same = np.array_equal(_samples(saved), _samples(picture))
    except OSError, EOFError:
        return None
    return Path(name).read_bytes() if same else None


def _frames(picture: PIL.Image.Image) -> list[int]:
    """All but an animation's poster, and the previews and depth maps that cameras add to a JPEG."""
    count = getattr(picture, "n_frames", 1)
    check_size(picture.height, picture.width, count)
    if picture.format != "MPO":
        return list(range(1 if count > 1 and picture.info.get("default_image") else 0, count))
    picture.seek(0)
    entries, form, kept = vars(picture)["mpinfo"][MP_ENTRIES], (picture.size, picture.mode), [0]
    for frame in range(1, count):
        is_preview = "Thumbnail" in entries[frame]["Attribute"]["MPType"]
        if not is_preview and _is_there(picture, frame) and (picture.size, picture.mode) == form:
            kept.append(frame)
    return kept


def _is_there(picture: PIL.Image.Image, frame: int) -> bool:
    """Editors strip a JPEG's further pictures, and leave their list."""
    try:
        picture.seek(frame)
    except ValueError, SyntaxError:
        return False
    return True


def _samples(picture: PIL.Image.Image) -> Array:
    # A GIF's frames differ in mode.
    if picture.format == "GIF" and getattr(picture, "is_animated", False):
        return np.asarray(picture.convert("RGBA"))
    if picture.mode in PLAIN_MODES:
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _upright(image: Image, picture: PIL.Image.Image) -> Image:
    if turn := ORIENTATIONS.get(picture.getexif().get(ExifTags.Base.Orientation, 0)):
        image.stand_upright(turn)
    return image


PIL.Image.MAX_IMAGE_PIXELS = None  # check_size applies radloom's own limit, which is higher
