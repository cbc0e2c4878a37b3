"""Counts the requests in people's files: one in JSON, a list of them, or one a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bytefold.chat.counting import ChatCounter
from bytefold.chat.reading import read
from bytefold.chat.records import ChatCount
from bytefold.documents.reading import Document, Skipped
from bytefold.errors import InputError


class Counted(NamedTuple):
    path: str
    #: As in "line 7". The only request in a file has none.
    place: str
    #: Without its ids, which for a large file would fill the memory.
    result: ChatCount


def count_requests(
    counter: ChatCounter, documents: Iterable[Document | Skipped]
) -> Iterator[Counted | Skipped]:
    """A bad request is a `Skipped`, and the rest go on. A model or vendor that fails raises."""
    for document in documents:
        if isinstance(document, Skipped):
            yield document
            continue
        for place, value in _requests(document.text):
            place = ", ".join(filter(None, [document.place, place]))
            try:
                if isinstance(value, InputError):
                    raise value
                counted = counter.count(read(value))
                yield Counted(document.path, place, counted._replace(ids=None))
            except InputError as error:
                yield Skipped(document.path, f"{place}: {error}".removeprefix(": "), failed=True)


def _requests(text: str) -> Iterator[tuple[str, Any]]:
    """Each with its place. What is not JSON comes as an error."""
    whole = _parsed(text)
    if not isinstance(whole, InputError):
        if isinstance(whole, list) and whole and not any(map(_is_message, whole)):
            yield from ((f"request {number}", each) for number, each in enumerate(whole, 1))
        else:
            yield "", [whole] if _is_message(whole) else whole
        return
    # Not splitlines: JSON may hold U+2028 and the like as they are.
    numbered = enumerate(re.split("\r\n?|\n", text), 1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    if not any(_is_whole_line(line) for _, line in lines[:10]):
        yield "", whole if lines else InputError("it is empty, so it holds no request")
    elif all(_is_message(_parsed(line)) for _, line in lines):
        yield "", [_parsed(line) for _, line in lines]
    else:
        yield from ((f"line {number}", _parsed(line, in_line=True)) for number, line in lines)


def _is_whole_line(line: str) -> bool:
    return line[0] in "[{" and not isinstance(_parsed(line), InputError)


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"role", "content"})


def _parsed(text: str, in_line: bool = False) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * (not in_line)
        problem = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
    except (ValueError, RecursionError):
        problem = "it is nested too deeply, or has too long a number"
    return InputError(f"not valid JSON: {problem}")
