"""Tokenizers of transformers, stock and accelerated, and the calls that they are compared on."""

import copy
import pickle
import re
import shutil
import tempfile
from collections import UserDict
from functools import cache
from pathlib import Path

import numpy as np
import tokenizers.decoders
import transformers
from huggingface_hub import snapshot_download
from hypothesis import strategies as st

import bytefold.transformers
from bytefold.formats import folder
from bytefold.transformers import stream
from tests.support import open_models, texts
from tests.support.open_models import (
    BERT,
    GPT2,
    MBERT,
    MINILM,
    MODERNBERT,
    ROBERTA,
    SMOL,
    T5,
    WHISPER,
    XLMR,
)

IS_4 = transformers.__version__.startswith("4.")
HUB = [GPT2, ROBERTA, BERT, MBERT, T5, XLMR, SMOL, WHISPER, MINILM, MODERNBERT]
HUB += [
    "sentence-transformers/all-mpnet-base-v2",
    "google/flan-t5-small",
    "facebook/bart-large-cnn",
]
#: No model on that list falls back on bytes.
ALL = [*HUB, "mistral-v1"]
StockStream = stream._Stock


@cache
def folder_of(name):
    return snapshot_download(name, allow_patterns=["tokenizer.json", *folder.SETTINGS])


def stock(name, **options):
    if name in HUB:
        return transformers.AutoTokenizer.from_pretrained(folder_of(name), **options)
    with tempfile.TemporaryDirectory() as path:
        shutil.copy(open_models.path_of(name), Path(path, "tokenizer.model"))
        return transformers.LlamaTokenizerFast.from_pretrained(path, legacy=False, **options)


def both(name, **options):
    """The stock one, and ours."""
    return stock(name, **options), bytefold.transformers.accelerate(stock(name, **options))


def outcome(function, *args, **kwargs):
    """The result as plain data that shows its types, or the error."""
    try:
        return plain(function(*args, **kwargs))
    except BaseException as error:  # A panic in tokenizers is no Exception.
        if isinstance(error, KeyboardInterrupt):
            raise
        return "raises", type(error).__name__, str(error)


def plain(value):
    if isinstance(value, UserDict):
        return type(value), value.n_sequences, [(k, plain(v)) for k, v in value.data.items()]
    if isinstance(value, tokenizers.Encoding):
        names = (
            "ids type_ids tokens offsets word_ids attention_mask special_tokens_mask sequence_ids"
        )
        return [getattr(value, name) for name in names.split()], plain(value.overflowing)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.shape, list(map(plain, value))
    if hasattr(value, "dtype"):
        return type(value), value.dtype, value.shape, value.tolist()
    if isinstance(value, list | tuple) and not all(type(item) is int for item in value):
        return type(value), list(map(plain, value))
    return type(value), value


def answers(batch, asked):
    """What a batch says of its words and offsets, and then its encodings."""
    found = [batch.is_fast]
    for row, number, sequence in asked:
        found += [
            outcome(getattr(batch, name), row) for name in ("word_ids", "sequence_ids", "tokens")
        ]
        for name in ("token_to_word", "token_to_chars", "token_to_sequence"):
            found.append(outcome(getattr(batch, name), row, number))
        for name in ("word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"):
            found.append(outcome(getattr(batch, name), row, number, sequence))
    return [
        *found,
        plain(pickle.loads(pickle.dumps(copy.copy(batch))).encodings),
        outcome(lambda: batch[0]),
    ]


def check_same(theirs, ours, path=()):
    """It names the innermost place where they differ."""
    if theirs != ours and isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        for at, both in enumerate(zip(theirs, ours, strict=False)):
            if isinstance(both[0], list | tuple):
                check_same(*both, (*path, at))
    assert ours == theirs, f"at {path}: {theirs!r:.300} became {ours!r:.300}"


def check_call(pair, call, asked=()):
    method, args, options = call
    results = []
    for tok in pair:
        kept = []
        result = outcome(lambda: kept.append(getattr(tok, method)(*args, **options)) or kept[0])  # noqa: B023
        # Of several rows that cannot be truncated, the stock engine's threads meet any one first.
        if not kept and re.search("Truncation error|`stride` must be strictly", str(result)):
            result = "a row cannot be truncated"
        more = answers(kept[0], asked) if kept and isinstance(kept[0], UserDict) else None
        engine = tok.backend_tokenizer
        results.append((result, more, engine.truncation, engine.padding, tok.deprecation_warnings))
    check_same(*results)


