"""Ids from DICOM headers, as tokens that can be compared but not turned back.

A plain hash of a seven-digit id is undone in seconds by trying them all. A token is a hash under a secret
key, which stays in the user's configuration folder and never enters a results folder.
"""

import hmac
import os
import re
import secrets
from functools import cache
from pathlib import Path
from typing import NamedTuple

from radloom.digests import digest
from radloom.images.readers import HEAD, kind_of

KEY_FILE = "RADLOOM_KEY_FILE"  # the variable that names another place for the key
ANONYMOUS = re.compile(
    r"anon(ymous|ymi[sz]ed)?|de-?identified|redacted|unknown|none|null|n/?a|patient|removed|0+|[x*-]+", re.I
)
PLACEHOLDER = "placeholder"  # stands for a PatientID like those
VIEW = re.compile(r"(?<=\d)[_ -](left|right|l|r)[_ -]?(cc|mlo)(_\d+)?$", re.I)  # as in P_00001_LEFT_CC


class Header(NamedTuple):
    patient: str = ""
    study: str = ""

    @classmethod
    def of(cls, tag: str) -> "Header":
        return cls(*tag.split(","))

    @property
    def tokens(self) -> list[str]:
        return [token for token in self if token not in ("", PLACEHOLDER)]


def header_tag(path: str) -> str:
    """The tokens of a file's PatientID and StudyInstanceUID, for `Header.of`. Empty unless it is DICOM."""
    with open(path, "rb") as file:
        if kind_of(file.read(HEAD)) != "dicom":
            return ""
    import pydicom

    try:
        header = pydicom.dcmread(
            path, force=True, stop_before_pixels=True, specific_tags=["PatientID", "StudyInstanceUID"]
        )
        patient, study = (str(header.get(name) or "").strip() for name in ("PatientID", "StudyInstanceUID"))
    except Exception:  # the reader reports the damage, once the other images are done
        return ""
    who = PLACEHOLDER if ANONYMOUS.fullmatch(patient) else _token("patient", VIEW.sub("", patient))
    return f"{who},{_token('study', study)}"


def key_file() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(os.environ.get(KEY_FILE) or Path(home, "radloom", "key"))


def key_name(token: str) -> str:
    """Tokens of two keys never match, even for one id."""
    return token.partition(":")[0]


def is_patient(token: str) -> bool:
    return token.partition(":")[2].startswith("p")


def is_current(tag: str) -> bool:
    """Whether a remembered tag was made with this user's key."""
    return not tag or (
        "," in tag
        and all(key_name(token) in ("", PLACEHOLDER, _key(key_file())[0]) for token in Header.of(tag))
    )


def _token(kind: str, text: str) -> str:
    if not text:
        return ""
    name, key = _key(key_file())
    return f"{name}:{kind[0]}{hmac.digest(key, f'{kind} {text}'.encode(), 'sha256').hex()[:24]}"


@cache
def _key(path: Path) -> tuple[str, bytes]:
    """Its name and its bytes. It is made on first use."""
    key = secrets.token_hex(32).encode()
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            draft.touch(mode=0o600)
            draft.write_bytes(key)
            draft.rename(path)
        key = path.read_bytes().strip() or key
    except OSError:  # with no home to write in, tokens hold for this run alone
        pass
    return digest(key.hex())[:8], key
