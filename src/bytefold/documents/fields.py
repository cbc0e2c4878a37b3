"""The text of one field in a record, which may be a conversation's messages."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from bytefold.documents.source import Gap, Text, quoted
from bytefold.errors import InputError

#: Where a part of a message's content has its text. A tool's result has content of its own.
_IN_A_PART = ("text", "content", "thinking", "refusal")

#: After a list's name in a field, it makes each item a record.
EACH = "[]"
#: More texts than this in one record are seldom a conversation.
_MANY = 50

Note = Callable[[str], object]


def fields_of(place: str, record: object, name: str, note: Note) -> Iterator[Text | Gap]:
    """The record's text; or, as in "tickets[].text", a text for each item of one of its lists."""
    if not isinstance(items := _list_in(record, name), list):
        try:
            yield Text([text_of(record, name, note)], place)
        except InputError as error:
            yield Gap(f"{place}: {error}")
        return
    inner = name.partition(EACH)[2].removeprefix(".")
    for number, item in enumerate(items, 1):
        yield from fields_of(f"{place}, item {number}", item, inner, note)


def _list_in(record: object, name: str) -> object:
    if EACH not in name:
        return None
    for key in name.partition(EACH)[0].split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def text_of(record: object, name: str, note: Note = lambda _: None) -> str:
    """Dots lead into objects. A list's texts come one a line.

    >>> parts = [{"type": "text", "text": "Hello"}, {"type": "image_url"}]
    >>> text_of({"messages": [{"content": "Hi"}, {}, {"content": parts}]}, "messages.content")
    'Hi\\nHello'
    """
    if isinstance(record, dict) and isinstance(text := record.get(name), str):
        return text
    walk = _Walk()
    try:
        texts = list(walk.texts(record, name))
    except RecursionError:
        raise InputError(f"field {name!r} is nested too deeply") from None
    except UnicodeDecodeError:
        raise InputError(f"field {name!r} holds bytes that are not UTF-8 text") from None
    if walk.objects and not texts:
        raise InputError(
            f"field {name!r} is an object; add a dot and one of {quoted(walk.objects)}"
        )
    if walk.is_missing and not walk.is_found:
        raise InputError(f"no field {name!r}; {_what_it_has(record, name)}")
    if len(texts) > _MANY and "." in name:
        each = name.replace(".", f"{EACH}.", 1)
        note(f'a list\'s texts are joined into one; to read each apart, pass `field="{each}"`')
    for kind in [*walk.left_out, *(["objects"] if walk.objects else [])]:
        note(f"beside the text of field {name!r}, its {kind} are not read")
    return "\n".join(texts)


def _what_it_has(record: object, name: str) -> str:
    fields = record if isinstance(record, dict) else {}
    for key, items in fields.items():
        if isinstance(items, list) and items and isinstance(items[0], dict) and name in items[0]:
            return f'for each item of {key!r:.60}, pass `field="{key[:60]}{EACH}.{name}"`'
    return f"it has {quoted(fields)}"


class _Walk:
    """Some of a list's items may lack the field, as a message that only calls a tool does."""

    def __init__(self) -> None:
        self.is_found = self.is_missing = False
        #: The keys of an object that stands where text should, and the kinds of other content.
        self.objects: list[object] = []
        self.left_out: dict[str, None] = {}

    def texts(self, value: object, path: str, is_content: bool = False) -> Iterator[str]:
        if isinstance(value, list):
            for item in value:
                yield from self.texts(item, path, is_content)
        elif isinstance(value, dict):
            yield from self._in_object(value, path, is_content)
        elif value is None or (isinstance(value, float) and math.isnan(value)):  # As in pandas.
            self.is_found |= not path
        elif path and not (is_content and path == "text"):
            self.is_missing = True
        else:
            # Content that is a string stands for one part of text.
            self.is_found = True
            if isinstance(value, bytes):
                yield value.decode()
            else:
                yield str(value).lower() if isinstance(value, bool) else str(value)

    def _in_object(self, value: dict[str, object], path: str, is_content: bool) -> Iterator[str]:
        key, _, rest = (path, "", "") if path in value else path.partition(".")
        if key == "content" and (value.get("tool_calls") or value.get("function_call")):
            self.is_found, self.left_out["tool calls"] = True, None
        if not path and is_content:
            key = next((key for key in _IN_A_PART if value.get(key) is not None), "")
        if key and key in value:
            yield from self.texts(value[key], rest, key in ("content", "parts"))
        elif is_content and isinstance(kind := value.get("type"), str) and path in ("", "text"):
            self.is_found, self.left_out[f"{kind[:40]!r} parts"] = True, None
        elif path:
            self.is_missing = True
        else:
            self.objects = self.objects or list(value) or [""]
