"""Reads files, folders and standard input, and accounts for everything that it leaves out.

A file is one text; read by column or field, it is a text for each row or record. A `Skipped` may
follow a file's texts, for a part that could not be read. `note` is told what else the user should
know, such as a detected encoding; by default that is a warning.
"""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple

from bytefold.documents import decoding, kinds
from bytefold.documents.choices import Reading as Reading
from bytefold.documents.choices import as_reading as as_reading
from bytefold.documents.folders import STANDARD_INPUT as STANDARD_INPUT
from bytefold.documents.folders import File as File
from bytefold.documents.folders import Paths as Paths
from bytefold.documents.folders import Skipped as Skipped
from bytefold.documents.folders import describe as describe
from bytefold.documents.folders import list_files as list_files
from bytefold.documents.folders import reason_of
from bytefold.documents.kinds import about_raw_records as about_raw_records
from bytefold.documents.source import BLOCK as BLOCK
from bytefold.documents.source import LONGEST, Gap, Source
from bytefold.errors import BytefoldWarning, InputError

_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)

Note = Callable[[str], None]


class Document(NamedTuple):
    path: str
    text: str
    #: Where a row or record is in its file, as in "line 7". A whole file has none.
    place: str = ""


class Stream(NamedTuple):
    path: str
    #: The text in order. Read it before the next one's; it may raise InputError part way.
    blocks: Iterator[str]
    place: str = ""
    #: It tells the format and the encoding, once the text is read. Plain UTF-8 may have none.
    source: Source | None = None


class Unreadable(InputError):
    def __init__(self, skipped: Skipped) -> None:
        super().__init__(str(skipped))
        self.skipped = skipped


def _warn(note: str) -> None:
    warnings.warn(note, BytefoldWarning, stacklevel=2)


def read_text(
    path: str, reading: Reading | None = None, note: Note = _warn, most: int = LONGEST
) -> str:
    """The text of one file, or of standard input. Rows or records come one a line."""
    texts, size = [], 0
    if kinds.suffix_of(path) in kinds.HTML:
        note(f"{path}: the page's text was read; for its markup, give it as standard input")
    for found in stream_file(File(path, 0), reading, note):
        if isinstance(found, Stream):
            blocks = []
            for block in found.blocks:
                blocks.append(block)
                if (size := size + len(block)) > most:
                    reason = f"it has over {most:,} characters; `count` and `pack` take any size"
                    raise Unreadable(Skipped(path, reason, failed=True))
            texts.append("".join(blocks))
        elif found.failed:
            raise Unreadable(found)
        else:
            note(str(found))
    return "\n".join(texts)


def read_all(
    paths: Paths, reading: Reading | None = None, note: Note = _warn
) -> Iterator[Document | Skipped]:
    """The texts of every file that `list_files` finds."""
    for file in list_files(paths, reading):
        yield from [file] if isinstance(file, Skipped) else read_file(file, reading, note)


def read_file(
    file: File, reading: Reading | None = None, note: Note = _warn
) -> Iterator[Document | Skipped]:
    """The texts of one of `list_files`' files: its only one, or its rows or records one by one."""
    try:
        for found in stream_file(file, reading, note):
            if isinstance(found, Skipped):
                yield found
            else:
                yield Document(found.path, "".join(found.blocks), found.place)
    except Unreadable as error:
        yield error.skipped


def stream_file(
    file: File, reading: Reading | None = None, note: Note = _warn
) -> Iterator[Stream | Skipped]:
    """Like `read_file`, without holding a whole text in memory."""
    reading = reading or Reading()
    if (text := plain_text(file, reading)) is not None:
        yield Stream(file.path, iter([text]))
        return
    try:
        with _accounting(file), _open(file.path) as opened:
            source = Source(opened, reading, lambda about: note(f"{describe(file.path)}: {about}"))
            source, suffix = kinds.unpack(source, file.path)
            for part in kinds.read(source, suffix, file.named):
                if isinstance(part, Gap):
                    yield Skipped(file.path, *part)
                elif isinstance(part.blocks, list):
                    yield Stream(file.path, iter(part.blocks), part.place, source)
                else:
                    blocks = _accounted(file, part.blocks)
                    yield Stream(file.path, chain([next(blocks, "")], blocks), part.place, source)
    except Unreadable as error:
        yield error.skipped


def plain_text(file: File, reading: Reading) -> str | None:
    """A short way for small files of plain UTF-8, which most are. For any other it gives None."""
    path, size, _ = file
    if not 0 < size <= BLOCK or reading.encoding or reading._selects:
        return None
    suffix = kinds.suffix_of(path)
    if suffix in kinds.SUFFIXES or (reading._is_corpus and kinds.may_be_records(suffix)):
        return None
    try:
        descriptor = os.open(path, _READ_ONLY)
        try:
            content = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
        if len(content) != size or kinds.SIGNATURE.match(content):
            return None
        return decoding.plain(content)
    except OSError:
        return None


def _open(path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if path != STANDARD_INPUT:
        return open(path, "rb")  # noqa: PTH123 (to Path, "" is this folder)
    if sys.stdin is None:
        raise InputError("closed")
    return contextlib.nullcontext(sys.stdin.buffer)


@contextlib.contextmanager
def _accounting(file: File) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except InputError as error:
        failed = file.named or not isinstance(error, decoding.NotText)
        raise Unreadable(Skipped(file.path, str(error), failed)) from None
    except OSError as error:
        raise Unreadable(Skipped(file.path, reason_of(error), failed=True)) from None


def _accounted(file: File, blocks: Iterable[str]) -> Iterator[str]:
    with _accounting(file):
        yield from blocks
