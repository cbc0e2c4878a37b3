"""What a format's reader is given, and what it gives back."""

from __future__ import annotations

import contextlib
import importlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import SEEK_END, BytesIO
from itertools import accumulate
from types import ModuleType
from typing import IO, NamedTuple, cast

from bytefold._text import listed, without_surrogates
from bytefold.documents import decoding
from bytefold.documents.options import Reading
from bytefold.errors import InputError, missing_extra

#: The bytes that are read at a time.
BLOCK = 256 << 10
#: The most characters in a line of a table, or in a record. Plain text has no such limit.
LONGEST = 256_000_000
#: The bytes of records that are parsed, and held, at a time.
RECORDS_BLOCK = 2 << 20
_KEEP = "surrogatepass"

#: Its offset in the text, its level from 1, and its title.
Heading = tuple[int, int, str]


class Text(NamedTuple):
    #: In order. Read them before the next text's; they may raise InputError part way.
    blocks: Iterable[str]
    #: Where a row or record is in its file, as in "line 7". A whole file has none.
    place: str = ""
    #: As in a `Document`. They are complete once the blocks are read.
    pages: Sequence[int] = ()
    headings: Sequence[Heading] = ()


class Records(NamedTuple):
    """Neighbouring records' texts, as the core takes them: UTF-8, back to back."""

    data: bytes
    #: Of each text's start, and of the last one's end.
    offsets: array[int]
    #: "line" or "row", and the first one's number in the slice. Or, for one text, all its place.
    unit: str = ""
    first: int = 0

    @staticmethod
    def of(texts: Iterable[str]) -> Records:
        return Records.of_encoded(map(utf8, texts))

    @staticmethod
    def of_encoded(texts: Iterable[bytes]) -> Records:
        encoded = list(texts)
        return Records(b"".join(encoded), array("q", accumulate(map(len, encoded), initial=0)))

    @staticmethod
    def joined(several: Sequence[Records]) -> Records:
        """Unless there is only one, they lose their places."""
        if len(several) == 1:
            return several[0]
        offsets = array("q", [0])
        for records in several:
            offsets.extend(map(offsets[-1].__add__, records.offsets[1:]))
        return Records(b"".join(records.data for records in several), offsets)

    def slice(self, start: int, end: int) -> Records:
        own = self.offsets[start : end + 1]
        offsets = array("q", map((-own[0]).__add__, own))
        return Records(self.data[own[0] : own[-1]], offsets, self.unit, self.first + start)

    def place_of(self, index: int) -> str:
        return f"{self.unit} {self.first + index}" if self.first else self.unit

    def each(self) -> Iterator[bytes]:
        return map(self.data.__getitem__, map(slice, self.offsets, self.offsets[1:]))


class Gap(NamedTuple):
    """A part of a file that is not among its texts."""

    reason: str
    failed: bool = True
    #: If not 0, its line in the slice.
    line: int = 0

    def after(self, lines: int) -> str:
        """The whole reason, given the lines of the file before the slice."""
        if not self.line:
            return self.reason
        return f"line {lines + self.line}{' ' if self.reason[:3] == 'is ' else ': '}{self.reason}"


def gap_at(place: str, reason: object) -> Gap:
    """A line keeps its number apart, since a slice does not know how many come before it."""
    unit, _, number = place.partition(" ")
    if unit == "line" and number.isdecimal():
        return Gap(str(reason), line=int(number))
    return Gap(f"{place}: {reason}".removeprefix(": "))


Parts = Iterator[Text | Records | Gap]


class Source:
    """An open file, which may be a pipe."""

    def __init__(self, file: IO[bytes], reading: Reading, note: Callable[[str], None]) -> None:
        self.file, self.reading, self.note = file, reading, note
        # A film is turned away by its first bytes, before the rest is read.
        self.head = file.read(decoding.HEAD)
        # After a short read, a keyboard would wait for a second end of file.
        self._has_more = len(self.head) == decoding.HEAD
        self.can_seek = file.seekable() and file.tell() == len(self.head)
        self.suffix, self.format = "", "text"
        #: The field or the column to read, if the file is read as records.
        self.selected = reading.column if reading.field is None else reading.field
        #: The slice to read, in bytes or in row groups.
        self.start, self.end = 0, cast("int | None", None)
        #: Whether a conversation is a bad record, since nobody said how to read it.
        self.refuses_chats = False
        self.decoder: decoding.Decoder | None = None
        #: The lines of JSON Lines that were read.
        self.lines = 0
        #: How many files it is inside of, and the encoding that the one around it declares.
        self.depth, self.declared = 0, cast("str | None", None)

    def inner(self, content: bytes, name: str = "", charset: str | None = None) -> Source:
        """A file inside this one, which is read whole. Its notes start with `name`."""
        codec = decoding.codec_of(charset or "")
        # Mail often says ASCII or UTF-8 of any text, so those are checked and not believed.
        if codec == "utf-8" or (charset or "").lower() in ("us-ascii", "ascii"):
            codec = None
        # Text in these can also be valid UTF-8.
        is_binding = codec and codec.startswith(("utf", "iso2022", "hz"))
        is_open = not codec and (0 in content or not _is_utf8(content))
        encoding = codec if is_binding else self.reading.encoding if is_open else None
        prefix = f"{name}: " if name else ""
        inner = Source(
            BytesIO(content), Reading(encoding=encoding), lambda n: self.note(prefix + n)
        )
        inner.depth, inner.declared = self.depth + 1, codec
        return inner

    def longer_head(self) -> bytes:
        if self._has_more:
            self.head += (more := self.file.read(4 * BLOCK))
            self._has_more = len(more) == 4 * BLOCK
        return self.head

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        while self._has_more:
            self._has_more = len(chunk := self.file.read(BLOCK)) == BLOCK
            yield chunk

    def text(self, declared: str | None = None) -> Iterator[str]:
        """`declared` is the encoding that the content names for itself."""
        self.decoder = decoding.Decoder(self.reading.encoding, self.note, self.declared or declared)
        return self.decoder.decode(self.chunks())

    def seekable(self) -> IO[bytes]:
        """The whole content, for formats that are read from their end."""
        if not self.can_seek:
            self.file, self.can_seek = BytesIO(b"".join(self.chunks())), True
        self.file.seek(0)
        return self.file

    def content(self) -> bytes:
        return self.seekable().read()

    def size(self) -> int:
        return self.seekable().seek(0, SEEK_END)


def _is_utf8(content: bytes) -> bool:
    return len(content.decode(errors="ignore").encode()) == len(content)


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


@contextlib.contextmanager
def as_damage(what: str) -> Iterator[None]:
    """Around a parser. Each has errors of its own."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise damaged(what, error) from None


def locked(what: str) -> InputError:
    return InputError(f"this {what} is locked with a password; save a plain copy")


def utf8(text: str) -> bytes:
    """As the tokenizer sees it."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return without_surrogates(text).encode()


def quoted(names: Iterable[object]) -> str:
    return listed([repr(name)[:40] for name in names]) or "none"
