"""As much of the protobuf wire format as a SentencePiece model needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from bytefold.formats.parsing import Malformed

#: The wire types.
INTEGER, BYTES, FLOAT = 0, 2, 5
_SIZES = {1: 8, FLOAT: 4}


def fields(content: bytes, types: Mapping[int, int]) -> Iterator[tuple[int, Any]]:
    """The number, and the integer or the bytes, of each field that `types` has a wire type for."""
    at = 0

    def integer() -> int:
        nonlocal at
        value = 0
        for shift, byte in enumerate(content[at : at + 10]):
            value |= (byte & 0x7F) << 7 * shift
            if byte < 0x80:
                at += shift + 1
                return value
        raise Malformed("it ends in the middle of a number")

    while at < len(content):
        number, wire_type = divmod(integer(), 8)
        if types.get(number, wire_type) != wire_type:
            raise Malformed("a field has the wrong type")
        if wire_type == INTEGER:
            value: int | bytes = integer() % 2**64
        else:
            size = integer() if wire_type == BYTES else _SIZES.get(wire_type)
            if size is None or at + size > len(content):
                raise Malformed("it ends in the middle of a field")
            value, at = content[at : at + size], at + size
        if number in types:
            yield number, value
