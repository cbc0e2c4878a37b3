"""Divides files into slices that workers can read apart, and reads a slice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import IO, NamedTuple

import numpy as np
from xxhash import xxh3_128

from bytefold import runners
from bytefold.corpus import lines, row_groups
from bytefold.corpus.inputs import Input, naming
from bytefold.corpus.texts import BLOCK, Bad, Found, Long, Texts, utf8
from bytefold.documents import kinds, parquet
from bytefold.documents.choices import DEFAULT_FIELD, Reading
from bytefold.documents.decoding import NotText
from bytefold.documents.source import Gap, Parts, Source

_RECORDS = ("jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet")
_TEXT_OVERHEAD = 64


class Slice(NamedTuple):
    file: Input
    #: Its share of the file's bytes.
    size: int
    #: Bytes of JSON Lines, or row groups of Parquet. Without an end, it is the whole file.
    start: int = 0
    end: int | None = None


def divide(files: list[Input], reading: Reading, runner: runners.Runner) -> list[list[Slice]]:
    """Each task's slices. They depend on the files alone."""
    large = [file for file in files if file.size > runners.TASK_BYTES]
    divided = dict(
        zip(large, runner.map(_divided, (reading, runners.TASK_BYTES), large), strict=True)
    )
    slices = (each for file in files for each in divided.get(file, [Slice(file, file.size)]))
    return runners.bundles(slices, lambda each: each.size)


def _divided(shared: tuple[Reading, int], file: Input, _pulse: runners.Pulse) -> list[Slice]:
    reading, size = shared
    with file.open(range(0)) as opened:
        source, _, form = _recognised(opened, file, reading, [])
        if source.file is opened and form == "lines":
            ends = [*range(0, file.size, size), file.size]
            return [Slice(file, b - a, a, b) for a, b in pairwise(ends)]
        if source.file is opened and form == "parquet":
            groups = len(row_groups.described(parquet.opened(source)[0]))
            count = max(min(groups, -(-file.size // size)), 1)
            cuts = [(groups * n // count, file.size * n // count) for n in range(count + 1)]
            pairs = pairwise(cuts)
            return [Slice(file, to - at, first, last) for (first, at), (last, to) in pairs]
    return [Slice(file, file.size)]


def _recognised(
    opened: IO[bytes], file: Input, reading: Reading, notes: list[str]
) -> tuple[Source, str, str]:
    """The content, its suffix, and its form: "lines" and "parquet" have a fast way."""
    source = Source(opened, reading, lambda about: notes.append(f"{file.name}: {about}"))
    source, suffix = kinds.unpack(source, file.name)
    is_parquet = (found := kinds.SIGNATURE.match(source.head)) and found.lastgroup == "parquet"
    # Corpora come with names such as part-0001.gz.
    is_like_json = source.head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"')
    if is_like_json and not suffix.isalpha():
        suffix = "jsonl"
    if not reading._selects and (is_parquet or suffix in _RECORDS):
        source.reading = replace(reading, field=DEFAULT_FIELD)
    if is_parquet:
        return source, suffix, "parquet"
    is_lines = suffix in _RECORDS[:3] and not found and lines.suits(source)
    return source, suffix, "lines" if is_lines else "other"


class Reader:
    """Goes through a slice once, and keeps an account of it."""

    def __init__(self, slice: Slice, reading: Reading) -> None:
        self._slice, self._reading = slice, reading
        self._content, self._lengths = xxh3_128(), xxh3_128()
        self._file: IO[bytes] | None = None
        self.notes: list[str] = []
        self.lines = self.empty = 0
        #: Whether the file is one text, and has no records.
        self.is_one_text = False

    @property
    def checksum(self) -> str:
        """Of the texts."""
        return xxh3_128(self._content.digest() + self._lengths.digest()).hexdigest()

    @property
    def position(self) -> int:
        """About how many of the slice's bytes are read."""
        return (
            min(max(self._file.tell() - self._slice.start, 0), self._slice.size)
            if self._file
            else 0
        )

    def __iter__(self) -> Found:
        for found in self._read():
            if isinstance(found, Texts):
                kept = found.without_empty()
                self.empty += len(found.offsets) - len(kept.offsets)
                self._content.update(kept.data.data)
                self._lengths.update(np.diff(kept.offsets).astype("<i8").data)
                yield kept
            else:
                yield found

    def _read(self) -> Found:
        file, size, start, end = self._slice
        is_in_bytes = end == start + size
        with file.open(
            range(start - 1, start + size) if is_in_bytes else range(file.size)
        ) as opened:
            source, suffix, form = _recognised(opened, file, self._reading, self.notes)
            field = str(source.reading.field or source.reading.column)
            self._file = None if form == "parquet" else opened
            if form == "parquet":
                yield from row_groups.read(*parquet.opened(source), field, start, end)
            elif form == "lines":
                parser = lines.Parser(field)
                whole = lines.blocks(source.file, source.head)
                for block in whole if end is None else lines.blocks_between(opened, start, end):
                    yield from parser.parse(block)
                self.lines = parser.lines
            else:
                try:
                    yield from self._gathered(kinds.read(source, suffix, file.named))
                except NotText as error:
                    if file.named:
                        raise
                    self.notes.append(f"Skipped {file.name}: {error}")
            self._file = None

    def _gathered(self, parts: Parts) -> Found:
        """Any other kind of file, through the reader that every command uses."""
        texts: list[str] = []
        size = 0
        for part in parts:
            if isinstance(part, Gap):
                if part.failed:
                    yield Bad(part.reason)
                else:
                    self.notes.append(f"{self._slice.file.name}: {part.reason}")
                continue
            rest = iter(part.blocks)
            text, self.is_one_text = _start_of(rest), not part.place
            if len(text) < BLOCK:
                texts.append(text)
            if (size := size + len(text) + _TEXT_OVERHEAD) >= BLOCK:
                yield Texts.of(texts)
                texts, size = [], 0
            if len(text) >= BLOCK:
                yield Long(self._hashed(chain([text], rest)))
        yield Texts.of(texts)

    def _hashed(self, blocks: Iterable[str]) -> Iterator[str]:
        size = 0
        with naming(self._slice.file.path):
            for block in blocks:
                self._content.update(data := utf8(block))
                size += len(data)
                yield block
        self._lengths.update(size.to_bytes(8, "little"))


def _start_of(blocks: Iterator[str]) -> str:
    """All of a text, or else a block's worth at least."""
    text = ""
    for block in blocks:
        if len(text := text + block) >= BLOCK:
            break
    return text
