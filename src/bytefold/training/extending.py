"""Goes on learning merges from a new corpus. Every old id keeps its meaning."""

from __future__ import annotations

from collections.abc import Sequence

from bytefold import _core
from bytefold.arguments import whole
from bytefold.errors import InputError
from bytefold.spec import Bpe, Spec, Unigram, WordPiece
from bytefold.tokenizer import Tokenizer
from bytefold.training import bpe, census, held_out
from bytefold.training.census import Counted, Progress, silent
from bytefold.training.recipe import Recipe
from bytefold.training.results import Extension, Saving
from bytefold.training.sources import Reader, Sources


def run(
    tokenizer: Tokenizer,
    reader: Reader,
    to_measure: Sources | None,
    merges: int,
    special_tokens: Sequence[str] = (),
    min_count: int = 2,
    max_token_length: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Extension:
    spec = tokenizer._compiled.spec()
    _check_has_merges(tokenizer.name, spec)
    whole("the number of merges", merges, 1, _core.MAX_ID)
    with_specials = tokenizer.with_special_tokens(special_tokens)
    added = [token.text for token in with_specials._compiled.spec().added_tokens]
    new_specials = added[len(spec.added_tokens) :]
    recipe = Recipe(min_count=min_count, max_token_length=max_token_length)

    texts = held_out.prepare(reader, to_measure)
    counted = census.count(census.new_census(spec, added), reader, None, threads, progress)
    characters = _missing_characters(spec, counted, min_count)[: (merges + 1) // 2]
    spec = bpe.with_tokens(spec, characters)
    learned = bpe.learn(spec, recipe, counted, merges - len(characters), progress)
    grown = tokenizer._extended(bpe.with_merges(spec, learned))
    grown = grown.with_special_tokens(new_specials)

    notes = list(counted.notes)
    if (made := len(characters) + len(learned)) < merges:
        notes.append(
            f"Only {made:,} of {merges:,} merges could be made: {bpe.why_no_more(recipe)}."
        )
    if not texts:
        notes.append("The corpus has no text to spare; give held-out text to see what is saved.")
    both = zip(held_out.measure(tokenizer, texts), held_out.measure(grown, texts), strict=True)
    savings = [Saving(old.source, old.bytes, old.tokens, new.tokens) for old, new in both]
    return Extension(grown, grown.vocab_size - tokenizer.vocab_size, savings, notes)


def _check_has_merges(name: str, spec: Spec) -> None:
    if isinstance(spec.model, Unigram | WordPiece):
        raise InputError(
            f"{name} is {type(spec.model).__name__}, which has no merges to go on from. "
            "It can take special tokens."
        )
    if isinstance(spec.model, Bpe) and spec.model.prefix:
        raise InputError(
            f"{name} marks the inside of words with {spec.model.prefix}, and bytefold cannot learn "
            "such merges. It can take special tokens."
        )


def _missing_characters(spec: Spec, counted: Counted, min_count: int) -> list[bytes]:
    """The commonest first. Until it has a token, a character can be part of no other."""
    if spec.byte_level or getattr(spec.model, "suffix", None):
        return []
    known = set(spec.tokens.values())
    ranking = sorted((-count, text.encode()) for text, count in counted.census.characters())
    return [text for less, text in ranking if -less >= min_count and text not in known]
