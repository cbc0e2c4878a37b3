"""A model's arrays, against AutoTokenizer, tokenizers and the reference."""

import json
import pickle
import re
import sys
from functools import cache

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

import bytefold
from bytefold import InputError
from bytefold.engine.compiler import compile_spec
from bytefold.engine.layout import Layout, Writer
from bytefold.formats.tokenizer_json import reader
from bytefold.reference import model_inputs as reference
from bytefold.tokenizer import engine_of
from tests.support import components, texts
from tests.support.open_models import BERT, MINILM, MODERNBERT, ROBERTA, SMOL, T5, XLMR, path_of

pytestmark = pytest.mark.usefixtures("hub_files")

SIDES = st.sampled_from(["left", "right"])
STRATEGIES = ["longest_first", "only_first", "only_second"]
#: Controls that are removed, and characters that normalizers compose or spell out.
ATOMS = [*texts.ATOMS, *"\x01\x7f\u0323\u0301™", " \u0301", "[MASK]", " <mask>", "</s>", "    "]
REBUILT = {SMOL: ["pre_tokenizer"], T5: ["model"]}
EXTRAS = ["offset_mapping", "special_tokens_mask", "overflow_to_sample_mapping"]


@cache
def with_its_engine(name):
    """transformers rebuilds some pipelines as it loads them. docs/formats.md has the cases."""
    from transformers import AutoTokenizer

    theirs = AutoTokenizer.from_pretrained(name)
    if stages := REBUILT.get(name):
        published = tokenizers.Tokenizer.from_file(str(path_of(f"{name}:tokenizer.json")))
        for stage in stages:
            setattr(theirs.backend_tokenizer, stage, getattr(published, stage))
    return bytefold.load(name), theirs


@st.composite
def calls(draw):
    is_split, is_pair, rows = draw(st.booleans()), draw(st.booleans()), draw(st.integers(1, 3))
    text = st.lists(st.sampled_from(ATOMS), max_size=3 if is_split else 14).map("".join)
    text = st.lists(text, min_size=1, max_size=6) if is_split else text
    batch = st.lists(text, min_size=rows, max_size=rows)
    options = {
        "is_split_into_words": is_split,
        "add_special_tokens": draw(st.booleans()),
        "truncation": draw(st.sampled_from([False, True, *STRATEGIES[: 2 + is_pair]])),
        "padding": draw(st.sampled_from([False, True, "longest", "max_length"])),
        "padding_side": draw(st.none() | SIDES),
        "return_token_type_ids": draw(st.none() | st.booleans()),
        "return_attention_mask": draw(st.none() | st.booleans()),
        "return_offsets_mapping": draw(st.booleans()),
        "return_special_tokens_mask": draw(st.booleans()),
    }
    multiple = draw(st.sampled_from([1, 1, 2, 3]))
    if options["padding"]:
        options["pad_to_multiple_of"] = multiple
    if options["truncation"]:
        options["max_length"] = multiple * draw(st.integers(5, 12))
        if draw(st.booleans()):
            options |= {"return_overflowing_tokens": True, "stride": draw(st.integers(0, 3))}
    elif options["padding"] == "max_length":
        options["max_length"] = 600
    return draw(batch), draw(batch) if is_pair else None, options


