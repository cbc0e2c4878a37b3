"""One reply of each kind from the commands and the playground, with every optional part."""

import contextlib
import io
import json
import os
import shlex
import tempfile
import warnings
from base64 import b64encode
from pathlib import Path

from starlette.testclient import TestClient

import bytefold
from bytefold.cli.group import cli
from bytefold.playground.app import create_app
from bytefold.playground.tokenizers import Tokenizers
from tests.support.playground_server import checkpoint

TEXT = "The cat sat on the mat by Kahramanmaraş 🚲.\u200b " * 3
REQUEST = json.dumps({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]})
#: The name of each kind of reply, and the rest of a command that gives it.
COMMANDS = {
    "count": "texts",
    "count --costly-words": "1 texts",
    "count --chat": f"--text '{REQUEST}'",
    "encode": "a",
    "decode": "1",
    "show": "a",
    "explain": "-t gpt2 cat --checkpoint model",
    "explain --train": "--counts 'ab 3' --word abc",
    "cost": "texts -m gpt-4o",
    "forecast": "texts -m gpt-4o --volume 9 --lock a.lock",
    "forecast --check": "a.lock -t gpt2",
    "compare": "texts -m gpt-4o",
    "split": "texts --max-tokens 20",
    "diff": "--text a --text b",
    "check": "texts/a.txt",
    "info": "-t gpt2 --checkpoint model",
    "vocab": "1",
    "train": "texts --merges 2 -o own.json",
    "sweep": "texts/a.txt --held-out texts/b.txt --sizes 260 --model-size 1B",
    "extend": "texts/a.txt --held-out texts/b.txt -t gpt2 --merges 1 --checkpoint model -o grown",
    "prune": "texts -t gpt2 --checkpoint model -o pruned",
    "transplant": "model --old gpt2 -t gpt2 -o fitted",
    "pack": "texts -t gpt2 --format npy -o shards --validation 0.5",
    "pack --verify": "shards",
    "list": "",
}
BERT_WORDS = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##a\n"
ROUTES = {
    "chat": {"conversation": "user: a", "tokenizer": "chat"},
    "check": {"text": TEXT},
    "compare": {"texts": [TEXT], "tokenizers": ["gpt2"]},
    "corpus": {"text": "ab 3"},
    "decode": {"ids": [12520, 248, 110], "model": "gpt-4o"},
    "diff": {"a": "🚲a", "b": "🚲b"},
    "explain": {"text": "cat"},
    "languages": {"tokenizer": "o200k_base"},
    "load": {"tokenizer": "gpt-4o"},
    "number": {"text": "1e6"},
    "open": {"names": ["vocab.txt"], "contents": [b64encode(BERT_WORDS).decode()]},
    "tokenize": {"text": TEXT, "model": "gpt-4o"},
    "tokenizers": {},
    "train": {"counts": "ab 3", "words": ["abc"]},
}


@contextlib.contextmanager
def among_inputs():
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            for name in ("texts", "model"):
                Path(name).mkdir()
            for name in "abcdef":
                Path(f"texts/{name}.txt").write_text(TEXT + name, "utf-8")
            Path("texts/picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")
            Path("model/config.json").write_text('{"model_type": "gpt2", "vocab_size": 50257}')
            checkpoint(Path("model"))
            yield
        finally:
            os.chdir(before)


def printed(name, option):
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", bytefold.BytefoldWarning)
        cli(shlex.split(f"{name} {COMMANDS[name]} {option}"), standalone_mode=False)
    return output.buffer.getvalue().decode("utf-8-sig")


def of_routes():
    chat = bytefold.train(["a"], merges=0, chat_template="{{ messages[0].content }}")
    app = create_app(
        Tokenizers([("gpt2", bytefold.load("gpt2")), ("chat", chat)], "model"), "127.0.0.1"
    )
    client = TestClient(app, "http://127.0.0.1")
    replies = {name: client.post(f"/api/{name}", json=body) for name, body in ROUTES.items()}
    replies["read"] = client.post("/api/read?name=a.txt&encoding=utf-8", content=b"a")
    return {name: json.loads(reply.raise_for_status().text) for name, reply in replies.items()}
