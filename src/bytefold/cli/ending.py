"""How a command ends: with a result, a short error, or Ctrl-C."""

from __future__ import annotations

import io
import sys
import warnings
from collections.abc import Callable

import click

from bytefold.cli import streams, terminal
from bytefold.errors import BytefoldError

_INTERRUPTED = 130


def status_of(command: Callable[[], int | None]) -> int:
    try:
        return _run(command)
    except BaseException as error:
        if not _is_from_ctrl_c(error):
            raise
    import signal

    # The files are in order by now, so another Ctrl-C may end the process on the spot.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    streams.abandon(sys.stdout)  # Its reader may be gone, or may have stopped reading.
    return _INTERRUPTED


def _run(command: Callable[[], int | None]) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = command()
        sys.stdout.flush()
    except (click.ClickException, BytefoldError, MemoryError, OSError) as error:
        if _is_from_ctrl_c(error):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            streams.abandon(sys.stdout)
        if not streams.is_closed_pipe(error):
            terminal.tell(_message(error))
        return error.exit_code if isinstance(error, click.ClickException) else 1
    return status or 0


def _message(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        error.show(shown := io.StringIO())
        if isinstance(error, click.NoSuchOption) and error.option_name in ("-m", "--model"):
            shown.write("-m is for prices. To use a model's tokenizer, name the model with -t.")
        return shown.getvalue().rstrip()
    if isinstance(error, MemoryError):
        return "Error: out of memory; split the input into smaller files"
    if isinstance(error, OSError) and not isinstance(error, BytefoldError):
        return f"Error: {error.filename or 'cannot write the output'}: {error.strerror or error}"
    return f"Error: {error}"


def _show_warning(message: object, *_: object, **_where: object) -> None:
    """A library's warning may quote a file, and its place in the source is no help."""
    terminal.tell(f"Warning: {message}")


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    """click wraps it in an error of its own, and so may a library that is being imported."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
