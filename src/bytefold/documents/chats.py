"""Tells conversations from other records, so that they are not read as plain text unasked."""

from __future__ import annotations

import re

from bytefold.documents.decoding import HEAD

#: Where a record keeps its messages.
KEYS = ("messages", "conversations", "conversation")
UNASKED = "it looks like a chat; pass `chat=True`"
#: For a record, which may have other fields.
REFUSAL = f"{UNASKED}, or name the field to read as text with `field=`"

_BLANK = rb"(?:\xef\xbb\xbf)?\s*"
#: A list whose first object has a speaker, perhaps after a few plain fields.
_MESSAGES = rb'\[\s*\{(?:\s*"\w+"\s*:\s*(?:"(?:[^"\\]|\\.)*"|\w+)\s*,){0,4}\s*"(?:role|from)"\s*:'
_JSON = re.compile(_BLANK + rb"[\[{]")
_IN_JSON = re.compile(
    rb'(?:\A%b|\n|"(?:%b)"\s*:\s*)%b' % (_BLANK, "|".join(KEYS).encode(), _MESSAGES)
)
_LINE = re.compile(_BLANK + rb'\{[ \t]*"(?!role"|content"|from"|value")[^\r\n]*(?:\}[ \t\r]*\n|\Z)')


def is_one(record: object) -> bool:
    """Whether a record is a conversation, or a message of one.

    >>> is_one({"text": "Hi", "messages": [{"role": "user"}]}), is_one({"messages": ["Hi"]})
    (True, False)
    """
    if isinstance(record, dict) and record.keys() >= {"role", "content"} and "text" not in record:
        return True
    lists = map(record.get, KEYS) if isinstance(record, dict) else [record]
    firsts = (each[0] for each in lists if isinstance(each, list) and each)
    return any(isinstance(first, dict) and first.keys() & {"role", "from"} for first in firsts)


def starts_with_one(head: bytes) -> bool:
    """Whether a file is JSON, with a conversation near its start."""
    return bool(_JSON.match(head) and _IN_JSON.search(head, 0, HEAD))


def has_one_a_line(head: bytes) -> bool:
    """Whether a file of conversations starts with a record that has a line to itself."""
    return bool(_LINE.match(head))
