"""What each step found, for the later steps and the terminal. These are JSON files in .radloom/."""

from dataclasses import dataclass, field
from typing import NamedTuple

from radloom.cohort.tally import Reason, Tally
from radloom.locations import STATE
from radloom.notes import Note
from radloom.scoring.scores import (
    Difference,
    FrocPoint,
    Hits,
    Importance,
    Overview,
    Score,
    Usefulness,
    Verdict,
)
from radloom.spreadsheet import Row

TABLE, SPLIT, SCORES = (f"{STATE}/{name}.json" for name in ("table", "split", "scores"))


class FeatureStability(NamedTuple):
    name: str
    icc: float
    low: float
    high: float
    cases: int
    kept: bool


@dataclass
class StabilityFindings:
    features: list[FeatureStability]
    cases: int
    training_only: bool  # the user's test part was not looked at


@dataclass
class TableFindings:
    rows: int
    columns: int
    notes: list[Note]
    classes: list[str]  # these three are of a given table. The planner knows those of images
    roles: dict[str, str]
    tally: Tally | None = None
    skipped: dict[Reason, int] = field(default_factory=dict)  # cases whose images could not be measured
    stability: StabilityFindings | None = None

    @property
    def unstable(self) -> set[str]:
        """The columns that no classifier sees."""
        return {each.name for each in self.stability.features if not each.kept} if self.stability else set()


@dataclass
class SplitFindings:
    scheme: str
    description: str
    repeats: int
    notes: list[Note]


@dataclass
class MapFindings:
    """The lists of images are rows of the table, for the report to show."""

    hits: list[Hits]  # empty without marks, like the curve
    froc: list[FrocPoint]
    right: list[int]
    right_in_all: int
    wrong: list[int]
    wrong_in_all: int
    false_alarms: list[int]
    normal_classes: list[str]
    taught_by_marks: bool


@dataclass
class ScoreFindings:
    verdict: Verdict
    groups: int
    resamples: int
    summary: list[Score]
    breakdowns: dict[str, list[Score]]  # by patients, classes or sites, where that applies
    tables: dict[str, list[Score]]  # that the settings ask for
    overview: list[Overview]
    differences: list[Difference]
    usefulness: Usefulness
    characteristics: list[Row]  # the covariates by class, if there are any
    unit: str  # of the breakdown `patients`
    maps: MapFindings | None = None


@dataclass
class ModelFindings:
    shares: dict[str, float]  # of the saved model's members
    importance: list[Importance]
    outliers: list[str]  # image ids, the most unusual first
