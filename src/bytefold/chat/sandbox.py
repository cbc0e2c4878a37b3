"""Renders a template that nobody has vouched for, within limits."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from bytefold.chat import sandbox_worker
from bytefold.errors import InputError, LoadError
from bytefold.isolation.worker import Stopped, Worker

# Each limit has a part that grows with the request, by the character.
_SECONDS, _SECONDS_EACH = 5.0, 2e-6
_BYTES, _BYTES_EACH = 512 << 20, 64
_CHARACTERS, _CHARACTERS_EACH = 1 << 20, 16

_worker = Worker(sandbox_worker)


class Refused(InputError):
    """The template raised an error, perhaps only for this request."""


def render(template: str, variables: Mapping[str, Any], model: str) -> str:
    size = len(json.dumps(variables))
    characters = _CHARACTERS + _CHARACTERS_EACH * size
    try:
        reply: dict[str, str] = _worker.ask(
            {"template": template, "variables": variables, "characters": characters},
            seconds=_SECONDS + _SECONDS_EACH * size,
            memory=_BYTES + _BYTES_EACH * size,
        )
    except Stopped as stopped:
        reply = {"limit": str(stopped)}
    if "limit" in reply:
        raise LoadError(
            f"the chat template of {model} was stopped: it {reply['limit']}. "
            "Check where it came from."
        )
    if "error" in reply:
        raise Refused(f"the chat template of {model} failed on this request: {reply['error']}")
    return reply["text"]
