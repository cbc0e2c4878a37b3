"""The playground's server and its JSON API."""

import gzip
import io
import json
import signal
import socket
import subprocess
import sys
from itertools import pairwise

import docx
import pytest
import requests
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

import bytefold
from bytefold.formats import published as encodings
from bytefold.playground import app, server
from bytefold.playground.api import Api
from bytefold.playground.arguments import LARGEST_BODY
from bytefold.playground.tokenizers import Tokenizers
from bytefold.registry.prices import context_window, find_price
from bytefold.render.tokens import splits
from tests.support.open_models import BERT, ROBERTA, SMOL, T5
from tests.support.paths import ROOT
from tests.support.playground_server import ROWS, checkpoint, serving

CATS = "De kat zat op de mat."
MIXED = "go 👩🏽‍🚀 猫坐在垫子上。 şu\r\n  बिल्ली <|endoftext|> 🇧🇷"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, load):
    """The server's own folder, with a tokenizer that it is given and others that it is not."""
    folder = tmp_path_factory.mktemp("served")
    own = bytefold.train(["de kat zat op de mat"], 260, min_count=1)
    for name in ("given.json", "private.json", "models/private", "private", "llama3"):
        own.save(folder / name)
    return folder


@pytest.fixture(scope="module")
def address(folder, hub_files):
    arguments = ("-t", "gpt2", "-t", "given.json", "--checkpoint", checkpoint(folder))
    with serving(*arguments, cwd=folder) as address:
        yield address


@pytest.fixture(scope="module")
def post(address):
    def post(route, status=200, **options):
        response = requests.post(f"{address}api/{route}", timeout=60, **options)
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]

    return post


@pytest.fixture(scope="module")
def ask(post):
    return lambda route, status=200, **request: post(route, status, json=request)


@pytest.mark.parametrize(("name", "count"), [("gpt-4o", 7), ("cl100k_base", 8)])
def test_the_ids_are_tiktokens(ask, name, count):
    answer = ask("tokenize", text=CATS, tokenizer=name)
    ids = tiktoken.get_encoding(answer["tokenizer"]).encode(CATS)
    assert [token["id"] for token in answer["tokens"]] == ids
    assert answer["total"] == {"tokens": count, "characters": 21, "bytes": 21, "words": 6}


@pytest.mark.parametrize("name", ["gpt2", *(f"{n}:tokenizer.json" for n in (BERT, T5, ROBERTA))])
def test_pages_join_to_the_librarys_tokens(ask, load, name):
    text, rows = MIXED * 6, []
    request = {
        "text": text,
        "tokenizer": name,
        "allowed_special": "all",
        "add_special_tokens": True,
    }
    expected = load(name).tokens(text, "all", True)
    while len(rows) < len(expected):
        page = ask("tokenize", **request, offset=len(rows), limit=23)
        assert page["offset"] == len(rows)
        assert all(split["complete"] for split in page["splits"])
        rows += page["tokens"]
    assert [(r["id"], bytes.fromhex(r["bytes"]), r["start"], r["end"]) for r in rows] == expected
    for place in (1, 100, len(text)):
        shown = ask("tokenize", **request, around=place, limit=23)["tokens"]
        assert any(token["start"] <= place <= token["end"] for token in shown)
    assert ask("tokenize", **request, offset=10**9, limit=23)["tokens"][-1] == rows[-1]


@settings(max_examples=100)
@given(st.text("a é猫🚲👩🏽‍🚀🇧🇷️"), st.data())
def test_outside_splits_each_token_is_whole_text(text, data):
    content = text.encode()
    cuts = sorted({0, len(content), *data.draw(st.sets(st.integers(0, len(content))))})
    parts = [content[start:end] for start, end in pairwise(cuts)]
    shown = list(parts)
    for split in reversed(splits(parts)):
        shown[split["first"] : split["first"] + split["count"]] = [split["text"].encode()]
    assert "".join(part.decode() for part in shown) == text


def test_an_emoji_is_one_split_and_stray_bytes_are_named(ask):
    assert [s["text"] for s in ask("tokenize", text="👩🏽‍🚀🇧🇷")["splits"]] == ["👩🏽‍🚀", "🇧🇷"]
    answer = ask("decode", ids="[2188, 12520]")
    assert answer["text"] == "go \\xf0\\x9f"
    assert answer["splits"] == [{"first": 1, "count": 1, "text": " ", "complete": False}]
    assert ask("decode", ids=[31373, 995])["text"] == "hello world"


