"""One picture gives the same features however it was saved, and a bad file says why."""

import io
import struct
import sys
import zlib

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import radloom
from radloom.images.readers import decode
from support import dicom
from support.cohorts import disc, texture
from support.running import call

GREY = texture(0, (40, 56)).clip(50, 130)  # saturated, so that a stack of it has the same percentiles
WIDE, RGB = GREY.astype(np.uint16), np.dstack([GREY] * 3)
SETTINGS = {"preprocess": {"size": "native"}, "features": {"families": ["hist", "glcm", "dwt", "layout"]}}
AXIAL = np.diag([-1.0, -1, 1, 1])


def pillow(mode, kind, pixels=GREY, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, kind, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def raw(data):
    return lambda path: path.write_bytes(data)


def dcm(pixels, *arguments, **attributes):
    return lambda path: dicom.write(path, dicom.dataset(pixels, *arguments, **attributes))


def compressed(syntax, encode):
    def write(path):
        made = dicom.dataset(WIDE * 16, bits=12)
        if encode:
            made.PixelData, made.file_meta.TransferSyntaxUID = encapsulate([encode(WIDE * 16)]), syntax
        else:
            made.compress(syntax)
        dicom.write(path, made)

    return write


def shuffled_palette(path):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY])
    image.putpalette(np.repeat(order, 3).tobytes())
    image.save(path, "PNG")


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def big_endian(path):
    made = dicom.dataset(WIDE * 200)
    made.PixelData, made.file_meta.TransferSyntaxUID = (
        (WIDE * 200).byteswap().tobytes(),
        uid.ExplicitVRBigEndian,
    )
    pydicom.dcmwrite(path, made, enforce_file_format=True)


def dicom_palette(path):
    made = dicom.dataset(255 - GREY, "PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        made.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        made.add_new(
            f"{colour}PaletteColorLookupTableData", "OW", (np.arange(256, dtype="<u2")[::-1] * 257).tobytes()
        )
    dicom.write(path, made)


def modality_lut(path):
    table = dicom.item(ModalityLUTType="US")
    table.add_new("LUTDescriptor", "US", [256, 0, 16])
    table.add_new("LUTData", "US", list(range(255, -1, -1)))
    dcm(255 - WIDE, ModalityLUTSequence=[table])(path)


def nifti(voxels, affine):
    return raw(nibabel.Nifti1Image(voxels, affine).to_bytes())


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return raw(buffer.getvalue())


