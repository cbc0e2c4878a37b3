"""Arranges documents into rows of one length. The result does not depend on how they are fed."""

from __future__ import annotations

from bisect import bisect_left, insort

import numpy as np

from bytefold.packing import spans
from bytefold.packing.manifest import Settings
from bytefold.packing.spans import Spans

#: So many neighbouring documents are fitted together.
_WINDOW = 1 << 16


class Rows:
    """Each document is a row of its own."""

    def add(self, documents: Spans) -> Spans:
        """Gives the rows that are now complete."""
        return documents

    def finish(self) -> Spans:
        return spans.joined([])


class Cut(Rows):
    """Documents follow each other, and go on in the next row. Only the last row is padded."""

    def __init__(self, length: int) -> None:
        self._length, self._held = length, spans.joined([])

    def add(self, documents: Spans) -> Spans:
        whole = spans.joined([self._held, documents[documents["length"] > 0]])
        ends = np.cumsum(whole["length"])
        cuts = np.union1d(ends, np.arange(self._length, spans.tokens_in(whole), self._length))
        owners, lengths = ends.searchsorted(cuts), np.diff(cuts, prepend=0)
        pieces = whole[owners]
        passed = cuts - lengths - (ends[owners] - pieces["length"])
        pieces["start"] += passed
        pieces["is_first"] &= passed == 0
        pieces["length"], pieces["ends_row"] = lengths, cuts % self._length == 0
        complete = cuts.searchsorted(spans.tokens_in(whole) // self._length * self._length, "right")
        self._held = pieces[complete:]
        return pieces[:complete]

    def finish(self) -> Spans:
        room = -spans.tokens_in(self._held) % self._length
        return spans.joined([self._held, spans.padding([room] if room else [])])


class Fitted(Rows):
    """Whole documents, by best fit: the longest first, each into the fullest row that has room."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._held: list[Spans] = []
        self._count = 0
        #: The documents of the last window's emptiest row. They try again in the next.
        self._carried = spans.joined([])

    def add(self, documents: Spans) -> Spans:
        self._held.append(documents[documents["length"] > 0])
        self._count += len(self._held[-1])
        done = []
        while self._count >= _WINDOW:
            held = spans.joined(self._held)
            self._held, self._count = [held[_WINDOW:]], self._count - _WINDOW
            done.append(self._fitted(held[:_WINDOW], carries=True))
        return spans.joined(done)

    def finish(self) -> Spans:
        return self._fitted(spans.joined(self._held), carries=False)

    def _fitted(self, documents: Spans, carries: bool) -> Spans:
        documents = spans.joined([self._carried, documents])
        rows, rooms = best_fit(documents["length"].tolist(), self._length)
        self._carried = spans.joined([])
        if carries and rooms[emptiest := max(rooms, key=rooms.__getitem__)]:
            is_carried = np.array(rows) == emptiest
            self._carried, documents = documents[is_carried], documents[~is_carried]
            rows = [row for row in rows if row != emptiest]
            del rooms[emptiest]
        padded = {row: room for row, room in rooms.items() if room}
        numbers = np.array([*rows, *padded], np.int64)
        order = np.argsort(numbers, kind="stable")
        fitted = spans.joined([documents, spans.padding([*padded.values()])])[order]
        fitted["ends_row"] = np.diff(numbers[order], append=-1) != 0
        return fitted


def best_fit(lengths: list[int], size: int) -> tuple[list[int], dict[int, int]]:
    """Each document's row, and the room that each row has left.

    A row has the number of its longest document, so that rows keep the documents' order, and do not
    go from long to short.

    >>> best_fit([3, 7, 2, 5, 3], 10)
    ([1, 1, 3, 3, 3], {1: 0, 3: 0})
    """
    rows, rooms = [0] * len(lengths), {}
    by_room: list[tuple[int, int]] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        at = bisect_left(by_room, (lengths[number], 0))
        room, row = by_room.pop(at) if at < len(by_room) else (size, number)
        rows[number], rooms[row] = row, room - lengths[number]
        if rooms[row]:
            insort(by_room, (rooms[row], row))
    return rows, rooms


def rows_for(settings: Settings) -> Rows:
    if settings.seq_len is None:
        return Rows()
    return Fitted(settings.seq_len) if settings.keep_whole else Cut(settings.seq_len)
