"""What the finder needs of a study: each picture's tiles and marks, its teachers, and its fitted folds."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from radloom import typed_json
from radloom.base import Array
from radloom.cache import npz, tile_files
from radloom.cohort.mark import Mark
from radloom.digests import digest
from radloom.learning.dataset import Dataset
from radloom.learning.finder.model import Finder
from radloom.learning.finder.tiled import Teacher, Tiled, keep_in_memory
from radloom.learning.learners import FINDER
from radloom.study.samples import Sample
from radloom.study.study import Study


def fold_prefix(position: int) -> str:
    """Of a fold's finder, among the learner's outcomes."""
    return f"fold{position}_"


class Pictures:
    def __init__(self, study: Study) -> None:
        self._study, job = study, study.job
        self._index = tile_files.read_indexes(job.inputs["tiles"])
        self._marks = typed_json.read(job.input("marks"), dict[str, list[Mark]])

    def of(self, sample: Sample) -> Tiled:
        path = tile_files.checked(self._study.job.root, self._name(sample), self._index)
        return Tiled(path, self._marks.get(sample.case.image_id, []))

    def _name(self, sample: Sample) -> str:
        return tile_files.tiles_path(sample.array_key, self._study.job.plan.tiles_key)

    def of_cases(self) -> Array:
        return np.array([self.of(sample) for sample in self._study.samples], object)

    def dataset(self) -> Dataset:
        """For fitting, which reads each picture's tiles many times."""
        dataset = replace(self._study.dataset([]), pictures=self.of_cases(), teachers=self.teachers())
        keep_in_memory([*(teacher.picture for teacher in dataset.teachers), *dataset.pictures])
        return dataset

    @cached_property
    def teaching(self) -> list[Sample]:
        """A draw of a few training images would be no such thing with teachers beside it."""
        study = self._study
        marked = [sample for sample in study.teachers if sample.case.image_id in self._marks]
        return [] if study.design.scheme == "counts" else marked

    @property
    def teach_by_marks(self) -> bool:
        training = (self._study.samples[row] for row in self._study.training_rows)
        return any(sample.case.image_id in self._marks for sample in (*training, *self.teaching))

    def teachers(self) -> list[Teacher]:
        study = self._study
        groups = dict(
            zip((sample.group for sample in study.samples), study.labels.groups.tolist(), strict=True)
        )
        places = zip(map(self._place, study.samples), study.design.assignment[0].tolist(), strict=True)
        folds = {place: number for place, number in places if place and number > 0}
        return [
            Teacher(
                self.of(sample),
                sample.case.label,
                groups.get(sample.group, -1),
                folds.get(self._place(sample)),
            )
            for sample in self.teaching
        ]

    def _place(self, sample: Sample) -> str:
        """What decides its test part, where chance does not."""
        if self._study.design.scheme == "site":
            return sample.case.site
        return sample.case.split if self._study.settings.scheme == "auto" else ""

    def key(self) -> str:
        """Of all that a finder is taught by, besides the cases' labels and groups."""
        samples = [*self._study.samples, *self.teaching]
        marks = [self._marks.get(sample.case.image_id, []) for sample in samples]
        return digest(
            [self._index[self._name(sample)] for sample in samples],
            typed_json.dump(marks, list[list[Mark]]).decode(),
            [(each.label, each.group, each.fold) for each in self.teachers()],
            self._study.labels.classes,
        )

    @cached_property
    def finders(self) -> list[Finder]:
        """One for each fitted fold."""
        arrays = npz.read(self._study.outcomes_path(FINDER))
        return [Finder.from_arrays(arrays, fold_prefix(at)) for at in range(len(self._study.fitted_folds))]

    @cached_property
    def first_tests(self) -> dict[int, int]:
        """By row, in order, the position of the first fold that tested it."""
        folds = list(enumerate(self._study.folds))
        return dict(sorted({row: at for at, fold in reversed(folds) for row in fold.test.tolist()}.items()))
