"""Every call to a published tokenizer gives what it gives without bytefold."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bytefold.transformers import status
from tests.support import accelerated, texts
from tests.support.accelerated import check_call, check_decoding, outcome

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:transformers")


@pytest.fixture(scope="module", params=accelerated.ALL)
def pair(request):
    pair = accelerated.both(request.param)
    for tok in pair:
        tok.pad_token = tok.pad_token or tok.eos_token
    return pair


def text_for(tok):
    return accelerated.text_with(tok.all_special_tokens[:6])


def test_the_core_serves_the_usual_calls(pair):
    stock, ours = pair
    lines = ["The tram is late.", f"Ça coûte 12 €{stock.unk_token}", "世界 " * 40]
    cut = {"truncation": True, "max_length": 16}
    windows = cut | {"return_overflowing_tokens": True, "stride": 2}
    for args, options in [
        ([lines[0]], {}),
        ([lines[0]], {"return_tensors": "np"}),
        ([lines], cut | {"padding": True, "return_tensors": "np"}),
        ([lines, lines[::-1]], windows | {"padding": "max_length", "return_offsets_mapping": True}),
        ([lines], {"split_special_tokens": True}),
    ]:
        theirs, batch = stock(*args, **options), ours(*args, **options)
        assert accelerated.plain(batch) == accelerated.plain(theirs)
        assert (batch.word_ids(), batch.char_to_token(5)) == (
            theirs.word_ids(),
            theirs.char_to_token(5),
        )
        # Without a post-processor, only the stock engine knows the sequence ids of padding.
        assert "_encodings" not in vars(batch) or stock.backend_tokenizer.post_processor is None
    check_decoding(pair, [*stock.encode(lines[1]), len(stock) + 5], prompt=2)
    assert status(ours).deferred == {}
    assert str(status(ours)) == "Accelerated: encoding, offsets, decoding"


@settings(max_examples=settings().max_examples // 2)
@given(st.data())
def test_any_call_to_encode(pair, data):
    sides = data.draw(st.tuples(*[accelerated.sometimes(["left"], "right")] * 2))
    for tok in pair:
        tok.padding_side, tok.truncation_side = sides
    check_call(pair, data.draw(accelerated.calls(text_for(pair[0]))), data.draw(accelerated.ASKED))


@settings(max_examples=settings().max_examples // 4)
@given(st.data())
def test_any_ids_decode_and_stream(pair, data):
    ids = data.draw(accelerated.ids_of(pair[0], text_for(pair[0])))
    pair[1].tokenize("")
    check_decoding(pair, ids, data.draw(st.integers(0, 4)))


def test_ids_in_any_form(pair):
    forms = [7, [], [[]], (7, 8), [[7], [8]], np.array([7, 8]), np.array([[7, 8]]), [np.int64(7)]]
    forms += [[-100], [2**32], [7.0], [True], "a", None, {"input_ids": [7]}, [7, [8]], range(3)]
    for ids in forms:
        for options in ({}, {"skip_special_tokens": 1}, {"clean_up_tokenization_spaces": True}):
            for name in ("decode", "batch_decode"):
                theirs, ours = (outcome(getattr(tok, name), ids, **options) for tok in pair)
                assert ours == theirs, (name, ids, options)


@pytest.mark.parametrize("corpus", ["manual", "translations"])
def test_real_text(pair, corpus, request):
    documents = texts.corpus(corpus, request.config.getoption("--full"))
    if not request.config.getoption("--full"):
        documents = [document[:600] for document in documents]
    theirs, ours = (tok(documents, return_offsets_mapping=True, verbose=False) for tok in pair)
    assert ours.data == theirs.data
    assert all(ours.word_ids(row) == theirs.word_ids(row) for row in range(len(documents)))
    assert pair[1].batch_decode(ours["input_ids"]) == pair[0].batch_decode(theirs["input_ids"])


def test_a_growing_conversation(pair):
    """Its earlier turns come from the cache, across the cuts between jobs too."""
    end, languages = pair[0].pad_token, texts.corpus("translations", False)
    turns = [f"{end}{text[:1500]}" for text in languages[:50]]
    for count in (10, 49, 50):
        theirs, ours = (tok.encode("".join(turns[:count])) for tok in pair)
        assert ours == theirs