@pytest.mark.parametrize(
    "printed",
    [
        "[[31373, 995]]",
        "tensor([31373,   995], device='cuda:0')",
        "array([[31373,\n 995]], dtype=int32)",
        "tf.Tensor([[31373 995]], shape=(1, 2), dtype=int32)",
        '{"attention_mask": [1, 1], "input_ids": [31373, 995]}',
        "{'input_ids': tensor([[31373, 995]]), 'attention_mask': tensor([[1, 1]])}",
    ],
)
def test_ids_may_be_as_python_prints_them(ask, printed):
    assert ask("decode", ids=printed)["text"] == "hello world"


def test_chat_gives_what_encode_chat_does(ask, load):
    messages = [{"role": "user", "content": "a\n\nb: 🦜"}, {"role": "assistant", "content": "c"}]
    expected = load(SMOL).encode_chat(messages)
    for written in ("user: a\n\nb: 🦜\r\nAssistant:\nc\n", json.dumps({"messages": messages})):
        answer = ask("chat", conversation=written, tokenizer=SMOL)
        assert [token["id"] for token in answer["tokens"]] == expected.ids
        assert [token["assistant"] for token in answer["tokens"]] == expected.assistant_mask
    end = ask("chat", conversation=written, tokenizer=SMOL, offset=len(expected.ids) - 3)
    assert (end["tokens"], end["total"]) == (answer["tokens"][-3:], answer["total"])


def test_half_a_surrogate_pair_is_text(ask, load):
    answer = ask("tokenize", text="a\ud83d")
    assert [token["id"] for token in answer["tokens"]] == load("gpt2").encode("a\ufffd")


def test_special_tokens_and_losses(ask):
    assert ask("tokenize", text="<|endoftext|>")["total"]["tokens"] == 7
    [token] = ask("tokenize", text="<|endoftext|>", allowed_special=["<|endoftext|>"])["tokens"]
    assert (token["id"], token["kind"]) == (50256, "special")
    answer = ask("tokenize", text="go 🚲", tokenizer=f"{BERT}:tokenizer.json")
    assert ([t["kind"] for t in answer["tokens"]], answer["unknown_tokens"]) == (
        ["ordinary", "unknown"],
        1,
    )


def test_cost_and_context(ask):
    assert ask("load", tokenizer="gpt-4o-mini")["models"][:2] == ["gpt-4o-mini", "gpt-4o"]
    answer = ask("tokenize", text=CATS, tokenizer="o200k_base", model="gpt-4o")
    assert answer["input_cost"] == find_price("gpt-4o").charge(7).input
    assert (answer["context_share"], answer["notes"]) == (7 / context_window("gpt-4o"), [])
    own = ask("tokenize", text="hello world", input_price=500_000, context_window=8)
    assert (own["input_cost"], own["context_share"]) == (1, 0.25)
    assert "in place of the tokenizer" in ask("tokenize", text="", model="gpt-4o")["notes"][0]


def test_load_says_which_model_was_named(ask):
    names = ["gpt-3.5", "gpt-4", "cl100k_base", "GPT2", "given.json"]
    assert [ask("load", tokenizer=name)["model"] for name in names] == [*names[:2], *[None] * 3]


def test_numbers_are_read_as_on_the_command_line(ask):
    for text, number in {"1e6": 10**6, " 1.5E3 ": 1500, "128k": 128_000, "1,000": 1000}.items():
        assert ask("number", text=text) == {"number": number}
    for text in ("1.000", "2,5", "1,00", "1 000", "1e-3", "1.25e1", "1e6k", "-1", ""):
        assert "not a whole number" in ask("number", 400, text=text)
    for text, number in {"$2.50": 2.5, ".15": 0.15, "1.250": 1.25, "1e-2": 0.01}.items():
        assert ask("number", text=text, kind="price") == {"number": number}
    for text in ("2,5", "1,000", "2_5", "nan", "1e999", "-1", "2k"):
        assert "not a price" in ask("number", 400, text=text, kind="price")


def test_the_other_routes_give_what_the_library_does(ask, load):
    gpt2, a, b = load("gpt2"), "in 3 days", "in 3\u00a0days"
    assert bytefold.diff(gpt2, a, b).items() <= ask("diff", a=a, b=b).items()
    assert bytefold.check(gpt2, b).items() <= ask("check", text=b).items()
    assert ask("train", counts="evler 3, evde 2", merges=2, words=["eve"]) == (
        bytefold.explain_training({"evler": 3, "evde": 2}, merges=2, words=["eve"])
    )
    found = ask("compare", texts=["hello", CATS], tokenizers=["o200k_base", "cl100k_base"])
    assert [(row["tokens"], row["premium"]) for row in found["rows"]] == [
        (n, n) for n in (1, 1, 7, 8)
    ]
    assert [len(page["tokens"]) for page in found["pages"]] == [1, 1, 7, 8]


