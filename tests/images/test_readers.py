"""Every codec, frame, channel and resolution level is read as what it is."""

import io
import sys
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import dcmwrite, pixels, uid
from pydicom.encaps import encapsulate

import radloom
from radloom import measure
from radloom.digests import file_sha256
from radloom.errors import BadImage
from radloom.images.readers import raster
from radloom.settings import load
from support import dicom, pictures
from support.cohorts import disc, texture
from support.running import call

STACK = np.stack([texture(at, (40, 56)) for at in range(5)])
GREY, COLOUR = STACK[0], np.dstack(STACK[:3])
DEEP, SIGNED = GREY.astype(np.uint16) * 16, GREY.astype(np.int16) * 16 - 2000
TWOS_COMPLEMENT = SIGNED.view(np.uint16) & 0xFFF
YBR = pixels.convert_color_space(COLOUR, "RGB", "YBR_FULL")


def encapsulated(syntax, streams, values, photometric="MONOCHROME2", bits=None):
    made = dicom.dataset(values, photometric, bits)
    made.PixelData = encapsulate([bytes(stream) for stream in streams])
    made["PixelData"].VR, made["PixelData"].is_undefined_length = "OB", True
    made.file_meta.TransferSyntaxUID = uid.UID(f"1.2.840.10008.1.2.{syntax}")
    made.preamble = bytes(128)
    dcmwrite("x.dcm", made, implicit_vr=False, little_endian=True, force_encoding=True)
    return "x.dcm"


def j2k(values, **options):
    return imagecodecs.jpeg2k_encode(values, codecformat="j2k", reversible=True, **options)


def without_colour_marker(stream):
    """As scanners write RGB: no Adobe segment, and components that are numbered, not named."""
    start = stream.index(b"\xff\xee")
    stream = stream[:start] + stream[start + 16 :]
    stream = stream.replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0")
    return stream.replace(b"\x03R\0G\0B\0", b"\x03\1\0\2\0\3\0")


