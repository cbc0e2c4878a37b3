"""Chooses where each chunk starts and ends.

A slice of a text can have other tokens than it had inside the text. So the tokens only suggest an
end, and each chunk is counted by itself before it is accepted. No step reads much more than one
chunk's length of the text, which keeps the time linear.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from bytefold import places
from bytefold.arguments import as_str, whole
from bytefold.chunking import breaks
from bytefold.errors import InputError
from bytefold.results import Chunk

if TYPE_CHECKING:
    from bytefold.tokenizer import AllowedSpecial, Tokenizer

#: The last tokens of a slice are not to be trusted, since it may end inside a word.
_SPARE_TOKENS = 8


class Chunker:
    def __init__(
        self,
        tokenizer: Tokenizer,
        max_tokens: int,
        overlap: int = 0,
        allowed_special: AllowedSpecial = (),
        add_special_tokens: bool = False,
    ) -> None:
        self._encoder = tokenizer._encoder
        self._specials = tokenizer._specials(allowed_special, False)
        self._max_tokens = whole("max_tokens", max_tokens, 1, math.inf)
        self._overlap = whole("overlap", overlap)
        self._around = tokenizer.count("", add_special_tokens=add_special_tokens)
        self._room = self._max_tokens - self._around
        if self._room <= self._overlap:
            taken = [f"an overlap of {overlap}"] * bool(overlap)
            taken += [f"{self._around} special tokens"] * bool(self._around)
            raise InputError(
                f"a budget of {max_tokens} leaves no room beside {' and '.join(taken)}; raise it"
            )
        self._characters_per_token = 4.0

    def truncate(self, text: str) -> str:
        reach = self._reach(as_str("the text", text), 0, self._room)
        if reach == len(text):
            return text
        part = text[: reach + 1]
        end = self._last_that_fits(part, breaks.between_graphemes(part, range(reach, 0, -1)))
        return part[:end] if end else next(self._pieces_of_grapheme(text, 0)).text

    def split(self, text: str) -> Iterator[Chunk]:
        start = done = 0
        while done < len(as_str("the text", text)):
            if length := self._length(text, start, done - start):
                chunk = self._chunk(text, start, start + length)
                yield chunk
                done = chunk.end
                start = done - self._repeated(chunk.text)
            elif start < done:
                start = done  # Nothing fits after the overlap, so this chunk goes without.
            else:
                for chunk in self._pieces_of_grapheme(text, start):
                    yield chunk
                    start = done = chunk.end

    def _length(self, text: str, start: int, repeated: int) -> int:
        """Of the chunk at `start`, or 0 if no grapheme fits after the `repeated` characters."""
        reach = self._reach(text, start, self._room) - start
        if start + reach == len(text):
            return reach
        part = text[start : start + reach + breaks.LOOKAHEAD]
        # A break in the white space at its start would make a chunk of nothing else.
        first_word = len(part) - len(part[repeated:].lstrip())
        for kind in breaks.KINDS:
            ends = breaks.of_kind(kind, part, first_word, reach)
            end = self._last_that_fits(part, breaks.between_graphemes(part, ends[::-1]))
            is_half_full = 2 * end >= reach + repeated
            if end and (is_half_full or self._spares_next(text, start + end, kind)):
                return end
        return self._last_that_fits(
            part, breaks.between_graphemes(part, range(reach, repeated, -1))
        )

    def _spares_next(self, text: str, start: int, kind: breaks.Kind) -> bool:
        """A short chunk is worth it if the next paragraph, sentence or word then stays whole."""
        reach = self._reach(text, start, self._room - self._overlap) - start
        part = text[start : start + reach + breaks.LOOKAHEAD]
        as_good = breaks.KINDS[: breaks.KINDS.index(kind) + 1]
        return start + reach == len(text) or any(
            breaks.of_kind(each, part, 0, reach) for each in as_good
        )

    def _pieces_of_grapheme(self, text: str, start: int) -> Iterator[Chunk]:
        """Whole, if it fits."""
        grapheme = text[start : breaks.grapheme_end(text, start)]
        at = 0
        while at < len(grapheme):
            reach = self._reach(grapheme, at, self._room) - at
            part = grapheme[at : at + reach + 2]
            first = 1 if breaks.is_between_characters(part, 1) else 2
            ends = (end for end in range(reach, 0, -1) if breaks.is_between_characters(part, end))
            length = self._last_that_fits(part, ends) or self._last_that_fits(part, [first])
            if not length:
                needed = self._count(part[:first]) + self._around
                raise InputError(
                    f"a budget of {self._max_tokens} is too small for the character "
                    f"{part[:first]!r} at {start + at:,}, which takes {needed} tokens; raise it"
                )
            yield self._chunk(text, start + at, start + at + length)
            at += length

    def _repeated(self, chunk: str) -> int:
        """How many of its last characters start the next chunk: whole words, if any fit."""
        if not self._overlap:
            return 0
        starts = self._token_starts(chunk)
        first = max(starts[-self._overlap] if len(starts) > self._overlap else 0, 1)
        last = len(chunk.rstrip()) - 1
        # Some tokenizers' tokens start after the space.
        words = breaks.of_kind(breaks.WORD, chunk, max(first - 2, 0), last)
        for candidates in (words, range(first, last + 1)):
            for start in _ever_fewer(breaks.between_graphemes(chunk, candidates)):
                if self._count(chunk[start:]) <= self._overlap:
                    return len(chunk) - start
        return 0

    def _reach(self, text: str, start: int, room: int) -> int:
        """About where the `room` tokens from `start` end. The text's end means that all fits."""
        wanted = room + _SPARE_TOKENS
        width = int(1.2 * wanted * self._characters_per_token) + 1
        while (tokens := self._count(part := text[start : start + width])) <= wanted:
            if start + width >= len(text):
                break
            width *= 2
        if tokens <= room:
            return len(text)
        self._characters_per_token = len(part) / tokens
        return start + min(self._token_starts(part)[room], len(part) - 1)

    def _last_that_fits(self, part: str, ends: Iterable[int]) -> int:
        """`ends` go from last to first. It gives 0 if none fits."""
        return next((end for end in _ever_fewer(ends) if self._count(part[:end]) <= self._room), 0)

    def _token_starts(self, text: str) -> list[int]:
        place = places.in_string(text)
        return [place[start] for _, start, _ in self._encoder.spans(text, self._specials)]

    def _count(self, text: str) -> int:
        return self._encoder.count(text, self._specials, None)

    def _chunk(self, text: str, start: int, end: int) -> Chunk:
        return Chunk(text[start:end], start, end, self._count(text[start:end]) + self._around)


def _ever_fewer(candidates: Iterable[int]) -> Iterator[int]:
    """The first few, then every 2nd, 4th, 8th... Nearly always, the first is the one."""
    for number, candidate in enumerate(candidates):
        if number < 8 or number.bit_count() == 1:
            yield candidate
