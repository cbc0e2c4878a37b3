"""A slice's conversations, in any form that `encode_chat` takes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from xxhash import xxh3_128

from bytefold.chat import sharegpt
from bytefold.chat.reading import read
from bytefold.chat.request import Request, parsed
from bytefold.counting.chat_files import values_in
from bytefold.documents.options import WHOLE
from bytefold.documents.reader import Reader, Slice, Statistics, Unreadable, texts_of
from bytefold.documents.source import Gap, Text, gap_at, quoted
from bytefold.errors import InputError


class Conversation(NamedTuple):
    record: Any
    #: Its messages, spelled the same whatever form they came in.
    content: bytes
    place: str


class Conversations:
    """Goes through a slice once, as `inputs.Texts` does. With `field`, that has the messages."""

    is_one_text = False

    def __init__(self, reader: Reader, slice: Slice, field: str | None) -> None:
        self._reader, self._slice, self._field = reader, slice, field
        self._hash, self.statistics = xxh3_128(), Statistics()

    @property
    def checksum(self) -> str:
        return self._hash.hexdigest()

    def __iter__(self) -> Iterator[Conversation | Gap]:
        try:
            for part in self._reader.parts(self._slice, self.statistics):
                if not isinstance(part, Gap):
                    for text in texts_of(part):
                        yield from self._in_text(text)
                elif part.failed:
                    yield part
                else:
                    self.statistics.notes.append(part.reason)
        except Unreadable as error:
            if error.skipped.failed:
                raise
            self.statistics.notes.append(f"{error.skipped.reason}, so it is skipped")

    def _in_text(self, text: Text) -> Iterator[Conversation | Gap]:
        start, rest = [], iter(text.blocks)
        for block in rest:
            start.append(block)
            if block.strip():
                break
        else:
            self.statistics.empty_records += 1
            return
        for inner, value in values_in(chain(start, rest), is_a_line=bool(text.place)):
            place = ", ".join(filter(None, [text.place, inner]))
            try:
                if isinstance(value, InputError):
                    raise value
                request = read(record := self._record(value))
                _check_roles(request)
            except InputError as error:
                yield gap_at(place, error)
                continue
            self._hash.update(json.dumps(record, sort_keys=True).encode())
            messages = [(each.fields["role"], each.parts, each.calls) for each in request.messages]
            yield Conversation(record, json.dumps(messages, sort_keys=True).encode(), place)

    def _record(self, value: Any) -> Any:
        """Data sets often keep their tools, or their messages, as JSON in a string."""
        if not isinstance(value, dict):
            return value
        # Of a table, the reader has taken that column already.
        if self._field is not None and self.statistics.selected in (None, WHOLE):
            beside = {key: value[key] for key in ("system", "tools") if key in value}
            value = beside | {"messages": _at(value, self._field)}
        keys = [
            key for key in ("messages", "conversations", "tools") if isinstance(value.get(key), str)
        ]
        return value | {key: parsed(value[key]) or None for key in keys}


def _at(value: Any, field: str) -> Any:
    """Dots lead into objects."""
    for key in [field] if field in value else field.split("."):
        if not isinstance(value, dict) or key not in value:
            has = f"; it has {quoted(value)}" if isinstance(value, dict) else ""
            raise InputError(f"no field {field!r}{has}")
        value = value[key]
    return value


def _check_roles(request: Request) -> None:
    """A template would spell out a role such as "human", and the model would learn that."""
    for role in (str(message.fields["role"]) for message in request.messages):
        usual = sharegpt.ROLES.get(role.strip().lower())
        if usual in ("user", "assistant", "system") and role != usual:
            raise InputError(f'the role {role!r} would be written out as it is; make it "{usual}"')
