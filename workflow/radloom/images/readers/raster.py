"""PNG, JPEG, BMP, GIF and WebP."""

import io

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from radloom.errors import BadImage
from radloom.images.picture import Picture, check_size, from_samples, upright

PNG_BIT_DEPTH = 24  # the byte's offset, in the header chunk that always comes first


def read(data: bytes) -> Picture:
    try:
        image = Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        raise BadImage("it is damaged or truncated (its header cannot be read)") from None
    check_size(image.height, image.width)
    if image.format == "PNG" and data[PNG_BIT_DEPTH] == 16:
        import imagecodecs  # Pillow would cut 16-bit colour to 8 bits

        samples = imagecodecs.png_decode(data)
    elif image.mode in ("1", "L", "LA", "RGB", "RGBA"):
        samples = np.asarray(image)
    else:
        samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    name = "JPEG" if image.format == "MPO" else str(image.format)
    picture = from_samples(upright(np.atleast_3d(samples)[None], orientation), name)
    if image.mode == "P":
        picture.indices = upright(np.asarray(image)[None], orientation)
    return picture


Image.MAX_IMAGE_PIXELS = None  # check_size applies radloom's own limit, which is higher
