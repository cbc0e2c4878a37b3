"""Any pipeline, and any change to it, is followed or else left to the stock engine."""

import json

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, decoders, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from bytefold.transformers import accelerate, status
from tests.support import accelerated, components
from tests.support.accelerated import check_call, check_decoding
from tests.support.components import BYTE_LEVEL, YES_OR_NO, step
from tests.support.open_models import BERT, MBERT, SMOL

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning:transformers"),
    pytest.mark.filterwarnings("ignore:This .* is not accelerated"),
]

ENDS = {"cls": ["<unk>", 0], "sep": ["</s>", 3]}
ADDED = ["<|endoftext|>", "ndoft", "世界x", "The.", "é", "Ġb", "<unk>", "<0x41>", "THE."]
TEXT = accelerated.text_with(ADDED)


def template(single, pair):
    tokens = [("<unk>", 0), ("</s>", 3)]
    return json.loads(processors.TemplateProcessing(single, pair, tokens).__getstate__())


TEMPLATES = st.one_of(
    step("BertProcessing", **ENDS),
    step("RobertaProcessing", **ENDS, trim_offsets=YES_OR_NO, add_prefix_space=YES_OR_NO),
    st.just(template("<unk> $A", "<unk> $A </s>:1 $B:0")),
    st.just(template("$A:1 </s>:2", "$B:0 </s> $A:1 </s>:2")),
)
POST_PROCESSORS = st.one_of(
    st.none(),
    BYTE_LEVEL,
    TEMPLATES,
    TEMPLATES,
    step("Sequence", processors=st.tuples(BYTE_LEVEL, TEMPLATES)),
    step("Sequence", processors=st.lists(BYTE_LEVEL | TEMPLATES, max_size=2)),
)
FLAGS = ["special", "normalized", "lstrip", "rstrip", "single_word"]
CHANGES = st.one_of(
    st.tuples(st.just("normalizer"), components.NORMALIZERS),
    st.tuples(st.just("pre_tokenizer"), components.PRE_TOKENIZERS),
    st.tuples(st.just("decoder"), components.DECODERS | st.none()),
    st.tuples(st.just("post_processor"), POST_PROCESSORS),
    st.tuples(st.sampled_from(ADDED), st.fixed_dictionaries(dict.fromkeys(FLAGS, YES_OR_NO))),
)


def wrapped(file):
    engine = tokenizers.Tokenizer.from_str(json.dumps(file))
    return PreTrainedTokenizerFast(tokenizer_object=engine, pad_token="<unk>")


def change(tok, name, value):
    if name in ADDED:
        tok.add_tokens([AddedToken(name, **value)], special_tokens=value["special"])
    else:
        empty = {"type": "BPE", "vocab": {}, "merges": []}
        holder = tokenizers.Tokenizer.from_str(json.dumps({"model": empty, name: value}))
        setattr(tok.backend_tokenizer, name, getattr(holder, name))


def has_twins(tok):
    """tokenizers picks at random between two added tokens that normalize alike."""
    normalizer, added = tok.backend_tokenizer.normalizer, tok.added_tokens_decoder.values()
    own = [token.content for token in added if token.normalized]
    return normalizer and len({"", *map(normalizer.normalize_str, own)}) <= len(own)


@given(components.FILES, POST_PROCESSORS, st.lists(CHANGES, max_size=3), st.data())
def test_any_pipeline_and_any_changes(file, post_processor, changes, data):
    file = file | {"post_processor": post_processor}
    if has_twins(stock := wrapped(file)):
        return
    pair = stock, accelerate(wrapped(file))
    for name, value in [*changes, (None, None)]:
        # After two templates, some answers of tokenizers depend on the order of a hash table.
        asked = [] if "post-processors" in str(status(pair[1])) else data.draw(accelerated.ASKED)
        check_call(pair, data.draw(accelerated.calls(TEXT)), asked)
        check_call(pair, ("__call__", [data.draw(TEXT)], {"return_offsets_mapping": True}))
        ids = st.lists(st.integers(0, len(stock) + 1) | st.integers(len(stock) - 4, len(stock)))
        check_decoding(pair, data.draw(ids), data.draw(st.integers(0, 2)))
        for tok in pair if name else ():
            change(tok, name, value)
        if has_twins(stock):
            return


def set_item(tok):
    steps = normalizers.Sequence([normalizers.NFD(), normalizers.Lowercase()])
    tok.backend_tokenizer.normalizer = steps
    tok("Früh")
    steps[1] = normalizers.StripAccents()


