"""One corpus and one recipe, to tokenizers of any size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from bytefold import _core
from bytefold._util.progress import Watcher
from bytefold.documents.options import Reading
from bytefold.engine.compiler import compile_spec
from bytefold.engine.spec import Spec
from bytefold.errors import InputError, warn
from bytefold.tokenizer import Tokenizer
from bytefold.training import bpe, parity, superwords, unigram, wordpiece
from bytefold.training.recipe import BYTE_TOKENS, END_OF_WORD, Recipe, check_range
from bytefold.training.sources import Corpus, Source, Sources, keeping_words_whole
from bytefold.training.specials import with_specials
from bytefold.training.word_counts import Counted, Counting

Algorithm = Literal["bpe", "char-bpe", "sennrich", "superbpe", "unigram", "wordpiece"]
Digits = Literal["single", "left", "right"]


def train(
    sources: Sources,
    vocab_size: int | None = None,
    pattern: str | None = None,
    *,
    algorithm: Algorithm = "bpe",
    merges: int | None = None,
    digits: Digits | None = None,
    special_tokens: Sequence[str] = (),
    byte_fallback: bool = False,
    coverage: float = 1.0,
    min_count: int = 2,
    max_token_length: int | None = None,
    normalizer: str | Sequence[str] | None = None,
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    roles: Mapping[str, str] | None = None,
    template: str | None = None,
    pair_template: str | None = None,
    chat_template: str | None = None,
    specials_first: bool = False,
    transition: float | None = None,
    parity: Sequence[Source] | None = None,
    global_merges: int = 0,
    weights: Sequence[float] | None = None,
    max_pieces: int | None = None,
    reading: Reading | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: Watcher = False,
) -> Tokenizer:
    """Learns a tokenizer from a list of sources. Each is a `Path` to a file or folder, a text, an
    iterable of texts, or a mapping from words to counts.

    >>> tok = train(["low lower lowest, slow slower slowest"], merges=2)
    >>> [token.bytes for token in tok.tokens("below")]
    [b'b', b'e', b'low']

    It stops at `vocab_size` ids in all, after `merges`, or when no pair occurs `min_count` times.
    A `BytefoldWarning` says if it stops short, skips a file or prunes pieces.

    - `pattern`: "multilingual" (BPE's default), "gpt2", "cl100k", "o200k", "llama3", "qwen",
      "tekken", "whitespace", "none" or a regex. Without one, counted words stay whole.
    - `digits`: split them singly, or in threes from the left or the right.
    - `byte_fallback`: spell a character outside the alphabet in bytes, not as `<unk>`.
    - `coverage`: the share of the corpus's characters that the alphabet must cover.
    - `max_token_length`: in bytes for "bpe" and "superbpe", otherwise in characters.
    - `normalizer`: "nfc", "nfkc", "lowercase", or a list of those.
    - `bos`, `eos`, `pad`: special tokens with those roles. `roles` has "unk", "cls", "sep" or
      "mask". `specials_first` gives all special tokens the lowest ids.
    - `template`, `pair_template`: what `add_special_tokens` adds, as in "<s> $A </s>". By default
      that is `bos` alone. `chat_template` is the text of a Jinja template.
    - `transition`: the share of "superbpe"'s merges that stay within words; 0.8 by default.
    - `parity`: for each source, a translation of one text. Each merge then goes to the language
      whose translation has the most tokens, after the first `global_merges`.
    - `weights`: how many times each source counts.
    - `max_pieces`: keep only this many distinct pieces, to bound memory.
    - `reading`: how to read files and folders. Records are read by their field "text", if they
      have one and no other is named.
    - `ray`: the address of a Ray cluster on which to count the files' pieces, or "auto".
    """
    recipe = Recipe(
        algorithm,
        pattern,
        digits,
        special_tokens,
        byte_fallback,
        min_count,
        max_token_length,
        coverage,
        normalizer,
        bos,
        eos,
        pad,
        roles,
        template,
        pair_template,
        chat_template,
        specials_first,
        transition,
        global_merges,
    )
    corpus, sizes = Corpus(sources, weights, reading), [] if vocab_size is None else [vocab_size]
    trained = run(recipe, corpus, sizes, merges, max_pieces, threads, progress, ray, parity)
    warn(trained.notes)
    return trained.tokenizer()


class Trained(NamedTuple):
    #: One for each size.
    specs: list[Spec]
    notes: list[str]

    def tokenizer(self, number: int = 0) -> Tokenizer:
        return Tokenizer(compile_spec(self.specs[number], "trained"), self.notes)


def run(
    recipe: Recipe,
    corpus: Corpus,
    sizes: Sequence[int] = (),
    merges: int | None = None,
    max_pieces: int | None = None,
    threads: int | None = None,
    progress: Watcher = False,
    ray: str | None = None,
    parallel: Sequence[Source] | None = None,
) -> Trained:
    """Without sizes, it stops after `merges`, or else when no pair is common enough."""
    check_limits(recipe, sizes, merges)
    _check_ways(recipe, ray is not None, parallel is not None)
    recipe = keeping_words_whole(recipe, corpus)

    def counter(corpus: Corpus) -> Counted:
        return count(recipe, corpus, max_pieces, threads, progress, ray)

    if recipe.algorithm == "superbpe":
        corpus.sift = sample = superwords.Sample(corpus.sift)
    if parallel is None:
        counted = counter(corpus)
    else:
        languages = parity.count(corpus, parity.parallel_corpus(corpus, parallel), counter, threads)
        counted = languages.together
    alphabet = alphabet_of(recipe, counted.counts)
    least = least_size(recipe, alphabet)
    if sizes and min(sizes) < least:
        raise InputError(
            f"the size {min(sizes):,} is too small: the corpus's characters and the special tokens "
            f"need {least:,} ids. Raise the size, lower the coverage, or use byte-level bpe."
        )
    rooms = [size - least for size in sizes] or ([] if merges is None else [merges])
    notes, why = counted.notes, bpe.why_no_more(recipe)
    if recipe.algorithm == "unigram":
        specs = _unigram(recipe, counted, alphabet, rooms, threads, progress)
        why = "the corpus repeats too few substrings; give it more text"
    elif recipe.algorithm == "superbpe":
        counting = Counting(superwords.of_phrases(recipe).start(), recipe.specials, max_pieces)
        phrases = sample.count(counting, counted, threads, progress)
        specs, notes = superwords.learn(recipe, counted, phrases, rooms, progress), phrases.notes
    else:
        start, most = recipe.start(alphabet), max(rooms, default=None)
        if parallel is None:
            learned = bpe.learn(start, recipe, counted, most, progress)
        else:
            learned = parity.learn(start, recipe, languages, most, progress)
        specs = [bpe.with_merges(start, learned[:room]) for room in rooms or [len(learned)]]
    specs = [_finished(spec, recipe) for spec in specs]
    reached = max(map(bpe.next_id, specs))
    if sizes and reached < max(sizes):
        notes.append(f"The vocabulary has {reached:,} tokens, not {max(sizes):,}: {why}.")
    elif merges is not None and reached - least < merges:
        notes.append(f"Only {reached - least:,} of {merges:,} merges could be made: {why}.")
    return Trained(specs, notes)


def check_limits(recipe: Recipe, sizes: Sequence[int], merges: int | None) -> None:
    """All that can be refused before the corpus is read."""
    if sizes and merges is not None:
        raise InputError("give a vocabulary size or a number of merges, not both")
    if recipe.algorithm == "unigram" and not sizes:
        raise InputError("unigram has no merges, and needs a vocabulary size")
    if recipe.algorithm == "superbpe" and not sizes and merges is None:
        raise InputError("superbpe needs a vocabulary size, in which to place its transition")
    check_range("the number of merges", merges, 0)
    least = least_size(recipe, [])
    for size in sizes:
        check_range("the vocabulary size", size, least)


def _check_ways(recipe: Recipe, is_on_ray: bool, has_parity: bool) -> None:
    if recipe.algorithm == "superbpe" and is_on_ray:
        raise InputError("superbpe learns its phrases on one machine; leave out `ray=`")
    if has_parity and recipe.algorithm in ("superbpe", "unigram"):
        raise InputError(f"{recipe.algorithm} cannot share its tokens by `parity=`; use bpe")
    if recipe.global_merges and not has_parity:
        raise InputError("without `parity=` all merges are global; leave out `global_merges=`")


def _finished(spec: Spec, recipe: Recipe) -> Spec:
    is_wordpiece = recipe.algorithm == "wordpiece"
    return with_specials(wordpiece.from_bpe(spec) if is_wordpiece else spec, recipe)


def count(
    recipe: Recipe,
    corpus: Corpus,
    max_pieces: int | None = None,
    threads: int | None = None,
    progress: Watcher = False,
    ray: str | None = None,
) -> Counted:
    _check_keeps_text(recipe)
    counting = Counting(recipe.start(), recipe.specials, max_pieces)
    return counting.count(corpus, threads, progress, ray)


def alphabet_of(recipe: Recipe, counted: _core.WordCounts) -> list[str]:
    """In the order of code points. It always has a way to part words."""
    if recipe.is_byte_level:
        return []
    counts = dict(counted.characters())
    if recipe.algorithm == "sennrich":
        counts[END_OF_WORD[0]] -= sum(count for _, count in counted.pieces())
    alphabet, spare = set(counts), (1 - recipe.coverage) * sum(counts.values())
    for character in sorted(counts, key=lambda character: (counts[character], character)):
        if (spare := spare - counts[character]) < 0:
            break
        alphabet.remove(character)
    if recipe.algorithm == "sennrich":
        return [*sorted(alphabet), END_OF_WORD]
    if recipe.algorithm == "wordpiece":
        return wordpiece.alphabet(recipe, sorted(alphabet))
    if recipe.algorithm == "unigram" and recipe.specials_first:
        alphabet.update(*recipe.specials[1:])  # They are among its tokens, as the bytes below are.
    if recipe.algorithm == "unigram" and recipe.byte_fallback:
        alphabet.update(*BYTE_TOKENS)  # Or text that spells one would be taken for it.
    return sorted(alphabet | {" "})


def sample_spec(recipe: Recipe) -> Spec:
    """A format that can hold this can hold whatever the recipe learns."""
    last = superwords.of_phrases(recipe) if recipe.algorithm == "superbpe" else recipe
    return _finished(last.start(), recipe)


def least_size(recipe: Recipe, alphabet: list[str]) -> int:
    return bpe.next_id(with_specials(recipe.start(alphabet), recipe))


def _check_keeps_text(recipe: Recipe) -> None:
    """After an empty match, the search skips a character."""
    probe = "".join(map(chr, range(0x250))) + " a 1  Bc\n\n中文。"
    trial = Counting(replace(recipe, normalizer=None).start(), []).new()
    trial.add([(probe, 1)], 1)
    kept = sum(len(piece) * count for piece, count in trial.pieces())
    if recipe.algorithm not in ("sennrich", "wordpiece") and kept < len(probe):
        raise InputError(
            "the pattern can match nothing, which would lose text; use + in place of *"
        )


def _unigram(
    recipe: Recipe,
    counted: Counted,
    alphabet: list[str],
    rooms: list[int],
    threads: int | None,
    progress: Watcher,
) -> list[Spec]:
    lattice, characters, barred = unigram.start(recipe, counted, alphabet, max(rooms))
    sizes = [characters + room for room in rooms]
    results = unigram.learn(lattice, sizes, barred, counted.unit, threads, progress)
    return [unigram.to_spec(recipe, results[size], alphabet) for size in sizes]
