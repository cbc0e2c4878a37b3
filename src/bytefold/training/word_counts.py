"""Counts a corpus's pieces, in memory that follows the distinct ones."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bytefold import _core
from bytefold._util import executor
from bytefold._util.progress import Advance, Watcher, track
from bytefold.documents.reader import Reader, Slice, Statistics
from bytefold.documents.source import BLOCK
from bytefold.engine import limits, pipeline
from bytefold.engine.compiler import compile_spec
from bytefold.engine.cutting import Cutter
from bytefold.engine.spec import Spec
from bytefold.errors import InputError
from bytefold.training.recipe import check_range
from bytefold.training.sources import Corpus, Text, texts_of

# Fixed, whatever the number of threads, since a cap prunes after each round.
_ROUND_CHARACTERS = 4 << 20
_TEXT_OVERHEAD = 64
#: Pieces are added up as they are, with no second split.
_AS_THEY_ARE = json.dumps({"normalizers": [], "splits": [], "must_cover": False})
#: Each task on Ray costs the driver a pass over its distinct pieces, so tasks are few and large.
_TASKS = 512

#: How many pieces a pruning dropped, and the highest of their counts.
Pruning = tuple[int, int]


class NoText(InputError):
    pass


class Counted(NamedTuple):
    counts: _core.WordCounts
    #: What one occurrence counts for at weight 1.
    unit: int
    notes: list[str]


@dataclass(frozen=True)
class Counting:
    """How to count: with the tokenizer's own split, and nothing from the texts in `cut_out`."""

    spec: Spec
    cut_out: list[str]
    max_pieces: int | None = None

    def new(self) -> _core.WordCounts:
        limits.check(self.spec)
        matcher = {"raw": [{"text": text, "id": 0} for text in self.cut_out]}
        try:
            return _core.WordCounts(json.dumps(pipeline.describe(self.spec)), json.dumps(matcher))
        except ValueError as error:
            raise InputError(str(error).partition(" at line 1 column ")[0]) from None

    def count(
        self, corpus: Corpus, threads: int | None, progress: Watcher, ray: str | None = None
    ) -> Counted:
        check_range("the cap on pieces", self.max_pieces, 1, 2**32)
        check_range("threads", threads, 1, 2**16)
        if ray is None:
            with track(progress, "Reading", "characters") as advance:
                counts, prunings = self.fill(corpus, threads, advance)
        else:
            counts, prunings = self._on_ray(ray, corpus, threads, progress)
        if not len(counts):
            raise NoText(". ".join(["the corpus has no text to learn from", *corpus.notes[:3]]))
        return Counted(counts, corpus.unit, corpus.notes + self.notes_on(prunings, corpus.unit))

    def notes_on(self, prunings: list[Pruning], unit: int) -> list[str]:
        if not prunings:
            return []
        dropped, shortfall = map(sum, zip(*prunings, strict=True))
        return [
            f"To stay within {self.max_pieces:,} distinct pieces, a rare one was dropped "
            f"{dropped:,} times. No piece's count is short by more than {-(-shortfall // unit):,}."
        ]

    def fill(
        self, texts: Iterable[Text], threads: int | None, advance: Advance = int
    ) -> tuple[_core.WordCounts, list[Pruning]]:
        counts, prunings = self.new(), []
        for batch in self.rounds(texts):
            counts.add(batch, threads)
            prunings += self._prune(counts)
            advance(sum(len(text) for text, _ in batch))
        return counts, prunings

    def _prune(self, counts: _core.WordCounts) -> list[Pruning]:
        most = self.max_pieces
        return [counts.prune(most)] if most and len(counts) > most else []

    def rounds(self, texts: Iterable[Text]) -> Iterator[list[tuple[str, int]]]:
        """Batches of weighted text. Long texts are in parts, so that threads can share them."""
        cutter = Cutter(compile_spec(self.spec), self.cut_out)
        batch, size = [], 0
        for text in texts:
            for part in _parts(cutter, text.blocks):
                batch.append((part, text.weight))
                size += len(part) + _TEXT_OVERHEAD
                if size >= _ROUND_CHARACTERS:
                    yield batch
                    batch, size = [], 0
        yield batch

    def _on_ray(
        self, address: str, corpus: Corpus, threads: int | None, progress: Watcher
    ) -> tuple[_core.WordCounts, list[Pruning]]:
        with executor.executor_for(address) as workers:
            # Texts in memory, tables and pipes are counted here.
            files = corpus.deferred = []
            own, prunings = self.fill(corpus, threads)
            counts = total([own.pieces()], threads)
            size = sum(file.size for file, _ in files)
            least = max(size // _TASKS, executor.TASK_BYTES)
            slices = [
                (it, weight) for file, weight in files for it in corpus.reader.slices(file, least)
            ]
            tasks = executor.bundles(slices, lambda each: each[0].size, least)
            with track(progress, "Reading", "bytes", size) as advance:
                results = workers.map(_count, (self, corpus.reader), tasks, advance, large=True)
                whole = Statistics()
                for task, (pieces, pruned, statistics) in zip(tasks, results, strict=True):
                    counts.add(pieces, threads)
                    prunings += pruned + self._prune(counts)
                    for (each, _), later in zip(task, statistics, strict=True):
                        if each.start:
                            whole.add(later)
                        else:
                            whole = later
                        if each.is_last or whole.has_failed:
                            corpus.account(each.file, whole)
        return counts, prunings


def total(tables: Iterable[list[tuple[str, int]]], threads: int | None) -> _core.WordCounts:
    counts = _core.WordCounts(_AS_THEY_ARE, "{}")
    for pieces in tables:
        counts.add(pieces, threads)
    return counts


def _count(
    shared: tuple[Counting, Reader], slices: list[tuple[Slice, int]], pulse: executor.Pulse
) -> tuple[list[tuple[str, int]], list[Pruning], list[Statistics]]:
    (counting, reader), statistics = shared, [Statistics() for _ in slices]
    both = zip(slices, statistics, strict=True)
    texts = (text for (each, weight), own in both for text in texts_of(reader, each, own, weight))
    counts, prunings = counting.fill(texts, pulse(0))
    pulse(sum(each.size for each, _ in slices))
    return counts.pieces(), prunings, statistics


def _parts(cutter: Cutter, blocks: Iterable[str]) -> Iterator[str]:
    """Cuts where a piece must start. Failing that at a line end, a space, or anywhere."""
    held = ""
    for block in blocks:
        if len(held) >= BLOCK:
            cut = (
                cutter.last_cut(held)
                or held.rfind("\n") + 1
                or max(held.rfind(" "), 0)
                or len(held)
            )
            yield held[:cut]
            held = held[cut:]
        held += block
    yield held
