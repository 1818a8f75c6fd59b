"""Writes DICOM files."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid


def dataset(pixels, photometric="MONOCHROME2", bits=None, **attributes):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    made.SOPClassUID = uid.SecondaryCaptureImageStorage
    made.set_pixel_data(np.ascontiguousarray(pixels), photometric, bits or 8 * pixels.itemsize)
    made.update(attributes)
    return made


def item(**attributes):
    made = Dataset()
    made.update(attributes)
    return made


def write(path, made):
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return path