def train(tok):
    trainer = trainers.WordPieceTrainer(
        vocab_size=40, special_tokens=["[UNK]"], show_progress=False
    )
    tok.backend_tokenizer.train_from_iterator(["a"], trainer)


def attribute(part, name, value):
    def change(tok):
        engine = tok.backend_tokenizer
        setattr(getattr(engine, part) if part else engine, name, value)

    return change


@pytest.mark.parametrize(
    "change",
    [
        lambda tok: tok.add_tokens(["bytefold"]),
        lambda tok: tok.add_special_tokens({"pad_token": "<pad>"}),
        lambda tok: tok.backend_tokenizer.add_tokens(["bytefold"]),
        attribute("normalizer", "lowercase", False),
        attribute("model", "max_input_chars_per_word", 4),
        attribute("decoder", "cleanup", False),
        attribute(None, "pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
        attribute(None, "post_processor", processors.BertProcessing(("a", 5), ("b", 6))),
        attribute(None, "decoder", decoders.Fuse()),
        attribute(None, "model", tokenizers.models.WordLevel({"?": 1, "is": 2}, "?")),
        lambda tok: setattr(tok, "_tokenizer", accelerated.stock(MBERT).backend_tokenizer),
        set_item,
        train,
    ],
)
def test_a_change_is_followed_and_leaves_earlier_batches_alone(change):
    pair, lines = accelerated.both(BERT), ["Früh <pad> is Bytefold, bytefold.", "a"]

    def seen(tok):
        batch = tok(lines, padding=True)
        return batch.data, tok.batch_decode(batch["input_ids"])

    before, earlier = seen(pair[0]), [tok(lines) for tok in pair]
    assert seen(pair[1]) == before
    for tok in pair:
        change(tok)
    assert seen(pair[1]) == seen(pair[0]) != before
    assert accelerated.answers(earlier[1], [(0, 3, 0)]) == accelerated.answers(
        earlier[0], [(0, 3, 0)]
    )


def test_a_stream_follows_a_change():
    tok = accelerate(accelerated.stock(SMOL))
    stream = tokenizers.decoders.DecodeStream()
    assert stream.step(tok._tokenizer, len(tok)) is None
    tok.add_tokens(["bytefold"])
    assert stream.step(tok._tokenizer, len(tok) - 1) == "bytefold"
    assert status(tok).deferred == {}


def test_a_first_call_whose_stride_fills_a_row():
    pair = accelerated.both(SMOL)
    for tok in pair:
        tok.add_tokens(["bytefold"])
    check_call(pair, ("__call__", ["a"], {"stride": 1, "max_length": 1}))
    assert status(pair[1]).deferred


class InPython:
    def normalize(self, text):
        text.replace("a", "b")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (attribute(None, "normalizer", normalizers.Normalizer.custom(InPython())), "in Python"),
        (attribute(None, "pre_tokenizer", pre_tokenizers.UnicodeScripts()), "UnicodeScripts"),
        (attribute("model", "dropout", 1.0), "at random"),
        (attribute(None, "decoder", decoders.CTC()), "No decoding: it has a CTC"),
    ],
)
def test_what_cannot_be_reproduced_goes_to_the_stock_engine(change, why):
    pair = accelerated.both(SMOL)
    for tok in pair:
        change(tok)
    check_call(pair, ("__call__", ["a banana, 世界"], {}))
    check_decoding(pair, [5, 300, 300, 2])
    assert why in str(status(pair[1]))
    assert status(pair[1]).deferred


def test_one_that_keeps_changing_is_left_to_the_stock_engine_until_it_stops():
    pair = accelerated.both(SMOL)
    for number in range(9):
        for tok in pair:
            tok.add_tokens([f"word{number}"])
        check_call(pair, ("__call__", ["word3 word8"], {}))
    assert status(pair[1]).deferred.keys() == {"it keeps changing between calls"}
    for _ in range(20):
        pair[1].add_tokens(["word3"])
        pair[1].backend_tokenizer.model.byte_fallback = False
        check_call(pair, ("__call__", ["word3 word8"], {}))
    assert status(pair[1]).encoding


def test_a_special_token_that_the_model_lists_twice():
    vocabulary = [[text, -1.0] for text in ("<unk>", "a", "<unk>")]
    file = {"model": {"type": "Unigram", "unk_id": 0, "vocab": vocabulary}}
    pair = wrapped(file), accelerate(wrapped(file))
    check_decoding(pair, [0, 1, 2])
    assert pair[1].decode([0, 1, 2], skip_special_tokens=True) == "a"
