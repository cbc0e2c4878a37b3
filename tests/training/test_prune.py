"""Pruning a tokenizer, and giving a model a pruned tokenizer or another one."""

import json

import numpy as np
import pytest
import tokenizers

import bytefold
from bytefold import BytefoldWarning, InputError
from bytefold.reference import bpe
from bytefold.tokenizer import engine_of
from tests.support import texts
from tests.support.checkpoints import EMBEDDING, HEAD, get, make, put, weights
from tests.support.commands import run
from tests.support.open_models import SMOL
from tests.support.recipes import OTHERS, RECIPES, UNIGRAMS, name
from tests.training.test_train import CORPUS, train

pytestmark = pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
SAMPLES = [texts.mixed(seed, 6) for seed in range(400)]


def check(old, corpus, room, tmp_path):
    smallest = bytefold.prune(old, ["a"]).tokenizer.vocab_size
    pruning = bytefold.prune(old, corpus, smallest + room)
    new, ids = pruning.tokenizer, pruning.ids
    assert new.vocab_size == smallest + room == len(ids)
    assert new.special_tokens == {text: ids[id] for text, id in old.special_tokens.items()}
    assert {type(id) for id in ids} == {int}
    covered = 0
    for text in SAMPLES + corpus:
        before, after = (tok.encode(text, add_special_tokens=True) for tok in (old, new))
        assert new.decode(after) == old.decode(before)
        if ids.keys() >= set(before):
            assert after == [ids[id] for id in before]
            covered += 1
    assert covered > 5
    if engine_of(new).is_sentencepiece:
        return new
    new.save(tmp_path / "tokenizer.json")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in SAMPLES:
        assert theirs.encode(text).ids == new.encode(text, "all", add_special_tokens=True)
    return new


@pytest.mark.parametrize("options", RECIPES[::2] + UNIGRAMS + OTHERS, ids=name)
def test_trained_tokenizers_split_covered_text_as_before(options, tmp_path):
    check(train(CORPUS, 900, **options), SAMPLES[:30], 150, tmp_path)


