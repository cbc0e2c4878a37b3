"""Keeps the tokens that a corpus uses most. Text whose tokens all stay splits as before."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bytefold._util.progress import Watcher, track
from bytefold.documents.options import Reading
from bytefold.engine.compiler import compile_spec
from bytefold.engine.spec import Bpe, Spec, Unigram, WordLevel, WordPiece
from bytefold.errors import InputError, warn
from bytefold.reference import bpe
from bytefold.registry.loading import Loadable, loaded
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.recipe import check_range
from bytefold.training.renumbering import renumbered
from bytefold.training.sources import Corpus, Sources
from bytefold.training.word_counts import Counting


@dataclass(frozen=True)
class Pruning:
    tokenizer: Tokenizer
    #: The new id of each old one that stays. Their order is the same.
    ids: dict[int, int]
    #: The share of the corpus's tokens that stay.
    coverage: float
    notes: list[str]


def prune(
    tokenizer: Loadable,
    sources: Sources,
    vocab_size: int | None = None,
    *,
    weights: Sequence[float] | None = None,
    reading: Reading | None = None,
    threads: int | None = None,
    progress: Watcher = False,
) -> Pruning:
    """A smaller tokenizer, with the `vocab_size` tokens that the sources need most.

    >>> pruned = prune(gpt2, ["the cat"])
    >>> pruned.tokenizer.encode("the cat") == [pruned.ids[id] for id in gpt2.encode("the cat")]
    True

    Special and added tokens stay, and so does the alphabet, so any text can still be spelled.
    Without a size, all that the sources use stay too, and no others.
    """
    tokenizer, corpus = loaded(tokenizer), Corpus(sources, weights, reading)
    spec = engine_of(tokenizer).spec()
    if isinstance(spec.model, WordLevel):
        raise InputError(f"{tokenizer.name} has only whole words, so a pruned one would be unknown")
    kept, size = _essential(spec), len(spec.tokens.keys() | engine_of(tokenizer).added_by_id)
    check_range("the vocabulary size", vocab_size, 1, size)
    if vocab_size is not None and vocab_size < len(kept):
        raise InputError(
            f"the size {vocab_size:,} is too small: the alphabet and the special tokens of "
            f"{tokenizer.name} need {len(kept):,} ids"
        )
    uses = _uses(tokenizer, spec, corpus, threads, progress)
    making = _Making(tokenizer, spec)
    needed = [id for id in making.by_need(uses) if id not in kept]
    kept.update(needed if vocab_size is None else needed[: vocab_size - len(kept)])
    notes = corpus.notes
    if vocab_size is not None and len(kept) < vocab_size:
        notes.append(
            f"The corpus needs only {len(kept):,} tokens. The rest of the room goes to unused "
            "ones, the lowest ids first."
        )
        making.fill(kept, vocab_size)
    ids = {old: new for new, old in enumerate(sorted(kept))}
    pruned = Tokenizer(compile_spec(renumbered(spec, ids), f"{tokenizer.name}, pruned"))
    warn(notes)
    return Pruning(pruned, ids, sum(uses[id] for id in kept) / uses.total(), notes)


def _essential(spec: Spec) -> set[int]:
    model, around = spec.model, spec.post_processor
    prefix, suffix = (getattr(model, mark, "").encode() for mark in ("prefix", "suffix"))

    def is_letter(token: bytes) -> bool:
        bare = token.removeprefix(prefix).removesuffix(suffix) or token
        return len(bare if spec.byte_level else bare.decode(errors="replace")) == 1

    kept: set[int | str | None] = {id for id, token in spec.tokens.items() if is_letter(token)}
    kept.update(spec.hidden, spec.byte_tokens.values(), (token.id for token in spec.added_tokens))
    kept.update(part for part, _ in (*around.single, *around.pair))
    kept.update(map(spec.id_of, spec.config.get("roles", {}).values()))
    kept.add(getattr(model, "unknown", None))
    if isinstance(model, Unigram):  # An unknown character's score follows from the lowest.
        kept.add(model.scores.index(min(model.scores)))
    return {id for id in kept if isinstance(id, int)}


def _uses(
    tokenizer: Tokenizer, spec: Spec, corpus: Corpus, threads: int | None, progress: Watcher
) -> Counter[int]:
    by_weight: dict[int, Counter[int]] = {}
    with track(progress, "Reading", "characters") as advance:
        for batch in Counting(spec, []).rounds(corpus):
            rows = tokenizer.encode_batch([text for text, _ in batch], threads=threads)
            for ids, (text, weight) in zip(rows, batch, strict=True):
                by_weight.setdefault(weight, Counter()).update(ids.tolist())
                advance(len(text))
    uses = Counter[int]()
    for weight, counts in by_weight.items():
        uses.update({id: count * weight for id, count in counts.items()})
    if not uses:
        raise InputError(". ".join(["the corpus has no text to prune by", *corpus.notes[:3]]))
    return uses


class _Making:
    """How each token comes about. In BPE, it needs those that are made on the way to it."""

    def __init__(self, tokenizer: Tokenizer, spec: Spec) -> None:
        self._tokenizer, self._spec = tokenizer, spec
        self._has_merges = not isinstance(spec.model, Unigram | WordPiece)
        self._rule = functools.cache(bpe.rule_of(spec))
        merges = spec.model.merges if isinstance(spec.model, Bpe) else []
        self._halves = {id: (left, right) for left, right, id in merges}

    def by_need(self, uses: Counter[int]) -> list[int]:
        """The tokens that the corpus needs, the most often first. Each follows its own steps."""
        needs, steps = Counter[int](), functools.cache(self._steps)
        for id, count in uses.items():
            needs.update(dict.fromkeys(steps(id) or [id], count))
        return sorted(needs, key=lambda id: (-needs[id], len(steps(id)), id))

    def fill(self, kept: set[int], size: int) -> None:
        for id in sorted(self._spec.tokens.keys() - kept):
            if len(kept) == size:
                return
            steps = self._steps(id) if self._has_merges else [id] * self._can_be_found(id)
            if len(kept) + len(set(steps) - kept) <= size:
                kept.update(steps)

    def _steps(self, id: int) -> list[int]:
        """Wherever a token forms, its units merge as they would alone. There are no steps if
        those lead elsewhere."""
        if not self._has_merges or id not in self._spec.tokens:
            return []
        # Merges of tokens that look like the prefix can go round in a circle.
        ids = list(islice(self._units(id), len(self._spec.tokens[id]) + 1))
        if not all(unit in self._spec.tokens for unit in ids):
            return []
        steps = [ids[at] for _, at in bpe.merge_in_place(ids, self._rule)]
        return steps if ids == [id] else []

    def _units(self, id: int) -> Iterator[int]:
        spec, pending = self._spec, [id]
        if not isinstance(spec.model, Bpe):
            token = spec.tokens[id]
            text = token.decode("latin-1" if spec.byte_level else "utf-8")
            units = (unit.encode("latin-1" if spec.byte_level else "utf-8") for unit in text)
            pending = [spec.matchable.get(unit, -1) for unit in units][::-1]
        while pending:
            if (last := pending.pop()) in self._halves:
                pending += reversed(self._halves[last])
            else:
                yield last

    def _can_be_found(self, id: int) -> bool:
        """At the start of a word or inside one. The split may allow neither."""
        text = engine_of(self._tokenizer).decode_table[id].decode(errors="replace")
        return any(id in self._tokenizer.encode(before + text) for before in ("", "q", "0"))
