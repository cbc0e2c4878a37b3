"""How the commands that read files print a result and end."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from bytefold.cli import reporting, terminal
from bytefold.documents.reading import Skipped
from bytefold.reports.tables import Table

if TYPE_CHECKING:
    from bytefold.reports.page import Part

#: Of what was skipped, so that the result stays on the screen. A log gets all.
_LISTED = 20


def show(
    result: object, parts: Iterable[Part], spreadsheet: Table, as_json: bool, as_csv: bool
) -> None:
    """A terminal gets a page's words and tables, without its headings and charts."""
    if as_json:
        terminal.print_json(_plain(result))
    elif as_csv:
        terminal.print_csv(spreadsheet.as_csv())
    else:
        last: Part | None = None
        for part in (part for part in parts if isinstance(part, str | Table)):
            if last and Table in (type(part), type(last)):
                print()
            if isinstance(last := part, Table):
                reporting.print_table(last)
            else:
                print(terminal.harmless(last))


def conclude(skipped: list[Skipped], notes: list[str], error: str | None = None) -> None:
    """The exit status is 1 after an `error`, or if some text could not be read."""
    most = _LISTED if sys.stderr.isatty() else len(skipped)
    for start, failed in (("Skipped", False), ("Error:", True)):
        alike = [each for each in skipped if each.failed == failed]
        for each in alike[:most]:
            terminal.tell(terminal.harmless(f"{start} {each}"))
        if len(alike) > most:
            terminal.tell(f"{start} {len(alike) - most:,} more; --json lists all")
    terminal.note(*notes)
    if error:
        terminal.tell(terminal.harmless(f"Error: {error}"))
    if error or any(each.failed for each in skipped):
        raise click.exceptions.Exit(1)


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    elif isinstance(value, Skipped):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
