"""How people want their files read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bytefold.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read files and folders.

    - `encoding`: of text without a byte-order mark. By default UTF-8, or else it is detected.
    - `column`: the title, or the number from 1, of the column to read in CSV, TSV and XLSX files.
    - `field`: the field to read in JSON Lines and Parquet files. Dots lead into nested fields.
    - `include`: in folders, read only the files that match one of these .gitignore-style patterns.
    - `exclude`: in folders, leave out whatever matches one of these.
    - `gitignore`: in folders, leave out what .gitignore files name.

    With `column` or `field`, each row or record is a text of its own.
    """

    encoding: str | None = None
    column: str | int | None = None
    field: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    gitignore: bool = True

    def __post_init__(self) -> None:
        for name in ("include", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if self.encoding is not None:
            check_encoding(self.encoding)

    @property
    def _selects(self) -> bool:
        """Whether it asks for a column or a field."""
        return self.column is not None or self.field is not None


def check_encoding(name: str) -> None:
    try:
        b"\0\0\0\0".decode(name, "replace")
    except (LookupError, ValueError):
        raise InputError(f"{name} is unknown; try cp1252, utf-16-le or shift_jis") from None
