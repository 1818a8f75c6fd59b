"""What an external test found, for its page and the terminal."""

from dataclasses import dataclass

from radloom.base import Array
from radloom.notes import Note
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.shift import Shift
from radloom.spreadsheet import Row


@dataclass
class Tested:
    title: str
    verdict: str
    supported: bool
    notes: list[Note]
    board: Scoreboard
    by_patient: Scoreboard | None
    unit: str
    sites: Array
    characteristics: list[Row]
    shifts: list[Shift]
