"""PGM and its relatives, at their own depth. Pillow would rescale and round a 10- or 12-bit file."""

import io

import netpbmfile

from radloom.images.image import Image, check_size, from_samples


def read(data: bytes) -> Image:
    with netpbmfile.NetpbmFile(io.BytesIO(data)) as file:
        check_size(file.height, file.width)
        samples = file.asarray().reshape(-1, file.height, file.width, file.depth)
        image = from_samples(samples, "PGM", int(file.maxval).bit_length())
        image.encoding.nominal = (0, file.maxval)
        if file.magicnumber in ("P1", "P4"):  # in a bitmap, 1 is black
            image.values = 1 - image.values
    return image
