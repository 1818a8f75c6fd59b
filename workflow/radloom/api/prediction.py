"""Scores new images with a study's model."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from radloom.api.looking import Look, Looker, map_paths
from radloom.api.meaning import UPGRADE, check_features, check_tiles
from radloom.api.new_cases import list_images, measure_new, read_rows
from radloom.base import Array
from radloom.cohort import demo
from radloom.cohort.case import Case
from radloom.cohort.copies import find_repeated_rows
from radloom.cohort.recognising import Likenesses, Seen, own_names, recognise
from radloom.cohort.resaved import find_resaved
from radloom.errors import BadImage, RadloomError
from radloom.features.extractor import Extractor
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.novelty import Novelty
from radloom.measure import Source
from radloom.notes import Note
from radloom.parallel import one_thread, parallel_map
from radloom.probes import AS_FORMAT_1
from radloom.settings import Layer, Settings, load
from radloom.spreadsheet import Row
from radloom.wording import canonical, some

if TYPE_CHECKING:
    import pandas as pd


Location: TypeAlias = str | os.PathLike[str]


@dataclass
class Batch:
    """New cases, measured."""

    likenesses: Likenesses
    features: Array
    roles: dict[str, str]  # the header that played each role in their sheet
    failures: dict[str, BadImage] = field(default_factory=dict)  # by id, the images that are not among them
    looks: list[Look | None] = field(default_factory=list)  # if the model has a finder


@dataclass
class Prediction:
    case: Case
    predicted: str
    probabilities: dict[str, float]  # by class
    unusual: bool
    seen: Seen
    place: Row  # `x` and `y` of the top finding, if the model has a finder

    def cells(self) -> Row:
        scores = {f"probability_{name}": value for name, value in self.probabilities.items()}
        flags: Row = {"unusual": self.unusual, "in_training": self.seen.image_id}
        return {"image_id": self.case.image_id, "predicted": self.predicted, **scores, **flags, **self.place}


class StudyModel:
    """A study's model, with the preprocessing and features that it was trained on."""

    def __init__(
        self, results: Location, plugins: Sequence[Location] = (), network: Location | None = None
    ) -> None:
        self._network = network and os.fspath(network)
        self._saved, self._plugins = saved_model.load(Path(results)), list(map(str, plugins))
        self._checked_kinds: set[str] = set()
        self.about = self._saved.about
        self.classes: list[str] = self._saved.model.classes
        self.notes = [demo.NOTE] if self.about.synthetic else []
        if self._saved.refitted:
            text = "The model was saved by another scikit-learn, so it was refitted from its training rows."
            self.notes.append(Note("model", text, "warning"))

    def predict(
        self, images: Source | Iterable[Any], cores: int = 1, maps: Location | None = None
    ) -> "pd.DataFrame":
        """One row per image: image_id, predicted, probability_<class>..., unusual and in_training.

        `images` is a folder, a sheet, a DataFrame, one image, or a list of images or (image, mask) tuples.
        An image is a path, an array, a PIL image or a nibabel image. The result has the index of a
        DataFrame or Series that is given. A model with a finder adds x and y, its top finding, and
        draws its maps into the folder `maps`.
        """
        import pandas as pd

        batch = self.measure(images, [], cores, maps)
        if batch.failures:
            raise BadImage("\n".join(map(str, batch.failures.values())))
        index = images.index if isinstance(images, pd.DataFrame | pd.Series) else None
        return pd.DataFrame([prediction.cells() for prediction in self.score(batch)], index)

    def measure(
        self, images: Source | Iterable[Any], overrides: list[Layer], cores: int, maps: Location | None = None
    ) -> Batch:
        """`overrides` are settings about the new cohort, such as `labels`."""
        settings, columns = self._settings(overrides), self.about.columns
        finder = self._saved.model.finder
        if maps and not finder:
            raise RadloomError(
                "This model has no finder, and so no maps. Those need a study of whole 2D images."
            )
        if not self.about.from_images:
            cohort, features = read_rows(images, settings, columns)
            return Batch(Likenesses.of(cohort.cases), features, cohort.roles)

        cohort, new = list_images(images, settings, self.about.masked)
        if self.about.masked and not all(image.masks for image in new):
            raise RadloomError(
                "This model was trained with masks, so each new image needs one too: x_mask.png beside "
                "x.png, an RTSTRUCT or SEG, a sheet with a `mask` column, or in Python (image, mask) tuples."
            )
        extractor = Extractor(settings.features, self.about.masked, same_slices=self.about.probes is None)
        if lost := [name for name in columns if name not in extractor.columns]:
            raise RadloomError(
                f"The model needs {some(lost)}, which this radloom does not compute. {UPGRADE}"
            )
        if maps:
            paths = map_paths(Path(maps), [case.image_id for case in cohort.cases], images)
            new = [image._replace(map_path=path) for image, path in zip(new, paths, strict=True)]
        if settings.network and settings.network.has_gpu():
            cores = 1
        looker, sketched = (
            Looker(finder, settings.network) if finder else None,
            bool(len(self._saved.training.sketches)),
        )
        work = partial(measure_new, self.about, settings, extractor, sketched, looker)
        stated = "patient" in cohort.roles or settings.patient != "auto"
        cases, names, good, failures = [], [], [], {}
        with one_thread():
            if not self._checked_kinds:
                check_tiles(self.about, settings)
            for case, own, result in zip(
                cohort.cases, own_names(cohort.cases, stated), parallel_map(work, new, cores), strict=True
            ):
                if isinstance(result, BadImage):
                    failures[case.image_id] = result
                    continue
                if result.kind not in self._checked_kinds:
                    check_features(self.about, settings, case.image_id, result.kind)
                    self._checked_kinds.add(result.kind)
                cases.append(case)
                names.append(own)
                good.append(result)
        if not good:
            raise BadImage("\n".join(map(str, failures.values())))
        sketches = [item.sketch for item in good if item.sketch is not None]
        likenesses = Likenesses.of(
            cases, [item.sha256 for item in good], [item.thumbnail for item in good], sketches, names
        )
        looks = [item.look for item in good] if finder else []
        return Batch(likenesses, np.array([item.values for item in good]), cohort.roles, failures, looks)

    def score(self, batch: Batch) -> list[Prediction]:
        saved, new = self._saved, batch.likenesses
        probabilities, predicted = saved.model.predict(
            Dataset.of(batch.features, None, self.about.columns),
            np.array([look.scores for look in batch.looks if look]),
        )
        places: list[Row] = [{"x": look and look.top.x, "y": look and look.top.y} for look in batch.looks]
        unusual = self._novelty.scores(batch.features, new.thumbnails) > self._novelty.limit
        repeated = [] if self.about.from_images else self._repeated_rows(batch)
        seen = recognise(saved.training, new, str(self.about.settings["copies"]), repeated)
        return [
            Prediction(
                case,
                self.classes[predicted[at]],
                dict(zip(self.classes, probabilities[at].tolist(), strict=True)),
                bool(unusual[at]),
                seen[at],
                places[at] if places else {},
            )
            for at, case in enumerate(new.cases)
        ]

    def class_of(self, label: str) -> str | None:
        """The model's class for a label, through any merging that the study did."""
        merges = self.about.settings["classes"]
        known: dict[str, str] = {}
        for name, parts in merges.items() if isinstance(merges, dict) else ():
            known |= {canonical(str(part)): name for part in (parts if isinstance(parts, list) else [])}
        return (known | {canonical(name): name for name in self.classes}).get(canonical(label))

    @cached_property
    def _novelty(self) -> Novelty:
        dataset = self._saved.dataset
        return Novelty(
            dataset.features, self._saved.training.thumbnails[self._saved.rows], dataset.labels.groups
        )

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
        if not any("volume" in kind for kind in self.about.probes or ()):
            fixed = {**fixed, "series": "none"}  # a model of slices scores slices
        # The labels must come from the column that they came from in the study, whatever else the sheet has.
        label = self.about.roles.get("label", "label")
        pinned = {} if canonical(label) == "label" else {"columns": {"label": label}}
        return load(AS_FORMAT_1, self.about.settings, fixed, pinned, *overrides)

    def _repeated_rows(self, batch: Batch) -> list[tuple[int, int]]:
        """Links between rows with the same values, with new cases numbered after the training."""
        saved, old = self._saved, len(self._saved.training.cases)
        places = [*saved.rows.tolist(), *range(old, old + len(batch.features))]
        heads = find_repeated_rows(np.concatenate([saved.dataset.features, batch.features]).T)
        resaved = find_resaved(
            saved.dataset.features,
            batch.features,
            saved.dataset.labels.groups,
            [saved.training.cases[at].image_id for at in saved.rows],
            [case.image_id for case in batch.likenesses.cases],
        )
        return [(places[at], places[head]) for at, head in enumerate(heads)] + [
            (old + at, places[row]) for at, row in resaved
        ]


def load_model(
    results: Location, plugins: Sequence[Location] = (), network: Location | None = None
) -> StudyModel:
    """The model of a results folder, or a model folder on its own.

    `plugins` are those that its study had. `network` is where its network is now, if that has moved.
    """
    model = StudyModel(results, plugins, network)
    for note in model.notes:
        if note.kind != "synthetic":
            warnings.warn(note.text, stacklevel=2)
    return model
