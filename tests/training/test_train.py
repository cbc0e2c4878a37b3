"""The fast trainers against the plain ones, and what they make against the reference libraries."""

import random
import warnings
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
import tiktoken
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import bytefold
from bytefold import BytefoldWarning, InputError, _core
from bytefold.analysis.describe import describe
from bytefold.documents.reader import BLOCK
from bytefold.formats import rank_file
from bytefold.reference import encoder as reference
from bytefold.reference import train_bpe, train_unigram
from bytefold.tokenizer import engine_of
from bytefold.training import bpe, unigram
from bytefold.training import train as trainer
from bytefold.training.recipe import Recipe
from bytefold.training.sources import Corpus
from bytefold.training.word_counts import Counting
from tests.support import texts
from tests.support.recipes import HARD, OTHERS, RECIPES, UNIGRAMS, corpora, name, tokens_of

CORPUS = [texts.mixed(seed, 800) + HARD * 3 for seed in range(8)]


def train(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BytefoldWarning)
        return bytefold.train(*arguments, **options)


def pieces_of(recipe, corpus):
    spec = trainer.sample_spec(recipe)
    units = (unit for text in corpus for unit in reference.units(spec, text, recipe.specials))
    return Counter(unit for unit in units if isinstance(unit, str))


@given(corpus=corpora, options=st.sampled_from(RECIPES), threads=st.integers(1, 3))
def test_the_fast_bpe_equals_the_plain_one(corpus, options, threads):
    recipe = Recipe(**options)
    counted, pieces = (
        trainer.count(recipe, Corpus(corpus), threads=threads),
        pieces_of(recipe, corpus),
    )
    assert dict(counted.counts.pieces()) == pieces
    start = recipe.start(trainer.alphabet_of(recipe, counted.counts))
    words = [(reference.bpe.encode(start, piece), count) for piece, count in pieces.items()]
    steps = list(train_bpe.steps(words, bpe.rules_for(start, recipe)))
    spec = engine_of(train(corpus, **options)).spec()
    assert spec.model.merges == [[*step.ranking[0][0], step.id] for step in steps]
    if steps:  # Encoding the corpus gives what training left of it.
        assert [reference.bpe.encode(spec, piece) for piece in pieces] == [
            ids for ids, _ in steps[-1].corpus
        ]


@given(corpus=corpora, most=st.integers(0, 40), longest=st.integers(1, 6), least=st.integers(1, 3))
def test_the_fast_unigram_equals_the_plain_one(corpus, most, longest, least):
    counts = trainer.count(Recipe("unigram"), Corpus(corpus)).counts
    options = "ab é1<unk>/w中", most, longest, least
    fast, plain = _core.Lattice(counts, *options), train_unigram.Lattice(counts.pieces(), *options)
    assert fast.candidates() == plain.candidates()
    characters = sum(len(text) == 1 for text, _ in fast.candidates())
    sizes = [characters + 1, characters + 6]
    assert unigram.learn(fast, sizes) == unigram.learn(plain, sizes)


@pytest.mark.parametrize("options", RECIPES + UNIGRAMS + OTHERS, ids=name)
def test_tokenizers_gives_the_same_ids_with_the_saved_file(options, tmp_path):
    tok = train(CORPUS, 450, **options)
    tok.save(tmp_path / "tokenizer.json")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    again = bytefold.load(tmp_path / "tokenizer.json")
    assert theirs.get_vocab_size() == tok.vocab_size == again.vocab_size
    for text in [HARD, *(texts.mixed(seed, 60) for seed in range(100, 160))]:
        ids = tok.encode(text, "all", add_special_tokens=True)
        assert ids == theirs.encode(text).ids == again.encode(text, "all", add_special_tokens=True)
        assert tok.decode(ids) == theirs.decode(ids, skip_special_tokens=False)
        if options.get("algorithm", "bpe") == "bpe" or options.get("byte_fallback"):
            assert tok.decode(tok.encode(text)) == text
            assert describe(tok).lossless


