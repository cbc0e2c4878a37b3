"""A playground that others can reach: what it keeps from them, and how much they can make it do.

It is told a name beyond loopback, but listens on loopback, and its Hub is the one below.
"""

import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import requests
import uvicorn

import bytefold
from bytefold.errors import InputError, LoadError
from bytefold.playground import app, public, server
from bytefold.playground.api import Api
from bytefold.playground.tokenizers import Tokenizers
from tests.support.hub_server import TOKEN, Hub
from tests.support.open_models import SMOL
from tests.support.playground_server import checkpoint, serving

HOST = "teacher.example"
LONG = " " * app.SHORT_BODY


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("secret-home")
    for name in ("a/own.json", "b/own.json", "gpt2"):
        bytefold.train(["de kat zat op de mat"], 260, min_count=1).save(home / name)
    (home / "tmp").mkdir()
    return home


@pytest.fixture(scope="module")
def hub(home):
    with Hub((home / "a/own.json").read_bytes()) as hub:
        yield hub


@pytest.fixture(scope="module")
def variables(home, hub):
    """The host is logged in, and has a private tokenizer in its cache."""
    folders = {"HF_HOME": "hf", "HF_HUB_CACHE": "hf/hub", "BYTEFOLD_CACHE_DIR": "cache"}
    folders |= {"TIKTOKEN_CACHE_DIR": "tmp", "TMPDIR": "tmp"}
    variables = {name: str(home / folder) for name, folder in folders.items()}
    url = hub.url
    variables |= {"HF_ENDPOINT": url, "BYTEFOLD_MIRROR": f"{url}/no/mirror", "HF_TOKEN": TOKEN}
    variables |= {"BYTEFOLD_OFFLINE": "", "HF_HUB_OFFLINE": "0"}
    with serving("-t", str(home / "a/own.json"), **variables) as own:
        assert ask(own, "load", tokenizer="host/cached")["vocab_size"] == 260
    return variables


@pytest.fixture(scope="module")
def address(home, variables):
    given = [home / "a/own.json", home / "b/own.json", home / "gpt2", "host/offered"]
    arguments = [word for name in given for word in ("-t", str(name))]
    with serving("--host", HOST, *arguments, "--checkpoint", checkpoint(home), **variables) as at:
        yield at


def ask(address, route, status=200, **request):
    response = requests.post(f"{address}api/{route}", json=request, timeout=60)
    assert (response.status_code, "secret-home" in response.text) == (status, False), response.text
    return response.json() if status == 200 else response.json()["error"]


def test_visitors_get_what_was_given_and_what_is_public(address, hub, home):
    before = ask(address, "tokenizers")
    names = [each["name"] for each in before["tokenizers"]]
    assert names[:4] == ["own.json", "own.json (2)", "gpt2 (3)", "host/offered"]
    hub.tokens.clear()
    for name in [*names[:4], "anyone/open", "anyone/open@main:tokenizer.json"]:
        assert ask(address, "tokenize", text="kat", tokenizer=name)["tokenizer"] == name
    assert ask(address, "load", tokenizer=str(home / "b/own.json"))["tokenizer"] == names[1]
    refusals = {
        ask(address, "load", 400, tokenizer=name).removeprefix(name)
        for name in ("host/cached", "host/other", "host/offered@main", "nobody/nothing")
    }
    assert len(refusals) == 1
    assert set(hub.tokens) == {None}
    assert ask(address, "tokenizers") == before
    assert [*home.glob("hf/hub/*anyone*"), *home.glob("tmp/bytefold-*")] == []


@pytest.mark.parametrize("switch", ["BYTEFOLD_OFFLINE", "HF_HUB_OFFLINE"])
def test_the_hosts_cache_is_closed_when_offline_too(variables, hub, switch):
    hub.tokens.clear()
    with serving("--host", HOST, **variables | {switch: "1"}) as address:
        assert ask(address, "load", 400, tokenizer="host/cached")
        assert ask(address, "tokenizers")["notes"] == [public.NO_VOCABULARY]
    assert not any(hub.tokens)


def test_any_page_may_embed_it(address):
    policy = requests.get(address, timeout=10).headers["Content-Security-Policy"]
    assert policy.endswith("frame-ancestors *")


def test_only_the_hosts_chat_templates_are_run(load, hub_files, monkeypatch):
    smol = load(SMOL)
    monkeypatch.setattr(public.PublicTokenizers, "_from_hub", lambda *_: smol)
    api = Api(public.PublicTokenizers(Tokenizers([("host/chat", smol)], None)))
    assert api.chat("Hi", "host/chat")["total"]["messages"] == 1
    with pytest.raises(InputError, match="its host gave it"):
        api.chat("Hi", "anyone/chat")
    assert api.tokenizers()["chat_tokenizers"] == ["host/chat"]


