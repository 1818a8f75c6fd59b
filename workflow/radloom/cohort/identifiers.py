"""Ids from DICOM headers, as tokens that can be compared but not turned back.

A plain hash of a seven-digit id is undone in seconds by trying them all. A token is a hash under a secret
key, which stays in the user's configuration folder and never enters a results folder.
"""

import hmac
import json
import os
import re
import secrets
import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from radloom.digests import digest
from radloom.images.image import Identity
from radloom.images.readers import HEAD, is_plainly_dicom, kind_of
from radloom.images.series import About, Summary
from radloom.parallel import available_cores, parallel_map
from radloom.wording import canonical

HEADERS_PER_WORKER = 300  # fewer would not repay starting a process
KEY_FILE = "RADLOOM_KEY_FILE"  # the variable that names another place for the key
ANONYMOUS = re.compile(
    r"anon(ymous|ymi[sz]ed)?|de-?identified|redacted|unknown|none|null|n/?a|patient|removed|0+|[x*-]+", re.I
)
PLACEHOLDER = "placeholder"  # stands for a PatientID like those
# Between a tag's ids and its summary. Raise it when summaries change, so that cached tags are made again.
EDITION = "|6|"
TOKEN = re.compile(r"\b([0-9a-f]{8}):[a-z][0-9a-f]{24}")
VIEW = re.compile(r"(?<=\d)[_ -](left|right|l|r)[_ -]?(cc|mlo)(_\d+)?$", re.I)  # as in P_00001_LEFT_CC


class Header(NamedTuple):
    patient: str = ""
    study: str = ""

    @classmethod
    def of(cls, tag: str) -> Header:
        return cls(*tag.partition(EDITION)[0].split(","))

    @property
    def tokens(self) -> list[str]:
        return [token for token in self if token not in ("", PLACEHOLDER)]


def header_tag(path: str) -> str:
    """What a run remembers of a file's header, for `Header.of` and `summary_in`. Empty unless it is DICOM."""
    with open(path, "rb") as file:
        head = file.read(HEAD)
    if kind_of(head) != "dicom" and (kind_of(head) or not is_plainly_dicom(path, head)):
        return ""
    from radloom.images.readers.dicom_folders import inspect

    header, summary = inspect(path)
    if not summary:
        return ""
    about, who, study = summary.about, "", ""
    if header:
        patient = str(header.dataset.get("PatientID") or "").strip()
        who = PLACEHOLDER if ANONYMOUS.fullmatch(patient) else _token("patient", VIEW.sub("", patient))
        study = _token("study", about.study)
        identity = about.identity._replace(
            series=tuple(_token("uid", uid) for uid in about.identity.series),
            spaces=tuple(_token("uid", uid) for uid in about.identity.spaces),
            patient=sheet_token(patient),
        )
        about = about._replace(identity=identity, study=study)
    if about.kind == "scan" and not (about.identity.series or about.grid or about.no_suv):
        return f"{who},{study}{EDITION}"
    return f"{who},{study}{EDITION}{summary.height}|{json.dumps(about, separators=(',', ':'))}"


def header_tags(paths: Sequence[str]) -> Iterator[str]:
    """Each one's `header_tag`. From the first DICOM file on, many are spread over the cores."""
    for at, path in enumerate(paths, 1):
        yield (tag := header_tag(path))
        if tag and len(paths) - at > HEADERS_PER_WORKER and sys.platform == "linux":
            _own_key()  # forked workers inherit it. Without a home, each would make up its own
            workers = min(available_cores(), 1 + len(paths) // HEADERS_PER_WORKER)
            yield from parallel_map(header_tag, paths[at:], workers)
            return


def summary_in(tag: str) -> Summary | None:
    """With tokens for its ids. None if the file says nothing of a series."""
    height, _, about = tag.partition(EDITION)[2].partition("|")
    return Summary(_about(about), float(height)) if about else None


@lru_cache(maxsize=256)
def _about(text: str) -> About:
    kind, (series, spaces, *identity), *rest = json.loads(text)
    return About(kind, Identity(tuple(series), tuple(spaces), *identity), *rest)


def sheet_token(patient: str) -> str:
    """By which a sheet's patient is matched with a PatientID, in any spelling."""
    return _token("id", canonical(VIEW.sub("", patient)))


def key_file() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(os.environ.get(KEY_FILE) or Path(home, "radloom", "key"))


def key_name(token: str) -> str:
    """Tokens of two keys never match, even for one id."""
    return token.partition(":")[0]


def is_patient(token: str) -> bool:
    return token.partition(":")[2].startswith("p")


def is_current(tag: str) -> bool:
    """Whether a remembered tag was made by this radloom, with this user's key."""
    token = TOKEN.search(tag)
    return not tag or (EDITION in tag and (not token or token[1] == _own_key()[0]))


def _token(kind: str, text: str) -> str:
    if not text:
        return ""
    name, key = _own_key()
    return f"{name}:{kind[0]}{hmac.digest(key, f'{kind} {text}'.encode(), 'sha256').hex()[:24]}"


def _own_key() -> tuple[str, bytes]:
    return _key_under(os.environ.get(KEY_FILE), os.environ.get("XDG_CONFIG_HOME"), os.environ.get("HOME"))


@cache
def _key_under(*_variables: str | None) -> tuple[str, bytes]:
    """Finding the key's path would take longer than making a token."""
    return _key(key_file())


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
