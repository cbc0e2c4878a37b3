"""What people train on, as a stream of weighted texts."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from bytefold._util.arguments import check_str
from bytefold.documents.listing import File, Skipped
from bytefold.documents.options import Job, Reading
from bytefold.documents.reader import Reader, Slice, Statistics
from bytefold.documents.source import BLOCK
from bytefold.engine.compiler import compile_spec
from bytefold.errors import InputError, WrongType
from bytefold.training.recipe import Recipe

#: A file or folder, texts, or a table of word counts. In a list of sources, a str is one text.
Source = os.PathLike[str] | Iterable[str] | Mapping[str, int]
Sources = Source | Iterable[Source]

_FINEST_WEIGHT = 10_000


class Text(NamedTuple):
    blocks: Iterable[str]
    weight: int = 1
    #: It is an entry of a table, and no running text.
    is_word: bool = False
    source: str = ""


class Corpus:
    """Reads the sources once. It has notes for the user afterwards."""

    def __init__(
        self,
        sources: Sources,
        weights: Sequence[float] | None = None,
        reading: Reading | None = None,
    ) -> None:
        if isinstance(sources, str | bytes):
            raise WrongType("wrap a text in a list, and a file's name in Path()")
        self._sources: Iterable[Source] = (
            [sources] if isinstance(sources, os.PathLike | Mapping) else sources
        )
        self.reader = Reader(reading, Job(tables=True))
        self._weights = None if weights is None else list(map(_fraction, weights))
        if self._weights is not None:
            self._sources = list(self._sources)
            if len(self._weights) != len(self._sources):
                raise InputError(
                    f"the number of weights is {len(self._weights)} and that of sources "
                    f"{len(self._sources)}; give one weight for each source"
                )
        listed = self._sources if isinstance(self._sources, list | tuple) else []
        #: Those that are known before reading, which the tables in a stream of sources are not.
        self.tables = [source for source in listed if isinstance(source, Mapping)]
        self.has_only_tables = 0 < len(self.tables) == len(listed)
        #: Each table is shown to this before it is read.
        self.check_table: Callable[[Mapping[str, int]], None] = lambda table: None
        #: What one occurrence counts for at weight 1, so that all counts are whole numbers.
        self.unit = math.lcm(*(weight.denominator for weight in self._weights or ()))
        self.remarks: list[str] = []
        #: The files that were found, and the real paths of those not to read.
        self.files: list[str] = []
        self.held_out: set[str] = set()
        self._withheld = 0
        #: Each text goes through this.
        self.sift: Callable[[Text], Text] = lambda text: text
        #: If it is a list, files on disk are not read, but go there with their weights.
        self.deferred: list[tuple[File, int]] | None = None
        #: If it is set, the source with this number is the only one that is read.
        self.only: int | None = None

    def size(self) -> int:
        """The number of sources."""
        self._sources = list(self._sources)
        return len(self._sources)

    @property
    def notes(self) -> list[str]:
        withheld = f"{self._withheld:,} of the corpus's files: held out, and so not learned from"
        return [*self.remarks, *self.reader.notes, *([withheld] if self._withheld else [])]

    def __iter__(self) -> Iterator[Text]:
        is_empty = True
        for number, source in enumerate(self._sources):
            if self.only not in (None, number):
                continue
            weight = int(self._weights[number] * self.unit) if self._weights else 1
            name = _name(source, number)
            for text in self._read(source, weight, is_first=number == 0):
                if text.weight * weight >= 2**62:
                    raise InputError("the counts overflow 64 bits; use smaller or rounder weights")
                if text.weight * weight:
                    is_empty = False
                    yield self.sift(Text(text.blocks, text.weight * weight, text.is_word, name))
        if is_empty and self._withheld:
            raise InputError(
                "all of the corpus is held out, so nothing is left to learn from. Hold out other "
                "files, or none to have some lines set aside"
            )

    def account(self, file: File, statistics: Statistics) -> None:
        for skipped in self.reader.account(file, statistics):
            self._skip(skipped)

    def _read(self, source: Source, weight: int, is_first: bool) -> Iterator[Text]:
        if isinstance(source, os.PathLike):
            for file in self.reader.files([os.fsdecode(source)]):
                if isinstance(file, Skipped):
                    self._skip(file)
                elif self.held_out and os.path.realpath(file.path) in self.held_out:
                    self._withheld += 1
                elif self.deferred is not None and file.size and weight:
                    self.deferred.append((file, weight))
                else:
                    self.files.append(file.path)
                    statistics = Statistics()
                    yield from texts_of(self.reader, file, statistics)
                    self.account(file, statistics)
        elif isinstance(source, Mapping):
            self.check_table(source)
            for word, count in source.items():
                yield Text(_blocks(word), _count(word, count), is_word=True)
        elif isinstance(source, str):
            if is_first and len(source) < 1000 and os.path.isfile(source):  # noqa: PTH113
                raise InputError(
                    f"{source!r} names a file, and a str is a text. To read the file, pass a Path; "
                    "to learn from its name, put the texts in a list of their own."
                )
            yield Text(_blocks(source))
        elif isinstance(source, Iterable):
            yield from (Text(_blocks(text)) for text in source)
        else:
            raise WrongType(f"a source must be a Path or texts, not {type(source).__name__}")

    def _skip(self, skipped: Skipped) -> None:
        if skipped.failed:
            raise InputError(str(skipped))
        self.remarks.append(f"Skipped {skipped}")


def texts_of(
    reader: Reader, what: File | Slice, statistics: Statistics, weight: int = 1
) -> Iterator[Text]:
    """It stops at the first fault, which the account of the file then raises."""
    for text in reader.texts(what, statistics):
        if statistics.has_failed:
            return
        yield Text(text.blocks, weight)


def _name(source: Source, number: int) -> str:
    if isinstance(source, os.PathLike):
        return os.fspath(source)
    return "texts" if isinstance(source, str) else f"source {number + 1}"


def _blocks(text: object) -> list[str]:
    text = check_str("a text", text)
    return (
        [text] if len(text) <= BLOCK else [text[n : n + BLOCK] for n in range(0, len(text), BLOCK)]
    )


def _count(word: str, count: int) -> int:
    if not hasattr(count, "__index__") or count < 0:
        raise InputError(f"the count of {word!r} is {count!r:.40}; counts are whole numbers from 0")
    return operator.index(count)


def _fraction(weight: float) -> Fraction:
    if not (weight == 0 or 1 / _FINEST_WEIGHT <= weight < 2**40):
        raise InputError(f"the weight {weight} must be 0, or from {1 / _FINEST_WEIGHT} to 10^12")
    return Fraction(round(weight * _FINEST_WEIGHT), _FINEST_WEIGHT)


#: As in the default split, a word takes the space before it.
_AT_SPACES = r"[ ]?\S+"


def keeping_words_whole(recipe: Recipe, corpus: Corpus) -> Recipe:
    """The recipe with the finest split that cuts no counted word.

    A tokenizer has one split, for training and for encoding. A word that was counted whole and is
    cut when it is encoded would never get its tokens.
    """
    if recipe.pattern is not None or recipe.algorithm in ("sennrich", "wordpiece"):
        return recipe
    if corpus.has_only_tables:
        for candidate in (recipe, replace(recipe, pattern=_AT_SPACES)):
            if _first_cut(candidate, corpus.tables) is None:
                return candidate
        return replace(recipe, pattern="none")

    # One odd word must not decide how a whole corpus is split.
    def check(table: Mapping[str, int]) -> None:
        if word := _first_cut(recipe, [table]):
            raise InputError(
                f"the default split, which the other sources need, cuts the counted word "
                f"{word[:40]!r}. Give the pattern multilingual to have such words cut, or one that "
                "keeps them whole, such as whitespace."
            )

    for table in corpus.tables:  # Before the long work.
        check(table)
    if not corpus.tables:
        corpus.check_table = check
    return recipe


def _first_cut(recipe: Recipe, tables: Iterable[Mapping[str, int]]) -> str | None:
    """A split of digits is there only if it was asked for, and so may cut a word."""
    split = compile_spec(replace(recipe, digits=None).start()).encoder.pieces
    words = (
        check_str("a word", word) for table in tables for word, count in table.items() if count
    )
    return next((word for word in words if len(split(word)) > 1), None)
