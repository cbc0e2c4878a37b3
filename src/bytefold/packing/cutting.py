"""Decides which rows go into which shard. The result does not depend on how they are fed."""

from __future__ import annotations

from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bytefold.packing import spans
from bytefold.packing.spans import Spans

#: A loader such as llm.c's needs a whole batch in every shard, and batches have up to 4M tokens.
_ENOUGH = 5_000_000

#: Rows, with the number of their shard.
Placed = list[tuple[int, Spans]]


class ShardCutter:
    """A shard takes whole rows while they fit, but none is left very small.

    A small last shard takes rows from the one before it, so the latest rows are held back. Where
    rows are too long for that, a shard goes over its size.
    """

    def __init__(self, size: int) -> None:
        self._size, self._enough = size, min(size // 2, _ENOUGH)
        self._least = self._enough // 2
        self._held: deque[Spans] = deque()
        self._held_tokens = 0
        #: The open shard and its tokens, and those of the shard before it.
        self._number = self._filled = self._before = 0

    def add(self, rows: Spans) -> Placed:
        if len(rows):
            self._held.append(rows)
            self._held_tokens += spans.tokens_in(rows)
        placed: Placed = []
        while (
            self._held
            and (rest := self._held_tokens - spans.tokens_in(self._held[0])) >= self._enough
        ):
            first, self._held_tokens = self._held.popleft(), rest
            placed += _placed(first, *self._cuts(spans.row_ends(first)))
        return placed

    def finish(self) -> Placed:
        rows = spans.joined(self._held)
        number, starts = self._cuts(ends := spans.row_ends(rows))
        if starts and self._filled < self._enough:
            starts[-1:] = self._last_start(np.insert(ends, 0, 0), starts[-1])
        return _placed(rows, number, starts)

    def _cuts(self, ends: NDArray[np.int64]) -> tuple[int, list[int]]:
        """The shard that is open at first, and the row at which each later one starts."""
        number, starts, at, passed = self._number, [], 0, 0
        while at < len(ends):
            if self._filled + int(ends[at]) - passed > self._size and self._filled >= max(
                self._least, 1
            ):
                self._number, self._before, self._filled = self._number + 1, self._filled, 0
                starts.append(at)
            room = min(self._size - self._filled, int(ends[-1]))
            at = max(int(ends.searchsorted(passed + room, "right")), at + 1)
            self._filled += int(ends[at - 1]) - passed
            passed = int(ends[at - 1])
        return number, starts

    def _last_start(self, starts: NDArray[np.int64], start: int) -> list[int]:
        """The row at which the last shard should start instead, unless it should join the other."""
        both, total = self._before + self._filled, int(starts[-1])

        def smaller(row: int) -> int:
            last = total - int(starts[row])
            return min(last, both - last) if last <= self._size else 0

        early = int(starts.searchsorted(total - min(self._enough, both // 2), "right")) - 1
        best = max([start, min(early + 1, start), min(early, start)], key=smaller)
        return [best] if smaller(best) >= self._least else []


def _placed(rows: Spans, number: int, starts: list[int]) -> Placed:
    firsts = np.insert(np.flatnonzero(rows["ends_row"]) + 1, 0, 0)
    bounds = pairwise([0, *firsts[starts].tolist(), len(rows)])
    return [(at, rows[start:end]) for at, (start, end) in enumerate(bounds, number) if start < end]
