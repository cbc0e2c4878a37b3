"""The web application: who may ask, how much they may send, and which file or route answers."""

from __future__ import annotations

import asyncio
import contextlib
import io
import ipaddress
import json
import re
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Literal, TypeVar

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from bytefold.errors import BytefoldError
from bytefold.playground import arguments, uploads
from bytefold.playground.api import Api
from bytefold.playground.public import PublicTokenizers
from bytefold.playground.static_files import static_files
from bytefold.playground.tokenizers import Tokenizers

#: A larger body makes a long request. Those that wait may hold so much between them.
SHORT_BODY, ALL_LONG_BODIES = 128 << 10, 256 << 20
_SECONDS_TO_SEND = 120

_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors "
_LOCAL_PAGES = "'self' http://localhost:* http://127.0.0.1:*"
_HEADERS = {
    "Content-Security-Policy": _POLICY + "'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(shelf: Tokenizers, host: str) -> Starlette:
    """`host` is the address or the name that the server listens on."""
    if not is_loopback(host):
        shelf = PublicTokenizers(shelf)
    api, static, lanes, bodies = Api(shelf), static_files(), Lanes(), _Bodies()
    # A page that frames this one can steer a click. On loopback, a click can use the Hub token.
    framers = _LOCAL_PAGES if is_loopback(host) else "*"
    page_headers = _HEADERS | {"Content-Security-Policy": _POLICY + framers}

    async def answer(request: Request) -> Response:
        _check_sender(request, host)
        path = request.path_params["path"]
        if path in static and request.method != "POST":
            content, kind = static[path]
            return Response(content, headers=page_headers, media_type=kind)
        name = path[4:] if path.startswith("api/") else None
        if name != "read" and name not in api.routes:
            raise HTTPException(
                404, f"there is no such route; /api/ has {', '.join(api.routes)}, read"
            )
        if request.method != "POST":
            raise HTTPException(405, "send a POST request", {"Allow": "POST"})
        if name == "open":
            shelf.check_may_open()
        async with bodies.held(request, arguments.largest_body(name)) as body:
            if name == "read":
                return await lanes.run("file", partial(_read, body, **_file_options(request)))
            route = api.routes[name]
            if name == "open":
                return await lanes.run("load", partial(_call, route, body))
            if len(body) > SHORT_BODY:
                return await lanes.run("long", partial(_call, route, body))
            lane = _lane_for(name, arguments.parse(body, route), shelf)
            return await lanes.run(lane, partial(_call, route, body))

    expected = [HTTPException, BytefoldError, MemoryError]
    return Starlette(
        routes=[Route("/{path:path}", answer, methods=["GET", "POST"])],
        exception_handlers=dict.fromkeys([*expected, Exception], _refusal),
    )


def _lane_for(route: str, given: dict[str, Any], shelf: Tokenizers) -> Lane:
    if not all(map(shelf.has, given.get("tokenizers", [given.get("tokenizer")]))):
        return "load"
    if route == "chat":
        return "chat"
    return "steps" if route in ("explain", "train") else "keystroke"


def _call(route: Callable[..., Any], body: bytes) -> Response:
    return _json(route(**arguments.parse(body, route)))


def _file_options(request: Request) -> dict[str, Any]:
    return {key: request.query_params.get(key) for key in ("name", "encoding")}


def _read(body: bytes, name: str | None, encoding: str | None) -> Response:
    return _json(uploads.text_of(body, name, encoding))


def _check_sender(request: Request, own: str) -> None:
    """A page from elsewhere can point its own name at this machine, or send a form here."""
    host = request.headers.get("host", "").lower()
    if not _is_this_machine(re.sub(r":\d+$", "", host).strip("[]"), own):
        raise HTTPException(403, "this server does not go by that name; use the address it printed")
    if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise HTTPException(403, "only the playground's own page may send requests from a browser")


def _is_this_machine(name: str, own: str) -> bool:
    if name in ("localhost", own.lower()):
        return True
    try:
        # Nobody can point a bare address elsewhere, and a shared server may have several.
        return ipaddress.ip_address(name).is_loopback or not is_loopback(own)
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _Bodies:
    """Reads requests' bodies, and counts those in memory until they are answered."""

    def __init__(self) -> None:
        self._size = 0

    @contextlib.asynccontextmanager
    async def held(self, request: Request, most: int) -> AsyncIterator[bytes]:
        body = io.BytesIO()
        try:
            await asyncio.wait_for(self._receive(request, body, most), _SECONDS_TO_SEND)
            yield body.getvalue()
        except (ClientDisconnect, asyncio.TimeoutError):
            raise HTTPException(400, "the request was cut short") from None
        finally:
            self._size -= body.tell()

    async def _receive(self, request: Request, body: io.BytesIO, most: int) -> None:
        async for chunk in request.stream():
            self._size += body.write(chunk)
            if body.tell() > most:
                raise HTTPException(413, arguments.too_large(most))
            if body.tell() > SHORT_BODY and self._size > ALL_LONG_BODIES:
                raise HTTPException(503, "the playground is busy with long texts; try again soon")


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, **(error.headers or {}))
    if isinstance(error, BytefoldError):
        return _json({"error": str(error)}, 400)
    if isinstance(error, MemoryError):
        return _json({"error": "the playground is out of memory; try a shorter text"}, 503)
    return _json({"error": "this is a fault in bytefold; its terminal has the details"}, 500)


def _json(value: object, status: int = 200, **headers: str) -> Response:
    content = json.dumps(value, separators=(",", ":"))
    return Response(content, status, _HEADERS | headers, "application/json")


T = TypeVar("T")
Lane = Literal["keystroke", "steps", "chat", "long", "file", "load"]

# A long text or a document takes up to two hundred times its size in memory.
_THREADS: dict[Lane, int] = {"keystroke": 4, "steps": 2, "chat": 1, "long": 1, "file": 1, "load": 1}


class Lanes:
    def __init__(self) -> None:
        self._pools = {lane: ThreadPoolExecutor(count) for lane, count in _THREADS.items()}

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._pools[lane].submit(work))
