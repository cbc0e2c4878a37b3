"""Looks tokens up by id or by text."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from bytefold.engine.stages import to_alphabet
from bytefold.errors import InputError
from bytefold.tokenizer import Tokenizer, engine_of

# A list, or a batch of them, perhaps in the call that makes an array or a tensor of it.
_LIST = r"(?:[\w.]+\(\s*)?\[(?:\s*\[)?(?P<ids>[^][]*)\](?P<more>[\s,]*\[)?"
_PRINTED = re.compile(rf"(?=[\w.]+\(|\[\s*\[){_LIST}(?(more)|[^[]*\Z)")
_INPUT_IDS = re.compile(rf"""["']input_ids["']\s*:\s*{_LIST}""")


class Entry(NamedTuple):
    id: int
    #: As the vocabulary spells it: raw bytes for a byte-level model, and `##ing` for BERT.
    token: bytes
    #: "ordinary", "added" or "special".
    kind: str


def entries(tokenizer: Tokenizer) -> list[Entry]:
    engine = engine_of(tokenizer)
    added = [
        Entry(token.id, token.text.encode(), "special" if token.special else "added")
        for token in engine.added_tokens
    ]
    taken = {entry.id for entry in added}
    own = [Entry(id, token, "ordinary") for id, token in engine.encoder.tokens().items()]
    return sorted(
        [entry for entry in own if entry.id not in taken] + added, key=lambda entry: entry.id
    )


def with_text(tokenizer: Tokenizer, text: str, whole: bool = True) -> list[Entry]:
    """Text is taken as the vocabulary spells it, or as it reads: `Ġthe`, `▁the` or ` the`."""
    wanted = text.encode()

    def spellings(entry: Entry) -> list[bytes]:
        is_raw = engine_of(tokenizer).byte_level and entry.kind == "ordinary"
        other = (
            to_alphabet(entry.token).encode()
            if is_raw
            else engine_of(tokenizer).decode_table[entry.id]
        )
        return [entry.token, other]

    def fits(spelling: bytes) -> bool:
        return spelling == wanted if whole else wanted in spelling

    return [entry for entry in entries(tokenizer) if any(map(fits, spellings(entry)))]


def parse_ids(written: str, tokenizer: Tokenizer) -> list[int]:
    """Takes numbers, the JSON of `encode`, or one sequence as Python prints it."""
    written = written.strip()
    if printed := _PRINTED.match(written) or _INPUT_IDS.search(written):
        if printed["more"]:
            raise InputError("these are several sequences of ids; give one at a time")
        written = printed["ids"]
    elif written.startswith("{"):
        try:
            encoded = json.loads(written)
            written, made_by = str(encoded["ids"]), encoded.get("tokenizer", tokenizer.name)
        except (ValueError, KeyError, RecursionError):
            raise InputError(
                'expected JSON with a list of numbers under "ids" or "input_ids"'
            ) from None
        fingerprint = encoded.get("fingerprint")
        if made_by != tokenizer.name and fingerprint != tokenizer.fingerprint:
            raise InputError(
                f"these ids are from {made_by}, not {tokenizer.name}; pass it as `tokenizer=`"
            )
        if fingerprint not in (None, tokenizer.fingerprint):
            raise InputError(
                f"these ids are from another {made_by}: its file or `pattern=` has changed. "
                "To decode them all the same, pass only the ids."
            )
    words = written.removeprefix("[").removesuffix("]").replace(",", " ").split()
    for word in words:
        if not (word.isascii() and word.removeprefix("-").isdigit() and len(word) < 20):
            raise InputError(f"{word[:40]!r} is not an id; ids are whole numbers, as in 31373 995")
    return list(map(int, words))
