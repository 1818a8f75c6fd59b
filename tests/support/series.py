"""Writes DICOM series and their outlines, as scanners and planning systems do."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path

import nibabel
import nrrd
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from scipy import ndimage
from skimage.measure import find_contours

from radloom import measure
from radloom.images.regions import region
from radloom.settings import load
from support import dicom
from support.dicom import item

TO_LPS = np.array([-1, -1, 1])
# From (slice, row, column) to RAS millimetres.
AXIAL = np.array([[0, 0, -0.8, 21.5], [0, -0.8, 0, 33.25], [2.5, 0, 0, -60], [0, 0, 0, 1]])
SHAPE = (10, 26, 30)
CLASSES = {
    "CT": uid.CTImageStorage,
    "MR": uid.MRImageStorage,
    "PT": uid.PositronEmissionTomographyImageStorage,
}


def scan(seed=0, shape=SHAPE, contrast=60):
    """A textured CT in HU, and the mask of a lesion that has no symmetry."""
    random = np.random.default_rng(seed)
    z, y, x = (index / size for index, size in zip(np.indices(shape), shape, strict=True))
    mask = ((z - 0.45) / 0.3) ** 2 + ((y - 0.45) / 0.3) ** 2 + ((x - 0.3 - 0.4 * z) / 0.22) ** 2 < 1
    values = 400 * ndimage.gaussian_filter(random.normal(size=shape), 1) + contrast * mask
    return np.rint(values).astype(np.int16), mask


def new_uid(*words):
    return uid.generate_uid(entropy_srcs=list(map(str, words)))


def decimals(numbers):
    return [f"{number:.9g}" for number in np.ravel(numbers)]


def in_space(affine, points):
    """From indices to DICOM's coordinates."""
    return (np.asarray(points, float) @ affine[:3, :3].T + affine[:3, 3]) * TO_LPS


def orientation(affine):
    down, across = (affine[:3, axis] * TO_LPS for axis in (1, 2))
    sizes = np.linalg.norm([down, across], axis=1)
    return decimals([across / sizes[1], down / sizes[0]]), decimals(sizes)


