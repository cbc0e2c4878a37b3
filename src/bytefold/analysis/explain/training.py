"""From a small corpus to a tokenizer. The trainer itself runs, and the plain one retraces it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal, cast

from bytefold.analysis.explain import encoding
from bytefold.analysis.explain.records import (
    Candidate,
    CorpusPiece,
    Entry,
    PairCount,
    Round,
    ScoredEntry,
    State,
    Step,
    Training,
    Word,
    spelling,
)
from bytefold.documents.options import Reading
from bytefold.engine.compiler import compile_spec
from bytefold.engine.spec import Bpe, Spec, Unigram
from bytefold.errors import InputError, WrongType, warn
from bytefold.reference import bpe as plain_bpe
from bytefold.reference import train_bpe
from bytefold.reference import unigram as plain_unigram
from bytefold.reference.train_bpe import Corpus
from bytefold.tokenizer import Tokenizer
from bytefold.training import bpe, train, unigram
from bytefold.training import sources as corpora
from bytefold.training.recipe import END_OF_WORD, Recipe, check_range
from bytefold.training.sources import Sources, Text
from bytefold.training.unigram import Scores
from bytefold.training.word_counts import Counted

#: Each step lists the corpus: this bounds the steps times the size of its distinct pieces.
MOST_LISTED = 500_000
#: The plain Unigram tries every length at every offset.
LONGEST_UNIGRAM_TOKEN = 32


def explain_training(
    sources: Sources,
    vocab_size: int | None = None,
    pattern: str | None = None,
    *,
    words: Iterable[str] = (),
    merges: int | None = None,
    weights: Sequence[float] | None = None,
    max_pieces: int | None = None,
    reading: Reading | None = None,
    threads: int | None = None,
    **options: Any,
) -> Training:
    """What `train` does with a small corpus, step by step, and then what becomes of new `words`.

    The other options are those of `train`.

    >>> training = explain_training({"evler": 3, "evde": 2}, merges=1, words=["eve"])
    >>> [(step["merged"]["token"], step["tokens_left"]) for step in training["steps"]]
    [('ev', 18)]
    >>> [token["token"] for token in training["words"][0]["tokens"]]
    ['ev', 'e']
    """
    recipe, given = Recipe(pattern=pattern, **options), corpora.Corpus(sources, weights, reading)
    if isinstance(words, str):
        raise WrongType(f"words must be a list, as in [{words!r}]")
    sizes = [] if vocab_size is None else [vocab_size]
    train.check_limits(recipe, sizes, merges)
    if recipe.algorithm in ("superbpe", "wordpiece") or recipe.specials_first:
        raise InputError(
            "the steps of bpe, char-bpe, sennrich and unigram can be shown, with the special "
            "tokens last; choose one of those"
        )
    if recipe.algorithm == "unigram":
        what = "for an explanation, Unigram's maximum token length"
        check_range(what, recipe.max_token_length, 1, LONGEST_UNIGRAM_TOKEN)
    recipe = corpora.keeping_words_whole(recipe, given)
    corpus = SmallCorpus(given)
    trained = train.run(recipe, corpus, sizes, merges, max_pieces, threads)
    [spec], tokenizer = trained.specs, trained.tokenizer()
    counted = train.count(recipe, corpus, max_pieces, threads)
    letters = train.alphabet_of(recipe, counted.counts)
    lesson = _Lesson(recipe, spec, recipe.start(letters), corpus, counted)

    steps: list[Step] = []
    rounds: list[Round] = []
    scores: list[ScoredEntry] = []
    if isinstance(spec.model, Bpe):
        steps = list(lesson.steps(len(spec.model.merges)))
        learned = [step["merged"]["id"] for step in steps]
    else:
        rounds, by_text = rounds_of(
            recipe, counted, letters, sizes[0] - train.least_size(recipe, letters)
        )
        scores = [
            {**lesson.entry(text.encode()), "score": score} for text, score in by_text.items()
        ]
        learned = [entry["id"] for entry in scores if len(entry["token"]) > 1]

    own = {*learned, *(entry["id"] for entry in lesson.alphabet)}
    everything = spec.tokens | {token.id: token.text.encode() for token in spec.added_tokens}
    stopped_by, why = _why_it_stopped(recipe, tokenizer, vocab_size, merges, len(steps))
    told: Training = {
        "algorithm": recipe.algorithm,
        "alphabet": lesson.alphabet,
        "extra_tokens": [
            {"id": id, **spelling(token)} for id, token in everything.items() if id not in own
        ],
        "start": lesson.state(lesson.first, 0),
        "steps": steps,
        "rounds": rounds,
        "scores": scores,
        "end": lesson.end(steps, len(learned)),
        "stopped_by": stopped_by,
        "why": why,
        "vocab_size": tokenizer.vocab_size,
        "fingerprint": tokenizer.fingerprint,
        "words": [lesson.word(tokenizer, word) for word in words],
        "notes": trained.notes,
    }
    warn(trained.notes)
    return cast(Training, encoding.Trace(told))


class _Lesson:
    """The corpus as a student sees and counts it."""

    def __init__(
        self, recipe: Recipe, spec: Spec, start: Spec, corpus: SmallCorpus, counted: Counted
    ) -> None:
        self._recipe, self._spec, self._start, self._unit = recipe, spec, start, counted.unit
        self._ids = {token: id for id, token in spec.tokens.items()}
        self._entry = cache(lambda id: Entry(id=id, **spelling(spec.tokens[id])))

        counts, split = dict(counted.counts.pieces()), compile_spec(start).encoder.pieces
        appearing = (piece for text in corpus for piece in split("".join(text.blocks)))
        ordered = dict.fromkeys([*appearing, *sorted(counts)])
        self._pieces = [piece for piece in ordered if piece in counts and not self._is_gap(piece)]
        # Unigram numbers its tokens anew when it ends.
        self.first: Corpus = [
            (
                [self._ids[start.tokens[id]] for id in plain_bpe.first_ids(start, piece)],
                counts[piece],
            )
            for piece in self._pieces
        ]
        present = {spec.tokens[id] for ids, _ in self.first for id in ids}
        self.alphabet = [
            self.entry(token)
            for token in list(start.tokens.values())[len(recipe.reserved) :]
            if token in present or start.byte_level
        ]

    def entry(self, token: bytes) -> Entry:
        return self._entry(self._ids[token])

    def state(self, corpus: Corpus, learned: int) -> State:
        pieces: list[CorpusPiece] = [
            {
                "text": self._as_written(piece),
                "count": self._count(count),
                "tokens": list(map(self._entry, ids)),
            }
            for piece, (ids, count) in zip(self._pieces, corpus, strict=True)
        ]
        return {
            "corpus": pieces,
            "tokens_left": self._count(_size(corpus)),
            "vocabulary": len(self.alphabet) + learned,
        }

    def steps(self, merges: int) -> Iterator[Step]:
        distinct = sum(len(ids) for ids, _ in self.first)
        if distinct * merges > MOST_LISTED:
            raise InputError(
                f"this takes {merges:,} merges, and for a corpus of this size at most "
                f"{MOST_LISTED // distinct:,} can be explained. Ask for fewer, or give less text."
            )
        rules, before = bpe.rules_for(self._start, self._recipe, self._unit), self.first
        for number, step in enumerate(islice(train_bpe.steps(self.first, rules), merges), 1):
            pairs = [
                PairCount(left=self._entry(left), right=self._entry(right), count=self._count(n))
                for (left, right), n in step.ranking
            ]
            yield {
                "pairs": pairs,
                "tie": len(pairs) > 1 and step.ranking[0][1] == step.ranking[1][1],
                "merged": {"id": step.id, **spelling(step.token)},
                "replaced": self._count(_size(before) - _size(step.corpus)),
                **self.state(step.corpus, number),
            }
            before = step.corpus

    def end(self, steps: list[Step], learned: int) -> State:
        if isinstance(model := self._spec.model, Unigram):
            cut = (plain_unigram.encode(self._spec, model, piece) for piece in self._pieces)
            return self.state(
                [(ids, n) for ids, (_, n) in zip(cut, self.first, strict=True)], learned
            )
        last = steps[-1] if steps else self.state(self.first, 0)
        return State(
            corpus=last["corpus"], tokens_left=last["tokens_left"], vocabulary=last["vocabulary"]
        )

    def word(self, tokenizer: Tokenizer, word: str) -> Word:
        explanation = encoding.explain(tokenizer, word)
        pieces = [piece for piece in explanation["pieces"] if not self._is_gap(piece["text"])]
        for piece in pieces:
            piece["text"] = self._as_written(piece["text"])
            piece["bytes"] = piece["text"].encode().hex()
        tokens = [token for piece in pieces for token in piece["tokens"]]
        return {"text": explanation["text"], "pieces": pieces, "tokens": tokens}

    def _is_gap(self, piece: str) -> bool:
        """White space that only parts words. In bytes, a wide space has pairs, and so it counts."""
        if self._recipe.pattern != "whitespace" or piece in "\x1c\x1d\x1e\x1f":
            return False
        return piece.isspace() and (piece.isascii() or not self._start.byte_level)

    def _as_written(self, piece: str) -> str:
        """Without the start of Sennrich's marker, which a normalizer puts there."""
        is_marked = self._recipe.algorithm == "sennrich"
        return piece.removesuffix(END_OF_WORD[0]) if is_marked else piece

    def _count(self, weighted: int) -> float:
        return weighted / self._unit if weighted % self._unit else weighted // self._unit


