"""What a reader is asked for, where a file holds more than one thing."""

from collections.abc import Sequence
from dataclasses import dataclass

from radloom.errors import BadImage
from radloom.wording import canonical, some


@dataclass(frozen=True)
class Wanted:
    volume: int | str | None = None  # of several echoes, phases or times: its number from 1, or its name
    as_mask: bool = True  # whether it may serve as a mask, whose labels are its values before any rescale

    def pick(self, names: Sequence[str], sizes: Sequence[str] = ()) -> int:
        """The index of the wanted volume. A name may have several parts, as in `echo 2, phase`."""
        if len(names) == 1:
            return 0
        if isinstance(self.volume, int):
            found = [self.volume - 1] if 1 <= self.volume <= len(names) else []
        else:
            words = _parts(self.volume or "")
            found = [at for at, name in enumerate(names) if words <= _parts(name)]
        if len(found) == 1:
            return found[0]
        described = [f"{name} ({size})" for name, size in zip(names, sizes, strict=False)] or names
        listing = some((f"[{at}] {text}" for at, text in enumerate(described, 1)), 12)
        unmet = "" if self.volume is None else f", and `volume` is {self.volume!r}, which does not pick one"
        remedy = (
            "Save the one that you want as a file of its own"
            if self.as_mask
            else "Choose by number or name, as with --set volume=1"
        )
        raise BadImage(f"it holds several volumes{unmet}: {listing}. {remedy}")


def _parts(name: str) -> set[str]:
    return {canonical(part) for part in name.split(",")}