@dataclass
class Series:
    """`heights` are its slices' places along the affine's first axis."""

    values: np.ndarray
    affine: np.ndarray = field(default_factory=AXIAL.copy)
    patient: str = "P1"
    name: str = "Venous"
    modality: str = "CT"
    heights: list | None = None

    @property
    def places(self):
        return list(range(len(self.values))) if self.heights is None else self.heights

    @property
    def uid(self):
        return new_uid(self.patient, self.name)

    @property
    def shared(self):
        return {
            "PatientID": self.patient,
            "StudyInstanceUID": new_uid(self.patient, "study"),
            "FrameOfReferenceUID": new_uid(self.patient, "space"),
        }

    def slices(self, **attributes):
        """Stored from -1024. An attribute that is a function is given the slice's number."""
        cosines, spacing = orientation(self.affine)
        for at, (plane, height) in enumerate(zip(self.values, self.places, strict=True)):
            made = dicom.dataset(
                (plane + 1024).astype(np.uint16),
                **self.shared,
                Modality=self.modality,
                SOPClassUID=CLASSES[self.modality],
                SOPInstanceUID=new_uid(self.uid, at),
                SeriesInstanceUID=self.uid,
                SeriesDescription=self.name,
                ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
                InstanceNumber=7 * at % 11,
                ImagePositionPatient=decimals(in_space(self.affine, [height, 0, 0])),
                ImageOrientationPatient=cosines,
                PixelSpacing=spacing,
                SliceThickness=f"{np.linalg.norm(self.affine[:3, 0]):.6g}",
                RescaleIntercept=-1024,
                RescaleSlope=1,
            )
            made.update({key: value(at) if callable(value) else value for key, value in attributes.items()})
            yield made

    def write(self, folder, names=None, without=(), **attributes):
        for at, made in enumerate(self.slices(**attributes)):
            if at not in without:
                dicom.write(Path(folder, names(at) if names else f"IM{at:03}"), made)
        return Path(folder)

    def enhanced(self, path, order=None, each=lambda at: {}, **attributes):
        """As one file. `each` gives a frame's further functional groups."""
        order = list(range(len(self.values)) if order is None else order)
        cosines, spacing = orientation(self.affine)
        made = dicom.dataset(
            (self.values[order] + 1024).astype(np.uint16),
            **self.shared,
            Modality=self.modality,
            SOPClassUID=uid.EnhancedCTImageStorage,
            SeriesInstanceUID=self.uid,
            SharedFunctionalGroupsSequence=[
                item(
                    PixelMeasuresSequence=[item(PixelSpacing=spacing)],
                    PlaneOrientationSequence=[item(ImageOrientationPatient=cosines)],
                    PixelValueTransformationSequence=[item(RescaleIntercept=-1024, RescaleSlope=1)],
                )
            ],
            PerFrameFunctionalGroupsSequence=[item(**self._position(at), **each(at)) for at in order],
            **attributes,
        )
        return dicom.write(Path(path), made)

    def _position(self, at):
        origin = decimals(in_space(self.affine, [self.places[at], 0, 0]))
        return {"PlanePositionSequence": [item(ImagePositionPatient=origin)]}

    def contours(self, mask):
        """Around each part and each hole of each slice, in DICOM's coordinates."""
        return [
            in_space(self.affine, np.column_stack([np.full(len(line) - 1, height), line[:-1] - 1]))
            for plane, height in zip(mask, self.places, strict=True)
            for line in find_contours(np.pad(plane, 1), 0.5)
        ]

    def rtstruct(self, path, structures, kind="CLOSED_PLANAR", **attributes):
        """`structures` has each one's mask or contours, by name."""
        image = item(
            ReferencedSOPClassUID=CLASSES[self.modality], ReferencedSOPInstanceUID=new_uid(self.uid, 0)
        )
        study = item(
            RTReferencedSeriesSequence=[item(SeriesInstanceUID=self.uid, ContourImageSequence=[image])]
        )
        space = self.shared["FrameOfReferenceUID"]
        made = without_pixels(
            uid.RTStructureSetStorage,
            Modality="RTSTRUCT",
            PatientID=self.patient,
            StudyInstanceUID=self.shared["StudyInstanceUID"],
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                item(ROINumber=at, ROIName=name) for at, name in enumerate(structures, 1)
            ],
            ROIContourSequence=[
                item(
                    ReferencedROINumber=at,
                    ContourSequence=[
                        item(
                            ContourGeometricType=kind if len(points) > 1 else "POINT",
                            ContourData=decimals(points),
                        )
                        for points in (drawn if isinstance(drawn, list) else self.contours(drawn))
                    ],
                )
                for at, drawn in enumerate(structures.values(), 1)
            ],
        )
        made.update(attributes)
        return dicom.write(Path(path), made)

    def seg(self, path, segments, kind="BINARY"):
        """Empty frames are left out, and the others run downwards."""
        masks = list(segments.values())
        if kind == "LABELMAP":
            masks = [sum(number * mask for number, mask in enumerate(masks, 1))]
        frames = [
            (number, at)
            for number, mask in enumerate(masks, 1)
            for at in range(len(mask))[::-1]
            if mask[at].any()
        ]
        stack = np.stack([masks[number - 1][at] for number, at in frames])
        if kind == "FRACTIONAL":
            stack = np.where(stack, 140, 110)
        cosines, spacing = orientation(self.affine)
        thickness = f"{np.linalg.norm(self.affine[:3, 0]):.6g}"
        made = dicom.dataset(
            stack.astype(np.uint8),
            **self.shared,
            Modality="SEG",
            SOPClassUID=uid.SegmentationStorage,
            SegmentationType=kind,
            MaximumFractionalValue=255,
            ReferencedSeriesSequence=[item(SeriesInstanceUID=self.uid)],
            SegmentSequence=[
                item(SegmentNumber=at, SegmentLabel=name) for at, name in enumerate(segments, 1)
            ],
            SharedFunctionalGroupsSequence=[
                item(
                    PixelMeasuresSequence=[item(PixelSpacing=spacing, SliceThickness=thickness)],
                    PlaneOrientationSequence=[item(ImageOrientationPatient=cosines)],
                )
            ],
            PerFrameFunctionalGroupsSequence=[
                item(
                    **self._position(at), SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)]
                )
                for number, at in frames
            ],
        )
        if kind == "BINARY":
            packed = np.packbits(stack, bitorder="little").tobytes()
            made.update(
                {
                    "BitsAllocated": 1,
                    "BitsStored": 1,
                    "HighBit": 0,
                    "PixelData": packed + bytes(len(packed) % 2),
                }
            )
        return dicom.write(Path(path), made)


