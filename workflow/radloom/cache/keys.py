"""The keys of an image's array, of each family's block of features, and of the file that holds those."""

from dataclasses import dataclass
from pathlib import Path

from radloom.cache.code import Code, behind
from radloom.digests import digest
from radloom.features.extractor import Extractor
from radloom.settings import Settings

SHARED_DIGITS = 20  # a features key starts like its array's, so that other files of that array can be found


@dataclass(slots=True)
class Address:
    hashes: list[str]  # of a scan's files, then of its masks
    array_key: str
    features_key: str
    sketch_key: str = ""  # empty if altered copies are not looked for


def array_code() -> Code:
    return behind("measure.py", "cache/arrays.py")


def family_code(name: str, settings: Settings) -> Code:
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
    ) -> None:
        preprocess = settings.preprocess.model_dump(mode="json") | {
            "size": settings.preprocess.longer_side(masked)
        }
        self.array = digest(preprocess, settings.mask_label, array_code().key(conda))
        self.families: dict[str, str] = {}
        for name, family in extractor.families.items():
            used = [other for other in (name, *family.borrows) if other in extractor.options]
            # A family that is switched off lends its default options.
            options = [
                extractor.options[other].model_dump(mode="json", exclude_defaults=True) for other in used
            ]
            self.families[name] = digest(
                name, list(filter(None, options)), family_code(name, settings).key(conda)
            )
        self._sketch = behind("images/sketch.py", "images/readers/__init__.py").key(conda) if sketched else ""
        self._file = digest(self.families, behind("cache/feature_files.py").key(conda))

    def address(self, hashes: list[str]) -> Address:
        array_key = digest(hashes, self.array)
        features_key = array_key[:SHARED_DIGITS] + self._file[SHARED_DIGITS:]
        return Address(hashes, array_key, features_key, self._sketch and digest(hashes[0], self._sketch))
