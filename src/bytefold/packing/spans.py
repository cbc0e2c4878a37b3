"""Spans of the parts' ids. Mixing, shuffling and fitting rows rearrange these, and move no id."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bytefold.errors import InputError

#: A document or a piece of one: its task's number, and where its ids are in that task's part.
SPAN = np.dtype(
    [("part", "<i4"), ("start", "<i8"), ("length", "<i8"), ("is_first", "?"), ("ends_row", "?")]
)
#: In place of a task's number.
PADDING = -1
#: So many are read at a time.
BLOCK = 1 << 15

Spans = NDArray[np.void]


def of_documents(part: int, start: int, lengths: NDArray[Any]) -> Spans:
    """Of neighbours, each of which is a row."""
    spans = np.ones(len(lengths), SPAN)
    spans["part"], spans["length"] = part, lengths
    spans["start"] = start + np.cumsum(lengths) - lengths
    return spans


def padding(lengths: Any) -> Spans:
    spans = np.zeros(len(lengths), SPAN)
    spans["part"], spans["length"], spans["ends_row"] = PADDING, lengths, True
    return spans


def joined(blocks: Iterable[Spans]) -> Spans:
    return np.concatenate([np.empty(0, SPAN), *blocks])


def tokens_in(spans: Spans) -> int:
    return int(spans["length"].sum())


def row_ends(spans: Spans) -> NDArray[np.int64]:
    """In tokens, from the start of the first span."""
    ends: NDArray[np.int64] = np.cumsum(spans["length"])[spans["ends_row"]]
    return ends


def read(path: Path, type: np.dtype[Any], first: int, count: int) -> Iterator[NDArray[Any]]:
    """That stretch of a file of spans or of numbers, a block at a time."""
    for at in range(first, first + count, BLOCK):
        wanted = min(BLOCK, first + count - at)
        block = np.fromfile(path, type, wanted, offset=at * type.itemsize)
        if len(block) < wanted:
            raise cut_short(path)
        yield block


def cut_short(path: Path) -> InputError:
    return InputError(f"{path} is cut short; run the same command again")
