"""Superword BPE: ordinary merges up to a transition, and then merges within whole phrases."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from bytefold._util.progress import Watcher, track
from bytefold.engine.spec import Spec
from bytefold.training import bpe
from bytefold.training.recipe import Recipe
from bytefold.training.sources import Text
from bytefold.training.word_counts import Counted, Counting

#: In characters. Phrases seldom repeat, so the second stage holds about all that it learns from.
LARGEST_SAMPLE = 256_000_000
_BLOCK_OVERHEAD = 64


class _Block(NamedTuple):
    #: Neighbours in one text have the same number.
    run: int
    text: str
    weight: int
    luck: float


class Sample:
    """Keeps the text that goes by. Past the limit, it keeps a seeded sample of all of it."""

    def __init__(self, sift: Callable[[Text], Text]) -> None:
        self._sift = sift
        self._blocks: list[_Block] = []
        self._random = random.Random(0)
        self._share, self._size, self._run = 1.0, 0, 0

    def __call__(self, text: Text) -> Text:
        text = self._sift(text)
        return text._replace(blocks=self._passing(text.blocks, text.weight))

    def _passing(self, blocks: Iterable[str], weight: int) -> Iterator[str]:
        self._run += 1
        for block in blocks:
            if (luck := self._random.random()) < self._share:
                self._blocks.append(_Block(self._run, block, weight, luck))
                self._size += len(block) + _BLOCK_OVERHEAD
            while self._size > LARGEST_SAMPLE:
                self._share *= 0.9
                self._blocks = [each for each in self._blocks if each.luck < self._share]
                self._size = sum(len(each.text) + _BLOCK_OVERHEAD for each in self._blocks)
            self._run += self._share < 1
            yield block

    def count(
        self, counting: Counting, words: Counted, threads: int | None, by: Watcher
    ) -> Counted:
        """The sample's phrases. Its memory is given up."""
        runs = (list(run) for _, run in groupby(self._blocks, lambda block: block.run))
        texts = (Text([block.text for block in run], run[0].weight) for run in runs)
        with track(by, "Reading phrases", "characters") as advance:
            counts, prunings = counting.fill(texts, threads, advance)
        self._blocks = []
        notes = [*words.notes, *counting.notes_on(prunings, words.unit)]
        if self._share < 1:
            notes.append(
                f"The merges across words were learned from a sample of {self._share:.1%} of "
                "the corpus. The merges within words were learned from all of it."
            )
        return Counted(counts, words.unit, notes)


def of_phrases(recipe: Recipe) -> Recipe:
    """That of the second stage, whose split the finished tokenizer has."""
    return replace(recipe, pattern="phrases")


def learn(
    recipe: Recipe, words: Counted, phrases: Counted, rooms: list[int], progress: Watcher
) -> list[Spec]:
    """One tokenizer for each number of merges."""
    transitions = [int(room * recipe.share_of_words) for room in rooms]
    early = bpe.learn(recipe.start(), recipe, words, max(transitions), progress)
    specs = []
    for room, transition in zip(rooms, transitions, strict=True):
        spec = bpe.with_merges(of_phrases(recipe).start(), own := early[:transition])
        late = bpe.learn(spec, recipe, phrases, room - len(own), progress)
        specs.append(bpe.with_merges(spec, late))
    return specs
