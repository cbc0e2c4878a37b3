"""A corpus's files, their slices, and each slice's texts in the form that the core takes."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from bytefold import _core
from bytefold._util import executor
from bytefold.documents import urls
from bytefold.documents.listing import STANDARD_INPUT, File, Skipped
from bytefold.documents.reader import Reader, Slice, Statistics, Unreadable
from bytefold.documents.source import RECORDS_BLOCK, Gap, Records, Text, utf8
from bytefold.engine.compiled import Engine
from bytefold.errors import InputError
from bytefold.packing.output import Output, may_be_own
from bytefold.tokenizer.results import Batch


def name_of(file: File) -> str:
    return urls.stored_name(file.path)


def find(
    paths: Sequence[str], reader: Reader, output: Output, notes: list[str]
) -> list[list[File]]:
    """The files of each path."""
    for path in paths:
        if not urls.is_url(path) and output.owns(Path(path)):
            raise InputError(
                f"{path} is both an input and the output; choose another output folder"
            )
    files: list[list[File]] = [[] for _ in paths]
    for number, file in reader.numbered_files(list(paths)):
        is_local = not urls.is_url(file.path)
        if is_local and may_be_own(file.path) and output.owns(Path(file.path)):
            continue
        if isinstance(file, Skipped):
            if file.failed:
                raise InputError(str(file))
            notes.append(f"Skipped {file}")
        elif (
            is_local
            and file.named
            and (file.path == STANDARD_INPUT or not Path(file.path).is_file())
        ):
            raise InputError(
                f"{file.path}: a pipe cannot be split or resumed; save it to a file first"
            )
        else:
            files[number].append(file)
    return files


def check_unchanged(paths: Sequence[str], reader: Reader, files: list[File]) -> None:
    """A file that was replaced during the run may have given parts of both versions."""
    remote = set(reader.files(list(filter(urls.is_url, paths))))
    for file in files:
        if not (file in remote if urls.is_url(file.path) else _is_unchanged(file)):
            raise InputError(f"{file.name}: it changed while it was read; run the command again")


def _is_unchanged(file: File) -> bool:
    try:
        about = os.stat(file.path)  # noqa: PTH116 (a Path for each is slow)
    except OSError:
        return False
    return (about.st_size, about.st_mtime_ns) == (file.size, file.stamp)


def divide(
    sources: list[list[File]], reader: Reader, workers: executor.Executor
) -> list[list[list[Slice]]]:
    """For each source, each task's slices. They depend on the files alone."""
    large = [file for files in sources for file in files if file.size > executor.TASK_BYTES]
    found = workers.map(_slices, (reader, executor.TASK_BYTES), large)
    divided = dict(zip(large, found, strict=True))

    def slices(files: list[File]) -> Iterator[Slice]:
        return (each for file in files for each in divided.get(file) or [Slice(file, file.size)])

    return [executor.bundles(slices(files), attrgetter("size")) for files in sources]


def _slices(shared: tuple[Reader, int], file: File, _pulse: executor.Pulse) -> list[Slice]:
    return shared[0].slices(file, shared[1])


def encode(
    records: Records,
    engine: Engine,
    matcher: _core.Matcher,
    threads: int | None,
    counted: _core.Matcher | None = None,
) -> tuple[Batch, int]:
    """With how many of the tokens of `counted` the texts spell."""
    (ids, ends), spellings = _core.encode_joined(
        engine.encoder, records.data, records.offsets.tobytes(), matcher, threads, counted
    )
    return Batch(np.asarray(ids), np.asarray(ends)), spellings


class Texts:
    """Goes through a slice once. It gives short texts, a long one in blocks, and bad records."""

    def __init__(self, reader: Reader, slice: Slice) -> None:
        self._reader, self._slice = reader, slice
        self._content, self._lengths = xxh3_128(), xxh3_128()
        self.statistics = Statistics()
        #: Whether the file is one text, and has no records.
        self.is_one_text = False

    @property
    def checksum(self) -> str:
        return xxh3_128(self._content.digest() + self._lengths.digest()).hexdigest()

    def __iter__(self) -> Iterator[Records | Text | Gap]:
        try:
            for part in self._reader.parts(self._slice, self.statistics):
                if isinstance(part, Records):
                    yield from self._without_empty(part)
                elif isinstance(part, Text):
                    yield from self._one(part)
                elif part.failed:
                    yield part
                else:
                    self.statistics.notes.append(part.reason)
        except Unreadable as error:
            if error.skipped.failed:
                raise
            self.statistics.notes.append(f"{error.skipped.reason}, so it is skipped")

    def _one(self, text: Text) -> Iterator[Records | Text]:
        rest = iter(text.blocks)
        start, self.is_one_text = _start_of(rest), not text.place
        if len(start) >= RECORDS_BLOCK:
            yield Text(self._hashed(chain([start], rest)), text.place)
        elif start:
            self._content.update(data := utf8(start))
            self._lengths.update(len(data).to_bytes(8, "little"))
            yield Records(data, array("q", (0, len(data))), text.place)
        else:
            self.statistics.empty_records += 1

    def _without_empty(self, records: Records) -> Iterator[Records]:
        """In runs, so that each record keeps its number."""
        offsets = np.frombuffer(records.offsets, np.int64)
        lengths = np.diff(offsets)
        self._content.update(records.data)
        self._lengths.update(lengths[lengths > 0].astype("<i8").data)
        empty = np.flatnonzero(lengths == 0).tolist()
        self.statistics.empty_records += len(empty)
        for before, end in pairwise([-1, *empty, len(lengths)]):
            if before + 1 < end:
                yield records.slice(before + 1, end) if empty else records

    def _hashed(self, blocks: Iterable[str]) -> Iterator[str]:
        size = 0
        for block in blocks:
            self._content.update(data := utf8(block))
            size += len(data)
            yield block
        self._lengths.update(size.to_bytes(8, "little"))


def _start_of(blocks: Iterator[str]) -> str:
    """All of a text, or else a batch's worth at least."""
    text = ""
    for block in blocks:
        if len(text := text + block) >= RECORDS_BLOCK:
            break
    return text