@pytest.mark.parametrize(
    "pattern", [None, "gpt2", "cl100k", "o200k", "whitespace", "none", r"\p{L}+"]
)
def test_tiktoken_gives_the_same_ids_with_the_rank_file(pattern, tmp_path):
    tok = train(CORPUS, 500, pattern, special_tokens=["<|end|>"])
    tok.save(path := tmp_path / "own.tiktoken")
    ranks, [regex] = rank_file.parse(path.read_bytes(), "own"), describe(tok).patterns
    theirs = tiktoken.Encoding("own", pat_str=regex, mergeable_ranks=ranks, special_tokens={})
    for text in (texts.mixed(seed, 200) for seed in range(100, 130)):
        assert tok.encode(text) == theirs.encode_ordinary(text)


def test_sennrichs_own_example():
    words = {"low": 5, "lower": 2, "newest": 6, "widest": 3}
    tok = bytefold.train(words, algorithm="sennrich", merges=5)
    learned = [engine_of(tok).spelling(id).decode() for id in range(tok.vocab_size)][-5:]
    assert learned == ["es", "t</w>", "est</w>", "lo", "low"]
    assert [engine_of(tok).spelling(id).decode() for id in tok.encode("lowest low")] == [
        "low",
        "est</w>",
        "low",
        "</w>",
    ]
    assert tok.decode(tok.encode("lowest low")) == "lowest low"


@pytest.mark.parametrize(
    ("digits", "pieces"),
    [("single", list("1234567")), ("left", ["123", "456", "7"]), ("right", ["1", "234", "567"])],
)
@pytest.mark.parametrize("pattern", [None, "gpt2", "cl100k", "none"])
def test_digits(digits, pieces, pattern):
    tok = train(["x1234567"] * 5, pattern=pattern, digits=digits)
    assert tokens_of(tok, "x1234567") == ["x", *pieces]


def test_a_very_long_number_in_threes_from_the_right():
    assert train([{"1000": 2}], digits="right").count("1" + "000" * 50_000) == 50_001


