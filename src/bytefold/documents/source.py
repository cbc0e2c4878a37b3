"""What a format's reader is given, and what it gives back."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from types import ModuleType
from typing import IO, NamedTuple

from bytefold.documents import decoding
from bytefold.documents.choices import Reading
from bytefold.errors import InputError, missing_extra

#: The bytes that are read at a time.
BLOCK = 256 << 10
#: The most characters in a line of a table, or in a record. Plain text has no such limit.
LONGEST = 256_000_000
_LISTED = 12
_KEEP = "surrogatepass"


class Text(NamedTuple):
    blocks: Iterable[str]
    place: str = ""


class Gap(NamedTuple):
    """A part of a file that is not among its texts."""

    reason: str
    failed: bool = True


Parts = Iterator[Text | Gap]


class Source:
    """An open file, which may be a pipe."""

    def __init__(self, file: IO[bytes], reading: Reading, note: Callable[[str], None]) -> None:
        self.file, self.reading, self.note = file, reading, note
        # A film is turned away by its first bytes, before the rest is read.
        self.head = file.read(decoding.HEAD)
        self.can_seek = file.seekable() and file.tell() == len(self.head)
        self.format = "text"
        self.decoder: decoding.Decoder | None = None

    def chunks(self) -> Iterator[bytes]:
        yield (chunk := self.head)
        asked = decoding.HEAD
        # After a short read, a keyboard would wait for a second end of file.
        while len(chunk) == asked:
            yield (chunk := self.file.read(asked := BLOCK))

    def text(self, declared: str | None = None) -> Iterator[str]:
        """`declared` is the encoding that the content names for itself."""
        self.decoder = decoding.Decoder(self.reading.encoding, self.note, declared)
        return self.decoder.decode(self.chunks())

    def seekable(self) -> IO[bytes]:
        """The whole content, for formats that are read from their end."""
        if not self.can_seek:
            self.file, self.can_seek = BytesIO(b"".join(self.chunks())), True
        self.file.seek(0)
        return self.file


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    """With their ends, which are LF, CR LF or CR."""
    held: list[str] = []
    size = 0
    for block in blocks:
        # A CR at the very end may be half of a CR LF.
        if end := max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1:
            yield from _split("".join([*held, block[:end]]))
            held, size = [], 0
        held.append(block[end:])
        check_length(size := size + len(held[-1]), "line")
    yield from _split("".join(held))


def _split(text: str) -> list[str]:
    """`str.splitlines` would also split at characters that are text in a cell or a record."""
    return [line.decode(errors=_KEEP) for line in text.encode(errors=_KEEP).splitlines(True)]


def check_length(characters: int, what: str) -> None:
    if characters > LONGEST:
        raise InputError(f"a {what} has over {LONGEST:,} characters; split it, or read it as text")


def library(name: str, extra: str = "documents") -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(str(missing_extra(extra))) from None


def damaged(what: str, error: BaseException | str) -> InputError:
    detail = str(error).partition("\n")[0][:100] or type(error).__name__
    return InputError(f"this {what} is damaged or cut short ({detail}); get a new copy")


def listed(items: Sequence[object]) -> str:
    """
    >>> listed([3, 4]), listed(range(20))[-19:]
    ('3, 4', '10, 11 and 8 others')
    """
    rest = f" and {len(items) - _LISTED:,} others" if len(items) > _LISTED else ""
    return ", ".join(str(item)[:40] for item in items[:_LISTED]) + rest
