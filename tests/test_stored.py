"""What an earlier release wrote still opens. test_pack.py and test_forecast.py have their own."""
# ruff: noqa: F811 (imported fixtures)

import json
import pickle
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from test_playground_browser import address, browser, page, tab  # noqa: F401

import bytefold

DATA = Path(__file__).with_name("data")
TOKENIZERS = DATA / "tokenizers-v1"
EXPECTED = list(map(json.loads, (TOKENIZERS / "expected.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["file"])
def test_a_tokenizer_keeps_its_ids_and_its_fingerprint(expected):
    """They were trained on docs/examples/reports."""
    path = TOKENIZERS / expected["file"]
    if path.suffix == ".pickle":
        tok = pickle.loads(path.read_bytes())
    else:
        tok = bytefold.load(path, pattern="gpt2" if path.suffix == ".tiktoken" else None)
    assert tok.fingerprint == expected["fingerprint"]
    assert tok.encode(expected["text"], "all") == expected["ids"]
    assert tok.decode(expected["ids"]) == expected["decoded"]


def test_a_pickle_from_a_later_release_is_refused():
    state = pickle.loads((TOKENIZERS / "bpe.pickle").read_bytes()).__getstate__()
    empty = bytefold.Tokenizer.__new__(bytefold.Tokenizer)
    with pytest.raises(bytefold.LoadError, match="newer bytefold"):
        empty.__setstate__(state | {"version": state["version"] + 1})


@pytest.mark.parametrize("link", (DATA / "links-v1.txt").read_text().split(), ids=lambda s: s[6:11])
def test_a_link_restores_all_that_it_holds(link, page, address):
    page.goto("about:blank")
    # The page rewrites its address from its own state, which drops any key that it does not know.
    page.goto(f"{address}{link}&unknown=1")
    page.wait_for_url(lambda url: "unknown" not in url)
    assert parse_qs(link[1:]).items() <= parse_qs(page.url.partition("#")[2]).items()
