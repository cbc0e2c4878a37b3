"""From a request's body to a route's arguments, checked against the route's own annotations."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from bytefold._text import without_surrogates
from bytefold.errors import InputError, did_you_mean

_IN_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
LARGEST_BODY = 8 << 20
LARGEST_FILE = 32 << 20
#: Its files are in base64. The largest that is published has about 35 MB.
LARGEST_TOKENIZER = 64 << 20


def largest_body(route: str | None) -> int:
    return {"read": LARGEST_FILE, "open": LARGEST_TOKENIZER}.get(route or "", LARGEST_BODY)


def too_large(most: int) -> str:
    return (
        f"this is over the playground's limit of {most >> 20} MB. "
        "Send a part of it; `bytefold count` takes any size."
    )


def parse(body: bytes, route: Callable[..., Any]) -> dict[str, Any]:
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InputError('the body must be a JSON object in UTF-8, as in {"text": "hello"}')
    # A key that is null counts as left out.
    given = {key: value for key, value in given.items() if value is not None}
    parameters, hints = inspect.signature(route).parameters, get_type_hints(route)
    for key, value in given.items():
        if key not in parameters:
            near = did_you_mean(key[:40], list(parameters))
            raise InputError(f"this route has no key {key[:40]!r}.{near}")
        kinds = _alternatives(hints[key])
        if not any(_fits(value, kind) for kind in kinds):
            raise InputError(f"{key} must be {' or '.join(map(_in_words, kinds))}")
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in given:
            raise InputError(f"this route needs the key {key!r}")
    return {key: _mended(value) for key, value in given.items()}


def _alternatives(hint: Any) -> list[Any]:
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    return [kind for kind in kinds if kind is not type(None)]


def _fits(value: object, kind: Any) -> bool:
    if get_origin(kind) is list:
        return isinstance(value, list) and set(map(type, value)) <= set(get_args(kind))
    return type(value) is kind or (kind is float and type(value) is int and abs(value) < 1e300)


def _in_words(kind: Any) -> str:
    return _IN_WORDS.get(kind) or f"a list, each item {_IN_WORDS[get_args(kind)[0]]}"


def _mended(value: Any) -> Any:
    """JavaScript's strings can hold half a surrogate pair. To a tokenizer, that is U+FFFD."""
    if isinstance(value, str) and not value.isascii():
        return without_surrogates(value)
    return list(map(_mended, value)) if isinstance(value, list) else value
