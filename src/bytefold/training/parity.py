"""Parity-aware BPE: each merge goes to the language whose parallel text has the most tokens."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from bytefold._util.progress import Watcher
from bytefold.engine.spec import Spec
from bytefold.errors import InputError, WrongType
from bytefold.training import bpe, word_counts
from bytefold.training.recipe import Recipe
from bytefold.training.sources import Corpus, Source
from bytefold.training.word_counts import Counted


class Languages(NamedTuple):
    together: Counted
    apart: list[Counted]
    parallel: list[Counted]


def parallel_corpus(corpus: Corpus, parity: Sequence[Source]) -> Corpus:
    if isinstance(parity, str | os.PathLike | Mapping) or not isinstance(parity, Iterable):
        raise WrongType("parity must be a list, with one parallel text for each source")
    parallel = Corpus(list(parity))
    parallel.reader = corpus.reader
    if parallel.size() != corpus.size():
        raise InputError(
            f"the number of parallel texts is {parallel.size()} and that of sources "
            f"{corpus.size()}; give one for each source, in the same order"
        )
    return parallel


def count(
    corpus: Corpus, parallel: Corpus, counter: Callable[[Corpus], Counted], threads: int | None
) -> Languages:
    """The parallel texts come first: they are short, and a fault in one shows at once."""
    measures = _each(parallel, counter, "parallel text")
    apart = _each(corpus, counter, "source")
    notes = dict.fromkeys(note for each in (*apart, *measures) for note in each.notes)
    total = word_counts.total((each.counts.pieces() for each in apart), threads)
    return Languages(Counted(total, corpus.unit, list(notes)), apart, measures)


def _each(corpus: Corpus, counter: Callable[[Corpus], Counted], what: str) -> list[Counted]:
    counted = []
    for number in range(corpus.size()):
        corpus.only = number
        try:
            counted.append(counter(corpus))
        except word_counts.NoText as error:
            raise InputError(f"in {what} {number + 1}, {error}") from None
    corpus.only = None
    return counted


def learn(
    start: Spec, recipe: Recipe, languages: Languages, most: int | None, progress: Watcher
) -> list[bpe.Pair]:
    first = recipe.global_merges if most is None else min(recipe.global_merges, most)
    merges = bpe.learn(start, recipe, languages.together, first, progress) if first else []
    spec, rest = bpe.with_merges(start, merges), None if most is None else most - len(merges)
    return merges + bpe.learn_in(spec, recipe, languages.apart, languages.parallel, rest, progress)