@pytest.mark.parametrize("options", [{}, {"pattern": "none"}, {"algorithm": "unigram"}], ids=name)
def test_threads_and_the_form_of_the_source_change_nothing(options, tmp_path):
    text = texts.mixed(1, BLOCK // 2).replace("\0", "")
    (tmp_path / "corpus.txt").write_bytes(text.encode("utf-16"))
    one, many = (train([text], 600, threads=n, **options).fingerprint for n in (1, 5))
    assert one == many
    if not options:
        assert (
            one == train(tmp_path, 600).fingerprint == train(iter([iter([text])]), 600).fingerprint
        )


@pytest.mark.parametrize("pattern", [None, "gpt2", "cl100k", "o200k", "whitespace"])
def test_streaming_cuts_no_piece(pattern):
    text, recipe = texts.mixed(2, BLOCK), Recipe(pattern=pattern, special_tokens=["<|endoftext|>"])
    whole = trainer.count(recipe, Corpus(["a"])).counts
    whole.add([(text, 1)], 1)
    streamed = trainer.count(recipe, Corpus(["a", text])).counts
    assert dict(streamed.pieces()) == dict(whole.pieces())


def test_weights_and_counts_are_repetitions():
    first, second = CORPUS[:2]
    repeated = train([first] * 4 + [second] * 10, 400, min_count=4).fingerprint
    assert (
        train([first, second, "zz" * 99], 400, weights=[4, 10, 0], min_count=4).fingerprint
        == repeated
    )
    assert train([first, second], 400, weights=[1, 2.5], min_count=1).fingerprint == repeated
    assert train({first: 4, second: 10}, 400, "multilingual", min_count=4).fingerprint == repeated


def test_counts_are_64_bits():
    tok = bytefold.train({"ab": 2**40, "cd": 2**40 + 1}, merges=1)
    assert tok.decode([256]) == "cd"
    with pytest.raises(InputError, match="overflow 64 bits"):
        bytefold.train({"a" * 99: 2**61})


def test_the_size_is_exact_or_the_reason_is_given():
    for options in ({}, {"algorithm": "char-bpe"}, {"algorithm": "unigram"}):
        tok = bytefold.train(CORPUS, 400, special_tokens=["<s>"], **options)
        assert (tok.vocab_size, tok.special_tokens["<s>"]) == (400, 399)
    with pytest.warns(BytefoldWarning, match="258 tokens, not 300: no pair occurs twice"):
        bytefold.train(["abc abc"], 300, "whitespace")
    with pytest.warns(BytefoldWarning, match="Only 1 of 9 merges.*length 2 or less"):
        bytefold.train(["abc abc"], merges=9, pattern="whitespace", max_token_length=2)
    with pytest.warns(BytefoldWarning, match="too few substrings"):
        bytefold.train(["abc abc"], 300, algorithm="unigram")


def test_a_cap_prunes_rare_pieces_and_says_so():
    words = [{"common": 50, "usual": 40, "rare": 3, "scarce": 2}]
    with pytest.warns(BytefoldWarning, match="within 2 distinct pieces.* 2 times.*more than 3"):
        capped = bytefold.train(words, max_pieces=2)
    assert capped.fingerprint == bytefold.train({"common": 50, "usual": 40}).fingerprint


def test_a_stream_is_not_read_ahead_of_the_counting():
    read = []
    lines = (read.append(n) or "word " * 200 for n in range(10**9))
    rounds = Counting(Recipe().start(), []).rounds(Corpus([lines]))
    assert len(next(islice(rounds, 1))) == len(read) < 5000


def test_unigram_finds_the_words_of_a_language_without_spaces():
    words, rng = ["東京", "大学生", "図書館", "新幹線", "勉強"], random.Random(0)
    text = "\n".join("".join(rng.choices(words, k=30)) for _ in range(200))
    tok = bytefold.train([text], len({*text, " "}) + 1 + len(words), algorithm="unigram")
    assert tokens_of(tok, "".join(words)) == words


def test_nothing_is_learned_from_special_tokens():
    tok = bytefold.train(["<|end|>ab" * 50], pattern="none", special_tokens=["<|end|>"])
    assert [tok.decode([id]) for id in range(256, tok.vocab_size)] == ["ab", "<|end|>"]


def test_files_that_are_not_read_are_named(tmp_path):
    (tmp_path / "a.txt").write_text("hello hello")
    (tmp_path / "b.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x01\x02")
    with pytest.warns(BytefoldWarning, match=r"Skipped .*b\.png: binary"):
        bytefold.train(tmp_path)
    with pytest.raises(InputError, match="pass a Path"):
        bytefold.train([str(tmp_path / "a.txt")])
    (tmp_path / "c.txt").write_bytes(b"line\n" * BLOCK + "é".encode("cp1252"))
    with pytest.raises(InputError, match=rf"c\.txt: not valid UTF-8 \(line {BLOCK + 1},"):
        bytefold.train(tmp_path)


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ("corpus.txt", {}, r"Path\(\)"),
        (Path("missing.txt"), {}, "missing.txt: no such file"),
        ([""], {}, "no text to learn from"),
        ({"a": -1}, {}, "whole numbers"),
        ({"a": 1.5}, {}, "whole numbers"),
        (["a"], {"vocab_size": 100}, "must be at least 256"),
        (["abcdef"], {"vocab_size": 5, "algorithm": "char-bpe"}, "need 8 ids"),
        (["a"], {"vocab_size": 300, "merges": 1}, "not both"),
        (["a"], {"algorithm": "unigram"}, "needs a vocabulary size"),
        (["a"], {"algorithm": "unigrm"}, "Did you mean unigram"),
        (["a"], {"pattern": "gpt-2"}, "Did you mean gpt2"),
        (["a"], {"pattern": "(a"}, "not a valid regex"),
        (["a"], {"pattern": r"\w*"}, "can match nothing"),
        (["a"], {"digits": "threes"}, "single, left, right"),
        (["a"], {"byte_fallback": True}, "every byte already"),
        (["a"], {"algorithm": "sennrich", "digits": "left"}, "white space only"),
        (["a"], {"special_tokens": "<s>"}, "must be a list"),
        (["a"], {"special_tokens": [""]}, "2 or more characters"),
        (["a"], {"weights": [1, 2]}, "one weight for each"),
        (["a"], {"weights": [float("nan")]}, "the weight nan"),
        (["a"], {"min_count": 0}, "at least 1"),
        (["a"], {"threads": 0}, "at least 1"),
    ],
)
def test_bad_input(sources, options, message):
    with pytest.raises(InputError, match=message):
        bytefold.train(sources, **options)


def test_a_repeated_document_makes_no_token_too_long_to_load():
    tokenizer = bytefold.train(["ab" * 20_000] * 2, pattern="none")
    assert max(len(token.bytes) for token in tokenizer.tokens("ab" * 20_000)) == 4096
