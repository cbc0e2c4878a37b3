"""Printing, so that users' text stays text on a terminal."""

from __future__ import annotations

import dataclasses
import errno
import io
import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TextIO, TypeVar

import click

from bytefold._text import escape_controls, loss
from bytefold._util.files import check_replaceable, write_output
from bytefold.render.tables import Table, aligned

if TYPE_CHECKING:
    from bytefold.documents.listing import Skipped
    from bytefold.render.charts import Chart
    from bytefold.render.page import Part

_ARGUMENT = re.compile(r"""`([a-z_]+)=['"]?([\w.-]*)['"]?`""", re.ASCII)
_FLAGS = {"tokenizer": "-t", "models": "-m", "weights": "--weight"}
_as_json = json.JSONEncoder(default=vars).encode


class Result(Protocol):
    @property
    def skipped(self) -> list[Skipped]: ...
    @property
    def notes(self) -> list[str]: ...


R = TypeVar("R", bound=Result)


def with_flags(message: str) -> str:
    """The library's messages name arguments.

    >>> with_flags('Pass `encoding="cp1252"`, `skip_bad=True` or `gitignore=False`.')
    'Pass --encoding cp1252, --skip-bad or --no-gitignore.'
    """

    def flag(found: re.Match[str]) -> str:
        name, value = found[1].replace("_", "-"), found[2]
        if value == "False":
            return f"--no-{name}"
        own = _FLAGS.get(name, f"--{name}")
        return own if value in ("", "True") else f"{own} {value}"

    return _ARGUMENT.sub(flag, message)


def reworded(result: R) -> R:
    """With flags in its notes and its reasons, wherever they are then written."""
    result.notes[:] = map(with_flags, result.notes)
    result.skipped[:] = [
        dataclasses.replace(it, reason=with_flags(it.reason)) for it in result.skipped
    ]
    return result


def wants_bars() -> bool:
    return sys.stderr.isatty()


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    is_capable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return is_capable or bool(os.environ.get("FORCE_COLOR"))


def tell(message: str) -> None:
    """On standard error. If that cannot be written, the work goes on."""
    sys.stdout.flush()  # Results first, where both streams go to one place.
    try:
        print(escape_controls(with_flags(message), keep="\n"), file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def note(*messages: str) -> None:
    for message in messages:
        tell(f"Note: {escape_controls(message)}")


def print_json(value: object) -> None:
    """A result is a dataclass, and so becomes an object."""
    fields = vars(value) if dataclasses.is_dataclass(value) else {}
    if not any(map(_is_computed, fields.values())):
        print(_as_json(value))
        return
    for at, (name, field) in enumerate(fields.items()):
        sys.stdout.write(f"{', ' if at else '{'}{_as_json(name)}: ")
        if _is_computed(field):
            items = enumerate(map(_as_json, field))
            sys.stdout.writelines(chain("[", (f", {it}" if n else it for n, it in items), "]"))
        else:
            sys.stdout.write(_as_json(field))
    print("}")


def _is_computed(field: object) -> bool:
    """Such a sequence has too many items to hold, so they are printed one by one."""
    return isinstance(field, Sequence) and not isinstance(field, str | list | tuple)


def print_csv(table: Table) -> None:
    """A file or a pipe gets UTF-8 whatever the locale, and CSV's own line ends."""
    for block in table.csv_blocks():
        if sys.stdout.isatty():
            print(escape_controls(block.replace("\r\n", "\n"), keep="\n"), end="")
        else:
            sys.stdout.buffer.write(block.encode(errors="backslashreplace"))


def print_rows(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> None:
    sys.stdout.writelines(f"{line}\n" for line in aligned(rows, right))


def print_table(table: Table) -> None:
    rows = [[column.title for column in table.columns], *table.shown()]
    numbers = [at for at, column in enumerate(table.columns) if column.format]
    print_rows([list(map(escape_controls, row)) for row in rows], numbers)


def token_as_data(token: bytes) -> dict[str, str]:
    return {"token": token.decode(errors="backslashreplace"), "bytes": token.hex()}


def note_loss(unknown_tokens: int, dropped_bytes: int, where: str = "") -> None:
    if message := loss(unknown_tokens, dropped_bytes, where):
        tell(f"Warning: {message}.")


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


def _well_named(_context: object, option: click.Parameter, path: Path | None) -> Path | None:
    endings = (".svg", ".png") if option.name == "chart" else (".html", ".htm")
    if path is None:
        return None
    if path.suffix.lower() not in endings:
        raise click.BadParameter(f"the name must end in {' or '.join(endings)}")
    what = "a chart" if option.name == "chart" else "a report"
    from bytefold.render import page

    check_replaceable(path, page.IN_FILES[path.suffix.lower()], f"{what} that bytefold wrote")
    return path


def _drawable(context: object, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuses before the long work."""
    from bytefold.render import charts

    if _well_named(context, option, path) is not None:
        charts.require()
    return path


_FILE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
chart = click.option("--chart", type=_FILE, callback=_drawable, help="Draw a .svg or .png chart.")
html = click.option("--html", type=_FILE, callback=_drawable, help="Write a self-contained report.")
#: For a page without charts.
plain_html = click.option(
    "--html", type=_FILE, callback=_well_named, help="Write a self-contained page instead."
)


def write_chart(path: Path, drawn: Chart) -> None:
    from bytefold.render import charts

    _write_and_tell(
        path, charts.png(drawn) if path.suffix.lower() == ".png" else charts.svg(drawn).encode()
    )


def write_page(path: Path, title: str, parts: Iterable[Part]) -> None:
    from bytefold.render.page import page

    _write_and_tell(path, page(title, parts).encode(errors="backslashreplace"))


def write_tokens(path: Path, title: str, html: str) -> None:
    from bytefold.render import page, tokens

    write_page(path, title, [page.Markup(tokens.styled(html))])


def _write_and_tell(path: Path, content: bytes) -> None:
    # A link leads to a report of ours, as was checked, and that is the file to bring up to date.
    write_output(path.resolve() if path.is_symlink() else path, content)
    tell(f"Wrote {path}")


#: Of what was skipped, so that the result stays on the screen. A log gets all.
_LISTED = 20


def show(
    result: object, parts: Iterable[Part], spreadsheet: Table, as_json: bool, as_csv: bool
) -> None:
    """A terminal gets a page's words and tables, without its headings and charts."""
    if as_json:
        print_json(result)
    elif as_csv:
        print_csv(spreadsheet)
    else:
        last: Part | None = None
        for part in (part for part in parts if isinstance(part, str | Table)):
            if last and Table in (type(part), type(last)):
                print()
            if isinstance(last := part, Table):
                print_table(last)
            else:
                print(escape_controls(last))


def conclude(skipped: list[Skipped], notes: list[str], error: str | None = None) -> None:
    """The exit status is 1 after an `error`, or if some text could not be read."""
    most = _LISTED if sys.stderr.isatty() else len(skipped)
    for start, failed in (("Skipped", False), ("Error:", True)):
        alike = [each for each in skipped if each.failed == failed]
        for each in alike[:most]:
            tell(escape_controls(f"{start} {each}"))
        if len(alike) > most:
            tell(f"{start} {len(alike) - most:,} more; --json lists all")
    note(*(each for each in notes if each != error))
    if error:
        tell(escape_controls(f"Error: {error}"))
    if error or any(each.failed for each in skipped):
        raise click.exceptions.Exit(1)
