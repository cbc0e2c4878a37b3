"""What is saved gives the same ids in the reference libraries, or is not saved."""

import json

import open_models
import pytest
import texts
import tiktoken
import tiktoken.load
from open_models import BERT, GPT2, ROBERTA, SMOL, T5, XLMR

import bytefold
from bytefold import SaveError
from bytefold.measure.describe import describe

ENCODINGS = ["gpt2", "p50k_edit", "cl100k_base", "o200k_base"]
# The reference libraries take many seconds to read each of these.
LARGEST = {"o200k_base", "llama3", "llama4", "tekken", XLMR, f"{XLMR}:tokenizer.json"}


def sources(*names):
    return [pytest.param(name, marks=[pytest.mark.full] * (name in LARGEST)) for name in names]


@pytest.fixture
def source(request, load, tmp_path_factory):
    if ":" not in request.param and request.param not in open_models.ALL:
        return load(request.param)
    return load(open_models.path_of(request.param, tmp_path_factory.getbasetemp()))


def samples(tok):
    specials = list(tok.special_tokens)
    tricky = [texts.mixed(seed, 40) for seed in range(200)]
    return [*tricky, "1234567 a  \n  b \n ", " việc", f"a {specials[0]} b{specials[-1]}"]


@pytest.mark.parametrize(
    "source",
    sources(*ENCODINGS, *open_models.JSONS, "llama3", "llama4", "qwen", "tekken", "deepseek"),
    indirect=True,
)
def test_a_folder_loads_in_tokenizers_and_transformers(source, tmp_path):
    from transformers import AutoTokenizer

    source.save(tmp_path)
    theirs = open_models.hugging_face((tmp_path / "tokenizer.json").read_text("utf-8"))
    auto, again = AutoTokenizer.from_pretrained(tmp_path), bytefold.load(tmp_path)
    for text in samples(source):
        ids = source.encode(text, "all", True)
        assert ids == theirs.full(text) == auto.encode(text) == again.encode(text, "all", True)
        assert source.decode(ids) == theirs.decode(ids) == again.decode(ids)
    assert describe(again).grammars == describe(source).grammars


@pytest.mark.parametrize(
    "source", [*ENCODINGS, f"{GPT2}:tokenizer.json", "llama3", "tekken"], indirect=True
)
def test_a_rank_file_loads_in_tiktoken(source, tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    path, [pattern] = tmp_path / "out.tiktoken", describe(source).patterns
    source.save(path)
    ranks, specials = tiktoken.load.load_tiktoken_bpe(str(path)), dict(source.special_tokens)
    theirs = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials)
    for text in samples(source):
        assert source.encode(text, "all") == theirs.encode(text, allowed_special="all")


@pytest.mark.parametrize("source", sources("cl100k_base", "llama3"), indirect=True)
def test_there_and_back_again(source, tmp_path):
    source.save(tmp_path / "a.json")
    bytefold.load(tmp_path / "a.json").save(tmp_path / "b.tiktoken")
    assert bytefold.load(tmp_path / "b.tiktoken").fingerprint == source.fingerprint


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        (f"{BERT}:tokenizer.json", "a.tiktoken", "only byte-level BPE"),
        (f"{ROBERTA}:tokenizer.json", "a.tiktoken", "<mask> depends"),
        (f"{SMOL}:tokenizer.json", "a.tiktoken", "one regex"),
        ("deepseek", "a.tiktoken", "not special"),
        ("qwen", "a.tiktoken", "NFC"),
        (f"{T5}:spiece.model", "a.json", "rounds its scores"),
        ("mistral-v1", "folder", "equal scores"),
        ("o200k_harmony", "a.json", "share the id 200018"),
        ("gpt2", "a.model", "writes no .model"),
        ("gpt2", "a.gguf", "writes no .gguf"),
    ],
    indirect=["source"],
)
def test_a_refusal_has_its_reason_and_writes_nothing(source, tmp_path, target, reason):
    with pytest.raises(SaveError, match=reason):
        source.save(tmp_path / target)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", sources(BERT, ROBERTA, XLMR, T5, GPT2))
def test_a_pair_of_texts_keeps_its_ids(name, hub_files, load, tmp_path):
    from transformers import AutoTokenizer

    original = hub_files[f"{name}:tokenizer.json"]
    load(original).save(tmp_path)
    right = open_models.hugging_face(original.read_text("utf-8")).library.encode("one", "two")
    saved = AutoTokenizer.from_pretrained(tmp_path)("one", "two")
    assert saved["input_ids"] == right.ids
    if name == BERT:
        assert saved["token_type_ids"] == right.type_ids


def test_saving_over_another_tokenizer(hub_files, load, tmp_path):
    from transformers import AutoTokenizer

    load(BERT).save(tmp_path)
    load("gpt2").save(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).encode("[PAD]") == [58, 47, 2885, 60]

    config, own = tmp_path / "tokenizer_config.json", {"chat_template": "x", "pad_token": "[PAD]"}
    config.write_text(json.dumps(own))
    with pytest.warns(bytefold.BytefoldWarning, match="keeps its"):
        load(BERT).save(tmp_path)
    with pytest.raises(SaveError, match=r"another tokenizer's: it names \[PAD\]"):
        load("gpt2").save(tmp_path)
    assert json.loads(config.read_text()) == own
    assert bytefold.load(tmp_path).vocab_size == 30522


@pytest.mark.parametrize("target", ["", "-"])
def test_a_target_without_a_name(load, target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SaveError, match="name the file"):
        load("gpt2").save(target)
