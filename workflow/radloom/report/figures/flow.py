"""The flow chart: a column of stages, with what was taken out beside it."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Rectangle

from radloom.report.figures.style import Figure, short
from radloom.study.flow import Arm, Flow, Stage

# In inches, with y running down.
WIDTH, MARGIN = 7.0, 0.05
MAIN_WIDTH, SIDE_LEFT = 2.7, 3.2
LINE, PADDING, GAP = 0.19, 0.09, 0.16
STROKE: dict[str, Any] = {"color": "black", "linewidth": 0.8}
MOST_CLASSES = 8


class Box(NamedTuple):
    left: float
    top: float
    width: float
    lines: list[tuple[str, str]]  # some words, and their number
    titled: bool = True

    @property
    def bottom(self) -> float:
        return self.top + 2 * PADDING + LINE * len(self.lines)

    @property
    def centre(self) -> float:
        return self.left + self.width / 2


type Point = tuple[float, float]


def figure(flow: Flow) -> Figure:
    boxes, arrows = _lay_out(flow)
    height = max(box.bottom for box in boxes) + MARGIN
    canvas = Canvas((WIDTH, height))
    axes = canvas.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    for box in boxes:
        _draw(axes, box)
    for *path, end in arrows:
        axes.plot(*zip(*path, strict=True), **STROKE)
        axes.annotate(
            "", end, path[-1], arrowprops={"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, **STROKE}
        )
    caption = "What was found, and what was joined or left out on the way to the cases that were analysed."
    return Figure("flow", "Flow of cases", caption, canvas)


def _lay_out(flow: Flow) -> tuple[list[Box], list[list[Point]]]:
    """The boxes, and the corners of each arrow."""
    found, *later = flow.stages
    last = Box(MARGIN, MARGIN, MAIN_WIDTH, _heading(found))
    boxes, arrows = [last], []
    for stage in later or [Stage("", found.size, {})]:
        top = last.bottom + 2 * GAP
        if stage.changes:
            lines = [(text, f"{change:+,}".replace("-", "−")) for text, change in stage.changes.items()]
            side = Box(SIDE_LEFT, last.bottom + GAP, WIDTH - MARGIN - SIDE_LEFT, lines, titled=False)
            level, top = (side.top + side.bottom) / 2, side.bottom + GAP
            boxes.append(side)
            arrows.append([(last.centre, level), (side.left, level)])
        arrows.append([(last.centre, last.bottom), (last.centre, top)])
        is_last = not later or stage is later[-1]
        boxes.append(
            last := Box(MARGIN, top, MAIN_WIDTH, _classes(flow.analysed) if is_last else _heading(stage))
        )
    for left, arm in zip((MARGIN, SIDE_LEFT), flow.arms, strict=False):
        boxes.append(box := Box(left, last.bottom + 3 * GAP, MAIN_WIDTH, _classes(arm)))
        fork = last.bottom + 1.5 * GAP
        arrows.append(
            [(last.centre, last.bottom), (last.centre, fork), (box.centre, fork), (box.centre, box.top)]
        )
    return boxes, arrows


def _heading(stage: Stage | Arm) -> list[tuple[str, str]]:
    return [(stage.name, f"{stage.size:,}")]


def _classes(arm: Arm) -> list[tuple[str, str]]:
    sizes = list(arm.classes.items())
    if len(sizes) > MOST_CLASSES:
        rest = sizes[MOST_CLASSES - 1 :]
        sizes[MOST_CLASSES - 1 :] = [(f"{len(rest)} other classes", sum(size for _, size in rest))]
    return _heading(arm) + [(short(name, 26), f"{size:,}") for name, size in sizes]


def _draw(axes: Any, box: Box) -> None:
    axes.add_patch(Rectangle((box.left, box.top), box.width, box.bottom - box.top, fill=False, **STROKE))
    for at, (words, number) in enumerate(box.lines):
        style = {"va": "center", "fontweight": "bold" if box.titled and not at else "normal"}
        y = box.top + PADDING + LINE * (at + 0.5)
        axes.text(box.left + PADDING, y, words, **style)
        axes.text(box.left + box.width - PADDING, y, number, ha="right", **style)
