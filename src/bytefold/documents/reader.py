"""The one reader of people's files. It accounts for everything that it leaves out.

A file is one text. Read by a column or a field, it is a text for each row or record. A mailbox is a
text for each message.
"""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from operator import itemgetter
from typing import IO, NamedTuple

from bytefold._text import listed
from bytefold._util.arguments import OneOrMorePaths, as_paths, check_str
from bytefold._util.progress import Watcher, track
from bytefold.documents import decoding, formats, urls
from bytefold.documents.listing import (
    STANDARD_INPUT,
    File,
    Skipped,
    describe,
    list_files,
    reason_of,
)
from bytefold.documents.options import Job, Reading, as_reading
from bytefold.documents.source import BLOCK, LONGEST, Gap, Heading, Parts, Records, Source, Text
from bytefold.errors import InputError

#: The path of a text that was given as a string.
TYPED = "--text"
NO_TEXT = "no text was found"
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
#: Of one file's bad rows or records, this many are listed.
_GAPS_LISTED = 20
#: Of one file's different notes too. Each record or message may give one.
_NOTES_LISTED = 20
#: If none of this many records has the field, its name is wrong.
_RECORDS_TRIED = 1000
_MARKED_UP = {"html": "page", "eml": "mail", "mbox": "mail", "ipynb": "notebook", "rtf": "document"}


class Document(NamedTuple):
    path: str
    text: str
    #: Where a row or record is in its file, as in "line 7". A whole file has none.
    place: str = ""
    #: The offset in `text` at which each page or slide starts, even one that has no text.
    pages: tuple[int, ...] = ()
    #: Those that the format marks, in order: each one's offset, level from 1, and title.
    headings: tuple[Heading, ...] = ()


class Slice(NamedTuple):
    """A part of a file that a worker can read by itself."""

    file: File
    #: Its share of the file's bytes.
    size: int
    #: Bytes of JSON Lines, or row groups of Parquet. Without an end, it is the whole file.
    start: int = 0
    end: int | None = None
    is_last: bool = True


@dataclass
class Statistics:
    """What reading a file or a slice has found, apart from the text."""

    format: str = "text"
    encoding: str | None = "utf-8"
    #: The field or the column that it was read by.
    selected: str | int | None = None
    #: Whether it is JSON Lines that was read as one text, for lack of the default field.
    is_raw_records: bool = False
    lines: int = 0
    empty_records: int = 0
    #: About how many of its bytes are read.
    position: int = 0
    #: The first few and the last, with failures in preference to the others.
    gaps: list[Gap] = field(default_factory=list)
    gap_count: int = 0
    has_failed: bool = False
    notes: list[str] = field(default_factory=list)

    def add_gap(self, gap: Gap) -> None:
        self.gaps.append(gap)
        if len(self.gaps) > _GAPS_LISTED + 1:
            # A mailbox's many pictures must not hide the one attachment that could not be read.
            harmless = [at for at, each in enumerate(self.gaps) if not each.failed]
            del self.gaps[harmless[-1] if harmless else _GAPS_LISTED]
        self.gap_count += 1
        self.has_failed |= gap.failed

    def add(self, later: Statistics) -> None:
        """Takes in those of the file's next slice."""
        total = self.gap_count + later.gap_count
        for gap in later.gaps:
            self.add_gap(gap._replace(line=gap.line and gap.line + self.lines))
        self.gap_count, self.has_failed = total, self.has_failed or later.has_failed
        self.notes += later.notes
        self.lines += later.lines
        self.empty_records += later.empty_records


class Unreadable(InputError):
    """The file cannot be read any further."""

    def __init__(self, skipped: Skipped) -> None:
        super().__init__(skipped)
        self.skipped, self.gap = skipped, Gap(skipped.reason, skipped.failed)


