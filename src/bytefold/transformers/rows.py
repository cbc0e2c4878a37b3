"""Answers a batch's questions about its words and offsets, without the objects of tokenizers."""

from __future__ import annotations

import operator
from bisect import bisect_right
from typing import Any, SupportsIndex

from bytefold.transformers.calls import Setting, Texts
from bytefold.transformers.model import Deferred

_UNUSUAL = "an unusual question about a batch"


class Rows:
    """Stands in for `self` in the methods of `BatchEncoding`, and for its `_encodings`."""

    __slots__ = ("_columns", "_rows", "setting", "texts")

    def __init__(self, setting: Setting, texts: Texts) -> None:
        self.setting, self.texts = setting, texts
        self._columns: dict[str, list[Any]] = {}
        self._rows: dict[int, Row] = {}

    @property
    def _encodings(self) -> Rows:
        return self

    def __getitem__(self, number: SupportsIndex) -> Row:
        number = operator.index(number)
        return self._rows.get(number) or self._rows.setdefault(number, Row(self, number))

    def column(self, name: str) -> list[Any]:
        if name not in self._columns:
            options = self.setting.options
            is_blurred = options.overflow if options.is_pair else options.padding
            if name == "sequence_ids" and is_blurred and self.setting.template.stock is None:
                raise Deferred("without a post-processor, tokenizers does not tell the texts apart")
            self._columns[name] = self.setting.columns(self.texts, (name,))[name]
        return self._columns[name]


class Row:
    """Stands in for an `Encoding`. Whatever it raises, a real one is asked in its place."""

    def __init__(self, rows: Rows, number: int) -> None:
        self._setting, self._rows, self._number = rows.setting, rows, number
        self._ranges: dict[int, range] = {}
        self._bounds: dict[int, tuple[list[int], list[int]]] = {}

    @property
    def word_ids(self) -> list[int | None]:
        return list(self._own("word_ids"))

    @property
    def sequence_ids(self) -> list[int | None]:
        return list(self._own("sequence_ids"))

    @property
    def tokens(self) -> list[str]:
        vocabulary, padding, ids = (
            self._setting.vocabulary,
            self._setting.options.padding,
            self._own("input_ids"),
        )
        added = self._setting.template.spellings | (
            {(padding[3], padding[5])} if padding else set()
        )
        with vocabulary.replica() as replica:
            respelled = {id for id, text in added if replica.id_to_token(id) != text}
            is_added = self._own("special_tokens_mask")
            own = (id for id, skip in zip(ids, is_added, strict=True) if not skip)
            if respelled.isdisjoint(ids) and vocabulary.respelled.isdisjoint(own):
                return list(map(replica.id_to_token, ids))
        raise Deferred("tokens that are spelled by their text")

    def token_to_sequence(self, token: int) -> int | None:
        sequence: int | None = self._own("sequence_ids")[_natural(token)]
        return sequence

    def token_to_word(self, token: int) -> int | None:
        return None if self.token_to_sequence(token) is None else self._own("word_ids")[token]

    def token_to_chars(self, token: int) -> tuple[int, int] | None:
        return None if self.token_to_sequence(token) is None else self._own("offset_mapping")[token]

    def word_to_tokens(self, word: int, sequence: int) -> tuple[int, int] | None:
        own, words, word = self._range(sequence), self._own("word_ids"), _natural(word)
        end = bisect_right(words, word, own.start, own.stop)
        return (
            (words.index(word, own.start), end)
            if end > own.start and words[end - 1] == word
            else None
        )

    def word_to_chars(self, word: int, sequence: int) -> tuple[int, int] | None:
        if (tokens := self.word_to_tokens(word, sequence)) is None:
            return None
        offsets = self._own("offset_mapping")
        return offsets[tokens[0]][0], offsets[tokens[1] - 1][1]

    def char_to_token(self, char: int, sequence: int) -> int | None:
        own, char = self._range(sequence), _natural(char)
        if sequence not in self._bounds:
            offsets = self._own("offset_mapping")[own.start : own.stop]
            starts, ends = map(list, zip(*offsets, strict=True))
            if starts != sorted(starts) or ends != sorted(ends):
                raise Deferred(_UNUSUAL)
            self._bounds[sequence] = starts, ends
        starts, ends = self._bounds[sequence]
        at = bisect_right(ends, char)
        return own[at] if at < len(own) and starts[at] <= char else None

    def char_to_word(self, char: int, sequence: int) -> int | None:
        token = self.char_to_token(char, sequence)
        return None if token is None else self.token_to_word(token)

    def _own(self, name: str) -> list[Any]:
        row: list[Any] = self._rows.column(name)[self._number]
        return row

    def _range(self, sequence: int) -> range:
        """The tokens of a text that has some."""
        if (sequence := _natural(sequence)) not in self._ranges:
            sequences = self._own("sequence_ids")
            start = sequences.index(sequence)
            self._ranges[sequence] = range(start, start + sequences.count(sequence))
        return self._ranges[sequence]


def _natural(number: SupportsIndex) -> int:
    if not 0 <= (index := operator.index(number)) < 2**32:
        raise Deferred(_UNUSUAL)
    return index