FLIPPING = [dicom.item(PixelValueTransformationSequence=[dicom.item(RescaleSlope=-1, RescaleIntercept=9)])]
FORMS = {
    **{f"png {mode}": pillow(mode, "PNG") for mode in ("L", "LA", "RGB", "RGBA")},
    "png palette": shuffled_palette,
    "png 16-bit": raw(imagecodecs.png_encode(WIDE * 257)),
    "png 10 of 16 bits": raw(imagecodecs.png_encode(WIDE * 4)),
    "png 16-bit rgb": raw(imagecodecs.png_encode(RGB.astype(np.uint16) * 3)),
    "png exif 6": pillow("L", "PNG", np.rot90(GREY), exif=exif(6)),
    "png exif 2": pillow("L", "PNG", GREY[:, ::-1], exif=exif(2)),
    "bmp": pillow("L", "BMP"),
    "pgm": pillow("L", "PPM"),
    "pgm 1023": raw(b"P5\n# scanner\n56 40\n1023\n" + (WIDE * 4).astype(">u2").tobytes()),
    "pgm 4095 text": raw(b"P2 56 40 4095\n" + " ".join(map(str, (WIDE * 16).flat)).encode()),
    "tiff cmyk": pillow("CMYK", "TIFF"),
    "tiff palette": pillow("P", "TIFF"),
    "tiff lzw": tiff(WIDE * 16, compression="lzw"),
    "tiff float": tiff(GREY.astype(np.float32) / 64),
    "tiff signed": tiff(GREY.astype(np.int16) * 9 - 1000, byteorder=">"),
    "tiff planar": tiff(np.stack([GREY] * 3), photometric="rgb", planarconfig="separate"),
    "tiff white 8": tiff(255 - GREY, photometric="miniswhite"),
    "tiff white 16": tiff(65535 - WIDE * 257, photometric="miniswhite"),
    "tiff rotated": tiff(np.rot90(GREY, -1), extratags=[(274, "H", 1, 8, True)]),
    "tiff three pages": tiff(np.stack([GREY] * 3), photometric="minisblack"),
    "dicom": dcm(GREY),
    "dicom monochrome1": dcm(4095 - WIDE * 16, "MONOCHROME1", 12),
    "dicom signed": dcm(GREY.astype(np.int16) * 8 - 900, RescaleSlope=2, RescaleIntercept=-1024),
    "dicom negative slope": dcm(255 - GREY, RescaleSlope=-1, RescaleIntercept=0),
    "dicom functional groups": dcm(255 - GREY, SharedFunctionalGroupsSequence=FLIPPING),
    "dicom modality lut": modality_lut,
    "dicom big-endian": big_endian,
    "dicom palette": dicom_palette,
    "dicom ybr": dcm(np.dstack([GREY, *[np.full_like(GREY, 128)] * 2]), "YBR_FULL"),
    "dicom frames": dcm(np.stack([GREY] * 2)),
    "dicom without preamble": lambda path: dicom.dataset(GREY).save_as(path),
    "dicom rle": compressed(uid.RLELossless, None),
    "dicom jpeg lossless": compressed(
        uid.JPEGLosslessSV1, lambda a: imagecodecs.ljpeg_encode(a, bitspersample=12)
    ),
    "dicom jpeg-ls": compressed(uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "dicom jpeg 2000": compressed(
        uid.JPEG2000Lossless, lambda a: imagecodecs.jpeg2k_encode(a, codecformat="j2k", bitspersample=12)
    ),
    "nifti lps": nifti(GREY.T[:, :, None], AXIAL),
    "nifti ras": nifti(GREY.T[::-1, ::-1, None], np.eye(4)),
    "nifti slices first": nifti(np.stack([GREY] * 2), AXIAL[:, [2, 1, 0, 3]]),
    "npy": npy(GREY / 256),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_lossless_form_gives_the_same_features(form, tmp_path):
    FORMS[form](path := tmp_path / "named wrongly.JPG")
    # Some forms repeat the picture in several slices.
    settings = SETTINGS | {"preprocess": SETTINGS.get("preprocess", {}) | {"slices": "all"}}
    assert radloom.extract(path, None, settings) == pytest.approx(
        radloom.extract(GREY, None, SETTINGS), rel=1e-6
    )


def test_colour_is_luminance_or_the_chosen_channel():
    colour = np.dstack([GREY, texture(1, GREY.shape), texture(2, GREY.shape)])
    assert radloom.extract(colour) == radloom.extract(colour @ [0.299, 0.587, 0.114])
    assert radloom.extract(colour, None, {"preprocess": {"channel": "red"}}) == radloom.extract(GREY)


def test_dicom_padding_is_background(tmp_path):
    inside = disc(GREY.shape, 19)
    for value in (-2000, 3000):
        made = dicom.dataset(np.where(inside, GREY.astype(np.int16), value))
        made.add_new("PixelPaddingValue", "SS", value)
        dicom.write(tmp_path / str(value), made)
    low, high = (radloom.extract(tmp_path / name, None, SETTINGS) for name in ("-2000", "3000"))
    assert low == high and low["hist_variance"] > 2000


def test_the_public_formats_are_read(shared):
    found = {path.name: radloom.extract(path) for path in (shared / "data/formats").iterdir()}
    encodings = [features for name, features in found.items() if name.startswith("emri_small")]
    assert len(encodings) == 5 and all(features == encodings[0] for features in encodings)
    assert all(features["hist_variance"] > 100 for features in found.values())


def cut(write, share=0.6):
    def damage(path):
        write(path)
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])

    return damage


