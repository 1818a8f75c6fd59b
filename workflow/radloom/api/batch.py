"""Measures new cases as a model's training cases were measured."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from radloom.api.looking import Look, Looker, map_paths
from radloom.api.meaning import UPGRADE, check_features, check_tiles
from radloom.api.measuring import CaseMeasurer
from radloom.api.new_cases import list_cases, read_rows
from radloom.base import Array
from radloom.cohort.likenesses import Likenesses, own_names
from radloom.cohort.scans import note_missing
from radloom.errors import BadImage, RadloomError
from radloom.features.extractor import Extractor
from radloom.learning import saved_model
from radloom.measure import Source
from radloom.notes import Note
from radloom.parallel import one_thread, parallel_map
from radloom.probes import AS_FORMAT_1
from radloom.settings import Layer, Settings, load
from radloom.wording import canonical, some

type Location = str | os.PathLike[str]


@dataclass
class Batch:
    """New cases, measured."""

    likenesses: Likenesses
    features: Array
    roles: dict[str, str]  # the header that played each role in their sheet
    failures: dict[str, BadImage] = field(default_factory=dict)  # by id, the images that are not among them
    looks: list[Look | None] = field(default_factory=list)  # if the model has a finder
    notes: list[Note] = field(default_factory=list)  # on their scans and regions


class Measurer:
    def __init__(
        self, saved: saved_model.SavedModel, plugins: Sequence[Location], network: Location | None
    ) -> None:
        self._saved, self.about = saved, saved.about
        self._plugins, self._network = list(map(str, plugins)), network and os.fspath(network)
        self._checked_kinds: set[str] = set()

    def __call__(
        self, images: Source | Iterable[Any], overrides: list[Layer], cores: int, maps: Location | None = None
    ) -> Batch:
        """`overrides` are settings about the new cohort, such as `labels`."""
        settings, columns = self._settings(overrides), self.about.columns
        finder = self._saved.model.finder
        if maps and not finder:
            raise RadloomError(
                "This model has no finder, and so no maps. Those need a study of whole 2D images, "
                "with `finder` among its evaluation.classifiers."
            )
        if not self.about.from_images:
            cohort, features = read_rows(images, settings, columns)
            return Batch(Likenesses.of(cohort.cases), features, cohort.roles)

        cohort, new = list_cases(images, settings, self.about)
        if self.about.masked and not all(image.masks for case in new for image in case.values()):
            raise RadloomError(
                "This model was trained with masks, so each new image needs one too: x_mask.png beside "
                "x.png, an RTSTRUCT or SEG, a sheet with a `mask` column, or in Python (image, mask) tuples."
            )
        with one_thread():
            if not self._checked_kinds:
                check_tiles(self.about, settings)
        extractor = Extractor(settings.features, self.about.masked, same_slices=self.about.probes is None)
        if lost := [name for name in self.about.features if name not in extractor.columns]:
            raise RadloomError(
                f"The model needs {some(lost)}, which this radloom does not compute. {UPGRADE}"
            )
        if maps:
            paths = map_paths(Path(maps), [case.image_id for case in cohort.cases], images)
            new = [{"": case[""]._replace(map_path=path)} for case, path in zip(new, paths, strict=True)]
        if settings.network and settings.network.has_gpu():
            cores = 1
        looker, sketched = (
            Looker(finder, settings.network) if finder else None,
            bool(len(self._saved.training.sketches)),
        )
        work = CaseMeasurer(self.about, settings, extractor, sketched, looker)
        stated = "patient" in cohort.roles or settings.patient != "auto"
        cases, names, good, failures = [], [], [], {}
        with one_thread():
            for case, own, result in zip(
                cohort.cases, own_names(cohort.cases, stated), parallel_map(work, new, cores), strict=True
            ):
                if isinstance(result, BadImage):
                    failures[case.image_id] = result
                    continue
                for kind in sorted(set(result.kinds) - self._checked_kinds):
                    check_features(self.about, settings, case.image_id, kind)
                    self._checked_kinds.add(kind)
                cases.append(case)
                names.append(own)
                good.append(result)
        if not good:
            raise BadImage("\n".join(map(str, failures.values())))
        likenesses = Likenesses.of_scans(cases, [item.pictures for item in good], names)
        looks = [item.look for item in good] if finder else []
        notes = [note for note in cohort.notes if note.kind == "scans" and note.severity == "warning"]
        notes += note_missing([item.gaps for item in good], "from the training cases")
        values = np.array([item.values for item in good])
        return Batch(likenesses, values, cohort.roles, failures, looks, notes)

    def _settings(self, overrides: list[Layer]) -> Settings:
        """A model's files never say which plugin to run. Only its user does."""
        if absent := sorted(set(self.about.plugins) - {Path(path).stem for path in self._plugins}):
            files = ", ".join(f"{name}.py" for name in absent)
            raise RadloomError(
                f"This model needs the study's plugin {files}, and never loads one by itself. "
                f"Give its path: --set 'features.plugins=[{files}]', or load_model(..., plugins=[...])."
            )
        fixed: Layer = {
            "classes": None,
            "features": {"plugins": self._plugins}
            | ({"network": self._network} if self._network and self.about.network_sha256 else {}),
            "marks": "none" if self.about.masked else "auto",
            "masks": "auto" if self.about.masked else "none",
        }
        # The labels must come from the column that they came from in the study, whatever else the sheet has.
        label = self.about.roles.get("label", "label")
        pinned = {} if canonical(label) == "label" else {"label": label}
        pinned["scan"] = self.about.roles["scan"] if self.about.scans else "none"
        settings = load(
            AS_FORMAT_1, self.about.settings, fixed, self._as_slices(), {"columns": pinned}, *overrides
        )
        self._check_parts(settings)
        return settings

    def _as_slices(self) -> Layer:
        """A model of pictures scores a series slice by slice, and a stack by its slices' mean, not in 3D."""
        if any("volume" in kind for kind in self.about.probes or ()):
            return {}
        steps = self.about.settings["preprocess"]
        automatic = isinstance(steps, dict) and steps.get("slices") == "auto"
        return {"series": "none", "preprocess": {"slices": "all"} if automatic else {}}

    def _check_parts(self, settings: Settings) -> None:
        """A new cohort's masks may number the regions otherwise, but must have the model's."""
        regions = list(dict.fromkeys(part.region for part in self.about.parts if part.region))
        if self.about.masked and set(regions) != set(settings.regions):
            example = ", ".join(f"{name}: VALUE" for name in regions)
            raise RadloomError(
                f"This model needs the regions {some(regions)}: --set 'mask_label={{{example}}}'."
                if regions
                else "This model was trained on one region, so `mask_label` must be one value."
            )
        if not self.about.scans and settings.columns.scan != "none":
            raise RadloomError(
                "This model was trained on one scan per case, so `columns.scan` cannot be set."
            )
