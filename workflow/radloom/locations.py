"""Where the workflow's own files are: bundled in a wheel, or at the top of a clone."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]

SNAKEFILE = str(ROOT / "Snakefile")
CONFIG = ROOT / "config.yaml"
CONDA_ENVIRONMENT = ROOT / "envs" / "radloom.yaml"
PRESETS = ROOT / "workflow" / "presets"
PROFILES = ROOT / "workflow" / "profiles"

STATE = ".radloom"  # the hidden folder that marks a results folder
