"""One call to encode: its arguments, in the terms of transformers, and its result."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from bytefold import _core
from bytefold.engine.layout import Layout, Writer
from bytefold.errors import InputError
from bytefold.transformers.model import Deferred
from bytefold.transformers.template import Template
from bytefold.transformers.vocabulary import Vocabulary, set_up

_ROWS = {list, tuple}
_LONGEST_ROW = 2**31
_NOT_TEXT = "an input that is not valid text"
#: In characters. Such a text is not worth threads, or a look at the environment.
_SHORT = 2**15
_TRUNCATION = ("strategy", "max_length", "stride", "direction")
_PADDING = ("length", "pad_to_multiple_of", "direction", "pad_id", "pad_type_id", "pad_token")
_OFF = ("", "0", "f", "false", "n", "no", "off")


class Options(NamedTuple):
    """What decides the rows. Truncation and padding are as a stock engine has them."""

    is_pair: bool
    add_special_tokens: bool
    #: Whether text that spells a special token stays text.
    splits_special: bool
    overflow: bool
    #: The values that `_TRUNCATION` and `_PADDING` name.
    truncation: tuple[str, int, int, str] | None
    padding: tuple[int | None, int | None, str, int, int, str] | None


class Texts(NamedTuple):
    """As `Writer` takes them."""

    #: The first text of each row, and then the second text of each pair; or all their words.
    strings: list[str]
    word_counts: list[int] | None
    is_pair: bool

    @staticmethod
    def of(firsts: Sequence[Any], seconds: Sequence[Any] | None, is_split: bool) -> Texts:
        """The core refuses whatever is not a string."""
        if not firsts or (seconds is not None and len(seconds) != len(firsts)):
            raise Deferred("an empty batch, or pairs of unequal numbers")
        if seconds is None and _are_pairs(firsts, is_split):
            if not _ROWS.issuperset(map(type, firsts)) or set(map(len, firsts)) != {2}:
                raise Deferred("a batch that mixes pairs with other inputs")
            firsts, seconds = zip(*firsts, strict=True)
        texts = list(firsts) if seconds is None else [*firsts, *seconds]
        word_counts = None
        if is_split:
            if not _ROWS.issuperset(map(type, texts)):
                raise Deferred("split words that are not in lists")
            texts, word_counts = list(chain.from_iterable(texts)), list(map(len, texts))
        elif not isinstance(firsts[0], str) or (seconds and not isinstance(seconds[0], str)):
            raise Deferred(_NOT_TEXT)  # transformers refuses these before it changes any setting.
        return Texts(texts, word_counts, seconds is not None)

    def as_batch(self) -> list[Any]:
        """As a stock engine takes them."""
        texts: list[Any] = self.strings
        if self.word_counts is not None:
            words = iter(texts)
            texts = [[next(words) for _ in range(count)] for count in self.word_counts]
        half = len(texts) // 2
        return list(zip(texts[:half], texts[half:], strict=True)) if self.is_pair else texts


def _are_pairs(batch: Sequence[Any], is_split: bool) -> bool:
    first = batch[0]
    return type(first) in _ROWS and (not is_split or (bool(first) and type(first[0]) in _ROWS))


class Setting:
    """All that decides a call's result, but for its texts. It never changes, so a batch can ask it
    for more later."""

    def __init__(
        self, vocabulary: Vocabulary, template: Template, matcher: _core.Matcher, options: Options
    ) -> None:
        self.vocabulary, self.template, self.options = vocabulary, template, options
        self._matcher = matcher
        self._writers: dict[tuple[tuple[str, ...], bool], Writer] = {}

    def columns(
        self, texts: Texts, names: tuple[str, ...], as_arrays: bool = False
    ) -> dict[str, Any]:
        """They come with a "length" that leaves out the padding. Arrays need rows of one length."""
        strings, word_counts, _ = texts
        if (writer := self._writers.get((names, as_arrays))) is None:
            layout = self._layout(names, as_arrays)
            writer = Writer(self.vocabulary.engine, layout, refuses_surrogates=True)
            self._writers[names, as_arrays] = writer
        write = writer.arrays if as_arrays else writer.lists
        try:
            is_short = len(strings) == 1 and len(strings[0]) < _SHORT
            return write(strings, word_counts, self._matcher, 1 if is_short else _threads())
        except InputError:
            raise Deferred("a text that does not fit the options, or is past a limit") from None
        except (TypeError, ValueError):
            raise Deferred(_NOT_TEXT) from None

    def encodings(self, texts: Texts) -> list[Any]:
        """The objects of tokenizers, which only a stock engine can make."""
        _, add_special_tokens, splits_special, overflow, truncation, padding = self.options
        with self.vocabulary.replica() as replica:
            settings = (
                truncation and dict(zip(_TRUNCATION, truncation, strict=True)),
                padding and dict(zip(_PADDING, padding, strict=True)),
            )
            set_up(replica, *settings, splits_special)
            replica.post_processor = self.template.stock
            is_split = texts.word_counts is not None
            firsts = replica.encode_batch(texts.as_batch(), is_split, add_special_tokens)
        return [
            row for first in firsts for row in (first, *(first.overflowing if overflow else ()))
        ]

    def _layout(self, names: tuple[str, ...], as_arrays: bool) -> Layout:
        is_pair, add_special_tokens, _, overflow, truncation, padding = self.options
        processor = self.template.processor
        if "offset_mapping" in names and self.vocabulary.model.no_offsets:
            raise Deferred(self.vocabulary.model.no_offsets)
        if not (slots := processor.pair if is_pair else processor.single):
            raise Deferred("its template for a pair is unusual")
        slots = tuple(slot for slot in slots if add_special_tokens or isinstance(slot[0], str))
        layout = Layout(
            slots,
            (*names, "length"),
            padding="longest" if as_arrays else None,
            retypes_windows=not (self.template.is_roberta and add_special_tokens),
            trim_offsets=processor.trim_offsets,
            byte_level=self.vocabulary.engine.byte_level,
        )
        if truncation:
            strategy, most, stride, side = truncation
            added = sum(isinstance(part, int) for part, _ in slots)
            if not added < most <= _LONGEST_ROW or (stride and not overflow):
                raise Deferred("a max_length that leaves no room, or a stride without overflow")
            layout = layout._replace(truncation=strategy, max_length=most, truncation_side=side)
            layout = layout._replace(overflow=overflow, stride=stride)
        if padding:
            length, multiple, side, pad_id, pad_type_id, _ = padding
            layout = layout._replace(
                padding="longest" if length is None else "max_length",
                max_length=layout.max_length if length is None else length,
                pad_to_multiple_of=multiple or 1,
                padding_side=side,
                pad_id=pad_id,
                pad_type_id=pad_type_id,
            )
        return layout


def _threads() -> int | None:
    """The setting of tokenizers holds here too."""
    return 1 if os.environ.get("TOKENIZERS_PARALLELISM", "1").lower() in _OFF else None
