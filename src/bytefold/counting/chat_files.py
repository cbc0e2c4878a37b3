"""Reads the requests in people's files: one in JSON, a list of them, or one a line.

A long list, and a long file of lines, are read a request at a time.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from bytefold._util.arguments import OneOrMorePaths
from bytefold.chat import sharegpt
from bytefold.chat.reading import read
from bytefold.chat.request import Request
from bytefold.documents.listing import File, Skipped
from bytefold.documents.reader import TYPED, Document, Reader, Statistics, Unreadable
from bytefold.documents.source import Text, check_length, gap_at, lines_of, utf8
from bytefold.errors import InputError

#: The characters that tell how a file is laid out. A shorter file is parsed whole.
_HEAD = 4 << 20
_LINES_TRIED = 10
_LIST_START = re.compile(r"\s*\[\s*")
_AFTER_AN_ITEM = re.compile(r"\s*([,\]])\s*(?=\S)|\s*(\])\s*\Z")
_DECODER = json.JSONDecoder()

#: Each with its place. What is not JSON comes as an error.
_Values = Iterator[tuple[str, Any]]


class Record(NamedTuple):
    #: As in "line 7". The only request in a file has none.
    place: str
    #: Whether it has ShareGPT's form, and so is a whole conversation even if it ends unanswered.
    is_log: bool
    request: Request


def files_or_text(
    reader: Reader, paths: OneOrMorePaths | None, text: str | None
) -> list[File | Skipped]:
    return [
        File(each.path, 0, content=utf8(each.text)) if isinstance(each, Document) else each
        for each in reader.find(paths, text)
    ]


def read_requests(reader: Reader, file: File, statistics: Statistics) -> Iterator[Record]:
    """What is no request goes to `statistics`, and the rest go on."""
    # A typed text has no format or encoding to be found.
    typed = file.content if file.path == TYPED else None
    for text in reader.texts(file, statistics) if typed is None else [Text([typed.decode()])]:
        try:
            for place, value in values_in(iter(text.blocks)):
                place = ", ".join(filter(None, [text.place, place]))
                try:
                    if isinstance(value, InputError):
                        raise value
                    request = read(value)
                except InputError as error:
                    statistics.add_gap(gap_at(place, error))
                else:
                    yield Record(place, sharegpt.is_form_of(value), request)
        except Unreadable as error:
            statistics.add_gap(error.gap)
        except InputError as error:
            statistics.add_gap(gap_at(text.place, error))


def values_in(blocks: Iterator[str], is_a_line: bool = False) -> _Values:
    if is_a_line:
        return iter([("", _parsed("".join(blocks), in_line=True))])
    head = _at_least(_HEAD, blocks)
    if len(head) >= _HEAD:
        *starting_lines, _ = re.split("\r\n?|\n", head, maxsplit=_LINES_TRIED)
        if any(_is_whole_line(line) and not _is_message(_parsed(line)) for line in starting_lines):
            return _one_a_line(lines_of(chain([head], blocks)))
        if (start := _LIST_START.match(head)) and _starts_a_request(head, start.end()):
            return _items(head[start.end() :], blocks)
    return _of_whole("".join([head, *blocks]))


def _at_least(characters: int, blocks: Iterator[str]) -> str:
    taken = []
    while characters > 0 and (block := next(blocks, None)) is not None:
        taken.append(block)
        characters -= len(block)
    return "".join(taken)


def _of_whole(text: str) -> _Values:
    whole = _parsed(text)
    if not isinstance(whole, InputError):
        if isinstance(whole, list) and whole and not any(map(_is_message, whole)):
            yield from ((f"request {number}", each) for number, each in enumerate(whole, 1))
        else:
            yield "", [whole] if _is_message(whole) else whole
        return
    lines = [line for line in lines_of([text]) if line.strip()]
    if not any(map(_is_whole_line, lines[:_LINES_TRIED])):
        yield "", whole if lines else InputError("it is empty, so it holds no request")
    elif all(_is_message(_parsed(line)) for line in lines):
        yield "", list(map(_parsed, lines))
    else:
        yield from _one_a_line(lines_of([text]))


def _one_a_line(lines: Iterable[str]) -> _Values:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield f"line {number}", _parsed(line.rstrip("\r\n"), in_line=True)


def _items(text: str, blocks: Iterator[str]) -> _Values:
    """Of a list, whose opening bracket is read. It stops at the first fault."""
    number, at = 1, 0
    while True:
        try:
            value, end = _DECODER.raw_decode(text, at)
            after = _AFTER_AN_ITEM.match(text, end)
        except (ValueError, RecursionError):
            after = None
        if after:
            yield f"request {number}", value
            number, at = number + 1, after.end()
            if after[1] != ",":
                break
        # What is held doubles, so that a long item takes few tries.
        elif more := _at_least(max(len(text) - at, 1), blocks):
            check_length(len(text) - at, "request")
            text, at = text[at:] + more, 0
        else:
            raise InputError(f"request {number}: not valid JSON, so nothing from here on is read")
    if text[at:] or any(block.strip() for block in blocks):
        raise InputError("what follows its list of requests is not read")


def _starts_a_request(text: str, at: int) -> bool:
    try:
        return not _is_message(_DECODER.raw_decode(text, at)[0])
    except (ValueError, RecursionError):
        return False


def _is_whole_line(line: str) -> bool:
    return line.startswith(("[", "{")) and not isinstance(_parsed(line), InputError)


def _is_message(value: object) -> bool:
    has_role = isinstance(value, dict) and bool(value.keys() & {"role", "content"})
    return has_role or sharegpt.is_turn(value)


def _parsed(text: str, in_line: bool = False) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if not in_line else ""
        problem = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
    except (ValueError, RecursionError):
        problem = "it is nested too deeply, or has too long a number"
    return InputError(f"not valid JSON: {problem}")
