"""Counts a corpus's pieces, in memory that follows the distinct ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from bytefold import _core
from bytefold.compiler import limits, pipeline
from bytefold.documents.reading import BLOCK
from bytefold.errors import InputError
from bytefold.spec import Spec
from bytefold.training.recipe import check_range
from bytefold.training.sources import Reader, Text

#: Is told a unit of work, how many more are done, and how many there will be, if that is known.
Progress = Callable[[str, int, int | None], None]

# Fixed, whatever the number of threads, since a cap prunes after each round.
_ROUND_CHARACTERS = 4 << 20
_TEXT_OVERHEAD = 64
_CUT_SEARCH = 4096


def silent(unit: str, done: int, total: int | None) -> None:
    """The progress that nobody watches."""


class Counted(NamedTuple):
    census: _core.Census
    #: What one occurrence counts for at weight 1.
    unit: int
    notes: list[str]


def new_census(spec: Spec, cut_out: Iterable[str]) -> _core.Census:
    """It splits as the tokenizer does, and learns nothing from the texts in `cut_out`."""
    limits.check(spec)
    specials = {"raw": [{"text": text, "id": 0} for text in cut_out]}
    try:
        return _core.Census(json.dumps(pipeline.describe(spec)), json.dumps(specials))
    except ValueError as error:
        raise InputError(str(error).partition(" at line 1 column ")[0]) from None


def count(
    census: _core.Census,
    reader: Reader,
    max_pieces: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Counted:
    return conclude(census, reader, max_pieces, fill(census, reader, max_pieces, threads, progress))


def fill(
    census: _core.Census,
    texts: Iterable[Text],
    max_pieces: int | None,
    threads: int | None,
    progress: Progress = silent,
) -> list[tuple[int, int]]:
    """Returns what each pruning did."""
    check_range("the cap on pieces", max_pieces, 1, 2**32)
    check_range("threads", threads, 1, 2**16)
    prunings: list[tuple[int, int]] = []
    for batch in rounds(census, texts):
        census.add(batch, threads)
        if max_pieces and len(census) > max_pieces:
            prunings.append(census.prune(max_pieces))
        progress("characters", sum(len(text) for text, _ in batch), None)
    return prunings


def conclude(
    census: _core.Census, reader: Reader, max_pieces: int | None, prunings: list[tuple[int, int]]
) -> Counted:
    if not len(census):
        raise InputError(
            "the corpus has no text to learn from"
            + "".join(f". {note}" for note in reader.notes[:3])
        )
    notes = list(reader.notes)
    if prunings:
        dropped, shortfall = map(sum, zip(*prunings, strict=True))
        notes.append(
            f"To stay within {max_pieces:,} distinct pieces, a rare one was dropped {dropped:,} "
            f"times. No piece's count is short by more than {-(-shortfall // reader.unit):,}."
        )
    return Counted(census, reader.unit, notes)


def rounds(census: _core.Census, texts: Iterable[Text]) -> Iterator[list[tuple[str, int]]]:
    """Batches of weighted text. Long texts are in parts, so that threads can share them."""
    batch, size = [], 0
    for text in texts:
        for part in _parts(census, text.blocks):
            batch.append((part, text.weight))
            size += len(part) + _TEXT_OVERHEAD
            if size >= _ROUND_CHARACTERS:
                yield batch
                batch, size = [], 0
    yield batch


def _parts(census: _core.Census, blocks: Iterable[str]) -> Iterator[str]:
    """Cuts where a piece must start. Failing that at a line end, a space, or anywhere."""
    held = ""
    for block in blocks:
        if len(held) >= BLOCK:
            tail = held[-_CUT_SEARCH:]
            if sure := census.last_cut(tail.encode(errors="replace").decode()):
                cut = len(held) - len(tail) + sure
            else:
                cut = held.rfind("\n") + 1 or max(held.rfind(" "), 0) or len(held)
            yield held[:cut]
            held = held[cut:]
        held += block
    yield held
