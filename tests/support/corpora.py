"""Small corpora, a server for them, and `bytefold` with tasks so small that they make many."""

import json
import random
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.local_server import LocalServer
from tests.support.texts import mixed

TASK_BYTES = 20_000
COMMAND = [
    sys.executable,
    "-c",
    "from bytefold import cli; from bytefold._util import executor; "
    f"executor.TASK_BYTES = {TASK_BYTES}; cli.main()",
]


def documents(count, seed=0):
    chance = random.Random(seed)
    return [f"{n} " + mixed(chance.random(), chance.randrange(1, 150)) for n in range(count)]


def as_lines(texts, field="text"):
    lines = (json.dumps({"id": n, field: t}, ensure_ascii=n % 2) for n, t in enumerate(texts))
    return "".join(f"{line}\n" for line in lines).encode()


def chat_of(text):
    middle = len(text) // 2
    return [
        {"role": "user", "content": text[:middle]},
        {"role": "assistant", "content": text[middle:]},
    ]


def as_chats(texts):
    return as_lines(map(chat_of, texts), "messages")


def content_of(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


class Store(LocalServer):
    """Serves ranges of files, as an object store does. `before_reply` is called for each."""

    def __init__(self, files):
        super().__init__(_Handler)
        self.files, self.gives_ranges, self.before_reply = files, True, lambda start: None

    def handle_error(self, *_):
        """Clients get killed."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content, status = self.server.files.get(self.path.partition("?")[0]), 200
        if content is None:
            self.send_error(404)
            return
        if self.server.gives_ranges and (wanted := self.headers["Range"]):
            start, last = map(int, wanted.removeprefix("bytes=").split("-"))
            self.server.before_reply(start)
            content, status = content[start : last + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
