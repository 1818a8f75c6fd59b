"""Scores as they are passed on: to CSV files, to the report and to the terminal."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from radloom.learning.feature_sets import Configuration
from radloom.notes import Note
from radloom.spreadsheet import Row
from radloom.wording import listed


@dataclass(frozen=True)
class Estimate:
    """A measure with its 95% interval. All are NaN where it is undefined."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {self.low:.3f} to {self.high:.3f})"


@dataclass
class Score:
    """One row of a table of scores."""

    configuration: Configuration
    measures: dict[str, Estimate] = field(default_factory=dict)  # empty if it did not run
    context: Row = field(default_factory=dict)  # what else sets it apart, such as a site

    @property
    def auc(self) -> float:
        return self.measures["auc"].value if self.measures else math.nan

    def cells(self) -> Row:
        row: Row = {**self.configuration._asdict(), **self.context}
        for name, estimate in self.measures.items():
            row |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        return row


@dataclass
class Overview:
    """One of the extra tables, in a line."""

    table: str
    configurations: int
    best: str  # its feature set
    means: dict[str, float]  # by measure, over the configurations
    of_best: dict[str, float]
    of_selected: dict[str, float]

    def cells(self) -> Row:
        row: Row = {"table": self.table, "configurations": self.configurations, "best": self.best}
        for name in self.means:
            row[f"mean_{name}"] = self.means[name]
            row |= {f"best_{name}": self.of_best[name], f"selected_{name}": self.of_selected[name]}
        return row


@dataclass
class Difference:
    """How one feature differs between a class and the rest."""

    feature: str
    label: str
    means: dict[str, float]  # by class
    higher_in: str  # empty where there is no plain direction
    effect_size: float  # Hedges' g
    p: float
    p_adjusted: float = math.nan

    def cells(self) -> Row:
        means = {f"mean_{label}": mean for label, mean in self.means.items()}
        test = {"effect_size": self.effect_size, "p": self.p, "p_adjusted": self.p_adjusted}
        return {"feature": self.feature, "class": self.label, **means, "higher_in": self.higher_in, **test}


@dataclass
class Hits:
    """How often the top finding lies in a mark."""

    label: str  # a class, or `all`
    images: int  # that have marks
    rate: Estimate
    chance: float  # that of a random tile
    above_chance: bool

    def cells(self) -> Row:
        rate = {"hit_rate": self.rate.value, "hit_rate_low": self.rate.low, "hit_rate_high": self.rate.high}
        return {"class": self.label, "images": self.images, **rate, "chance": self.chance}


@dataclass
class DecisionCurve:
    thresholds: list[float]
    treat_all: list[float]
    benefits: dict[str, list[float]]  # by row of the summary

    def cells(self) -> list[Row]:
        columns = {"threshold": self.thresholds, "treat_all": self.treat_all, **self.benefits}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@dataclass
class Usefulness:
    operating_points: list[Score]  # sensitivity, specificity, ppv and npv
    calibration: list[Score]  # slope and intercept
    decision_curve: DecisionCurve | None  # of two classes


class FrocPoint(NamedTuple):
    threshold: float
    false_findings_per_image: float
    marks_found: float  # as a share


class Importance(NamedTuple):
    kind: str  # family or feature
    name: str
    folds: int  # in which it was tried
    auc_drop: float
    brier_rise: float


@dataclass(frozen=True)
class Known:
    """What is known of the cases besides their features."""

    patients: bool  # some are tied by more than their pictures
    sites: bool  # there are several
    files: bool  # they have file metadata
    covariates: tuple[str, ...] = ()
    gaps: bool = False  # some lack a scan or a region
    unit: str = "patient"  # what several images with one label are of. The user's groups may be no patients

    @property
    def baseline(self) -> str:
        """What the `metadata` row sees, in words. Empty if it has nothing to see."""
        seen = (("the site", self.sites), ("file metadata", self.files), ("missingness", self.gaps))
        return listed(words) if (words := [text for text, known in seen if known]) else ""


@dataclass
class Verdict:
    conclusion: str  # "supported", or "no better than" chance, the covariates or the baseline
    text: str
    warnings: list[Note]
    baseline: str = ""  # what the `metadata` row saw, in words
    gain: Estimate | None = None  # what the images add to the AUC of the covariates, if there are any


def rank(summary: list[Score]) -> tuple[list[Score], list[Score]]:
    """Of those that were scored: the configurations, best first, and the rows that have no feature set."""
    scored = [score for score in summary if not math.isnan(score.auc)]
    ranked = sorted(
        (score for score in scored if score.configuration.feature_set), key=lambda score: -score.auc
    )
    return ranked, [score for score in scored if not score.configuration.feature_set]