class Reader:
    """It can be pickled, and so go to a worker."""

    def __init__(self, reading: Reading | None = None, job: Job = Job()) -> None:  # noqa: B008
        self.reading, self.job = as_reading(reading), job
        self._notes: dict[str, None] = {}
        self._raw_records: dict[str, None] = {}
        self._selects = self.reading.column is not None or self.reading.field is not None

    @property
    def notes(self) -> list[str]:
        """What else the user should know of the files so far, such as a detected encoding."""
        if not self._raw_records:
            return list(self._notes)
        return [
            *self._notes,
            f"{listed(list(self._raw_records), 1)}: read as it is, JSON syntax and all. "
            "For the records' text alone, name its field with `field=`",
        ]

    def files(self, paths: list[str]) -> Iterator[File | Skipped]:
        return map(itemgetter(1), self.numbered_files(paths))

    def numbered_files(self, paths: list[str]) -> Iterator[tuple[int, File | Skipped]]:
        """Each with the index of the path that led to it."""
        return list_files(paths, self.reading, self.job.is_sent)

    def file(self, path: str) -> File:
        """For a job that takes one file, and no folder."""
        if not urls.is_url(path):
            return File(path, 0)
        with _naming(File(path, 0)):
            if not isinstance(found := urls.find(path), urls.Remote):
                raise InputError("is a directory")
        return File(path, found.size)

    def find(
        self, paths: OneOrMorePaths | None, text: str | None
    ) -> list[File | Document | Skipped]:
        """For a job that takes either files or one text."""
        if (paths is None) == (text is None):
            raise InputError("give either paths or `text=`")
        if paths is None:
            return [Document(TYPED, check_str("the text", text))]
        return list(self.files(as_paths(paths)))

    def documents(
        self, paths: OneOrMorePaths | None, text: str | None = None, progress: Watcher = False
    ) -> Iterator[Document | Skipped]:
        found = self.find(paths, text)
        with track(progress, "Reading", "files", len(found)) as advance:
            for each in found:
                yield from self.read(each) if isinstance(each, File) else [each]
                advance(1)

    def read(
        self, file: File, statistics: Statistics | None = None
    ) -> Iterator[Document | Skipped]:
        """Each text whole, and then whatever was left out."""
        statistics = statistics or Statistics()
        try:
            for text in self.texts(file, statistics):
                whole = "".join(text.blocks)
                yield Document(file.name, whole, text.place, (*text.pages,), (*text.headings,))
        except Unreadable as error:
            statistics.add_gap(error.gap)
        yield from self.account(file, statistics)

    def read_text(self, file: File, most: int = LONGEST) -> str:
        """All of a file as one text. Rows or records come one a line."""
        texts, size, statistics = [], 0, Statistics()
        for text in self.texts(file, statistics):
            blocks = []
            for block in text.blocks:
                blocks.append(block)
                if (size := size + len(block)) > most:
                    reason = f"it has over {most:,} characters; `count` and `pack` take any size"
                    raise Unreadable(Skipped(file.name, reason, failed=True))
            texts.append("".join(blocks))
        for skipped in self.account(file, statistics):
            if skipped.failed:
                raise Unreadable(skipped)
            self._notes[str(skipped)] = None
        if what := _MARKED_UP.get(statistics.format):
            about = f"the {what}'s text was read; for its markup, use `raw=True`"
            self._notes[f"{describe(file.name)}: {about}"] = None
        return "\n".join(texts)

    def texts(self, what: File | Slice, statistics: Statistics) -> Iterator[Text]:
        """Without holding a whole text in memory. Whatever is left out goes to `statistics`.

        If a text breaks off part way, its blocks raise `Unreadable`.
        """
        has_records = False
        try:
            for part in self.parts(what, statistics):
                if isinstance(part, Gap):
                    statistics.add_gap(part)
                    if not has_records and statistics.gap_count == _RECORDS_TRIED:
                        break
                    continue
                has_records = True
                for text in texts_of(part):
                    if text.place and text.blocks == [""]:
                        statistics.empty_records += 1
                    else:
                        yield text
        except Unreadable as error:
            statistics.add_gap(error.gap)
            return
        # One error in place of one for each record, where the name or the format is wrong.
        if not has_records and statistics.gaps and statistics.format in ("jsonl", "parquet"):
            first = statistics.gaps[0]
            if not self._selects and "no field" in first.reason and "`field=" not in first.reason:
                cure = ". Name one with `field=`, or read the file as one text with `raw=True`"
                if "'messages'" in first.reason or "'conversations'" in first.reason:
                    cure += ". To count or price chats, pass `chat=True`"
                first = first._replace(reason=first.reason + cure)
            statistics.gaps, statistics.gap_count = [first], 1

    def account(self, file: File, statistics: Statistics) -> list[Skipped]:
        """Once a file is read: takes its notes, and gives what was left out of it."""
        notes = list(statistics.notes)
        if empty := statistics.empty_records:
            name = str(statistics.selected)
            if statistics.format == "mbox":
                notes.append(f"{empty:,} of its messages have no text")
            elif statistics.format in formats.TABLES:
                notes.append(f"column {name!r} is empty in {empty:,} of its rows")
            else:
                notes.append(f"field {name!r} is empty or null in {empty:,} of its records")
        self._notes |= dict.fromkeys(f"{describe(file.name)}: {note}" for note in notes)
        if statistics.is_raw_records:
            self._raw_records[describe(file.name)] = None
        skipped = [Skipped(file.name, gap.after(0), gap.failed) for gap in statistics.gaps]
        if (more := statistics.gap_count - _GAPS_LISTED) > 1:
            reason = f"{more:,} more left out. One of them: {skipped[-1].reason}"
            skipped[-1] = Skipped(file.name, reason, statistics.has_failed)
        return skipped

    def parts(self, what: File | Slice, statistics: Statistics) -> Parts:
        """As the format gives them, with records in batches. It raises `Unreadable`."""
        file, size, start, end, _ = Slice(what, what.size) if isinstance(what, File) else what
        if (text := self.plain_text(file)) is not None:
            yield Text([text])
            return
        statistics.selected = (
            self.reading.column if self.reading.field is None else self.reading.field
        )
        ahead = range(start - 1, end) if end == start + size else range(file.size)
        with _naming(file), _open(file, ahead) as opened:
            source = self._recognise(opened, file, statistics.notes)
            source.start, source.end = start, end
            statistics.format, statistics.selected = source.format, source.selected
            statistics.is_raw_records = (
                source.format == "text"
                and source.suffix in ("jsonl", "ndjson")
                and self.job.records != "never"
                and not self.reading.raw
            )
            can_tell = opened.seekable() and source.format != "parquet"
            for part in formats.read(source):
                if isinstance(part, Text) and not isinstance(part.blocks, list):
                    # So that a file which is no text at all fails before any of it is given out.
                    blocks = _named(file, part.blocks)
                    part = part._replace(blocks=chain([next(blocks, "")], blocks))
                elif can_tell and (isinstance(part, Records) or source.format == "mbox"):
                    statistics.position = min(opened.tell() - start, size)
                yield part
            statistics.lines = source.lines
            if source.decoder:
                statistics.encoding = source.decoder.encoding
            elif source.format != "jsonl":
                statistics.encoding = None

    def slices(self, file: File, size: int) -> list[Slice]:
        """Of about `size` bytes each, if the format allows. They depend on the file alone."""
        if file.size > size and not urls.is_in_archive(file.path):
            # Reading it meets the same fault, and accounts for it.
            with contextlib.suppress(Unreadable), _naming(file), _open(file, range(0)) as opened:
                source = self._recognise(opened, file, [])
                if source.file is opened and (slices := _sliced(source, file, size)):
                    return slices
        return [Slice(file, file.size)]

    def plain_text(self, file: File) -> str | None:
        """A short way for small files of plain UTF-8, which most are. Any other gives None."""
        path, size, *_ = file
        if not 0 < size <= BLOCK or self.reading.encoding or self._selects or "://" in path:
            return None
        suffix = formats.suffix_of(path)
        if suffix in formats.SUFFIXES or file.content is not None:
            return None
        try:
            descriptor = os.open(path, _READ_ONLY)
            try:
                content = os.read(descriptor, size + 1)
            finally:
                os.close(descriptor)
        except OSError:
            return None
        if len(content) != size or formats.SIGNATURE.match(content):
            return None
        if formats.may_be_more_than_text(suffix, content, self.job):
            return None
        return decoding.plain(content)

    def _recognise(self, opened: IO[bytes], file: File, notes: list[str]) -> Source:
        def note(about: str) -> None:
            if about not in notes and len(notes) <= _NOTES_LISTED:
                notes.append(
                    about if len(notes) < _NOTES_LISTED else "it has more notes like these"
                )

        source = Source(opened, self.reading, note)
        return formats.recognise(source, file.name, file.named, self.job)


