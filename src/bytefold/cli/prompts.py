"""What `diff` and `check` share: a text may be typed where a file is expected."""

from __future__ import annotations

import os
import re

import click

from bytefold.cli import inputs, terminal, values
from bytefold.documents.reading import STANDARD_INPUT

_LIKE_A_PATH = re.compile(r"[^\n]*\.[A-Za-z][A-Za-z0-9]{0,6}|[\w.~:-]*[/\\]\S*")


def are_typed(arguments: tuple[str, ...]) -> bool:
    """Whether none is a file, or looks like the name of one. If so, the user is told."""
    for argument in arguments:
        if argument == STANDARD_INPUT or os.path.lexists(argument):
            return False
        if _LIKE_A_PATH.fullmatch(argument):
            return False
    if arguments:
        terminal.note("no file has such a name, so it is taken as the text, as with --text.")
    return bool(arguments)


def read(
    files: tuple[str, ...], texts: tuple[str, ...], encoding: str | None, only_files: bool
) -> list[str]:
    """`only_files` is for CI, where a mistyped name must not pass as a harmless text."""
    if files and texts:
        raise click.UsageError("Give files or --text, not both.")
    if texts or (not only_files and are_typed(files)):
        return list(texts or map(values.text, files))
    if files.count(STANDARD_INPUT) > 1:
        raise click.UsageError("Only one prompt can come from standard input.")
    return [inputs.read_input(file, encoding) for file in files]


def visible(text: str) -> str:
    return terminal.visible(text.encode(errors="backslashreplace"))
