"""The second pass: plans the shards, whose ids workers then gather from the parts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from bytefold._util.executor import Pulse
from bytefold.packing import layouts, parts, spans
from bytefold.packing.cutting import ShardCutter
from bytefold.packing.manifest import Settings, Shard, Split
from bytefold.packing.output import Output
from bytefold.packing.rows import rows_for
from bytefold.packing.spans import PADDING, SPAN, Spans

#: So many tokens are gathered at a time. They are also a row group of Parquet.
_GROUP_TOKENS = 1 << 20


class Plan(NamedTuple):
    split: Split
    number: int
    #: Its stretch of the split's file of spans.
    first: int
    spans: int
    tokens: int
    key: str

    @property
    def stem(self) -> str:
        return stem_of(self.split, self.number)

    def read(self, output: Output) -> Iterator[Spans]:
        return spans.read(_path_of(output, self.split), SPAN, self.first, self.spans)


class Key:
    """Tells a shard's content from any other's. A part's name stands for the part's content."""

    def __init__(self, names: NDArray[np.uint64]) -> None:
        self._names, self._hash = names, xxh3_128()

    @staticmethod
    def names(part_names: Iterable[str]) -> NDArray[np.uint64]:
        """The last is that of padding."""
        return np.array([*(int(name[:16], 16) for name in part_names), 0], np.uint64)

    def add(self, rows: Spans) -> None:
        columns = [
            self._names[rows["part"]],
            *(rows[name] for name in ("start", "length", "ends_row")),
        ]
        self._hash.update(np.stack([column.astype("<u8") for column in columns], 1).tobytes())

    def __str__(self) -> str:
        return self._hash.hexdigest()


def stem_of(split: Split, number: int) -> str:
    return f"{split}-{number:05}"


def plan(
    documents: Iterable[Spans],
    split: Split,
    names: Sequence[str],
    settings: Settings,
    output: Output,
) -> list[Plan]:
    """It writes the split's spans to a file, in their final order."""
    rows, cutter, plans = rows_for(settings), ShardCutter(settings.shard_size), []

    def placed() -> Iterator[tuple[int, Spans]]:
        for block in documents:
            yield from cutter.add(rows.add(block))
        yield from cutter.add(rows.finish())
        yield from cutter.finish()

    first, numbers = 0, Key.names(names)
    with output.new(_path_of(output, split)) as file:
        for number, blocks in groupby(placed(), itemgetter(0)):
            key, count, tokens = Key(numbers), 0, 0
            for _, block in blocks:
                file.write(block.tobytes())
                key.add(block)
                count, tokens = count + len(block), tokens + spans.tokens_in(block)
            plans.append(Plan(split, number, first, count, tokens, str(key)))
            first += count
    return plans


def _path_of(output: Output, split: Split) -> Path:
    return output.work / f"{split}.spans"


def write(shared: tuple[Settings, Output, Sequence[str]], plan: Plan, pulse: Pulse) -> Shard:
    """`shared` ends with the names of all parts."""
    settings, output, names = shared
    output.check_is_shared()
    output.forget(plan.stem)
    parts.keep_memory()

    def gathered(rows: Spans, kind: str, type: np.dtype[Any], pad: int) -> Iterator[NDArray[Any]]:
        def path_of(part: int) -> Path:
            return parts.path_of(output, names[part], plan.split, kind)

        for stretches in _in_blocks(_stretches(rows)):
            yield _gathered(stretches, path_of, type, pad)
            pulse(0)

    with contextlib.ExitStack() as files:
        writer = layouts.writer(settings, output, plan.split, plan.stem, files, plan.tokens)
        for rows in _groups(plan.read(output)):
            ids = gathered(rows, "ids", parts.stored_type(settings), settings.pad_id or 0)
            writer.add(rows, ids, gathered(rows, "mask", parts.MASK, 0) if settings.chat else ())
            pulse(spans.tokens_in(rows))
        shard = writer.finish()
    output.save(plan.stem, (plan.key, shard))
    return shard


def _groups(blocks: Iterable[Spans]) -> Iterator[Spans]:
    """Whole rows, as many as make a group."""
    rows = spans.joined([])
    for block in blocks:
        rows = spans.joined([rows, block])
        lasts, ends = np.flatnonzero(rows["ends_row"]), spans.row_ends(rows)
        at = start = passed = 0
        while at < len(ends):
            at = max(int(ends.searchsorted(passed + _GROUP_TOKENS, "right")), at + 1)
            yield rows[start : lasts[at - 1] + 1]
            start, passed = lasts[at - 1] + 1, ends[at - 1]
        rows = rows[start:]


def _stretches(rows: Spans) -> list[tuple[int, int, int]]:
    """Each one's part, start and length. Spans that are neighbours in a part are read together."""
    part, start, length = rows["part"], rows["start"], rows["length"]
    follows = (part[1:] == part[:-1]) & (start[1:] == (start + length)[:-1])
    firsts = np.flatnonzero(np.insert(~follows, 0, True))
    columns = part[firsts], start[firsts], np.add.reduceat(length, firsts)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _in_blocks(stretches: list[tuple[int, int, int]]) -> Iterable[list[tuple[int, int, int]]]:
    """A row that is larger than a group comes in several."""
    if sum(map(itemgetter(2), stretches)) <= _GROUP_TOKENS:
        return [stretches]
    return (
        [(part, start + at, min(_GROUP_TOKENS, length - at))]
        for part, start, length in stretches
        for at in range(0, length, _GROUP_TOKENS)
    )


def _gathered(
    stretches: list[tuple[int, int, int]],
    path_of: Callable[[int], Path],
    type: np.dtype[Any],
    pad: int,
) -> NDArray[Any]:
    """It opens each part once, and reads it forwards."""
    places = np.cumsum([0, *map(itemgetter(2), stretches)]).tolist()
    block, width = np.empty(places[-1], type), type.itemsize
    memory = block.view(np.uint8).data
    for part, own in groupby(sorted(zip(stretches, places, strict=False)), lambda each: each[0][0]):
        if part == PADDING:
            for (_, _, length), place in own:
                block[place : place + length] = pad
            continue
        with path_of(part).open("rb") as file:
            for (_, start, length), place in own:
                file.seek(start * width)
                if (
                    file.readinto(memory[place * width : (place + length) * width])
                    != length * width
                ):
                    raise spans.cut_short(path_of(part))
    return block