def _size(corpus: Corpus) -> int:
    return sum(len(ids) * count for ids, count in corpus)


def _why_it_stopped(
    recipe: Recipe, tokenizer: Tokenizer, vocab_size: int | None, merges: int | None, made: int
) -> tuple[Literal["merges", "vocab_size", "min_count"], str]:
    if made == merges:
        return "merges", "it has made as many merges as were asked for"
    if tokenizer.vocab_size == vocab_size:
        return "vocab_size", f"the tokenizer has the {vocab_size:,} ids that were asked for"
    if recipe.algorithm == "unigram":
        return "min_count", "the corpus repeats no other substring often enough"
    return "min_count", bpe.why_no_more(recipe).partition(";")[0]


MOST_CHARACTERS = 100_000


class SmallCorpus(corpora.Corpus):
    """It is held in memory, and so can be read more than once."""

    def __init__(self, corpus: corpora.Corpus) -> None:
        super().__init__([])
        self._texts: list[Text] = []
        size = 0
        for text in corpus:
            blocks = []
            for block in text.blocks:
                blocks.append(block)
                if (size := size + max(len(block), 1)) > MOST_CHARACTERS:
                    raise InputError(
                        f"the corpus has more than {MOST_CHARACTERS:,} characters, which is too "
                        "much to explain. Give a few lines of it; `bytefold train` takes any size."
                    )
            self._texts.append(text._replace(blocks=blocks))
        self.unit, self.remarks = corpus.unit, corpus.notes

    def __iter__(self) -> Iterator[Text]:
        return iter(self._texts)


