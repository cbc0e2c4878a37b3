"""How a command ends: with a result, a short error, or Ctrl-C."""

from __future__ import annotations

import io
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable

import click

from bytefold.cli import streams, terminal
from bytefold.errors import BytefoldError

_INTERRUPTED = 130
#: How long the first Ctrl-C has to remove unfinished files, before another ends the process.
_GRACE_SECONDS = 1.0
_FOR_PRICES = "-m is for prices. To use a model's tokenizer, name the model with -t."
_FOR_MANY = (
    "`cost --requests N` sends each request N times. "
    "`forecast --volume N` is for N documents like yours."
)
#: For another command's option, a near spelling is no help.
_HINTS = {"-m": _FOR_PRICES, "--model": _FOR_PRICES, "--volume": _FOR_MANY, "--requests": _FOR_MANY}


class _CtrlC:
    """It remembers, since click and libraries that are being imported raise errors of their own."""

    pressed_at: float | None = None

    def __enter__(self) -> _CtrlC:
        self._before = signal.getsignal(signal.SIGINT)
        if self._before is signal.default_int_handler:  # A background job ignores it.
            signal.signal(signal.SIGINT, self._press)
        return self

    def _press(self, *_: object) -> None:
        if self.pressed_at is None:
            self.pressed_at = time.monotonic()
            raise KeyboardInterrupt
        if time.monotonic() - self.pressed_at > _GRACE_SECONDS:
            os._exit(_INTERRUPTED)

    def __exit__(self, *_: object) -> bool:
        if self.pressed_at is None and self._before is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._before)
        return self.pressed_at is not None


def status_of(command: Callable[[], int | None]) -> int:
    with _CtrlC() as ctrl_c, warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            status = command()
            sys.stdout.flush()
            return status or 0
        except SystemExit:  # How click ends on a closed pipe, and after completing a word.
            sys.stdout.flush()
            streams.abandon(sys.stdout)
            raise
        except (click.ClickException, BytefoldError, MemoryError, OSError) as error:
            if ctrl_c.pressed_at is None:
                return _fail(error)
    streams.abandon(sys.stdout)  # Its reader may be gone, or may have stopped reading.
    return _INTERRUPTED


def _fail(error: Exception) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        streams.abandon(sys.stdout)
    if not streams.is_closed_pipe(error):
        terminal.tell(_message(error))
    return error.exit_code if isinstance(error, click.ClickException) else 1


def _message(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        if isinstance(error, click.NoSuchOption) and (hint := _HINTS.get(error.option_name)):
            error = click.UsageError(f"{error.message.rstrip('.')}. {hint}", error.ctx)
        error.show(shown := io.StringIO())
        return shown.getvalue().rstrip()
    if isinstance(error, MemoryError):
        return "Error: out of memory; split the input into smaller files"
    if isinstance(error, OSError) and not isinstance(error, BytefoldError):
        return f"Error: {error.filename or 'cannot write the output'}: {error.strerror or error}"
    return f"Error: {error}"


def _show_warning(message: object, *_: object, **_where: object) -> None:
    """A library's warning may quote a file, and its place in the source is no help."""
    terminal.tell(f"Warning: {message}")
