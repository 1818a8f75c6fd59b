"""What the page holds, and the filling of its template. Jinja escapes everything that it is given."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from radloom.notes import Note
from radloom.report.figures.style import Figure
from radloom.report.tables import number
from radloom.scoring.scores import Score, Verdict
from radloom.spreadsheet import Row
from radloom.study.run import Run


@dataclass
class Drawn:
    title: str
    caption: str
    path: str
    svg: bytes

    @classmethod
    def of(cls, figure: Figure) -> Drawn:
        return cls(figure.title, figure.caption, f"figures/{figure.name}.svg", figure.svg())


@dataclass
class ScoreTable:
    heading: str
    path: str  # of the CSV file that has every measure
    rows: list[Score]


@dataclass
class Card:
    image_id: str
    remark: str
    jpeg: bytes = b""


@dataclass
class Gallery:
    title: str
    caption: str
    cards: list[Card]
    total: int


@dataclass
class Maps:
    hits: list[Row]
    figures: list[Drawn]
    galleries: list[Gallery]


@dataclass
class Page:
    title: str
    verdict: Verdict
    notes: list[Note]
    design: str
    shares: dict[str, float]  # of the saved model's members
    operating_point: str
    patients_known: bool
    baselines: dict[str, Score]
    summary: ScoreTable
    breakdowns: list[ScoreTable]
    tables: list[ScoreTable]
    usefulness: list[Row]
    characteristics: list[Row]
    differences: list[Row]
    overview: list[Row]
    cohort: list[Row]
    galleries: list[Gallery]
    maps: Maps | None
    figures: dict[str, list[Drawn]]  # by section
    methods: str
    references: list[str]
    run: Run
    settings: str


def render(page: object, template: str = "report.html") -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_uri": _data_uri, "number": number, "with_code": _with_code}
    return environment.get_template(template).render(vars(page)).encode(errors="replace")


def _data_uri(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
