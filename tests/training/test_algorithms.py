"""Fair BPE, superword BPE and WordPiece, against their plain twins and tokenizers' trainers."""

import random
from itertools import islice

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import bytefold
from bytefold import BytefoldWarning, InputError
from bytefold.reference import encoder as reference
from bytefold.reference import train_bpe
from bytefold.tokenizer import engine_of
from bytefold.training import bpe, superwords
from bytefold.training import train as trainer
from bytefold.training.recipe import Recipe
from bytefold.training.sources import Corpus
from tests.support import texts
from tests.support.recipes import corpora, tokens_of
from tests.training.test_train import CORPUS, pieces_of, train


def first_ids(recipe, start, corpus):
    return [(reference.bpe.encode(start, p), n) for p, n in pieces_of(recipe, corpus).items()]


def merges_of(tok):
    return [(left, right) for left, right, _ in engine_of(tok).spec().model.merges]


def language(seed, letters, sentences=300):
    """Made-up words, some far commoner than others, and often in the same order."""
    chance = random.Random(seed)
    words = ["".join(chance.choices(letters, k=chance.randint(1, 7))) for _ in range(400)]
    idioms = [" ".join(words[int(400 * chance.random() ** 4)] for _ in "ab") for _ in range(500)]
    return [
        " ".join(idioms[int(500 * chance.random() ** 3)] for _ in range(6)) + ".\n"
        for _ in range(sentences)
    ]


@given(
    languages=st.lists(st.tuples(corpora, corpora), min_size=1, max_size=3),
    first=st.integers(0, 4),
    least=st.integers(1, 3),
    threads=st.integers(1, 3),
)
def test_fair_bpe_equals_the_plain_one(languages, first, least, threads):
    recipe, (sources, parity) = Recipe(min_count=least), zip(*languages, strict=True)
    options = {"min_count": least, "threads": threads}
    tok = train(list(sources), parity=parity, global_merges=first, **options)
    start = train([text for source in sources for text in source], merges=first, **options)
    spec = engine_of(start).spec()
    rows = [[first_ids(recipe, spec, each) for each in side] for side in (sources, parity)]
    later = train_bpe.fair_merges(*rows, bpe.rules_for(spec, recipe))
    assert merges_of(tok) == [*merges_of(start), *later]


def test_fair_bpe_evens_out_the_cost_as_tokenizers_does():
    everything = [language(n, letters, 2100) for n, letters in enumerate(["abcdefgh", "αβγδεζηθ"])]
    sources = [everything[0][:2000], everything[1][:300]]
    parallel = [own[2000:] for own in everything]

    def costs(encode):
        return [len(encode("".join(text))) for text in parallel]

    plain = costs(train(sources, merges=200, pattern="gpt2").encode)
    fair = costs(train(sources, merges=200, pattern="gpt2", parity=parallel).encode)
    assert plain[1] > 1.3 * plain[0]
    assert fair[1] == pytest.approx(fair[0], rel=0.02)
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    oracle = tokenizers.trainers.ParityBpeTrainer(num_merges=200, show_progress=False)
    oracle.train_from_iterator(theirs, train_iterators=sources, dev_iterators=parallel)
    assert fair == pytest.approx(costs(lambda text: theirs.encode(text).ids), rel=0.03)


@given(corpus=corpora, most=st.integers(0, 30), share=st.sampled_from([0, 0.3, 0.8, 1]))
def test_superword_bpe_equals_the_plain_one(corpus, most, share):
    recipe = Recipe("superbpe", transition=share)
    words = first_ids(Recipe(), recipe.start(), corpus)
    phrases = first_ids(superwords.of_phrases(recipe), recipe.start(), corpus)
    rules = bpe.rules_for(recipe.start(), recipe)
    plain = train_bpe.superword_merges(words, phrases, rules, int(most * share))
    tok = train(corpus, merges=most, algorithm="superbpe", transition=share)
    assert merges_of(tok) == list(islice(plain, most))


