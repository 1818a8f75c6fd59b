"""What all figures share."""

import io
import math
import warnings
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
BLUE, VERMILION, GREY = COLOURS[0], COLOURS[1], "#777777"
PAGE = 8.6  # inches across
LONGEST_LABEL = 44

matplotlib.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 9,
        "font.size": 9,
        "legend.frameon": False,
        "svg.fonttype": "none",  # text stays text: editable for a paper, and right in any script
        "svg.hashsalt": "radloom",  # the same figure gives the same bytes
        "text.parse_math": False,  # a $ in a label is a dollar sign
    }
)


@dataclass
class Figure:
    name: str  # of its file
    title: str
    caption: str
    canvas: Canvas

    def svg(self) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # about glyphs, which the viewer's fonts supply
            self.canvas.savefig(buffer, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
        return buffer.getvalue()


def panels(width: float, height: float, rows: int = 1, columns: int = 1) -> tuple[Canvas, Any]:
    canvas = Canvas((width, height), layout="constrained")
    return canvas, canvas.subplots(rows, columns, squeeze=False)


def short(text: object, most: int = LONGEST_LABEL) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return printable if len(printable) <= most else printable[: most - 1] + "…"


def tilt(names: list[str]) -> int:
    """The rotation at which these labels fit under a small panel."""
    return 0 if len(names) * max(map(len, names)) <= 30 else 90


def heat_map(axes: Any, values: Any, digits: int, low: float, high: float) -> None:
    """Cells with their numbers, while there is room for them."""
    axes.imshow(values, cmap="Blues", vmin=low, vmax=high, aspect="auto", interpolation="none")
    for row, cells in enumerate(values if values.size <= 150 else ()):
        for column, value in enumerate(cells):
            ink = "white" if value > low + 0.6 * (high - low) else "black"
            text = "" if math.isnan(value) else f"{value:,.{digits}f}"
            axes.text(column, row, text, ha="center", va="center", color=ink)
    axes.spines[:].set_visible(False)
