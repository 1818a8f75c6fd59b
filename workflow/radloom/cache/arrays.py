"""A working image and its mask as .npy files. Their description is written last, and holds their hashes."""

import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from radloom.base import Array, Json
from radloom.cache import atomic
from radloom.cache.paths import FORMAT_VERSION, array_path
from radloom.digests import sha256
from radloom.images.facts import Facts
from radloom.images.image import UPRIGHT, Geometry, Image
from radloom.images.working import Scope, Working, scope_of


@dataclass
class Description:
    """The fields with defaults are absent from some files of format 1."""

    source_sha256: str
    mask_sha256: list[str]
    preprocess: Json
    versions: dict[str, str]
    facts: Facts
    thumbnail: str  # in base64
    kind: str = ""
    affine: list[list[float]] = field(default_factory=UPRIGHT.tolist)
    geometry: Geometry = "none"
    unit: str = ""
    array_sha256: str = ""
    mask_array_sha256: str = ""
    source_files_sha256: list[str] = field(default_factory=list)  # of an image in several files
    scope: Scope = field(default_factory=Scope)

    def hashes(self, key: str) -> dict[str, str]:
        """Of the arrays, by path."""
        masks = {array_path(key, "mask.npy"): self.mask_array_sha256} if self.mask_array_sha256 else {}
        return {array_path(key): self.array_sha256, **masks}


def write(root: Path, key: str, image: Image, mask: Array | None, about: Description) -> None:
    about.affine, about.geometry, about.unit = image.affine.tolist(), image.geometry, image.unit
    about.scope = scope_of(image)
    about.array_sha256 = _write_npy(root / array_path(key), image.values)
    if mask is not None:
        about.mask_array_sha256 = _write_npy(root / array_path(key, "mask.npy"), mask)
    content = {
        "format_version": FORMAT_VERSION,
        **vars(about),
        "facts": asdict(about.facts),
        "scope": asdict(about.scope),
    }
    atomic.write(
        root / array_path(key, "json"), json.dumps(content | {"checksum": _checksum(content)}).encode()
    )


def read_description(root: Path, key: str) -> Description | None:
    """None if it is missing or has been altered, as for `read`."""
    try:
        content = json.loads((root / array_path(key, "json")).read_bytes())
    except FileNotFoundError, ValueError:
        return None
    if not isinstance(content, dict) or content.pop("checksum", None) != _checksum(content):
        return None
    del content["format_version"]
    return Description(
        facts=Facts(**content.pop("facts")), scope=Scope(**content.pop("scope", {})), **content
    )


def read(root: Path, key: str, about: Description) -> tuple[Image, Array | None] | None:
    expected = about.hashes(key)
    try:
        files = {name: (root / name).read_bytes() for name in expected}
    except FileNotFoundError:
        return None
    if any(sha256(data) != expected[name] for name, data in files.items()):
        return None
    # Each file's bytes are let go as soon as its array is made.
    loaded = (np.lib.format.read_array(io.BytesIO(files.pop(name))) for name in expected)
    values, *masks = (np.array(array, copy=None, ndmin=3) for array in loaded)
    image = Working(values, np.array(about.affine), about.geometry, about.unit, scope=about.scope)
    return image, masks[0] if masks else None


def _write_npy(path: Path, stack: Array) -> str:
    """Returns the hash. np.save would need a copy for that, or on a full disk lose the cause of its error."""
    array, header = stack[0] if len(stack) == 1 else stack, io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    atomic.write(path, header.getvalue(), array.data)
    return sha256(header.getvalue(), array.data)


def _checksum(content: object) -> str:
    return sha256(json.dumps(content).encode())
