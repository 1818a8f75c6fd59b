"""The keys of an image's array, of each family's block of features, and of the file that holds those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from radloom.base import Json
from radloom.cache.code import Code, behind
from radloom.cache.paths import features_path
from radloom.cohort.case import Scan
from radloom.cohort.parts import Part
from radloom.digests import digest
from radloom.features.extractor import Extractor
from radloom.images.readers.files import joint_hash
from radloom.settings import Settings

SHARED_DIGITS = 20  # a features key starts like its array's, so that other files of that array can be found


@dataclass(slots=True)
class Address:
    """Of one part of a case."""

    hashes: list[str]  # of a scan's image, then of its masks. For one in several files, their `joint_hash`
    array_key: str
    features_key: str
    sketch_key: str = ""  # empty if altered copies are not looked for
    members: dict[str, list[str]] = field(default_factory=dict)  # the hashes of `Scan.members`
    part: Part = field(default_factory=Part)

    def perturbed_path(self, recipe: str) -> str:
        """Of its features under changed masks."""
        return features_path(digest(self.features_key, recipe), "perturbed.npy")


def array_code() -> Code:
    return behind("measure.py", "cache/arrays.py")


def tiles_code(settings: Settings) -> Code:
    return behind("tiling.py", "cache/tile_files.py", *(["network/running.py"] if settings.network else []))


def perturbed_key(settings: Settings, conda: Path | None) -> str:
    """Empty unless stability is measured."""
    wanted = settings.stability
    return digest(wanted.dice, wanted.seed, behind("cache/perturbed.py").key(conda)) if wanted.wanted else ""


def family_code(name: str, settings: Settings) -> Code:
    if settings.features.known[name].whole:
        return tiles_code(settings)
    plugins = {Path(path).stem: Path(path).resolve() for path in settings.features.plugins}
    return behind(
        "features/extractor.py",
        "features/families/__init__.py",
        plugins.get(name, f"features/families/{name}.py"),
    )


class Recipe:
    """All that goes into an image's files, besides the image."""

    def __init__(
        self,
        settings: Settings,
        extractor: Extractor,
        masked: bool,
        conda: Path | None = None,
        sketched: bool = False,
        network_sha256: str = "",
    ) -> None:
        code = array_code().key(conda)
        self._arrays = {
            part: digest(*_array_settings(settings.for_part(part), masked), code)
            for part in settings.parts(masked)
        }
        precision = settings.network.precision if settings.network else None
        self.tiles = digest(network_sha256, precision, tiles_code(settings).key(conda))
        self.families: dict[str, str] = {}
        for name, family in extractor.families.items():
            if family.whole:
                self.families[name] = self.tiles
                continue
            used = [other for other in (name, *family.borrows) if other in extractor.options]
            # A family that is switched off lends its default options.
            options = [
                extractor.options[other].model_dump(mode="json", exclude_defaults=True) for other in used
            ]
            if family.binned and settings.features.bins:
                options.append(settings.features.bins.model_dump(mode="json"))
            self.families[name] = digest(
                name, list(filter(None, options)), family_code(name, settings).key(conda)
            )
        sketching = behind("images/sketch.py", "images/stacks.py", "images/readers/__init__.py")
        self._sketch = digest(settings.volume, sketching.key(conda)) if sketched else ""
        self._file = digest(self.families, behind("cache/feature_files.py").key(conda))

    def addresses(self, scan: Scan, hash_of: Mapping[str, str]) -> list[Address]:
        """One for each channel and region. No key holds a name, so renaming those measures nothing again."""
        members = {name: [hash_of[file] for file in files] for name, files in scan.members.items()}
        hashes = [joint_hash(members[name]) if name in members else hash_of[name] for name in scan.names]
        sketch_key = digest(hashes[0], self._sketch) if self._sketch else ""
        addresses = []
        for part, recipe in self._arrays.items():
            array_key = digest(hashes, recipe)
            features_key = array_key[:SHARED_DIGITS] + self._file[SHARED_DIGITS:]
            own = part._replace(scan=scan.name) if scan.name else part
            addresses.append(Address(hashes, array_key, features_key, sketch_key, members, own))
        return addresses


def _array_settings(settings: Settings, masked: bool) -> tuple[Json, Json]:
    preprocess = settings.preprocess.model_dump(mode="json")
    if settings.preprocess.slices != "3d":  # there, `auto` is none of the other sizes
        preprocess["size"] = settings.preprocess.longer_side(masked)
    return preprocess, settings.for_reading()
