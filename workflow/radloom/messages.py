"""Lines meant for the user. They are marked, so that the launcher can pick them out of Snakemake's output."""

import errno
import sys

NOTE = "radloom: "
ERROR = "radloom error: "


def tell(text: str, mark: str = NOTE) -> None:
    for line in text.splitlines():
        print(mark + line, file=sys.stderr, flush=True)


def fail(error: BaseException) -> None:
    tell(describe(error), ERROR)


def describe(error: BaseException) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    remedy = " Free some space and run the same command; finished work is kept." if full else ""
    return f"{error.filename or 'Writing the results'}: {error.strerror}.{remedy}"