def test_languages(ask):
    found = ask("languages", tokenizer="gpt-4o")
    assert (len(found["rows"]), "FLORES-200" in found["credit"]) == (204, True)
    premiums = {
        row.text: row.premium for row in bytefold.compare(language="all", tokenizers="gpt-4o").rows
    }
    assert {row["text"]: row["premium"] for row in found["rows"]} == premiums
    assert ask("languages", tokenizer="given.json")["rows"] == []
    assert len(ask("languages", tokenizer="llama3")["rows"]) == 204
    assert "not a known" in ask("languages", 400, tokenizer="private.json")


def test_embedding_rows_are_only_for_the_checkpoints_tokenizer(ask):
    told = ask("explain", text="hello world")
    assert told["embedding"]["rows"] == ROWS[[31373, 995]].tolist()
    assert ask("explain", text="hello", tokenizer="given.json")["embedding"] is None


def test_a_request_cannot_name_a_path(ask, folder):
    assert ask("load", tokenizer="given.json")["vocab_size"] == 260
    names = ["private.json", "./private.json", "private", ".", "models/private", f"{BERT}@../x"]
    for name in [*names, str(folder / "private.json"), f"{BERT}@{folder}", f"{BERT}:../x"]:
        error = ask("tokenize", 400, text="", tokenizer=name)
        assert "A path cannot be named" in error or "Hub's cache" in error
        assert error == ask("compare", 400, texts=["a"], tokenizers=[name])
    assert "no key" in ask("explain", 400, text="a", checkpoint="model.safetensors")


@pytest.mark.parametrize("path", ["given.json", "views/", "%2e%2e/app.py", "api/_column"])
def test_only_the_pages_files_are_served(address, path):
    assert requests.get(address + path, timeout=10).status_code == 404


def test_the_page_may_load_nothing_from_elsewhere(address):
    response = requests.get(address, timeout=10)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    framers = response.headers["Content-Security-Policy"].partition("frame-ancestors ")[2]
    assert framers == "'self' http://localhost:* http://127.0.0.1:*"
    assert requests.get(f"{address}api/load", timeout=10).status_code == 405


def test_host_and_origin(post, address):
    for host in ("localhost:1234", "[::1]:1234", "127.0.0.1"):
        assert post("load", headers={"Host": host, "Origin": f"http://{host}"})
    for host in ("other.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1"):
        assert "that name" in post("load", 403, headers={"Host": host, "Origin": f"http://{host}"})
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert "own page" in post("load", 403, headers={"Origin": origin})
    assert requests.get(address, headers={"Host": "other.example"}, timeout=10).status_code == 403


def test_a_shared_server_goes_by_its_addresses_and_its_own_name():
    names = ["192.0.2.1", "teacher.example", "other.example"]
    assert [app._is_this_machine(name, "teacher.example") for name in names] == [True, True, False]


