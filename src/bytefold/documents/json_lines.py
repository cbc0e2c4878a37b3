"""JSON Lines; and JSON that is an array of records, or records on several lines each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain

from bytefold.documents import fields
from bytefold.documents.source import LONGEST, Gap, Parts, Source, check_length, lines_of

# Numbers stay as they are written.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
BLANK = " \t\r\n\ufeff\x1e\x1a"
_BETWEEN = re.compile(f"[{BLANK},]*")
_NOT_LINES = re.compile(rf"[{BLANK}]*(\[|\{{[ \t]*[\r\n])")
_FIRST_RECORD = re.compile(rf"[{BLANK}]*\[?\s*\{{")
_KEY = re.compile(r'[\s,]*"((?:[^"\\]|\\.)*)"\s*:\s*')
#: A fault this near the end of what has been read may be half of an escape or a word.
_NEAR = 16


def read(source: Source) -> Parts:
    rest = source.text()
    blocks = chain([first := next(rest, "")], rest)
    records = _lines(blocks) if has_lines(first) else _values(blocks)
    return fields.read_field(source, records)


def has_lines(start: str) -> bool:
    """Whether JSON that starts so has a record on each line."""
    return not _NOT_LINES.match(start)


def starts_with_field(head: bytes, name: str) -> bool:
    """Whether the first record has such a text. `head` may end in the middle of it.

    >>> starts_with_field(b'{"id": [1], "text": "It ra', "text")
    True
    >>> starts_with_field(b'{"meta": {"text": "a"}}', "text")
    False
    """
    text = head.decode(errors="replace")
    if not (opening := _FIRST_RECORD.match(text)):
        return False
    at = opening.end()
    while key := _KEY.match(text, at):
        if key[1] == name:
            return text.startswith(('"', "null"), key.end())
        try:
            _, at = DECODER.raw_decode(text, key.end())
        except (ValueError, RecursionError):
            break
    return False


def _lines(blocks: Iterator[str]) -> fields.Records:
    for number, line in enumerate(lines_of(blocks), 1):
        if bare := line.strip(BLANK):
            try:
                yield f"line {number}", DECODER.decode(bare)
            except (ValueError, RecursionError) as error:
                yield _bad(number, error)


def _values(blocks: Iterator[str]) -> fields.Records:
    """One at a time, since an array may be larger than memory. It stops at the first fault."""
    text, at, lines, count, is_in_an_array = "", 0, 0, 0, False

    def read_on() -> bool:
        """It doubles what is held, so that a long record takes few tries."""
        nonlocal text, at, lines
        held, more, size = len(text) - at, [], 0
        check_length(held, "record")
        for block in blocks:
            more.append(block)
            if (size := size + len(block)) > min(held, LONGEST - held):
                break
        if size:
            text, at, lines = "".join([text[at:], *more]), 0, lines + text.count("\n", 0, at)
        return bool(size)

    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        if at == len(text):
            if not read_on():
                break
        elif text[at] == "[]"[is_in_an_array]:
            at, is_in_an_array = at + 1, not is_in_an_array
        else:
            try:
                record, at = DECODER.raw_decode(text, at)
            except (json.JSONDecodeError, RecursionError) as error:
                if _may_go_on(error) and read_on():
                    continue
                line = getattr(error, "lineno", text.count("\n", 0, at) + 1)
                yield _bad(lines + line, error, ", since nothing after it is read")
                return
            count += 1
            yield f"record {count}", record
    if is_in_an_array:
        yield Gap(f"its array is cut short after record {count}; get a new copy")


def _may_go_on(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or error.pos > len(error.doc) - _NEAR
    )


def _bad(line: int, error: Exception, rest: str = "") -> Gap:
    return Gap(f"line {line} {fault(error)}{rest}")


def fault(error: Exception) -> str:
    why = getattr(error, "msg", "nested too deeply").removesuffix(" at").removesuffix(" starting")
    return f"is not valid JSON ({why.lower()}); mend it or take it out"
