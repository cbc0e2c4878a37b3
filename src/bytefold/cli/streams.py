"""Standard output and error, which may be closed, full, or short of characters."""

from __future__ import annotations

import errno
import io
import os
import sys
from typing import TextIO


def prepare() -> None:
    """A character that the locale lacks is escaped, and a closed stream is ignored."""
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO | None) -> TextIO:
    if stream is None:
        stream = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    if isinstance(stream, io.TextIOWrapper):
        if type(stream.buffer) is io.FileIO:
            # Under PYTHONUNBUFFERED, what a disk has no room for would be lost without an error.
            stream = open(stream.fileno(), "w", 1, stream.encoding, closefd=False)  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")
    return stream


def abandon(stream: TextIO) -> None:
    """Or Python would try the rest again as it exits, and complain."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and type(error) is OSError:
        return error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError)
