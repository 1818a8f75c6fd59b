"""TIFF. Pages of one size are the slices of a volume."""

import io

import numpy as np
import tifffile

from radloom.errors import BadImage
from radloom.images.image import Image, check_size, from_samples, upright

MILLIMETRES_IN = {3: 10.0, 4: 1.0, 5: 0.001}  # by ResolutionUnit. Inches are print settings, not scale


def read(data: bytes) -> Image:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        first = file.pages.first
        check_size(first.imagelength, first.imagewidth, first.imagedepth)
        pages = [page for page in file.pages if page is first or not page.is_reduced]
        check_size(first.imagelength, first.imagewidth, first.imagedepth * len(pages))
        if any(page.shaped != first.shaped for page in pages):
            raise BadImage("its pages differ in size, so they are not one volume; save each on its own")
        if first.compression not in tifffile.TIFF.DECOMPRESSORS:
            name = getattr(first.compression, "name", first.compression)
            raise BadImage(f"it needs the {name} codec, which imagecodecs does not provide")
        # A page is (planes, depth, rows, columns, interleaved channels).
        stacked = np.concatenate([page.asarray(squeeze=False) for page in pages], axis=1)
        samples = np.moveaxis(stacked, 0, -1).reshape(*stacked.shape[1:4], -1)
        orientation = first.tags.valueof("Orientation", 1)
        samples, indices, bits = upright(samples, orientation), None, first.bitspersample

        if first.photometric == tifffile.PHOTOMETRIC.PALETTE:
            indices = samples[..., 0].astype(np.uint16)
            # The standard asks for 16-bit colours, but most writers start from 8 bits.
            palette = first.colormap.T
            samples, bits = (palette >> 8 if palette.max() > 255 else palette)[indices], 8
        elif first.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            full = 2**bits - 1
            samples = np.rint((full - samples[..., :3]) * (1 - samples[..., 3:4] / full)).astype(
                samples.dtype
            )
        elif first.photometric == tifffile.PHOTOMETRIC.YCBCR and first.compression not in (6, 7):
            samples = samples[..., :1]  # luminance; JPEG decoding has already made RGB
        image = from_samples(samples, "TIFF", bits)
        image.encoding.indices = indices
        image.encoding.inverted = first.photometric == tifffile.PHOTOMETRIC.MINISWHITE
        if first.resolutionunit in MILLIMETRES_IN and all(first.resolution):
            across, down = (MILLIMETRES_IN[first.resolutionunit] / density for density in first.resolution)
            image.set_spacing(*((across, down) if orientation > 4 else (down, across)))
    return image
