"""What a saved model records of its study."""

from dataclasses import dataclass, field

from radloom.base import Json
from radloom.cohort.covariates import Covariate
from radloom.cohort.parts import Part, are_named, feature_of
from radloom.learning.feature_sets import OF_NETWORK

# All that a model may say of the settings. Anything else, such as a path to read, is not its to say.
SETTINGS = {
    "preprocess",
    "mask_label",
    "series",
    "volume",
    "features",
    "copies",
    "evaluation",
    "classes",
    "patient",
    "covariates",
    "columns",
}


@dataclass
class About:
    """What a model was trained on, and how."""

    classifier: str
    feature_set: str
    columns: list[str]
    settings: Json  # what a new image goes through, with the defaults of the day spelt out
    masked: bool
    from_images: bool
    synthetic: bool
    versions: dict[str, str]
    plugins: list[str] = field(default_factory=list)  # the names of the user's families that it needs
    # By kind of image, the value of each column for a built-in probe image. Format 1 has none.
    probes: dict[str, list[float]] | None = None
    units: dict[str, str] = field(default_factory=dict)  # of its features, by quantity
    roles: dict[str, str] = field(default_factory=dict)  # the header that played each role in its sheet
    network_sha256: str = ""  # of the network's files, if it needs one
    tile_probe: list[float] = field(default_factory=list)  # what the tiles, and the network, gave for a probe
    finder_votes: bool = False  # so it needs whole 2D images
    covariates: list[Covariate] = field(default_factory=list)
    by_patient: bool = False  # no patient had two labels, so a patient's images can be averaged
    parts: list[Part] = field(default_factory=lambda: [Part()])  # of a case, each with its own columns
    scan_units: dict[str, dict[str, str]] = field(default_factory=dict)  # in place of `units`, by scan

    @property
    def scans(self) -> list[str]:
        """Empty unless a case has several."""
        return list(dict.fromkeys(part.scan for part in self.parts if part.scan))

    @property
    def features(self) -> list[str]:
        """What is measured of each part."""
        return list(dict.fromkeys(map(feature_of, self.columns))) if are_named(self.parts) else self.columns

    @property
    def probed_columns(self) -> list[str]:
        """A network rounds too differently from machine to machine for `probes`. `tile_probe` covers it."""
        return [name for name in self.features if not OF_NETWORK.fullmatch(name)]