def listed(rows):
    return json.loads(json.dumps(list(rows), default=lambda array: array.tolist()))


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR, T5, MINILM, SMOL, MODERNBERT])
@settings(max_examples=settings().max_examples // 3)
@given(call=calls(), side=SIDES, finds_special=st.booleans(), numbers=st.booleans())
def test_the_arrays_equal_those_of_transformers(name, call, side, finds_special, numbers):
    (ours, theirs), (first, second, options) = with_its_engine(name), call
    # tokenizers lets Unigram make a special token of plain text.
    finds_special |= name in (T5, XLMR)
    # It also gives the second text of a further window the type 1, whatever the template says.
    if "stride" in options and name not in (BERT, MINILM, SMOL):
        options = options | {"return_token_type_ids": None}
    own = {"allowed_special": "all" if finds_special else (), "truncation_side": side}
    own |= {"return_word_ids": numbers, "return_sequence_ids": numbers}
    theirs.truncation_side = side
    try:
        expected = theirs(first, second, split_special_tokens=not finds_special, **options)
    except BaseException as error:  # It panics at a stride that is too long.
        assert re.search("stride|too short", str(error))
        with pytest.raises(InputError, match=r"leaves no room|would overlap"):
            ours.model_inputs(first, second, **options, **own)
        return
    got = ours.model_inputs(first, second, **options, **own)
    assert set(got) == set(expected) - set(EXTRAS)
    for key in expected:
        assert listed(getattr(got, key) if key in EXTRAS else got[key]) == listed(expected[key]), (
            key
        )
    for key in ("word_ids", "sequence_ids") if numbers else ():
        rows = (getattr(row, key) for row in expected.encodings)
        assert listed(getattr(got, key)) == [[-1 if n is None else n for n in r] for r in rows], key


@pytest.mark.parametrize("name", [BERT, ROBERTA, XLMR, T5, MINILM, SMOL, MODERNBERT])
def test_the_defaults_and_look_ups_are_the_models_own(name):
    ours, theirs = with_its_engine(name)
    roles = ["bos", "eos", "pad", "unk"]
    assert [getattr(ours, f"{role}_id") for role in roles] == [
        getattr(theirs, f"{role}_token_id") for role in roles
    ]
    assert ours.max_length == theirs.model_max_length
    vocab = theirs.get_vocab()
    assert ours.get_vocab() == vocab
    for token, id in list(vocab.items())[::50]:
        assert (ours.token_to_id(token), ours.id_to_token(id)) == (id, token)
    batch, theirs.truncation_side = ["Hello, world", "go " * 9000], "right"
    got = ours.model_inputs(batch, truncation=True)
    expected = theirs(batch, padding=True, truncation=True, return_tensors="np")
    assert list(got) == list(expected)
    for key, array in got.items():
        assert array.dtype == np.int64 and np.array_equal(array, expected[key])


def drifts(bpe):
    """With such a model of characters, the offsets of tokenizers are wrong, and ours are not."""
    if not bpe["byte_fallback"]:
        return not bpe["unk_token"]
    has_affix = bpe["end_of_word_suffix"] or bpe["continuing_subword_prefix"]
    return has_affix or "<0xFF>" not in bpe["vocab"]


@settings(max_examples=settings().max_examples // 2)
@given(data=components.FILES, documents=components.TEXTS, trims=components.BYTE_LEVEL)
def test_words_and_offsets_with_any_components(data, documents, trims):
    data, model = data | {"post_processor": trims}, data["model"]
    ours = bytefold.Tokenizer(compile_spec(reader.read(data), "test"))
    theirs = tokenizers.Tokenizer.from_str(json.dumps(data))
    wanted = {"return_offsets_mapping": True, "return_word_ids": True}
    got = ours.model_inputs(documents, padding=False, allowed_special="all", **wanted)
    may_drift = model["type"] == "BPE" and not engine_of(ours).byte_level and drifts(model)
    for row, text in enumerate(documents):
        expected = theirs.encode(text)
        assert got["input_ids"][row].tolist() == expected.ids
        assert got.word_ids[row].tolist() == expected.word_ids
        assert may_drift or got.offset_mapping[row].tolist() == listed(expected.offsets)


TEMPLATES = [
    (("A", 0),),
    ((7, 0), ("A", 3), (8, 1)),
    ((7, 0), ("A", 0), (8, 0), ("B", 1), (8, 1)),
    (("B", 2), (8, 0), ("A", 1)),
]
LAYOUTS = st.builds(
    Layout,
    template=st.sampled_from(TEMPLATES),
    columns=st.just(
        (
            *("input_ids", "token_type_ids", "attention_mask", "word_ids", "sequence_ids"),
            *("length", *EXTRAS),
        )
    ),
    max_length=st.none() | st.integers(4, 12),
    truncation=st.sampled_from([None, *STRATEGIES[:2], STRATEGIES[0]]),
    truncation_side=SIDES,
    overflow=st.booleans(),
    stride=st.integers(0, 2),
    padding=st.sampled_from([None, "longest", "max_length"]),
    padding_side=SIDES,
    pad_to_multiple_of=st.integers(1, 4),
    pad_id=st.sampled_from([None, 0, 9]),
    pad_type_id=st.integers(0, 3),
    retypes_windows=st.booleans(),
    trim_offsets=st.sampled_from(["all", "inner"]),
    byte_level=st.just(True),
)


@given(layout=LAYOUTS, lengths=st.lists(st.tuples(*[st.integers(0, 14)] * 2), max_size=3))
def test_the_core_equals_the_reference(load, layout, lengths):
    engine, words = engine_of(load("gpt2")), [f" {letter}" for letter in "abcdefghijklmn"]
    tokens = [
        reference.Token(load("gpt2").encode(word)[0], at, 2 * at, 2 * at + 2, leading=1)
        for at, word in enumerate(words)
    ]
    is_pair = any(part == "B" for part, _ in layout.template)
    first, second = (["".join(words[: both[n]]) for both in lengths] for n in (0, 1))
    writer, strings = Writer(engine, layout), first + second if is_pair else first
    samples = [[tokens[:length] for length in both[: 1 + is_pair]] for both in lengths]
    try:
        expected = reference.arrays(layout, samples)
    except ValueError:
        with pytest.raises(InputError):
            writer.arrays(strings, None, engine.plain, None)
        return
    got = writer.arrays(strings, None, engine.plain, None)
    assert {name: listed(rows) for name, rows in got.items()} == expected


def test_threads_change_nothing(load):
    lines = [texts.mixed(seed, 60) for seed in range(900)]
    wanted = {"return_offsets_mapping": True, "return_word_ids": True, "truncation": True}
    one, many = (load(BERT).model_inputs(lines, threads=n, **wanted) for n in (1, 3))
    only_ids = load(BERT).model_inputs(lines, threads=3, truncation=True)
    assert listed(one["input_ids"]) == listed(many["input_ids"]) == listed(only_ids["input_ids"])
    assert np.array_equal(one.offset_mapping, many.offset_mapping)
    assert np.array_equal(one.word_ids, many.word_ids)


def test_windows_hold_every_token_of_a_long_text(load):
    text, tok = " ".join(map(str, range(3000))), load(BERT)
    got = tok.model_inputs(text, truncation=True, return_overflowing_tokens=True, padding=False)
    assert [id for row in got["input_ids"] for id in row[1:-1]] == tok.encode(text)


def test_special_tokens_in_text_stay_text(load):
    assert load(BERT).model_inputs("[SEP]")["input_ids"].tolist() == [[101, 1031, 19802, 1033, 102]]


def test_sentencepiece_has_words_at_its_spaces(load):
    got = load(f"{T5}:spiece.model").model_inputs("a_b(c) unfathomed", return_word_ids=True)
    assert sorted(set(got.word_ids[0].tolist())) == [0, 1]


def test_one_text_and_no_texts(load):
    tok = load(BERT)
    assert tok.model_inputs("a", "b")["token_type_ids"].tolist() == [[0, 0, 0, 1, 1]]
    assert tok.model_inputs(["a", "b"], is_split_into_words=True)["input_ids"].shape == (1, 4)
    assert tok.model_inputs([[], ["a"]], is_split_into_words=True).length.tolist() == [2, 3]
    assert tok.model_inputs(iter(np.array(["a", "b c"])))["input_ids"].shape == (2, 4)
    assert tok.model_inputs([], return_offsets_mapping=True).offset_mapping.shape == (0, 0, 2)
    assert load("gpt2").model_inputs("a b")["input_ids"].tolist() == [[64, 275]]


def test_the_result_is_a_dict_that_pickles(load):
    got = pickle.loads(pickle.dumps(load(BERT).model_inputs("a", return_word_ids=True)))
    assert isinstance(got, dict) and got["input_ids"].flags.writeable
    assert (got.word_ids.tolist(), got.offset_mapping) == ([[-1, 0, -1]], None)


@pytest.mark.parametrize(
    ("name", "given", "options", "message"),
    [
        (BERT, ["a", "a " * 511], {}, "text 1 has 513 tokens, and a row holds 512. Pass `trunc"),
        (BERT, ["a"], {"pairs": ["a", "b"]}, "pairs has 2 texts for 1"),
        (BERT, ["a", None], {}, r"texts\[1\] must be a str, not NoneType"),
        (BERT, ["a"], {"pairs": [b"a"]}, r"pairs\[0\] must be a str, not bytes"),
        (BERT, [("a", "b")], {}, "second texts of pairs as `pairs=`"),
        (BERT, {"a"}, {}, "must be a list of str, not set"),
        (BERT, "a b", {"is_split_into_words": True}, "lists of words, not str"),
        (BERT, [["a"], "b"], {"is_split_into_words": True}, r"texts\[1\] must be a list of words"),
        (BERT, [["a", 1]], {"is_split_into_words": True}, r"texts\[0\]\[1\] must be a str"),
        (BERT, "a", {"max_length": 2}, "the model's own tokens take 2"),
        (BERT, "a", {"max_length": 10**12}, "must be at most"),
        (BERT, "a", {"truncation": "only_second"}, "no `pairs=`"),
        (BERT, "a", {"truncation": "longest"}, "Did you mean longest_first"),
        (BERT, "a", {"padding_side": "up"}, "use left, right"),
        (BERT, "a", {"stride": 1, "truncation": True}, "needs `return_overflowing_tokens"),
        (BERT, "a", {"return_overflowing_tokens": True}, "needs `truncation"),
        (BERT, "a", {"pad_to_multiple_of": 7, "truncation": True}, "beyond the maximum length"),
        (BERT, "a", {"pad_to_multiple_of": 8, "padding": False}, "needs `padding"),
        (BERT, "a", {"return_tensors": "tf"}, "use np, pt"),
        (BERT, "\ud83d\ude00", {"return_offsets_mapping": True}, "two surrogates"),
        ("gpt2", ["a", "a b"], {}, "no pad token. Pass `pad_id=`"),
        ("gpt2", "a", {"truncation": True}, "states no maximum length"),
    ],
)
def test_a_mistake_is_named(load, name, given, options, message):
    with pytest.raises(InputError, match=message):
        load(name).model_inputs(given, **options)


def test_tensors_without_pytorch(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="pip install torch"):
        load(BERT).model_inputs("a", return_tensors="pt")
