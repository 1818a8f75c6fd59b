"""Tells from a sheet's headers which column holds the image, the label, the patient and so on."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from radloom.cohort.settings import Columns
from radloom.errors import RadloomError
from radloom.wording import some

# Headers are compared in lower case, without spaces or punctuation. A role's own name wins.
SYNONYMS = {
    "image": "image imagepath imagefile imagefilename imagefilepath imagename filename "
    "filepath file path img",
    "image_id": "imageid sampleid id",
    "label": "label labels class classname classlabel diagnosis category target outcome",
    "patient": "patient patientid patientno patientnr patientnumber subject subjectid subjectno "
    "subjectnumber participant participantid case caseid pid mrn",
    "group": "group groupid",
    "mask": "mask maskpath maskfile maskfilename segmentation",
    "split": "split subset set partition",
    "site": "site siteid centre center hospital institution",
}
ROLE_OF = {name: role for role, names in SYNONYMS.items() for name in names.split()}
VAGUE = {"id", "case", "caseid", "pid", "mrn"}  # these give way to any other synonym


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_roles(path: Path, header: Sequence[str], columns: Columns, labelled: bool) -> dict[str, int]:
    """Which column plays each role. Only a study needs every column that `columns` names."""
    names = [plain(name) for name in header]
    chosen = {role: plain(name) for role in SYNONYMS if (name := getattr(columns, role))}
    absent = [role for role, name in chosen.items() if name not in names]
    if absent and labelled:
        raise RadloomError(f"{path} has no column {getattr(columns, absent[0])!r}. It has {some(header)}.")
    free = [at for at, name in enumerate(names) if name not in chosen.values()]
    roles = {}
    for role in SYNONYMS:
        if role in chosen and (role not in absent or role == "label"):  # another outcome is no stand-in
            found = [at for at, name in enumerate(names) if name == chosen[role]]
            found = [at for at in found if header[at] == getattr(columns, role)] or found
        else:
            found = [at for at in free if names[at] == plain(role)]
            found = found or [at for at in free if ROLE_OF.get(names[at]) == role]
            found = [at for at in found if names[at] not in VAGUE] or found
        if len(found) > 1:
            raise RadloomError(
                f"{path}: the columns {some(repr(header[at]) for at in found)} could each be the {role}. "
                f"Rename one, or choose with --set columns.{role}=NAME."
            )
        if found:
            roles[role] = found[0]
    return roles


def headers_for(columns: Columns, roles: Iterable[str]) -> set[str]:
    """The headers that may stand for any of these roles."""
    return {
        plain(name)
        for role in roles
        for name in (*SYNONYMS[role].split(), getattr(columns, role) or role)
        if plain(name)
    }