@pytest.mark.parametrize("letters", ["abcdefgh", "aé中文\xa0,1", "ab"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_superwords_are_encoded_as_tokenizers_encodes_them(letters, share, tmp_path):
    lines = language(1, letters, 1000)
    runs = ["a " * 70, "a  b \n \n"] * 20
    tok = train([lines[:500], runs], 1000, algorithm="superbpe", transition=share)
    tok.save(tmp_path / "tokenizer.json")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    one_phrase = "".join(lines).replace("\n", " ").replace("1", "")
    cases = [*lines[500:], "".join(lines) * 3, one_phrase, "a " * 9000, " " * 5000, "ab" * 9000]
    cases += [texts.mixed(seed, 80) for seed in range(30)]
    right = [each.ids for each in theirs.encode_batch(cases)]
    assert (
        list(map(tok.encode, cases)) == right == [row.tolist() for row in tok.encode_batch(cases)]
    )
    assert tok.count_batch(cases) == list(map(len, right))
    assert [token.id for token in tok.tokens(one_phrase)] == right[501]
    assert tok.model_inputs(lines[500])["input_ids"][0].tolist() == right[0]


def test_superwords_span_spaces_but_no_digits_or_line_ends():
    tok = train(["by the way 12345 by the way\nby the way"] * 9, merges=99, algorithm="superbpe")
    assert tokens_of(tok, "by the way 12345 by the way\nby the way") == [
        "by the way ",
        "123",
        "45",
        " by the way\n",
        "by the way",
    ]


def test_the_second_stage_samples_a_large_corpus_and_says_so(monkeypatch):
    monkeypatch.setattr(superwords, "LARGEST_SAMPLE", 20_000)
    sources = [language(1, "abcd"), language(2, "wxyz")]
    with pytest.warns(BytefoldWarning, match="from a sample of"):
        tok = bytefold.train(sources, 700, algorithm="superbpe", threads=1)
    assert tok.fingerprint == train(sources, 700, algorithm="superbpe", threads=3).fingerprint
    late = b"".join(tok.decode_bytes([id]) for id in range(620, 700))
    assert b"a " in late
    assert b"w " in late


def test_a_sweep_of_superwords_gives_what_train_gives():
    lines, held_out = language(1, "abcd"), ["".join(language(1, "abcd", 400)[300:])]
    rows = bytefold.sweep([lines], [400, 600], held_out=held_out, algorithm="superbpe")
    alone = [train([lines], size, algorithm="superbpe").count(held_out[0]) for size in (400, 600)]
    assert [row.tokens for row in rows] == alone


@given(corpus=corpora, longest=st.integers(1, 9))
def test_wordpiece_equals_the_plain_one(corpus, longest):
    recipe = Recipe("wordpiece", max_token_length=longest)
    start = recipe.start(trainer.alphabet_of(recipe, trainer.count(recipe, Corpus(corpus)).counts))
    steps = train_bpe.steps(first_ids(recipe, start, corpus), bpe.rules_for(start, recipe))
    tok = train(corpus, algorithm="wordpiece", max_token_length=longest)
    learned = [*start.tokens.values(), *(step.token for step in steps)]
    assert list(engine_of(tok).spec().tokens.values()) == learned


def test_wordpiece_compresses_as_tokenizers_trainer_does():
    lines = language(3, "abcdefghijkl", 2000)
    theirs = tokenizers.Tokenizer(tokenizers.models.WordPiece())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    options = {"vocab_size": 400, "special_tokens": ["[UNK]"], "show_progress": False}
    theirs.train_from_iterator(lines[:1500], tokenizers.trainers.WordPieceTrainer(**options))
    tok, text = train([lines[:1500]], 400, algorithm="wordpiece"), "".join(lines[1500:])
    assert tok.count(text) == pytest.approx(len(theirs.encode(text).ids), rel=0.01)


def test_wordpiece_keeps_a_long_sentence_without_spaces():
    tok = train(["กขคง" * 50], algorithm="wordpiece", merges=5)
    assert tok.decode(tok.encode("งคขก" * 100)) == "งคขก" * 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parity": ["a"]}, "parallel texts is 1 and that of sources 8"),
        ({"parity": "text"}, "must be a list"),
        ({"parity": ["a", "", *"cdefgh"]}, "in parallel text 2, the corpus has no text"),
        ({"parity": ["a"] * 8, "algorithm": "unigram"}, "use bpe"),
        ({"global_merges": 5}, "all merges are global"),
        ({"transition": 0.5}, "only superbpe"),
        ({"algorithm": "superbpe", "transition": 300}, "give a share"),
        ({"algorithm": "superbpe", "ray": "auto"}, "on one machine"),
        ({"algorithm": "wordpiece", "pattern": "gpt2"}, "use char-bpe"),
    ],
)
def test_options_that_do_not_go_together(options, message):
    with pytest.raises(InputError, match=message):
        bytefold.train(CORPUS, 500, **options)


@pytest.mark.parametrize(
    ("model_size", "width", "paper", "is_beyond"),
    [(70 * 10**9, 8192, 216_000, True), (7 * 10**9, 4096, 62_000, True)],
)
def test_a_sweep_recommends_what_tao_et_al_do(model_size, width, paper, is_beyond):
    found = bytefold.sweep(CORPUS, [300, 400], held_out=["a"], model_size=model_size, width=width)
    assert found.recommended.vocab_size == pytest.approx(paper, rel=0.02)
    assert (found.recommended.nearest, found.recommended.is_extrapolation) == (400, is_beyond)


def test_parallel_texts_in_the_wrong_order_are_refused():
    both = [language(1, "abcdefgh", 900), language(2, "abcdefgh", 900)]
    sources, parallel = [own[:600] for own in both], [own[600:] for own in both]
    assert train(sources, 300, parity=parallel).vocab_size == 300
    with pytest.raises(InputError, match="parallel text 1 has the words of source 2"):
        train(sources, 300, parity=parallel[::-1])
