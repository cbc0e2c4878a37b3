"""One mistake in an argument gets one error from every function."""

import numpy as np
import pytest

import bytefold
from bytefold import InputError

CORPUS = ["low lower lowest"]

WITH_A_NUMBER = [
    lambda tok, n: bytefold.cost(input_tokens=n, input_price=1),
    lambda tok, n: bytefold.forecast(__file__, tokenizer=tok, seed=n),
    lambda tok, n: bytefold.compare(text="a", tokenizers=tok, context_window=n),
    lambda tok, n: bytefold.count_files(__file__, tok, context_window=n),
    lambda tok, n: bytefold.count_files(__file__, tok, costly_words=n),
    lambda tok, n: bytefold.train(CORPUS, merges=n),
    lambda tok, n: bytefold.sweep(CORPUS, [257], held_out=CORPUS, model_size=n),
    lambda tok, n: bytefold.extend(tok, [{"qzx": 9}], n, held_out=CORPUS),
    lambda tok, n: tok.split("a", n),
]
WITH_A_TEXT = [
    lambda tok, text: bytefold.cost(text=text, input_price=1),
    lambda tok, text: bytefold.cost(input_tokens=1, input_price=1, prompt=text),
    lambda tok, text: bytefold.compare(text=[text], tokenizers=tok),
    lambda tok, text: bytefold.diff(tok, "a", text),
    lambda tok, text: bytefold.check(tok, text),
    lambda tok, text: bytefold.explain(tok, text),
    lambda tok, text: bytefold.train([[text]]),
    lambda tok, text: bytefold.train(CORPUS, pattern=text),
    lambda tok, text: tok.split(text, 9),
    lambda tok, text: tok.truncate(text, 9),
]


@pytest.fixture(scope="module")
def tok():
    return bytefold.train(CORPUS, merges=2)


@pytest.mark.parametrize("call", WITH_A_NUMBER)
def test_a_whole_number(tok, call):
    call(tok, np.int64(1))
    with pytest.raises(InputError, match="is -1; it must be at least"):
        call(tok, -1)
    for wrong in (7e9, float("nan"), "5"):
        with pytest.raises(InputError, match="must be a whole number") as raised:
            call(tok, wrong)
        assert isinstance(raised.value, TypeError)


@pytest.mark.parametrize("call", WITH_A_TEXT)
def test_a_text(tok, call):
    with pytest.raises(InputError, match="must be a str") as raised:
        call(tok, b"a")
    assert isinstance(raised.value, TypeError)
