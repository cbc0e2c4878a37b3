"""Parity-aware BPE: each merge goes to the language whose parallel text has the most tokens."""

from __future__ import annotations

import heapq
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

_WORDS_COMPARED = 200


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
    _check_order(apart, measures)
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


def _check_order(sources: list[Counted], parallel: list[Counted]) -> None:
    """With the text of another language, a source would get all of the merges, or none."""
    known = [_commonest_words(each, 10 * _WORDS_COMPARED) for each in sources]
    words = [_commonest_words(each, _WORDS_COMPARED) for each in parallel]
    fits = [[len(own & other) / _WORDS_COMPARED for other in known] for own in words]
    for number, fit in enumerate(fits):
        best = fit.index(max(fit))
        if fit[best] > 2 * max(fit[number], fits[best][best]) + 0.2:
            raise InputError(
                f"parallel text {number + 1} has the words of source {best + 1}, and not those of "
                "its own; give the parallel texts in the order of the sources"
            )


def _commonest_words(counted: Counted, most: int) -> set[str]:
    words = ((count, piece) for piece, count in counted.counts.pieces() if piece[-1].isalpha())
    return {piece for _, piece in heapq.nlargest(most, words)}


def learn(
    start: Spec, recipe: Recipe, languages: Languages, most: int | None, progress: Watcher
) -> list[bpe.Pair]:
    first = recipe.global_merges if most is None else min(recipe.global_merges, most)
    merges = bpe.learn(start, recipe, languages.together, first, progress) if first else []
    spec, rest = bpe.with_merges(start, merges), None if most is None else most - len(merges)
    return merges + bpe.learn_in(spec, recipe, languages.apart, languages.parallel, rest, progress)
