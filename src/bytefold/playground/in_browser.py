"""The playground on Pyodide, in the static site's worker. Only downloads and prices differ."""

from __future__ import annotations

import hashlib
import json
import posixpath
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urljoin

from bytefold import _core
from bytefold.engine.compiled import Engine
from bytefold.engine.compiler import compile_spec
from bytefold.errors import BytefoldError, BytefoldWarning, DownloadError, InputError, LoadError
from bytefold.formats import folder as finding
from bytefold.formats.published import ENCODINGS
from bytefold.playground import arguments, uploads
from bytefold.playground.api import Api
from bytefold.playground.quotes import TabledQuotes
from bytefold.playground.tokenizers import PREFERRED, Tokenizers
from bytefold.registry import hub
from bytefold.registry.loading import encoding_from
from bytefold.tokenizer import Tokenizer

#: Stores a file in the browser's cache for the next visit, or with None takes it out.
Keep = Callable[[str, bytes | None], None]


class _Lacks(BaseException):
    """The worker is to download `path`, and to ask again. No handler of errors may catch it."""

    def __init__(self, path: str, what: str) -> None:
        self.path, self.what = path, what


class _SiteTokenizers(Tokenizers):
    def __init__(self, settings: dict[str, Any], keep: Keep) -> None:
        self._hub, self._keep = settings["hub"], keep
        self._encodings = [
            name
            for name in PREFERRED
            if f"vocabularies/{ENCODINGS[name].files[0].name}" in settings["sizes"]
        ]
        #: The status and the content of each download, until its tokenizer is loaded.
        self.delivered: dict[str, tuple[int, bytes]] = {}
        self._unread: list[str] = []
        super().__init__([], None, self._encodings[0])

    def offered(self) -> dict[str, bool]:
        return dict.fromkeys([*self._encodings, *self._opened, *self._loaded], True)

    def _load(self, name: str) -> Tokenizer:
        self._unread = []
        try:
            tokenizer = super()._load(name)
        except Exception:
            self._forget_downloads()
            raise
        self._forget_downloads()
        return tokenizer

    def _forget_downloads(self) -> None:
        for path in self._unread:
            self.delivered.pop(path, None)

    def _fetched(self, path: str, what: str) -> bytes | None:
        """None if there is no such file."""
        if path not in self.delivered:
            raise _Lacks(path, what)
        self._unread.append(path)
        status, content = self.delivered[path]
        if status not in (200, 401, 403, 404):
            why = f"HTTP {status}" if status else "no answer"
            raise DownloadError(f"{what} could not be downloaded ({why}). Check the network")
        return content if status == 200 else None

    def _encoding(self, name: str) -> Tokenizer:
        if name not in self._encodings:
            raise LoadError(f"this site was built without {name}; choose another from the list")
        if image := self._fetched(f"compiled/{name}", name):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, name)).write_bytes(image)
                return Tokenizer(Engine(_core.Image.read(path), name))
        file = ENCODINGS[name].files[0]
        content = self._fetched(f"vocabularies/{file.name}", name) or b""
        if hashlib.sha256(content).hexdigest() != file.sha256:
            self._keep(f"vocabularies/{file.name}", None)
            raise DownloadError(f"this site's copy of {name} is damaged; tell its host")
        engine = compile_spec(encoding_from(name, content), name)
        self._keep(f"compiled/{name}", bytes(engine.image))
        return Tokenizer(engine)

    def _from_hub(self, address: hub.Address) -> Tokenizer:
        name, revision = str(address), quote(address.revision or "main", safe="")

        def fetched(path: str) -> bytes | None:
            return self._fetched(urljoin(self._hub, path), name)

        listing = fetched(f"api/models/{address.repository}/tree/{revision}?recursive=true")
        if listing is None:
            raise LoadError(f"{name} is not a public model on the Hugging Face Hub; check the name")
        sizes = {entry["path"]: entry.get("size", 0) for entry in json.loads(listing)}
        main = address.file or finding.main_file(sizes, name)
        if main.lower().endswith(".gguf"):
            raise LoadError(f"{name} is a GGUF model. Download it, and open the file here")
        finding.check_size(name, sizes.get(main, 0))
        is_old = posixpath.basename(main) in finding.NEED_COMPANIONS
        others = finding.COMPANIONS if is_old else () if address.file else finding.SETTINGS
        beside = (posixpath.join(posixpath.dirname(main), other) for other in others)
        files = {}
        for file in dict.fromkeys([main, *filter(sizes.__contains__, beside)]):
            content = fetched(f"{address.repository}/resolve/{revision}/{quote(file)}")
            if content is None:
                raise LoadError(
                    f"{address.repository} is gated, or has no {file}. "
                    "This page takes only public tokenizers; download it, and open the file here"
                )
            files[file] = content
        return uploads.tokenizer_of(files, name, address.file)


class Playground:
    def __init__(self, settings: str, keep: Keep) -> None:
        given = json.loads(settings)
        self._tokenizers = _SiteTokenizers(given, keep)
        self._api = Api(self._tokenizers, TabledQuotes(given["prices"]))
        warnings.simplefilter("ignore", BytefoldWarning)

    def deliver(self, path: str, status: int, content: Any = None) -> None:
        self._tokenizers.delivered[path] = status, content.to_bytes() if content else b""

    def call(self, path: str, body: Any) -> str:
        """The answer that the server would give, or what it `lacks`. `body` is a text, or
        JavaScript's bytes."""
        try:
            answer = self._answer(path, body.encode() if isinstance(body, str) else body.to_bytes())
        except _Lacks as lack:
            answer = {"lacks": lack.path, "what": lack.what}
        except BytefoldError as error:
            answer = {"error": str(error)}
        except ModuleNotFoundError:
            answer = {"error": "this needs the installed bytefold; the web page cannot do it"}
        except MemoryError:
            answer = {"error": "the playground is out of memory; try a shorter text"}
        return json.dumps(answer, separators=(",", ":"))

    def _answer(self, path: str, body: bytes) -> Any:
        name, _, query = path.partition("?")
        if len(body) > (most := arguments.largest_body(name)):
            raise InputError(arguments.too_large(most))
        if name == "read":
            options = dict(parse_qsl(query))
            return uploads.text_of(body, options.get("name"), options.get("encoding"))
        route = self._api.routes[name]
        return route(**arguments.parse(body, route))
