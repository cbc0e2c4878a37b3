"""The order of a split's documents: as they were read, or mixed and shuffled, in bounded memory.

Each use of a document gets a key from 0 to 1. The keys are scattered into buckets on the disk, and
each bucket is sorted in memory.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bytefold.errors import InputError
from bytefold.packing import manifest, parts, spans
from bytefold.packing.manifest import Settings, Split
from bytefold.packing.output import Output
from bytefold.packing.parts import LENGTH, Part
from bytefold.packing.spans import SPAN, Spans

_KEYED = np.dtype([("key", "<f8"), ("span", SPAN)])
#: About so many uses of documents are sorted, or wait to be scattered, at a time.
_BUCKET = 1 << 20
#: To find a sample of the right size, the documents are first counted into so many bins.
_BINS = 1 << 16
#: More is a mistake in the weights, and would fill the disk.
_MOST_EPOCHS = 1000


class Source(NamedTuple):
    name: str
    #: By the number of its task.
    parts: dict[int, Part]

    def tokens(self, split: Split) -> int:
        return sum(part.tokens[split] for part in self.parts.values())

    def documents(self, split: Split) -> int:
        return sum(part.documents[split] for part in self.parts.values())


def quotas(sources: Sequence[Source], settings: Settings) -> list[int]:
    """How many tokens of each source the training split is to have."""
    have = [source.tokens("train") for source in sources]
    if not settings.weights:
        return have
    weights, total = list(map(Fraction, settings.weights)), settings.total_tokens or sum(have)
    wanted = [round(weight / sum(weights) * total) for weight in weights]
    for source, own, quota in zip(sources, have, wanted, strict=True):
        if quota and not own:
            raise InputError(
                f"{source.name} has a weight, and no text to train on that no earlier source has; "
                "leave it out"
            )
        if quota > _MOST_EPOCHS * own:
            raise InputError(
                f"{source.name} has {own:,} tokens, and would be repeated {quota // own:,} times; "
                "lower its `weights=`, or `total_tokens=`"
            )
    return wanted


class Order:
    """Goes through the documents once. After that, `sources` says what came of each."""

    def __init__(
        self, sources: Sequence[Source], split: Split, settings: Settings, output: Output
    ) -> None:
        self._sources, self._split, self._settings, self._output = sources, split, settings, output
        self._is_mixed = bool(settings.weights) and split == "train"
        have = [source.tokens(split) for source in sources]
        self._quotas = quotas(sources, settings) if self._is_mixed else have
        self.sources: list[manifest.Source] = []

    def __iter__(self) -> Iterator[Spans]:
        if not (self._is_mixed or self._settings.shuffle):
            return (block for source in self._sources for block, _ in self._documents(source))
        uses = sum(
            source.documents(self._split) * quota // max(source.tokens(self._split), 1)
            for source, quota in zip(self._sources, self._quotas, strict=True)
        )
        return self._sorted(self._keyed(), uses // _BUCKET + 1)

    def _documents(self, source: Source) -> Iterator[tuple[Spans, NDArray[np.uint64]]]:
        """With their numbers in the source, which do not depend on the tasks."""
        number = 0
        for task, part in source.parts.items():
            path, start = parts.path_of(self._output, part.name, self._split, "lengths"), 0
            for lengths in spans.read(path, LENGTH, 0, part.documents[self._split]):
                numbers = np.arange(number, number + len(lengths), dtype=np.uint64)
                yield spans.of_documents(task, start, lengths), numbers
                number, start = number + len(lengths), start + int(lengths.sum())

    def _keyed(self) -> Iterator[tuple[NDArray[Any], Spans]]:
        """A source is spread evenly over the whole, and each epoch of it ends before the next."""
        for at, (source, quota) in enumerate(zip(self._sources, self._quotas, strict=True)):
            have, used, documents = source.tokens(self._split), 0, 0
            for epoch, start in enumerate(range(0, quota, have) if have else [0]):
                size, passed = min(have, quota - start), 0
                whole = self._documents(source)
                for block, numbers in whole if size == have else self._sample(at, size):
                    if self._settings.shuffle:
                        places = size * self._random(numbers, at, epoch + 1)
                    else:
                        places = passed + np.cumsum(block["length"]) - block["length"] / 2
                    yield (start + places) / max(quota, 1), block
                    passed, documents = passed + spans.tokens_in(block), documents + len(block)
                used += passed
            if self._is_mixed:
                weight, epochs = self._settings.weights[at], round(used / max(have, 1), 6)
                self.sources.append(
                    manifest.Source(source.name, weight, have, used, documents, epochs)
                )

    def _sample(self, at: int, size: int) -> Iterator[tuple[Spans, NDArray[np.uint64]]]:
        """Documents from all over a source, whose tokens are within half a document of `size`."""

        def binned() -> Iterator[tuple[Spans, NDArray[np.uint64], NDArray[np.int64]]]:
            for block, numbers in self._documents(self._sources[at]):
                yield block, numbers, (self._random(numbers, at, 0) * _BINS).astype(np.int64)

        tokens = np.zeros(_BINS, np.int64)
        for block, _, bins in binned():
            np.add.at(tokens, bins, block["length"])
        last = int(np.cumsum(tokens).searchsorted(size))
        left = size - int(tokens[:last].sum())
        for block, numbers, bins in binned():
            is_taken, doubtful = bins < last, np.flatnonzero(bins == last)
            lengths = block["length"][doubtful]
            is_taken[doubtful] = np.cumsum(lengths) - lengths / 2 <= left
            left -= int(lengths.sum())
            yield block[is_taken], numbers[is_taken]

    def _random(self, numbers: NDArray[np.uint64], *salts: int) -> NDArray[np.float64]:
        """From 0 to 1. NumPy's generators may change between its releases, and this may not."""
        state = np.array([self._settings.seed], np.uint64)
        for salt in (manifest.SPLITS.index(self._split), *salts):
            state = _mixed(state) + np.uint64(salt)
        return (_mixed(_mixed(state) + _mixed(numbers)) >> np.uint64(11)) / 2.0**53

    def _sorted(self, keyed: Iterable[tuple[NDArray[Any], Spans]], buckets: int) -> Iterator[Spans]:
        """Those with one key stay in their order."""
        paths = [self._output.work / f"{number}.bucket" for number in range(buckets)]
        self._output.clear_work("*.bucket")
        held: list[NDArray[Any]] = []

        def scatter() -> None:
            entries = np.concatenate([np.empty(0, _KEYED), *held])
            held.clear()
            numbers = np.minimum(entries["key"] * buckets, buckets - 1).astype(np.int64)
            order = np.argsort(numbers, kind="stable")
            bounds = numbers[order].searchsorted(np.arange(buckets + 1)).tolist()
            for path, (start, end) in zip(paths, pairwise(bounds), strict=True):
                with path.open("ab") as file:
                    file.write(entries[order[start:end]].tobytes())

        waiting = 0
        for keys, block in keyed:
            held.append(entries := np.empty(len(block), _KEYED))
            entries["key"], entries["span"] = keys, block
            if (waiting := waiting + len(block)) >= _BUCKET:
                scatter()
                waiting = 0
        scatter()
        for path in paths:
            entries = np.fromfile(path, _KEYED)
            path.unlink()
            order = np.argsort(entries["key"], kind="stable")
            for start in range(0, len(order), spans.BLOCK):
                yield entries["span"][order[start : start + spans.BLOCK]]


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A step of SplitMix64, by Steele, Lea and Flood."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        numbers = (numbers ^ numbers >> np.uint64(shift)) * np.uint64(factor)
    return numbers
