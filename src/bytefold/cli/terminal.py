"""Printing, so that users' text stays text on a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence

from bytefold.cli import streams
from bytefold.escapes import harmless as harmless
from bytefold.reports.signs import visible as visible


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    is_capable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return is_capable or bool(os.environ.get("FORCE_COLOR"))


def tell(message: str) -> None:
    """On standard error. If that cannot be written, the work goes on."""
    sys.stdout.flush()  # Results first, where both streams go to one place.
    try:
        print(harmless(message, keep="\n"), file=sys.stderr, flush=True)
    except OSError:
        streams.abandon(sys.stderr)


def note(*messages: str) -> None:
    for message in messages:
        tell(f"Note: {harmless(message)}")


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_csv(content: str) -> None:
    """A file or a pipe gets UTF-8 whatever the locale, and CSV's own line ends."""
    if sys.stdout.isatty():
        print(harmless(content.replace("\r\n", "\n"), keep="\n"), end="")
    else:
        sys.stdout.buffer.write(content.encode(errors="backslashreplace"))


def print_table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> None:
    """The last column is not padded, so it can hold text of any width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = [f"{{:{'>' if at in right else '<'}{width}}}" for at, width in enumerate(widths)]
    layout = "  ".join([*cells[:-1], "{}"]).format
    sys.stdout.writelines(f"{layout(*r) if r[-1] else layout(*r).rstrip()}\n" for r in rows)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def token_as_data(token: bytes) -> dict[str, str]:
    return {"token": token.decode(errors="backslashreplace"), "bytes": token.hex()}


def note_loss(unknown_tokens: int, dropped_bytes: int, where: str = "") -> None:
    losses = [f"{plural(unknown_tokens, 'unknown token')} in place of text"] * bool(unknown_tokens)
    losses += [f"{plural(dropped_bytes, 'byte')} left out"] * bool(dropped_bytes)
    if losses:
        tell(f"Warning: this tokenizer loses text{where}: {', and '.join(losses)}.")
