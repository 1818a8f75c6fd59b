"""PNG, JPEG, BMP, GIF and WebP."""

import io

import numpy as np
import PIL.Image
from PIL import ExifTags, UnidentifiedImageError

from radloom.errors import BadImage
from radloom.images.image import Image, check_size, from_samples, upright

PNG_BIT_DEPTH = 24  # the byte's offset, in the header chunk that always comes first


def read(data: bytes) -> Image:
    try:
        file = PIL.Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        raise BadImage("it is damaged or truncated (its header cannot be read)") from None
    check_size(file.height, file.width)
    if file.format == "PNG" and data[PNG_BIT_DEPTH] == 16:
        import imagecodecs  # Pillow would cut 16-bit colour to 8 bits

        samples = imagecodecs.png_decode(data)
    elif file.mode in ("1", "L", "LA", "RGB", "RGBA"):
        samples = np.asarray(file)
    else:
        samples = np.asarray(file.convert("RGBA" if file.has_transparency_data else "RGB"))
    orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
    name = "JPEG" if file.format == "MPO" else str(file.format)
    image = from_samples(upright(np.atleast_3d(samples)[None], orientation), name)
    if file.mode == "P":
        image.encoding.indices = upright(np.asarray(file)[None], orientation)
    return image


PIL.Image.MAX_IMAGE_PIXELS = None  # check_size applies radloom's own limit, which is higher