def failures(skipped: Iterable[Skipped]) -> list[str]:
    return [str(each) for each in skipped if each.failed]


def spreadsheet_rows(skipped: Iterable[Skipped]) -> list[dict[str, str]]:
    return [{"path": each.path, "skipped": each.reason} for each in skipped]


def nothing_to_count(skipped: list[Skipped]) -> InputError:
    if not skipped:
        return InputError(
            "there is nothing to count: no file was found, or no row or record has text"
        )
    first = max(skipped, key=lambda each: each.failed)
    more = f" ({len(skipped) - 1:,} more skipped)" if len(skipped) > 1 else ""
    return InputError(f"no document could be read. {first}{more}")


def _sliced(source: Source, file: File, size: int) -> list[Slice]:
    from bytefold.documents import json_records, parquet

    if source.format == "jsonl" and json_records.can_slice(source):
        return [
            Slice(file, b - a, a, b, b == file.size)
            for a, b in pairwise([*range(0, file.size, size), file.size])
        ]
    if source.format != "parquet":
        return []
    groups = parquet.opened(source)[0].num_row_groups
    count = max(min(groups, -(-file.size // size)), 1)
    cuts = [(groups * n // count, file.size * n // count) for n in range(count + 1)]
    return [
        Slice(file, to - at, first, last, last == groups)
        for (first, at), (last, to) in pairwise(cuts)
    ]


def texts_of(part: Records | Text) -> Iterable[Text]:
    if isinstance(part, Text):
        return [part]
    return (Text([text.decode()], part.place_of(at)) for at, text in enumerate(part.each()))


def _open(file: File, ahead: range) -> contextlib.AbstractContextManager[IO[bytes]]:
    if file.content is not None:
        return io.BytesIO(file.content)
    if urls.is_url(file.path):
        return urls.open_url(file.path, file.size, ahead)
    if file.path != STANDARD_INPUT:
        return open(file.path, "rb")  # noqa: PTH123 (to Path, "" is this folder)
    if sys.stdin is None:
        raise InputError("closed")
    return contextlib.nullcontext(sys.stdin.buffer)


@contextlib.contextmanager
def _naming(file: File) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except (InputError, OSError) as error:
        failed = file.named or not isinstance(error, decoding.NotText)
        raise Unreadable(Skipped(file.name, reason_of(error), failed)) from None


def _named(file: File, blocks: Iterable[str]) -> Iterator[str]:
    with _naming(file):
        yield from blocks