def check_decoding(pair, ids, prompt=0):
    for skip in (False, True):
        for name in ("decode", "batch_decode"):
            given = ids if name == "decode" else [ids, ids[prompt:]]
            theirs, ours = (
                outcome(getattr(t, name), given, skip_special_tokens=skip) for t in pair
            )
            check_same(theirs, ours)
        steps = []
        for kind, tok in zip((StockStream, tokenizers.decoders.DecodeStream), pair, strict=True):
            stream = kind(ids=ids[:prompt], skip_special_tokens=skip)
            steps.append([outcome(stream.step, tok._tokenizer, id) for id in ids[prompt:]])
        check_same(*steps)


def sometimes(values, otherwise=None, one_in=3):
    rarely = st.sampled_from(values) if isinstance(values, list) else values
    return st.integers(1, one_in).flatmap(lambda n: rarely if n == one_in else st.just(otherwise))


def text_with(specials):
    atoms = [*texts.ATOMS, *specials, *[" ", " word", " Hello"] * 8]
    return st.lists(st.sampled_from(atoms), max_size=24).map("".join)


LENGTHS = st.sampled_from([1, 2, 3, 4, 5, 8, 8, 8, 12, 12, 16, 16, 24, 64])
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "add_special_tokens": st.booleans(),
        "padding": st.sampled_from([True, True, False, "longest", "max_length"]),
        "truncation": st.sampled_from([True, True, False, "only_first", "only_second"]),
        "max_length": LENGTHS,
        "stride": sometimes([1, 2, 3], 0),
        "pad_to_multiple_of": sometimes([0, 2, 4]),
        "padding_side": sometimes(["left", "right"]),
        "split_special_tokens": st.booleans(),
        "return_tensors": st.sampled_from([None, "np"]),
        "return_token_type_ids": st.booleans(),
        "return_attention_mask": st.booleans(),
        "return_overflowing_tokens": st.booleans(),
        "return_special_tokens_mask": st.booleans(),
        "return_offsets_mapping": st.booleans(),
        "return_length": st.booleans(),
    },
)
BAD_OPTIONS = st.sampled_from(
    [
        *({"max_length": length, "truncation": True} for length in (0, -1, 8.0, "8", 2**70)),
        *({"add_special_tokens": flag} for flag in (0, None, np.True_)),
        {"max_length": np.int64(8), "padding": "max_length", "truncation": True},
        {"padding": True, "padding_side": "up"},
        {"padding": "some"},
        {"stride": -1, "truncation": True, "max_length": 8},
        {"return_tensors": "pt"},
        {"return_tensors": "xy"},
        {"no_such_option": 1},
    ]
)
BAD_INPUTS = [None, 7, b"bytes", [], [[]], [1, 2], ["a", None], "a\ud83d", ["a", "\ud83d\ude00"]]
BAD_INPUTS += [("a", "b"), ["a", ("b", "c")], [("a", "b"), "c"], [("a", "b", "c")], [["a", ["b"]]]]
BAD_INPUTS += [np.array(["a", "b"]), [np.str_("a")], {"a"}, "é世" * 5000 + "\udc00"]
ASKED = st.lists(st.tuples(st.integers(-1, 2), st.integers(-1, 14), st.integers(0, 2)), max_size=4)


@st.composite
def calls(draw, text):
    """A method's name, its arguments and its options."""
    options = draw(OPTIONS) if draw(st.integers(0, 5)) else {}
    options |= draw(sometimes(BAD_OPTIONS, {}, one_in=15))
    if draw(st.integers(0, 3)) == 3:
        options["is_split_into_words"], text = True, st.lists(text, max_size=4)
    size = draw(st.integers(0, 4))
    item = st.lists(text, min_size=size, max_size=size) if size else text
    args = [draw(item) for _ in range(draw(st.integers(1, 2)))]
    if size and len(args) == 2 and draw(st.booleans()):
        args = [list(zip(*args, strict=True))]
    if draw(st.integers(0, 14)) == 14:
        args[draw(st.integers(0, len(args) - 1))] = draw(st.sampled_from(BAD_INPUTS))
    others = ["encode", "tokenize", *(["encode_plus", "batch_encode_plus"] if IS_4 else [])]
    method = draw(sometimes(others, "__call__", one_in=4))
    if method == "__call__" and draw(st.integers(0, 9)) == 9:
        options["text_target"] = args[0]
    return method, args, options


def ids_of(tok, text):
    """Those of a text, with special, unknown and random ones among them."""
    size = len(tok)
    odd = (
        st.integers(0, size + 9) | st.integers(0, 300) | st.sampled_from([*tok.all_special_ids, 0])
    )
    own = text.map(lambda text: tok.convert_tokens_to_ids(tok.tokenize(text))[:20])
    return st.lists(own | st.lists(odd, max_size=3), max_size=4).map(lambda parts: sum(parts, []))  # noqa: RUF017