def test_errors_hold_no_path(address, home):
    assert "could not be downloaded" in ask(address, "load", 400, tokenizer="p50k_base")
    assert "cannot be loaded" in ask(address, "load", 400, tokenizer="anyone/damaged")
    assert "id of own.json" in ask(address, "decode", 400, ids=[999])
    assert ask(address, "explain", text="kat")["embedding"]
    (home / "model.safetensors").write_bytes(b"cut")
    assert "rows cannot be read" in ask(address, "explain", 400, text="kat")


@pytest.mark.parametrize("name", ["anyone/open:model.safetensors", "anyone/heavy"])
def test_a_large_download_never_starts(address, hub, name):
    hub.downloads.clear()
    assert "64 MB" in ask(address, "load", 400, tokenizer=name)
    assert hub.downloads == []


def test_all_downloads_together_have_a_limit(load, monkeypatch):
    gpt2 = load("gpt2")
    monkeypatch.delenv("BYTEFOLD_OFFLINE")
    monkeypatch.setattr(public, "_measure", lambda _: (None, public.LARGEST_DOWNLOAD))
    monkeypatch.setattr(public, "load_hub", lambda *_: gpt2)
    shelf = public.PublicTokenizers(Tokenizers([("gpt2", gpt2)], None))
    for number in range(public.ALL_DOWNLOADS // public.LARGEST_DOWNLOAD):
        shelf.get(f"anyone/{number}")
    assert not shelf.has("anyone/0")
    with pytest.raises(LoadError, match="all that it may"):
        shelf.get("anyone/more")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_its_memory_has_a_limit():
    script = "from bytefold.playground import server; server._limit_memory(); bytes(3200 << 20)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.endswith("MemoryError\n")


@contextlib.contextmanager
def in_this_process(tokenizer):
    application = app.create_app(Tokenizers([("gpt2", tokenizer)], None), HOST)
    running = uvicorn.Server(uvicorn.Config(application, log_config=None, ws="none"))
    with server.listen("127.0.0.1", 0) as listener, ThreadPoolExecutor(21) as pool:
        pool.submit(running.run, [listener])
        try:
            yield server.address_of(listener), pool
        finally:
            running.should_exit = True


@pytest.mark.parametrize(
    ("route", "request_", "at_once"),
    [
        ("check", {"text": LONG}, 1),
        ("check", {"tokenizer": "a/b"}, 1),
        ("train", {}, 2),
        ("chat", {}, 1),
    ],
    ids=["long", "load", "steps", "chat"],
)
def test_slow_requests_take_turns_and_hold_up_no_keystroke(
    load, monkeypatch, route, request_, at_once
):
    started, may_end = threading.Semaphore(0), threading.Event()

    def slow(self, text: str = "", tokenizer: str = ""):
        started.release()
        return may_end.wait(30)

    monkeypatch.setattr(Api, route, slow)
    with in_this_process(load("gpt2")) as (address, pool):
        clients = [pool.submit(ask, address, route, **request_) for _ in range(20)]
        try:
            assert all(started.acquire(timeout=30) for _ in range(at_once))
            assert ask(address, "tokenize", text="a")["total"]["tokens"] == 1
            assert not started.acquire(timeout=0.2)
        finally:
            may_end.set()
        assert all(client.result() is True for client in clients)


def test_long_requests_that_wait_hold_only_so_much(load, monkeypatch):
    may_end = threading.Event()

    def slow(self, text: str):
        return may_end.wait(30)

    def denied(self):
        raise MemoryError

    monkeypatch.setattr(Api, "check", slow)
    monkeypatch.setattr(Api, "diff", denied)
    monkeypatch.setattr(app, "ALL_LONG_BODIES", len(LONG) + 100)
    with in_this_process(load("gpt2")) as (address, pool):
        url = f"{address}api/check"
        clients = [pool.submit(requests.post, url, json={"text": LONG}, timeout=60) for _ in "12"]
        try:
            assert next(as_completed(clients)).result().status_code == 503
            assert ask(address, "tokenize", text="a" * 1000)
        finally:
            may_end.set()
        assert all(client.result().status_code in (200, 503) for client in clients)
        assert ask(address, "check", text=LONG) is True
        assert "out of memory" in ask(address, "diff", 503)
