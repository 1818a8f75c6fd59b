"""Whether a cohort with masks is one of volumes, which decides its columns before any image is measured."""

import gzip
import json
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

from radloom import measure
from radloom.cache import atomic
from radloom.cohort.case import Cohort, Scan
from radloom.digests import digest
from radloom.images.readers.files import Bundle, Hashed
from radloom.settings import Settings

MEMORY = "volumes.json"  # the answer for each image that was looked at, so that a rerun reads none


def holds_volumes(cohort: Cohort, settings: Settings, hash_of: Mapping[str, str], folder: Path) -> bool:
    if settings.preprocess.slices != "auto":
        return settings.preprocess.slices == "3d"
    try:
        known = dict(json.loads((folder / MEMORY).read_bytes()))
    except OSError, ValueError, TypeError:
        known = {}
    seen: dict[str, bool | None] = {}

    def is_volume(scan: Scan) -> bool | None:
        files = [Hashed(cohort.path_of(name), hash_of[name]) for name in scan.files_of(scan.files[0])]
        if len(files) > 2:  # more than a header and its voxels
            return True
        if _is_nifti_volume(files[0].path):
            return True
        key = digest([file.sha256 for file in files], settings.for_reading())
        source = Bundle(cohort.path_of(scan.files[0]), files) if scan.files[0] in scan.members else files[0]
        seen[key] = known[key] if key in known else measure.is_volume(source, [], settings)
        return seen[key]

    answer = measure.mostly(list(cohort.scans()), is_volume)
    if seen != known:
        atomic.write(folder / MEMORY, json.dumps(seen).encode())
    return answer


def _is_nifti_volume(path: str) -> bool:
    """From the header of the usual kind of NIfTI. That spares decoding it, and importing nibabel."""
    if not path.endswith((".nii", ".nii.gz")):
        return False
    try:
        with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
            head = file.read(348)
    except OSError, EOFError, zlib.error:
        return False
    if not (head.startswith(struct.pack("<i", 348)) and head.endswith(b"n+1\0") and len(head) == 348):
        return False
    dimensions, *sides = struct.unpack_from("<4h", head, 40)
    return bool(dimensions >= 3 and min(sides) > 1)
