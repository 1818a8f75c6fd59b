"""The evaluation settings."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from radloom.base import Json, Section
from radloom.learning.learners import CLASSIFIERS, LEARNERS, Search, fitted_parts, needs_tiles

if TYPE_CHECKING:
    Classifier = str
else:
    Classifier = Literal[*CLASSIFIERS]
LINEAR_ROWS = 5  # times max_rows, for learners whose time grows only linearly
# Patterns with a meaning of their own. feature_sets.py spells them out.
EACH_FAMILY, TILES, NAMED, WITH_NETWORK = "families", "tiles", "named", "with network"
FileName = Annotated[str, Field(pattern=r"^\w[\w-]{0,60}$")]


class FeatureSet(Section):
    name: str
    columns: list[str] = Field(min_length=1)
    classifiers: list[Classifier] | None = None
    add_each: str | None = None  # makes one set for each further column that matches


class Table(Section):
    feature_sets: list[str] = Field(min_length=1)
    classifier: Classifier | None = None
    baseline: str | None = None


class OperatingPoint(Section):
    sensitivity: float | None = Field(None, gt=0, lt=1)
    specificity: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.sensitivity is None) == (self.specificity is None):
            raise ValueError("give either a sensitivity or a specificity, as in {sensitivity: 0.9}")
        return self

    def __str__(self) -> str:
        if self.sensitivity:
            return f"a sensitivity of {100 * self.sensitivity:g}%"
        return f"a specificity of {100 * (self.specificity or 0):g}%"


class EvaluationSettings(Section):
    classifiers: list[Classifier] = Field(CLASSIFIERS, min_length=1, description="Which to run")
    feature_sets: list[FeatureSet] | None = Field(
        None,
        min_length=1,
        description="Names such as `gabor`, or `{name: x, columns: [patterns]}`. By default `all`, "
        "`families` (each on its own) with one fast classifier, and `tiles` for the finder",
    )
    scheme: Literal["auto", "cv", "site"] = Field(
        "auto", description="`auto` uses your split if there is one, else `cv`. `site` leaves one site out"
    )
    folds: int = Field(5, ge=2, le=1000, description="Cross-validation folds")
    repeats: int = Field(3, ge=1, le=1000, description="Repeats of the cross-validation, or draws")
    train_counts: dict[str, PositiveInt] | None = Field(
        None, description="Draw this many training images per class instead, as in `{normal: 3, tumour: 11}`"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the splits, classifiers and intervals")
    tune: bool | list[Classifier] = Field(True, description="Tune on inner folds: true, false, or a list")
    balance: bool = Field(True, description="Weight the classes, and decide at the training prevalence")
    operating_point: OperatingPoint | None = Field(
        None,
        description="Decide at `{sensitivity: 0.9}` or `{specificity: 0.9}`, as set in each training fold",
    )
    harmonise: Literal["site"] | None = Field(
        None, description="`site` takes the sites' differences out of the features, by ComBat in each fold"
    )
    select: PositiveInt | None = Field(
        None, description="Keep only this many features, by F score in each fold"
    )
    max_rows: int = Field(
        4000, ge=100, description="Training rows for SVMs, kNN and trees; others get 5 times it"
    )
    trees: int = Field(1000, ge=1, le=100_000, description="Trees in `bagging`")
    tree_search: Search = Field("grid", description="How `tree` is tuned")
    tree_counts: list[Annotated[int, Field(ge=1, le=100_000)]] = Field(
        [], description="Also tabulate `bagging` with these numbers of trees"
    )
    neighbour_counts: list[PositiveInt] = Field([], description="Also tabulate `knn` with these values of k")
    tables: dict[FileName, Table] = Field(
        {}, description="Extra tables, as `name: {feature_sets: [patterns], classifier: x, baseline: set}`"
    )
    export_features: bool = Field(False, description="Also write every image's features as CSV")

    @field_validator("feature_sets", mode="before")
    @classmethod
    def _spell_out(cls, sets: Any) -> Any:
        """Accept `{name: patterns}` and bare names as short forms."""
        if isinstance(sets, dict):
            sets = [{name: patterns} for name, patterns in sets.items()]
        if not isinstance(sets, list):
            return sets
        spelt = []
        for item in sets:
            if isinstance(item, str):
                item = {item: "*" if item == "all" else item}
            if isinstance(item, dict) and len(item) == 1 and not item.keys() & FeatureSet.model_fields.keys():
                ((name, patterns),) = item.items()
                item = {"name": name, "columns": patterns if isinstance(patterns, list) else [patterns]}
            spelt.append(item)
        return spelt

    def tunes(self, classifier: str) -> bool:
        return self.tune if isinstance(self.tune, bool) else classifier in self.tune

    def search(self, classifier: str) -> Search | None:
        """How it is tuned, if it is."""
        choose = LEARNERS[classifier].search
        return choose(self) if choose and self.tunes(classifier) else None

    def is_textbook(self, classifier: str) -> bool:
        """Whether the classifier's own answer stands, in place of one from calibrated probabilities."""
        learner = LEARNERS[classifier]
        return bool(learner.build) and not (learner.baseline or self.balance or self.tunes(classifier))

    def sets(self) -> list[FeatureSet]:
        """The feature sets, each with its classifiers spelt out."""
        sets = self.feature_sets or self._default_sets()
        has_tiles = any(item.columns == [TILES] for item in sets)

        def suits(name: str, item: FeatureSet) -> bool:
            if item.columns == [TILES] or LEARNERS[name].finds:
                return item.columns == [TILES] and LEARNERS[name].finds
            return has_tiles or not needs_tiles(name)

        spelt = []
        for item in sets:
            names = item.classifiers or self.classifiers
            spelt.append(
                item.model_copy(update={"classifiers": [name for name in names if suits(name, item)]})
            )
        return spelt

    def _default_sets(self) -> list[FeatureSet]:
        quick = [name for name in CLASSIFIERS if LEARNERS[name].quick and name in self.classifiers]
        fast = sorted(quick, key=lambda name: LEARNERS[name].quick)[:1]
        wide = [name for name in self.classifiers if LEARNERS[name].wide]
        users = {NAMED: self.classifiers, WITH_NETWORK: wide or self.classifiers, EACH_FAMILY: fast}
        users[TILES] = self.classifiers
        return [
            FeatureSet(name="all" if pattern == NAMED else pattern, columns=[pattern], classifiers=names)
            for pattern, names in users.items()
            if names
        ]

    @property
    def finds(self) -> bool:
        """Whether the finder runs, given whole pictures."""
        return any(needs_tiles(name) for item in self.sets() for name in item.classifiers or ())

    def jobs(self) -> dict[str, list[FeatureSet]]:
        """What each classifier has to be fitted on, for itself or as another's member."""
        jobs: dict[str, list[FeatureSet]] = {}
        for item in self.sets():
            names: list[str] = list(item.classifiers or ())
            for name in dict.fromkeys([*names, *(part for own in names for part in fitted_parts(own))]):
                jobs.setdefault(name, []).append(item.model_copy(update={"classifiers": None}))
        return jobs

    def for_fitting(self, classifier: str) -> Json:
        """The settings on which a classifier's fits depend, given the folds."""
        parts = fitted_parts(classifier)
        names = {"seed", "balance", "harmonise", "select", "max_rows"}.union(
            *(LEARNERS[name].settings for name in parts)
        )
        return self.model_dump(include=names) | {"tune": {name: self.tunes(name) for name in parts}}

    def for_splitting(self) -> Json:
        names = {
            "scheme",
            "folds",
            "repeats",
            "train_counts",
            "seed",
            "max_rows",
            "harmonise",
            "operating_point",
        }
        return self.model_dump(include=names)