@pytest.mark.parametrize(
    "source", ["cl100k_base", SMOL, "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]
)
def test_published_tokenizers_split_covered_text_as_before(source, tmp_path):
    check(bytefold.load(source), SAMPLES[:100], 1500, tmp_path)


@pytest.mark.parametrize("room", [1, 7, 50, 400])
def test_every_token_of_a_pruned_bpe_can_be_reached(room):
    new = bytefold.prune("gpt2", SAMPLES[:20], 257 + room).tokenizer
    spec = engine_of(new).spec()
    for id, token in spec.tokens.items():
        assert bpe.merge([spec.matchable[bytes([b])] for b in token], bpe.rule_of(spec)) == [id]


def test_unused_room_goes_to_no_token_that_the_split_hides():
    with pytest.warns(BytefoldWarning, match="needs only"):
        new = bytefold.prune("google-bert/bert-base-uncased", ["a"], 2500).tokenizer
    assert not [text for text in engine_of(new).texts.values() if "[unused" in text]


def test_the_commonest_tokens_stay_and_weights_count():
    sources = [" cat cat", " dog"]
    for shares, (stays, goes) in {(1, 1): (" cat", " dog"), (1, 9): (" dog", " cat")}.items():
        pruning = bytefold.prune("gpt2", sources, 260, weights=shares)
        assert pruning.tokenizer.count(stays) == 1 < pruning.tokenizer.count(goes)
    assert pruning.coverage == 9 / 11
    assert bytefold.prune("gpt2", sources).coverage == 1


@pytest.mark.parametrize(
    ("sources", "size", "message"),
    [(["a"], 256, "need 257 ids"), (["a"], 60_000, "50,?257"), ([""], 300, "no text")],
)
def test_bad_requests(sources, size, message):
    with pytest.raises(InputError, match=message):
        bytefold.prune("gpt2", sources, size)


#: In the made-up model, 256 is `ab`, 257 is `abc` and 258 is `<|end|>`.
CONFIG = {"model_type": "gpt2", "vocab_size": 259, "eos_token_id": 258, "pad_token_id": -1}
CONFIG |= {"text_config": {"bos_token_id": 258}, "vision_config": {"pad_token_id": 257}}
GENERATION = {
    "eos_token_id": [257, 258],
    "suppress_tokens": [5, 257, 258],
    "bad_words_ids": [[257, 1], [258, 1]],
    "sequence_bias": [[[257], -1.0], [[258], 2]],
    "forced_decoder_ids": [[1, 258], [2, None]],
    "max_new_tokens": 258,
}


@pytest.mark.parametrize(("dtype", "sharded"), [("F32", False), ("BF16", True)])
def test_a_pruned_model_keeps_its_rows_and_its_configs_follow(dtype, sharded, tmp_path):
    model, out = (
        make(tmp_path / "model", dtype=dtype, sharded=sharded, config=CONFIG),
        tmp_path / "o",
    )
    put(model / "generation_config.json", GENERATION)
    listed = {"258": {"content": "<|end|>", "special": True}}
    put(model / "tokenizer_config.json", {"added_tokens_decoder": listed, "eos_token": "<|end|>"})
    put(model / "added_tokens.json", {"<|end|>": 258})
    pruning = bytefold.prune(model, ["ab"])
    refit = bytefold.prune_checkpoint(model, model, pruning, out)
    assert (refit.rows_before, refit.rows_after, refit.rows_kept) == (259, 258, 258)
    for tensor, values in weights(model).items():
        kept = values[[*range(257), 258]] if tensor in (EMBEDDING, HEAD) else values
        assert np.array_equal(weights(out)[tensor], kept)
    changed = {"vocab_size": 258, "eos_token_id": 257, "text_config": {"bos_token_id": 257}}
    assert get(out / "config.json") == CONFIG | changed
    assert get(out / "generation_config.json") == {
        "eos_token_id": [257],
        "suppress_tokens": [5, 257],
        "bad_words_ids": [[257, 1]],
        "sequence_bias": [[[257], 2]],
        "forced_decoder_ids": [[1, 257], [2, None]],
        "max_new_tokens": 258,
    }
    assert bytefold.load(out).encode("ab<|end|>", "all") == [256, 257]


@pytest.mark.parametrize("algorithm", ["bpe", "unigram", "wordpiece"])
def test_a_transplant_keeps_shared_rows_and_estimates_the_others(algorithm, tmp_path):
    model, out = make(tmp_path / "model", config=CONFIG), tmp_path / "out"
    put(model / "tokenizer_config.json", {"eos_token": "<|end|>", "bos_token": "<|end|>"})
    (model / "chat_template.jinja").write_text("{{ messages }}")
    corpus, roles = ["xabc abcd xabc abcd yab zab"] * 9, {"bos": "<s>", "eos": "</s>"}
    new = train(corpus, 270, algorithm=algorithm, specials_first=True, **roles)
    with pytest.warns(BytefoldWarning, match="needs training"):
        refit = bytefold.transplant(model, new, out)
    old, before, after = bytefold.load(model), weights(model), weights(out)
    assert refit.left_out == ["chat_template.jinja"]
    assert refit.rows_kept < refit.rows_after == new.vocab_size
    [word] = new.encode(" abcd")
    for tensor in (EMBEDDING, HEAD):
        assert np.array_equal(after[tensor][[new.bos_id, new.eos_id]], before[tensor][[258, 258]])
        assert np.array_equal(
            after[tensor][new.encode("dx")[1]], before[tensor][old.encode("x")[0]]
        )
        assert np.allclose(after[tensor][word], before[tensor][old.encode(" abcd")].mean(0))
    config = get(out / "config.json")
    assert (config["eos_token_id"], config["text_config"]["bos_token_id"]) == (
        new.eos_id,
        new.bos_id,
    )
    assert bytefold.load(out).encode(corpus[0]) == new.encode(corpus[0])


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (CONFIG, {}, "as its eos_token_id, and the new tokenizer lacks it"),
        ({"model_type": "roberta", "pad_token_id": 258}, {"pad": "<|end|>"}, "its positions"),
    ],
)
def test_a_transplant_that_would_break_the_config_writes_nothing(
    config, options, message, tmp_path
):
    model = make(tmp_path / "model", config=config)
    with pytest.raises(InputError, match=message):
        bytefold.transplant(model, train(CORPUS, 300, **options), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_the_commands_from_a_corpus_to_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make(tmp_path / "model")
    (tmp_path / "a.txt").write_text("ab\nab\nab\ncd")
    (tmp_path / "b.txt").write_text("xy\nxy\nxyz")
    (tmp_path / "chat.jinja").write_text("{{ messages[0].content }}")

    def report(line):
        return json.loads(run(*line.split(), "--json")[0])

    pruned = report("prune a.txt --checkpoint model -o pruned")
    assert (pruned["old_ids"][-2:], pruned["checkpoint"]["rows_after"]) == ([256, 258], 258)
    assert "from 259" in run("prune", "a.txt", "-t", "model", "-o", "small.json")[0]
    report(
        "train a.txt b.txt --parity a.txt --parity b.txt --merges 2 --eos </s> --role mask=<m> "
        "--normalizer nfc --specials-first --chat-template chat.jinja -o own"
    )
    own = bytefold.load("own")
    assert (own.eos_id, own.count("ab"), own.count("xy")) == (0, 1, 1)
    result = run("transplant", "model", "-t", "own", "-o", "fitted")
    assert result[1].count("needs training") == 1
    assert weights(tmp_path / "fitted")[HEAD].shape[0] == 260


def test_a_pruned_model_keeps_its_tokenizers_class_when_its_template_moves(tmp_path):
    model = make(tmp_path / "model", config=CONFIG)
    theirs = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    specials = [("<|end|>", 258)]
    theirs.post_processor = tokenizers.processors.TemplateProcessing("$A <|end|>", None, specials)
    theirs.save(str(model / "tokenizer.json"))
    put(model / "tokenizer_config.json", {"tokenizer_class": "WhisperTokenizer"})
    bytefold.prune_checkpoint(model, model, bytefold.prune(model, ["ab"]), out := tmp_path / "out")
    assert get(out / "tokenizer_config.json")["tokenizer_class"] == "WhisperTokenizer"
    assert tokenizers.Tokenizer.from_file(str(out / "tokenizer.json")).encode("ab").ids == [
        256,
        257,
    ]