def without_pixels(sop_class, **attributes):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    made.update({"SOPClassUID": sop_class, "SOPInstanceUID": new_uid(attributes), **attributes})
    return made


def metaimage(path, values, affine, compressed=False):
    """An .mha file, or an .mhd with its voxels beside it."""
    path, steps = Path(path), (affine[:3, 2::-1] * TO_LPS[:, None]).T
    sizes, data = np.linalg.norm(steps, axis=1), np.ascontiguousarray(values, "<i2").tobytes()
    beside = path.with_suffix(".zraw" if compressed else ".raw") if path.suffix == ".mhd" else None
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "CompressedData": compressed,
        "TransformMatrix": " ".join(decimals(steps / sizes[:, None])),
        "Offset": " ".join(decimals(affine[:3, 3] * TO_LPS)),
        "AnatomicalOrientation": "RAI",
        "ElementSpacing": " ".join(decimals(sizes)),
        "DimSize": " ".join(map(str, values.shape[::-1])),
        "ElementType": "MET_SHORT",
        "ElementDataFile": beside.name if beside else "LOCAL",
    }
    header, data = (
        "".join(f"{key} = {value}\n" for key, value in fields.items()).encode(),
        zlib.compress(data) if compressed else data,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header if beside else header + data)
    if beside:
        beside.write_bytes(data)
    return path


def nrrd_file(path, values, affine, space="left-posterior-superior", **fields):
    """A further first axis of `values` holds layers."""
    signs = TO_LPS if space.startswith("left") else np.ones(3)
    steps, layered = (affine[:3, 2::-1] * signs[:, None]).T, values.ndim == 4
    header = {
        "space": space,
        "space directions": np.vstack([np.full(3, np.nan), steps]) if layered else steps,
        "space origin": affine[:3, 3] * signs,
        "kinds": ["list"] * layered + ["domain"] * 3,
    }
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nrrd.write(
        str(path), np.moveaxis(values.T, -1, 0) if layered else values.T, header | fields, compression_level=1
    )
    return Path(path)


def loaded(image, mask=None, **settings):
    """The volume as it reaches preprocessing, and the region on its grid."""
    checked = load(settings)
    volume, masks = measure.load(image, [] if mask is None else [mask], checked)
    return volume, region(volume, masks, checked.mask_label) if masks else None


def arranged(volume, affine, stack=None):
    """Its values, or a stack on its grid, on the grid of `affine`. Each voxel must fall on one of that."""
    indices = np.indices(volume.shape).reshape(3, -1).T
    places = nibabel.affines.apply_affine(np.linalg.inv(affine) @ volume.affine, indices)
    whole = np.rint(places).astype(int)
    assert np.abs(places - whole).max() < 5e-3 and not whole.min(axis=0).any()
    stack = volume.values if stack is None else stack
    result = np.zeros(whole.max(axis=0) + 1, stack.dtype)
    assert result.size == stack.size
    result[tuple(whole.T)] = stack.ravel()
    return result
