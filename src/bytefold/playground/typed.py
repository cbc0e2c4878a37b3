"""What people type or paste into the page: a corpus, a conversation, or an address on the Hub."""

from __future__ import annotations

import json
import re
from itertools import pairwise
from typing import Any

from bytefold.analysis.explain.training import parse_counts
from bytefold.errors import InputError

_ROLE = re.compile(r"^(system|developer|user|assistant|tool): ?", re.I | re.M | re.A)
_HUB_PAGE = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)"
    r"(?:/tree/([^/?#]+)|/(?:blob|resolve|raw)/([^/?#]+)/([^?#]+))?/?(?:[?#].*)?"
)


def corpus_kind(corpus: str) -> str | None:
    """Counts with a slip in them are still counts, so that the slip is reported.

    >>> [corpus_kind(each) for each in ("ev 3, de 2", "ev 3 de 2", "In 1984, it rained.", " ")]
    ['counts', 'counts', 'text', None]
    """
    try:
        return "counts" if parse_counts(corpus) else None
    except InputError:
        are_numbers = [word.isdigit() for word in re.findall(r"[^\s,;:=.]+", corpus)]
        pairs = sum(second and not first for first, second in pairwise(are_numbers))
        return "counts" if 3 * pairs > len(are_numbers) else "text"


def conversation(written: str) -> Any:
    r"""JSON, or messages that each start a line with their role. Text before any is the user's.

    >>> conversation("Hi\n\nAssistant: Hello.")
    [{'role': 'user', 'content': 'Hi'}, {'role': 'assistant', 'content': 'Hello.'}]
    """
    if re.match(r"""\s*(\[\s*)?\{\s*["']""", written):
        try:
            return json.loads(written)
        except (ValueError, RecursionError) as error:
            raise InputError(f"this starts as JSON, but is not valid: {error}") from None
    first, *rest = _ROLE.split(written)
    turns = ["user", first, *rest] if first.strip() else rest
    if not turns:
        raise InputError('there is no message yet; write one as in "user: Hello"')
    return [
        {"role": role.lower(), "content": content.strip("\r\n")}
        for role, content in zip(turns[::2], turns[1::2], strict=True)
    ]


def stray_speakers(written: str) -> list[str]:
    r"""A note on lines that look like the start of a message, and are not.

    >>> stray_speakers("user: Hi\nAI: Hello")[0][:30], stray_speakers("user: Hi\ntool: 1")
    ('A line that starts with "AI:" ', [])
    """
    starts = re.findall(r"(?m)^[ \t]*[^\W\d]\w{0,14}:(?= )", written)
    return [
        f'A line that starts with "{start}" is part of the message before it. '
        "To start a message, begin the line with system:, user: or assistant:"
        for start in starts
        if not _ROLE.match(start)
    ][:1]


def tokenizer_name(written: str) -> str:
    """The Hub id, if this is the address of a page on the Hub. Any other name stays as it is.

    >>> tokenizer_name("https://huggingface.co/google-t5/t5-small/blob/v1/spiece.model?x=1")
    'google-t5/t5-small@v1:spiece.model'
    """
    if not (found := _HUB_PAGE.fullmatch(written)):
        return written
    repository, revision, file = found[1], found[2] or found[3], found[4]
    at = "" if revision in (None, "main") else f"@{revision}"
    return repository + at + (f":{file}" if file else "")
