"""What bytefold raises on bad input. Each message names the cause and the cure.

A message or a note writes an argument as `name=` or `name=value`, in backticks. The command line
shows its flag in that place.
"""

import sys
from collections.abc import Iterable

from bytefold._text import escape_controls


class BytefoldError(Exception):
    """The base of all of them."""

    def __str__(self) -> str:
        """A traceback goes to a terminal, and may quote a file's name or its content."""
        return escape_controls(super().__str__(), keep="\n")


class LoadError(BytefoldError, ValueError):
    """A tokenizer's name is unknown, or its file cannot be used."""


class DownloadError(BytefoldError, OSError):
    """A vocabulary is not on this machine and could not be fetched."""


class VendorError(BytefoldError, OSError):
    """A vendor's counting API has no key, cannot be reached, or gave no count."""


class InputError(BytefoldError, ValueError):
    """Text, ids or an argument cannot be used."""

    #: The name of the argument that the message starts with, if it does.
    argument = ""


class WrongType(InputError, TypeError):
    """A `TypeError`, as from Python's own functions, that also names the cure."""


class SaveError(BytefoldError, ValueError):
    """A format cannot express a tokenizer exactly, or the file cannot be written."""


class BytefoldWarning(UserWarning):
    """The work was done, but not all as asked: a file was skipped, or a size not reached."""

    def __str__(self) -> str:
        return escape_controls(super().__str__())


def bad_argument(name: str, problem: str, kind: type[InputError] = InputError) -> InputError:
    error = kind(f"{name} {problem}")
    error.argument = name
    return error


def warn(notes: Iterable[str]) -> None:
    """On behalf of the public function that calls this."""
    import warnings

    for note in notes:
        warnings.warn(note, BytefoldWarning, stacklevel=3)


class MissingExtra(BytefoldError, ImportError):
    """An optional dependency is not installed."""


def missing_extra(extra: str) -> MissingExtra:
    if sys.platform == "emscripten":
        return MissingExtra(f"this needs the installed bytefold, with its '{extra}' extra")
    return MissingExtra(
        f"this needs bytefold's '{extra}' extra; "
        f'in a clone of bytefold, run: pip install ".[{extra}]"'
    )


def did_you_mean(word: str, known: list[str]) -> str:
    """A sentence that suggests near names, with a space before it, or nothing."""
    from difflib import get_close_matches

    near = get_close_matches(word if word.startswith(("<", "[")) else word.lower(), known, n=3)
    return f" Did you mean {' or '.join(near)}?" if near else ""