def parse_counts(written: str) -> Counter[str]:
    """Word counts as an exercise gives them.

    >>> parse_counts("evler 3, evde: 2")
    Counter({'evler': 3, 'evde': 2})
    """
    counts = Counter[str]()
    for entry in filter(None, map(str.strip, re.split("[,;\n]", written))):
        found = re.fullmatch(r"(\S+?) ?[\s:=]\s*([0-9]{1,18})\.?", entry)
        if not found:
            raise InputError(
                f'{entry[:40]!r} is not a word and its count; write them as in "evler 3, evde 2"'
            )
        counts[found[1]] += int(found[2])
    return counts


class _Watched:
    def __init__(self, lattice: unigram.Lattice, unit: int) -> None:
        self._lattice, self._unit = lattice, unit
        self._texts = [text for text, _ in lattice.candidates()]
        self._uses: list[float] = []
        #: Before each pruning: every candidate's uses, score and rival's score.
        self.fitted: list[dict[str, tuple[float, float, float]]] = []

    def candidates(self) -> list[tuple[str, int]]:
        return self._lattice.candidates()

    def expected(self, scores: Scores, scale: float, threads: int | None) -> list[int]:
        expected = self._lattice.expected(scores, scale, threads)
        self._uses = [each / scale / self._unit for each in expected]
        return expected

    def rivals(self, scores: Scores) -> list[float]:
        rivals = self._lattice.rivals(scores)
        rows = zip(scores, self._uses, rivals, strict=True)
        self.fitted.append({self._texts[n]: (uses, own, rival) for (n, own), uses, rival in rows})
        return rivals


def rounds_of(
    recipe: Recipe, counted: Counted, alphabet: list[str], room: int
) -> tuple[list[Round], dict[str, float]]:
    """With the scores of the tokens that are left: the characters, and up to `room` others."""
    lattice, characters, barred = unigram.start(recipe, counted, alphabet, room)
    watched, size = _Watched(lattice, counted.unit), characters + room
    scores = unigram.learn(watched, [size], barred, counted.unit)[size]
    stages = watched.fitted
    rounds: list[Round] = []
    for fitted, left in zip(stages, [*map(set, stages), set(scores)][1:], strict=True):
        candidates = [
            Candidate(
                **spelling(text.encode()),
                uses=uses,
                score=score,
                rival_score=rival if math.isfinite(rival) else None,
                kept=text in left,
            )
            for text, (uses, score, rival) in fitted.items()
        ]
        candidates.sort(key=lambda candidate: -candidate["uses"])
        rounds.append({"candidates": candidates, "vocabulary": len(left)})
    return rounds, scores
