"""How people want their files read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bytefold.errors import InputError, WrongType

#: In characters. To go through a text token by token takes some 200 bytes for each.
LONGEST_PROMPT = 20_000_000

#: The field that records are read by, unless another is named.
DEFAULT_FIELD = "text"
#: In place of a field: all of a record, as JSON.
WHOLE = "\0"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read files and folders.

    - `encoding`: of text without a byte-order mark. By default UTF-8, or else it is detected.
    - `column`: the title, or the number from 1, of the column to read in CSV and spreadsheets.
    - `field`: the field to read in JSON and Parquet, by default "text". Dots lead into objects.
    - `include`: in folders, read only the files that match one of these .gitignore-style patterns.
    - `exclude`: in folders, leave out whatever matches one of these.
    - `gitignore`: in folders, leave out what .gitignore files name.
    - `raw`: read any file of text as its source, such as HTML with its markup.
    - `outputs`: in folders, leave out these files, which the job itself writes.

    Each row of a `column`, and each record, is a text of its own.
    """

    encoding: str | None = None
    column: str | int | None = None
    field: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    gitignore: bool = True
    raw: bool = False
    outputs: Sequence[str | os.PathLike[str]] = ()

    def __post_init__(self) -> None:
        for name in ("include", "exclude", "outputs"):
            given = getattr(self, name)
            is_one = isinstance(given, str | os.PathLike)
            object.__setattr__(self, name, (given,) if is_one else tuple(given))
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.raw and (self.column is not None or self.field is not None):
            raise InputError("give `raw=True` or a column or field to read, not both")


class Job(NamedTuple):
    """All that differs between the commands that read files."""

    #: When JSON is read by `DEFAULT_FIELD`. With "always", JSON that lacks it is an error.
    #: With "chats", each line or row of conversations is a text of JSON.
    records: Literal["never", "if found", "always", "chats"] = "if found"
    #: Whether the same goes for the rows of CSV files and workbooks.
    tables: bool = False
    #: Whether the text goes to a vendor, so that a folder's hidden files and keys are left out.
    is_sent: bool = False
    #: Whether a conversation is an error, unless a field is named or the reading is raw.
    refuses_chats: bool = False


def as_reading(given: object) -> Reading:
    if not isinstance(given, Reading | None):
        raise WrongType(f'reading is {given!r:.40}; it must be a Reading, as Reading(field="text")')
    return given or Reading()


def check_encoding(name: str) -> None:
    try:
        b"\0\0\0\0".decode(name, "replace")
    except (LookupError, ValueError):
        raise InputError(f"{name} is unknown; try cp1252, utf-16-le or shift_jis") from None