AS_RGB = {"colorspace": "RGB", "outcolorspace": "RGB"}
UNMARKED = without_colour_marker(imagecodecs.jpeg8_encode(COLOUR, 100, **AS_RGB))
# The syntax, the stream, the values and their header, and the error allowed.
CODECS = {
    "jpeg 12-bit": (
        "4.51",
        imagecodecs.jpeg8_encode(DEEP, 100, bitspersample=12),
        DEEP,
        "MONOCHROME2",
        12,
        3,
    ),
    "jpeg ybr": ("4.50", imagecodecs.jpeg8_encode(COLOUR, 100, subsampling="444"), COLOUR, "YBR_FULL", 8, 4),
    "jpeg rgb": (
        "4.50",
        UNMARKED,
        COLOUR,
        "RGB",
        8,
        2,
    ),
    "jpeg rgb, with a short Adobe segment": (
        "4.50",
        UNMARKED[:2] + b"\xff\xee\0\x0cAdobe" + bytes(5) + UNMARKED[2:],
        COLOUR,
        "RGB",
        8,
        2,
    ),
    "jpeg lossless signed": (
        "4.70",
        imagecodecs.ljpeg_encode(TWOS_COMPLEMENT, bitspersample=12),
        SIGNED,
        "MONOCHROME2",
        12,
        0,
    ),
    "jpeg lossless rgb": (
        "4.57",
        imagecodecs.jpeg8_encode(COLOUR, lossless=True, **AS_RGB),
        COLOUR,
        "RGB",
        8,
        0,
    ),
    "jpeg-ls 7-bit": ("4.80", imagecodecs.jpegls_encode(GREY // 2), GREY // 2, "MONOCHROME2", 7, 0),
    "jpeg-ls signed": (
        "4.80",
        imagecodecs.jpegls_encode(SIGNED.view(np.uint16)),
        SIGNED,
        "MONOCHROME2",
        16,
        0,
    ),
    "jpeg-ls 8 in 16 bits": (
        "4.80",
        imagecodecs.jpegls_encode(GREY),
        GREY.astype(np.uint16),
        "MONOCHROME2",
        8,
        0,
    ),
    "jpeg-ls ybr": ("4.80", imagecodecs.jpegls_encode(YBR), COLOUR, "YBR_FULL", 8, 1),
    "jpeg 2000 signed": ("4.90", j2k(SIGNED), SIGNED, "MONOCHROME2", 16, 0),
    "jpeg 2000 signed as unsigned": (
        "4.90",
        j2k(TWOS_COMPLEMENT, bitspersample=12),
        SIGNED,
        "MONOCHROME2",
        12,
        0,
    ),
    "htj2k": ("4.201", imagecodecs.htj2k_encode(DEEP, reversible=True), DEEP, "MONOCHROME2", 12, 0),
    "jpeg xl": ("4.110", imagecodecs.jpegxl_encode(DEEP, lossless=True), DEEP, "MONOCHROME2", 12, 0),
    "deflated frames": ("8.1", zlib.compress(SIGNED.tobytes(), wbits=-15), SIGNED, "MONOCHROME2", 16, 0),
}


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_gives_the_stored_values(codec):
    syntax, stream, values, photometric, bits, error = CODECS[codec]
    found = measure.read(encapsulated(syntax, [stream], values, photometric, bits)).values[0]
    assert np.abs(found.astype(int) - values).max() <= error


def test_compressed_frames_need_none_of_pydicoms_plugins():
    encapsulated("4.80", map(imagecodecs.jpegls_encode, STACK), STACK)
    program = """
import sys
sys.modules.update(dict.fromkeys(["gdcm", "pylibjpeg", "jpeg_ls"]))
from radloom.measure import read
print(read("x.dcm").values.sum(axis=(1, 2)).tolist())
"""
    assert call(sys.executable, "-c", program).strip() == str(STACK.sum(axis=(1, 2)).tolist())


def channel(path, number):
    settings = load({"preprocess": {"channel": number, "intensity": "nominal", "size": "native"}})
    return measure.prepare(path, [], settings).image.values


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_tiffs_channels_are_neither_slices_nor_colours(count, kind):
    values = np.stack([STACK[:count], STACK[:count] // 2])
    for stack, axes in ((values, "ZCYX"), (values[0], "CYX")):
        tifffile.imwrite("x.tif", stack, photometric="minisblack", metadata={"axes": axes}, **{kind: True})
        assert np.array_equal(channel("x.tif", count - 1).squeeze(), stack[..., -1, :, :])
    with pytest.raises(BadImage, match=f"{count} channels that are not colours; choose one"):
        channel("x.tif", None)
    with pytest.raises(BadImage, match=f"no channel {count}"):
        channel("x.tif", count)


@pytest.mark.parametrize("count", [2, 4, 5])
def test_extra_samples_are_channels_and_not_alpha(count):
    values = np.dstack(STACK[:count])
    extra = ["unspecified"] * (count - 1)
    tifffile.imwrite("x.tif", values, photometric="minisblack", planarconfig="contig", extrasamples=extra)
    assert (channel("x.tif", count - 1) == STACK[count - 1]).all()
    assert (channel(values[..., :2], 1) == STACK[1]).all()


@pytest.mark.parametrize("layout", ["subifds", "pages", "preview first", "appended"])
def test_a_tiff_gives_all_of_its_slices_at_full_resolution(layout):
    with tifffile.TiffWriter("x.tif") as file:
        if layout == "preview first":
            file.write(GREY[::4, ::4], subfiletype=1, metadata=None)
        if layout in ("appended", "preview first"):
            for plane in STACK:
                file.write(plane, metadata={} if layout == "appended" else None)
        else:
            file.write(STACK, subifds=int(layout == "subifds"))
            file.write(STACK[:, ::2, ::2], subfiletype=1)
    assert np.array_equal(measure.read("x.tif").values, STACK)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True}, {"imagej": True, "truncate": True}]
)
def test_a_tiff_that_has_lost_pages_is_refused(options):
    tifffile.imwrite("x.tif", STACK, metadata={"axes": "ZYX"}, **options)
    whole = Path("x.tif").read_bytes()
    Path("cut.tif").write_bytes(whole[: len(whole) * 6 // 10])
    assert np.array_equal(measure.read("x.tif").values, STACK)
    with pytest.raises(BadImage, match="truncated"):
        measure.read("cut.tif")


def test_a_tiffs_axes_may_come_in_any_order():
    for count, metadata in ((5, {"axes": "YXC"}), (2, {})):
        tifffile.imwrite("x.tif", np.dstack(STACK[:count]), metadata=metadata)
        assert (channel("x.tif", 1) == STACK[1]).all()
    tifffile.imwrite("x.tif", np.dstack(STACK), metadata={"axes": "YXZ"})
    assert np.array_equal(measure.read("x.tif").values, STACK)


def test_a_tiff_of_several_pictures_or_volumes_is_refused():
    tifffile.imwrite("time.tif", np.stack([STACK] * 2), imagej=True, metadata={"axes": "TZYX"})
    for name, second, options in (("sizes", GREY[::2, ::2], {}), ("scenes", STACK[1], {"ome": True})):
        with tifffile.TiffWriter(f"{name}.tif", **options) as file:
            file.write(GREY)
            file.write(second)
    for name, cause in (("time", "several volumes"), ("sizes", "differ in size"), ("scenes", "2 separate")):
        with pytest.raises(BadImage, match=cause):
            measure.read(f"{name}.tif")


@pytest.mark.parametrize(
    ("suffix", "options", "error"),
    [("png", {}, 0), ("gif", {}, 0), ("webp", {"lossless": True}, 0), ("mpo", {"quality": 100}, 2)],
)
def test_the_frames_of_an_animation_are_slices(suffix, options, error):
    first, *rest = map(Image.fromarray, STACK[:3])
    first.save(path := f"x.{suffix}", save_all=True, append_images=rest, **options)
    for source in (path, Image.open(path)):
        assert channel(source, None) == pytest.approx(STACK[:3], abs=error)


def test_deep_frames_are_kept_and_posters_and_previews_are_not():
    Path("deep.png").write_bytes(imagecodecs.apng_encode(STACK.astype(np.uint16) * 200, photometric="gray"))
    assert np.array_equal(measure.read("deep.png").values, STACK.astype(np.uint16) * 200)
    first, *rest = map(Image.fromarray, STACK)
    first.save("poster.png", save_all=True, append_images=rest, default_image=True)
    assert np.array_equal(measure.read("poster.png").values, STACK[1:])
    first.save("photo.mpo", save_all=True, append_images=[first.reduce(2)])
    whole = Path("photo.mpo").read_bytes()
    Path("stripped.jpg").write_bytes(whole[: whole.rindex(b"\xff\xd8")])
    assert measure.read("photo.mpo").shape == measure.read("stripped.jpg").shape == (1, *GREY.shape)


def test_a_pillow_image_gives_what_its_file_would(tmp_path):
    Path("deep.png").write_bytes(imagecodecs.png_encode(COLOUR.astype(np.uint16) * 3))
    tifffile.imwrite("scaled.tif", DEEP, resolution=(50, 25), resolutionunit="centimeter")
    turned = [pictures.tagged(tmp_path / f"turned.{suffix}", GREY, 6) for suffix in ("png", "tif")]
    for path in ("deep.png", "scaled.tif", *turned):
        loaded, expected = Image.open(path), radloom.extract(path)
        loaded.load()
        for picture in (Image.open(path), Image.open(io.BytesIO(Path(path).read_bytes())), loaded):
            assert radloom.extract(picture) == expected
    for values in (GREY, DEEP, COLOUR, GREY / np.float32(7)):
        assert radloom.extract(Image.fromarray(values)) == radloom.extract(values)
    Image.fromarray(GREY).save("edited.png")
    edited = Image.open("edited.png")
    edited.paste(0, (0, 0, 20, 20))
    assert radloom.extract(edited) == radloom.extract(np.asarray(edited)) != radloom.extract(GREY)


def test_a_nibabel_image_gives_what_its_file_would(tmp_path):
    path = pictures.nifti(tmp_path / "x.nii.gz", STACK, order=(1, 0, 2), flips=(-1, 1, -1))
    mask = pictures.nifti(tmp_path / "m.nii", np.uint8(disc((20, 20), 8)), pictures.on_grid((2, 5, 9)))
    loaded, expected = nibabel.load(path), radloom.extract(path, mask)
    made = [
        kind(np.asarray(loaded.dataobj), loaded.affine) for kind in (nibabel.Nifti2Image, nibabel.MGHImage)
    ]
    for image in (loaded, *made):
        assert radloom.extract(image, nibabel.load(mask)) == expected


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (OSError("out of memory when reading image file"), "not enough memory"),
        (ImportError("no libpng"), "a library is missing"),
    ],
)
def test_a_failure_of_the_machine_names_the_file_and_is_no_bad_image(failure, cause, monkeypatch):
    def fail(_):
        raise failure

    monkeypatch.setattr(raster, "from_pillow", fail)
    Image.fromarray(GREY).save("x.png")
    for image, masks in ((measure.Hashed("x.png", file_sha256(Path("x.png"))), []), (GREY, ["x.png"])):
        with pytest.raises(radloom.RadloomError, match=f"^x.png: .*{cause}") as caught:
            measure.prepare(image, masks, load({}))
        assert not isinstance(caught.value, BadImage)


def test_a_missing_codec_is_no_bad_image():
    with pytest.raises(radloom.RadloomError, match=r"^x.dcm: it needs a codec for MPEG2") as caught:
        radloom.extract(encapsulated("4.100", [b"\0\0"], GREY))
    assert not isinstance(caught.value, BadImage)
