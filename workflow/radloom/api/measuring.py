"""Measures one new case, as far as a model needs it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from radloom.api.looking import Look, Looker
from radloom.api.new_cases import NewCase, NewImage, path_of
from radloom.cohort.likenesses import Picture
from radloom.cohort.parts import Part
from radloom.digests import file_sha256
from radloom.errors import BadImage, EmptyMask
from radloom.features.extractor import Extractor
from radloom.images.preprocess import Preprocessed
from radloom.images.readers.files import Bundle, joint_hash
from radloom.images.sketch import sketch
from radloom.learning.about import About
from radloom.measure import Result, measure_parts
from radloom.settings import Settings
from radloom.units import REMEDIES, units_of


class Measured(NamedTuple):
    values: list[float]
    kinds: list[str]  # these two have an item for each scan
    pictures: list[Picture]
    gaps: list[Part]  # whose values are NaN
    look: Look | None


@dataclass
class CaseMeasurer:
    about: About
    settings: Settings
    extractor: Extractor
    sketched: bool
    looker: Looker | None

    def __call__(self, case: NewCase) -> Measured | BadImage:
        """As in a study, a bad part that the settings skip is a missing one."""
        found: dict[Part, Result] = {}
        faults = []
        for scan, new in case.items():
            for part, result in self._measure(scan, new).items():
                if isinstance(result, BadImage):
                    faults.append(result)
                else:
                    found[part] = result
        grave = [fault for fault in faults if not self.settings.skips(isinstance(fault, EmptyMask))]
        if grave or not found:
            return (grave or faults)[0]
        scans: dict[str, Preprocessed] = {}
        for part, result in found.items():
            scans.setdefault(part.scan, result.working)
        look = self.looker(scans[""], case[""].map_path) if self.looker else None
        if not look and self.about.finder_votes:
            return BadImage(f"{_name(case[''])}: it is a volume, but the model's finder needs a 2D image")
        values = {
            part.column(name): value
            for part, result in found.items()
            for name, value in result.features.items()
        }
        return Measured(
            [values.get(name, math.nan) for name in self.about.columns],
            [working.kind for working in scans.values()],
            [self._picture(case[name], working) for name, working in scans.items()],
            [part for part in self.about.parts if part not in found],
            look,
        )

    @cached_property
    def _families(self) -> list[str]:
        return self.extractor.families_behind(self.about.features)

    def _measure(self, scan: str, new: NewImage) -> dict[Part, Result | BadImage]:
        parts = [part for part in self.about.parts if part.scan == scan]
        families = None if self.extractor.same_slices else self._families
        results = measure_parts(new.image, new.masks, self.settings, self.extractor, parts, families)
        return {
            part: result if isinstance(result, BadImage) else self._check_units(scan, new, result)
            for part, result in results.items()
        }

    def _check_units(self, scan: str, new: NewImage, result: Result) -> Result | BadImage:
        families = [self.extractor.families[name] for name in self._families]
        units = units_of(result.working.facts, self.settings.preprocess, self.about.masked, families)
        for quantity, trained in self.about.scan_units.get(scan, self.about.units).items():
            if (unit := units.get(quantity, trained)) != trained:
                return BadImage(
                    f"{_name(new)}: its {quantity} would be in {unit}, but the model's are in "
                    f"{trained}. Save it like the training images, "
                    f"or run the study again with --set {REMEDIES[quantity]}"
                )
        return result

    def _picture(self, new: NewImage, working: Preprocessed) -> Picture:
        path, sha256 = path_of(new.image), ""
        if path and not working.facts.blank:
            files = [file.path for file in new.image.files] if isinstance(new.image, Bundle) else [path]
            sha256 = joint_hash(map(file_sha256, files))
        return Picture(sha256, working.thumbnail, sketch(working.source) if self.sketched else None)


def _name(new: NewImage) -> str:
    return path_of(new.image) or "The array"
