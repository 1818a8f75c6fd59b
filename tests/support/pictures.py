"""Saves one array in the ways that programs do. Arrays are (slices, rows, columns) unless they are 2D."""

import nibabel
import numpy as np
import tifffile
from PIL import Image, ImageOps

from support import dicom

# Axial, from (slice, row, column) to RAS millimetres.
PLACE = np.array([[0, 0, -0.8, 31.3], [0, -0.8, 0, 17.9], [3, 0, 0, -42.1], [0, 0, 0, 1]])


def on_grid(origin=(0, 0, 0), steps=(1, 1, 1), place=PLACE):
    """The affine of a grid that starts at an index of another."""
    return place @ nibabel.affines.from_matvec(np.diag(np.array(steps, float)), origin)


def nifti(path, values, affine=PLACE, order=(2, 1, 0), flips=(1, 1, 1), **options):
    """Each axis is stored at the place that `order` gives, and backwards where `flips` has -1."""
    file = nibabel.Nifti1Image(np.array(values, ndmin=3), affine, **options)
    nibabel.save(file.as_reoriented(np.column_stack([order, flips])), path)
    return path


def frames(path, values, affine=PLACE, order=None, **attributes):
    """An enhanced DICOM file that holds the slices in `order`, which may leave some out."""
    values = np.array(values, ndmin=3)
    order = np.arange(len(values)) if order is None else np.array(order)
    step, down, across, first = (np.diag([-1, -1, 1]) @ affine[:3]).T
    sizes = np.linalg.norm([step, down, across], axis=1).round(6).tolist()
    cosines = np.r_[across / sizes[2], down / sizes[1]].round(7).tolist()
    shared = dicom.item(
        PixelMeasuresSequence=[dicom.item(PixelSpacing=sizes[1:], SliceThickness=sizes[0])],
        PlaneOrientationSequence=[dicom.item(ImageOrientationPatient=cosines)],
    )
    places = [dicom.item(ImagePositionPatient=(first + at * step).round(4).tolist()) for at in order]
    made = dicom.dataset(
        values[order] if len(order) > 1 else values[order[0]],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[dicom.item(PlanePositionSequence=[place]) for place in places],
        **attributes,
    )
    return dicom.write(path, made)


def stored_for(values, orientation):
    """The pixels that this orientation tag shows as `values`, by Pillow's account of the tags."""
    picture = Image.fromarray(values)
    picture.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    return np.asarray(ImageOps.exif_transpose(picture))


def tagged(path, values, orientation):
    stored = stored_for(values, orientation)
    if path.suffix == ".tif":
        tifffile.imwrite(path, stored, extratags=[(274, "H", 1, orientation, True)])
    else:
        tags = Image.Exif()
        tags[274] = orientation
        Image.fromarray(stored).save(path, exif=tags)
    return path