def without_pixels(path):
    made = dicom.dataset(GREY)
    del made.PixelData
    dicom.write(path, made)


BAD = {
    "empty": (raw(b""), "empty"),
    "text": (raw(b"<html>Not found</html>"), "is not a PNG"),
    **{
        f"cut {form}": (cut(FORMS[form]), "truncated")
        for form in ("png L", "pgm", "tiff float", "dicom", "nifti lps", "npy")
    },
    "cut jpeg": (cut(pillow("L", "JPEG"), 0.8), "truncated"),
    "nan": (tiff(np.where(GREY > 100, np.nan, 1)), "NaN"),
    "no pixels": (without_pixels, "no pixels"),
    "video": (compressed(uid.MPEG2MPML, lambda _: b"\0\0"), "needs a codec for MPEG2"),
    "garbled jpeg-ls": (
        compressed(uid.JPEGLSLossless, lambda a: imagecodecs.jpegls_encode(a)[:90]),
        "damaged",
    ),
    "garbled jpeg": (compressed(uid.JPEGLosslessSV1, lambda _: b"\xff\xd8\xff\xc3" + bytes(60)), "damaged"),
    "garbled jpeg 2000": (
        compressed(uid.JPEG2000Lossless, lambda _: b"\xff\x4f\xff\x51" + bytes(60)),
        "damaged",
    ),
    "cut jpeg lossless": (
        compressed(uid.JPEGLosslessSV1, lambda a: imagecodecs.ljpeg_encode(a, bitspersample=12)[:900]),
        "damaged",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_named_with_its_cause(case, tmp_path):
    write, cause = BAD[case]
    write(path := tmp_path / "scan.png")
    with pytest.raises(radloom.RadloomError, match=f"scan.png: .*{cause}"):
        radloom.extract(path)


def test_a_huge_header_is_refused_without_decoding(tmp_path):
    png = bytearray(imagecodecs.png_encode(GREY))
    png[16:24] = struct.pack(">II", 50_000, 50_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    volume = nibabel.Nifti1Image(GREY, np.eye(4)).to_bytes()
    writers = [
        raw(png),
        raw(b"P5 50000 50000 255\n" + bytes(99)),
        raw(volume[:40] + struct.pack("<4h", 3, 4000, 4000, 4000) + volume[48:]),
        dcm(GREY, Rows=60_000, Columns=60_000),
        dcm(GREY, Rows=9000, Columns=9000, NumberOfFrames=100),
    ]
    for at, write in enumerate(writers):
        write(tmp_path / f"huge{at}")
    tiff(GREY)(tmp_path / "huge.tif")
    with tifffile.TiffFile(tmp_path / "huge.tif", mode="r+") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[name].overwrite(60_000)
    program = """
import logging, pathlib, radloom, tracemalloc
logging.disable()
radloom.extract
tracemalloc.start()
for path in pathlib.Path().glob("huge*"):
    try:
        radloom.extract(path)
    except radloom.RadloomError as error:
        print(error)
print(tracemalloc.get_traced_memory()[1])
"""
    *refusals, peak = call(sys.executable, "-c", program).splitlines()
    assert len(refusals) == 6 and all("over the limit" in line for line in refusals)
    assert int(peak) < 100e6


def test_nifti_slices_run_upwards_with_the_patients_right_on_the_left():
    voxels = np.zeros((6, 5, 4), np.uint8)
    voxels[5, 4, 3] = 9  # right, anterior, superior
    picture = decode(nibabel.Nifti1Image(voxels, np.diag([2.0, 3, 5, 1])).to_bytes())
    assert picture.values[3, 0, 0] == 9 and picture.spacing == (3, 2)