def test_a_large_body_gets_413(post):
    body = b" " * (LARGEST_BODY + 1)
    assert "8 MB" in post("tokenize", 413, data=body)
    assert "8 MB" in post("tokenize", 413, data=iter([body[:100], body[100:]]))
    assert "32 MB" in post("read", 413, data=body * 4)
    assert "over 2,000,000" in post("read?name=a.txt.gz", 400, data=gzip.compress(body))


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("tokenize", b"hello", "JSON object"),
        ("tokenize", b"[" * 100_000, "JSON object"),
        ("tokenize", b"{}", "needs the key 'text'"),
        ("tokenize", {"text": 1}, "text must be text"),
        ("tokenize", {"txt": "a"}, "Did you mean text"),
        ("tokenize", {"text": "a", "limit": True}, "whole number"),
        ("tokenize", {"text": "a", "limit": 0}, "limit from 1"),
        ("tokenize", {"text": "a", "allowed_special": [1]}, "a list, each item text"),
        ("tokenize", {"text": "a", "allowed_special": ["<|x|>"]}, "not a special token"),
        ("tokenize", {"text": "a", "input_price": float("nan")}, "dollars per million"),
        ("tokenize", {"text": "a", "input_price": 10**400}, "must be a number"),
        ("tokenize", {"text": "a", "context_window": -1}, "1 or more"),
        ("tokenize", {"text": "a", "model": "nothing"}, "no price"),
        ("load", {"tokenizer": "gpt4o"}, "Did you mean gpt-4o"),
        ("load", {"tokenizer": "claude-sonnet-4"}, "does not publish"),
        ("decode", {"ids": "1 two"}, "'two' is not an id"),
        ("decode", {"ids": [10**30]}, "is not an id of gpt2"),
        ("decode", {"ids": [-1]}, "is not an id of gpt2"),
        ("decode", {"ids": "tensor([[1], [2]])"}, "one at a time"),
        ("decode", {"ids": "tensor([1, ..., 2])"}, "'...' is not an id"),
        ("decode", {"ids": "tensor([1]) tensor([2])"}, "is not an id"),
        ("chat", {"conversation": "Hi"}, "gpt2 has no chat template"),
        ("chat", {"conversation": '[{"role"', "tokenizer": SMOL}, "starts as JSON"),
        ("chat", {"conversation": '{"a": 1}', "tokenizer": SMOL}, "messages"),
        ("chat", {"conversation": "a" * 20_001, "tokenizer": SMOL}, "20,000 characters"),
        ("chat", {"conversation": "user: a\n" * 101, "tokenizer": SMOL}, "100 messages"),
        ("load", {"tokenizer": "https://huggingface.co/a/b/blob/main/../x"}, "not a known"),
        ("explain", {"text": "a" * 1001}, "at most 1,000"),
        ("train", {"counts": "evler"}, "a word and its count"),
        ("train", {"text": "a" * 10_001}, "up to 10,000"),
        ("train", {"text": "aa", "merges": -1}, "number of merges"),
        ("train", {}, "as text or as counts"),
        ("compare", {"texts": [" "], "tokenizers": ["gpt2"]}, "nothing to compare"),
        ("compare", {"texts": ["a"] * 13, "tokenizers": ["gpt2"]}, "1 to 12"),
        ("read?name=a.pdf", b"%PDF-1.4 cut", "a.pdf: "),
        ("read?encoding=nothing", b"a", "is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_name_their_cause(post, route, body, cause):
    assert cause in post(route, 400, data=body if isinstance(body, bytes) else json.dumps(body))


def test_files_go_through_the_one_reader(post):
    for content in (MIXED.encode(), MIXED.encode("utf-8-sig"), MIXED.encode("utf-16")):
        assert post("read?name=a.txt", data=content)["text"] == MIXED
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph(CATS)
    document.save(saved)
    assert post("read?name=a.docx", data=saved.getvalue())["text"].strip() == CATS
    assert post("read?name=given.json", data=b"")["text"] == ""


def test_it_opens_with_what_is_on_the_machine(published, request):
    assert (Tokenizers([], None).first, Tokenizers([], None).notes) == ("o200k_base", [])
    cache = request.getfixturevalue("empty_cache")
    bare = Tokenizers([], None)
    assert bare.get(None).encode("aş") == list("aş".encode())
    assert "bytefold fetch" in bare.notes[0]
    [file] = encodings.ENCODINGS["cl100k_base"].files
    cache.mkdir(exist_ok=True)
    (cache / file.name).write_bytes(published[file.name])
    assert Tokenizers([], None).get(None).name == "cl100k_base"


def refusal(*arguments, first="pass"):
    script = f"import sys; {first}; from bytefold.cli import main; main()"
    command = [sys.executable, "-c", script, "serve", "--no-browser", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
    return done.stderr


def test_it_refuses_to_start_with_a_cure(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refusal("--port", str(taken.getsockname()[1]))
    assert "with -t" in refusal("--port", "0", "--checkpoint", checkpoint(tmp_path))
    assert '".[playground]"' in refusal(first="sys.modules['uvicorn'] = None")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_it_without_a_traceback():
    command = [sys.executable, "-m", "bytefold", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as running:
        try:
            assert requests.get(running.stdout.readline().strip(), timeout=30).ok
            running.send_signal(signal.SIGINT)
            assert (running.wait(30), "Traceback" in running.stderr.read()) == (130, False)
        finally:
            running.kill()


def test_a_busy_usual_port_gives_way(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(server, "USUAL_PORT", taken.getsockname()[1])
        with server.listen("127.0.0.1", None) as listener:
            assert listener.getsockname() != taken.getsockname()


def test_the_manual_has_every_route_and_key(load):
    manual = (ROOT / "docs/playground.md").read_text("utf-8")
    for name, route in Api(Tokenizers([("gpt2", load("gpt2"))], None)).routes.items():
        assert f"| `{name}` |" in manual
        assert [key for key in route.__annotations__ if f"`{key}`" not in manual] == ["return"]


@pytest.mark.parametrize("name", ["../a.json", "/a.json", "a/../../b", "C:a", "a\\b", "..", "a\0"])
def test_an_opened_file_is_written_only_inside_its_own_folder(name):
    with pytest.raises(bytefold.InputError, match="name that cannot be used"):
        Api(Tokenizers([], None, "gpt2")).open([name], ["YQ=="])


def test_a_public_server_opens_no_tokenizer_file(load):
    public = app.create_app(Tokenizers([("gpt2", load("gpt2"))], None), "0.0.0.0")
    client = TestClient(public, "http://127.0.0.1")
    reply = client.post("/api/open", json={"names": ["vocab.txt"], "contents": ["YQ=="]})
    assert "opens no tokenizer files" in reply.json()["error"]
    assert not client.post("/api/tokenizers").json()["opens_files"]
