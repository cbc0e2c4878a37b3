"""JSON Lines; and JSON that is an array of records, or records on several lines each."""

from __future__ import annotations

import codecs
import json
import re
from array import array
from collections.abc import Iterator
from itertools import chain

from bytefold import _core
from bytefold.documents import chats
from bytefold.documents.fields import EACH, fields_of, text_of
from bytefold.documents.options import WHOLE
from bytefold.documents.source import (
    BLOCK,
    LONGEST,
    RECORDS_BLOCK,
    Gap,
    Parts,
    Records,
    Source,
    Text,
    check_length,
    lines_of,
    utf8,
)
from bytefold.errors import InputError

# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
BLANK = " \t\r\n\ufeff\x1e\x1a"
_BETWEEN = re.compile(f"[{BLANK},]*")
_NOT_LINES = re.compile(rf"[{BLANK}]*(\[|\{{[ \t]*[\r\n])")
# A comment or a Markdown fence above the records is a bad line, and does not make them plain text.
_FIRST_RECORD = re.compile(rf"[{BLANK}]*(?:(?://|#|```).*\n\s*)*\[?\s*\{{")
_NEXT_RECORD = re.compile(r"\s*\}[\s,]*\{")
_RECORDS_SEARCHED = 20
_KEY = re.compile(r'[\s,]*"((?:[^"\\]|\\.)*)"\s*:\s*')
_OTHER_BYTES = re.compile(rb"\0|\r[^\n]|^\xff\xfe|^\xfe\xff")
_NOT_UTF8 = 'is not valid UTF-8; mend it, or name the file\'s encoding, as in `encoding="cp1252"`'
#: A fault this near the end of what has been read may be half of an escape or a word.
_NEAR = 16
#: After an unusual line, so many bytes are read without the core, in case more follow.
_IN_PYTHON = 1 << 14


def read(source: Source) -> Parts:
    name = str(source.selected)
    if can_slice(source):
        blocks = _blocks(source)
    else:
        rest = source.text()
        text = chain([first := next(rest, "")], rest)
        if _NOT_LINES.match(first):
            for each in _values(text):
                if isinstance(each, Gap):
                    yield each
                elif source.refuses_chats and chats.is_one(each[1]):
                    yield Gap(f"{each[0]}: {chats.REFUSAL}")
                else:
                    yield from fields_of(*each, name, source.note)
            return
        blocks = map(utf8, lines_of(text))
    for block in blocks:
        yield from _parse(source, block, name)


def can_slice(source: Source) -> bool:
    """Whether it is UTF-8 with an LF after each record, so that reading can start anywhere."""
    lines = [line for line in source.head.split(b"\n")[:-1] if not line.isascii()]
    return (
        codecs.lookup(source.reading.encoding or "utf-8").name == "utf-8"
        and EACH not in str(source.selected)  # An item's place has its line in the whole file.
        and not _OTHER_BYTES.search(source.head)
        and not _NOT_LINES.match(source.head.decode(errors="replace"))
        and (not lines or any(line.decode(errors="ignore").encode() == line for line in lines))
    )


def has_field(text: str, name: str) -> bool | None:
    """Whether one of the first records has such a text. `None` means that `text` ends too soon.

    >>> has_field('{"id": [1], "text": "It ra', "text"), has_field('{"id": [1', "text")
    (True, None)
    >>> has_field('{"meta": {"text": "a"}}', "text"), has_field('[{}, {"text": "a"}]', "text")
    (False, True)
    """
    opening = _FIRST_RECORD.match(text)
    for number in range(_RECORDS_SEARCHED):
        if not opening:
            break
        at = opening.end()
        while key := _KEY.match(text, at):
            if key[1] == name:
                return text.startswith(('"', "null"), key.end())
            try:
                _, at = _DECODER.raw_decode(text, key.end())
            except (ValueError, RecursionError):
                return False if number else None
        if not number and not text[at:].lstrip().startswith("}"):
            return None
        opening = _NEXT_RECORD.match(text, at)
    return False


def _blocks(source: Source) -> Iterator[bytes]:
    """Whole lines: those that start in the slice."""
    file, head, left = source.file, source.head, float("inf")
    if source.end is not None:
        file.seek(max(source.start - 1, 0))
        if source.start:
            file.readline(source.end - source.start + 1)
        head, left = b"", source.end - file.tell()
    held, size = [head], len(head)
    # Blocks end where a line does, so the last may need some bytes beyond the slice.
    while left > 0 and (chunk := file.read(int(min(RECORDS_BLOCK, max(left - size, BLOCK))))):
        end = chunk.rfind(b"\n") + 1
        if size + len(chunk) >= left:
            end = chunk.find(b"\n", max(int(left) - size - 1, 0)) + 1 or end
        if end:
            yield b"".join([*held, memoryview(chunk)[:end]])
            held, size, left = [], 0, left - size - end
        held.append(chunk[end:])
        check_length(size := size + len(held[-1]), "line")
    if left > 0 and size:
        yield b"".join(held)


def _parse(source: Source, block: bytes, name: str) -> Parts:
    """The core takes the lines that have nothing unusual. It tries again a little after each."""
    done, unusual_keys = 0, chats.KEYS if source.refuses_chats else ()
    while done < len(block):
        data, offsets, end = _core.json_field(block, done, name, unusual_keys)
        if end > done:
            records = Records(data, array("q", offsets), "line", source.lines + 1)
            source.lines += len(records.offsets) - 1
            yield records
        done = block.find(b"\n", end + _IN_PYTHON) + 1 or len(block)
        yield from _parse_in_python(source, block[end:done], name)


def _parse_in_python(source: Source, block: bytes, name: str) -> Parts:
    for line in block.splitlines():
        source.lines += 1
        try:
            if not (bare := line.decode().strip(BLANK)):
                continue
            if name == WHOLE:
                yield Text([bare], f"line {source.lines}")
                continue
            record, place = _DECODER.decode(bare), f"line {source.lines}"
            if source.refuses_chats and chats.is_one(record):
                yield Gap(chats.REFUSAL, line=source.lines)
            elif EACH in name:
                yield from fields_of(place, record, name, source.note)
            else:
                yield Text([text_of(record, name, source.note)], place)
        except UnicodeDecodeError:
            yield Gap(_NOT_UTF8, line=source.lines)
        except InputError as error:
            yield Gap(str(error), line=source.lines)
        except (ValueError, RecursionError) as error:
            yield Gap(_fault(error), line=source.lines)


def _values(blocks: Iterator[str]) -> Iterator[tuple[str, object] | Gap]:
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
                record, at = _DECODER.raw_decode(text, at)
            except (json.JSONDecodeError, RecursionError) as error:
                if _may_go_on(error) and read_on():
                    continue
                line = getattr(error, "lineno", text.count("\n", 0, at) + 1)
                yield Gap(f"{_fault(error)}, since nothing after it is read", line=lines + line)
                return
            count += 1
            yield f"record {count}", record
    if is_in_an_array:
        yield Gap(f"its array is cut short after record {count}; get a new copy")


def _may_go_on(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or error.pos > len(error.doc) - _NEAR
    )


def _fault(error: Exception) -> str:
    why = getattr(error, "msg", "nested too deeply").removesuffix(" at").removesuffix(" starting")
    return f"is not valid JSON ({why.lower()}); mend it or take it out"
