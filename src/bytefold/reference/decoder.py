"""From ids to text: each decoder changes every token in turn, and then they are joined."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from bytefold.engine.spec import ScoredBpe, Spec
from bytefold.engine.stages import SPACE_MARK, Step, from_alphabet
from bytefold.reference.normalize import normalize

_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_TIDY = {f" {mark}": mark for mark in ".?!,"} | {" ' ": "'", " n't": "n't", " 'm": "'m"}
_TIDY |= {" do not": " don't", " 's": "'s", " 've": "'ve", " 're": "'re"}


def decode(spec: Spec, ids: Iterable[int], skip_special_tokens: bool = False) -> bytes:
    """Raw bytes travel through the steps as surrogates."""
    ctc = next((step for step in spec.decoders if step["type"] == "CTC"), None)
    skipped = set(spec.special_tokens.values() if skip_special_tokens else ())
    ids = [id for id, _ in groupby(ids)] if ctc else ids
    ids = [id for id in ids if id not in skipped]
    tokens = _spellings(spec, ids)
    for step in () if spec.byte_level else spec.decoders:
        if step["type"] == "Fuse":
            tokens = ["".join(tokens)]
        elif step["type"] == "SentencePiece":
            tokens = _sentencepiece(step, ids, tokens)
        else:
            last = len(tokens) - 1
            tokens = [_apply(step, token, at == 0, at == last) for at, token in enumerate(tokens)]
    text = ("" if spec.decoders or spec.byte_level else " ").join(tokens)
    return (text.strip(" ") if ctc and ctc["strip"] else text).encode(errors="surrogateescape")


def stream(
    decode: Callable[[list[int]], str], prompt: list[int], steps: Iterable[list[int]]
) -> Iterator[str | None]:
    """As the DecodeStream of tokenizers: each step decodes the last text's ids and the new ones,
    and gives what is new. It ends early if more ids change the text that it has given."""
    ids, given, prefix = list(prompt), 0, ""
    for new in steps:
        if not prefix and not (text := decode(ids)).endswith("\ufffd"):
            given, prefix = len(ids), text
        text = decode(ids := ids + new)
        if len(text.encode()) <= len(prefix.encode()) or text.endswith("\ufffd"):
            yield None
        elif text.startswith(prefix):
            yield text.removeprefix(prefix)
            ids = ids[given:]
            given, prefix = len(ids), decode(ids)
        else:
            return


def _spellings(spec: Spec, ids: list[int]) -> list[str]:
    normalizers = () if spec.byte_level or isinstance(spec.model, ScoredBpe) else spec.normalizers
    added = {
        token.id: normalize(normalizers, token.text) if token.normalized else token.text
        for token in reversed(spec.added_tokens)
    }
    return [added[id] if id in added else _text(spec.tokens[id]) for id in ids]


def _apply(step: Step, token: str, is_first: bool, is_last: bool) -> str:
    match step["type"]:
        case "ByteLevel":
            try:
                return _text(from_alphabet(token))
            except UnicodeError:
                return token
        case "ByteFallback":
            return _byte(token)
        case "BPEDecoder":
            return token.replace(step["suffix"], "" if is_last else " ")
        case "CTC":
            token = token.replace(step["pad_token"], "")
            if step["cleanup"]:
                return _tidy(token).replace(step["word_delimiter_token"], " ")
            return token
        case "Replace":
            return token.replace(step["pattern"]["String"], step["content"])
        case "Metaspace":
            drops = is_first and step["prepend_scheme"] != "never"
            return token.replace(step["replacement"], "" if drops else " ")
        case "Strip":
            token = _strip(token, step["content"], step["start"])
            return _strip(token[::-1], step["content"], step["stop"])[::-1]
        case "WordPiece":
            if not is_first:
                continues = token.startswith(step["prefix"])
                token = token.removeprefix(step["prefix"]) if continues else f" {token}"
            return _tidy(token) if step["cleanup"] else token
    raise ValueError(f"there is no decoder called {step['type']}")


def _sentencepiece(step: Step, ids: list[int], tokens: list[str]) -> list[str]:
    """It is at the start until something is written, or its one space is dropped."""
    parts, drops = [], step["drop_spaces"] != "none"
    for id, token in zip(ids, tokens, strict=True):
        if id in step["controls"]:
            continue
        if id == step["unknown"]:
            parts.append(step["unknown_text"])
        elif id in step["bytes"]:
            parts.append(_byte(token))
        else:
            parts.append(
                (token.removeprefix(SPACE_MARK) if drops else token).replace(SPACE_MARK, " ")
            )
            drops = drops and step["drop_spaces"] == "all"
        drops = drops and not parts[-1]
    return parts


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _byte(token: str) -> str:
    byte = _BYTE_TOKEN.fullmatch(token)
    return _text(bytes.fromhex(byte[1])) if byte else token


def _tidy(token: str) -> str:
    for untidy, tidy in _TIDY.items():
        token = token.replace(untidy, tidy)
    return token


def _strip(text: str, character: str, most: int) -> str:
    return text[min(most, len(text) - len(text.lstrip(character))) :]
