"""A stock engine's model, normalizer, pre-tokenizer and decoder, compiled."""

from __future__ import annotations

import copy
import hashlib
import json
from collections import Counter
from functools import partial
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import regex

from bytefold.engine.compiled import Engine
from bytefold.engine.images import compile_once
from bytefold.engine.spec import Spec
from bytefold.errors import LoadError
from bytefold.formats.parsing import Malformed, Unsupported
from bytefold.formats.tokenizer_json import components, reader

_LOOKS_AROUND = regex.compile(r"\\[bBAZzG]|\(\?<?[=!]|(?<![\[\\]|\\[pP]\{)\^|(?<!\\)\$")
#: Copies of a tokenizer share one engine, and so its caches.
_engines: WeakValueDictionary[str, Engine] = WeakValueDictionary()
_repeats: WeakKeyDictionary[Engine, dict[bytes, list[int]]] = WeakKeyDictionary()


class Deferred(Exception):
    """The stock engine must do the work, for this reason."""


def state_of(component: Any) -> bytes:
    """As tokenizer.json has it."""
    try:
        return b"null" if component is None else bytes(component.__getstate__())
    except Exception:  # tokenizers has no classes of its own for errors.
        raise Deferred("it has a component that is written in Python") from None


def engine_with(**components: Any) -> Any:
    """A stock engine with these parts of a tokenizer.json, and an empty model."""
    model = {"type": "BPE", "vocab": {}, "merges": []}
    return import_module("tokenizers").Tokenizer.from_str(json.dumps(components | {"model": model}))


class Model:
    """It has no added tokens, so that adding one compiles nothing. Its model can also make a
    special token of text, as the stock one can."""

    def __init__(self, stock: Any) -> None:
        #: It is shared with the stock engine, until that is about to change it.
        self.stock_model = stock.model
        if getattr(stock.model, "dropout", None) or getattr(stock.model, "alpha", None):
            raise Deferred("its model splits at random")
        stages = ("normalizer", "pre_tokenizer")
        self.steps = {stage: json.loads(state_of(getattr(stock, stage))) for stage in stages}
        #: Why the stock engine must decode, if it must.
        self.no_decoding: str | None = None
        try:
            decoder = _checked_decoder(json.loads(state_of(stock.decoder)), self.steps)
        except (Deferred, LoadError, Malformed) as error:
            decoder, self.no_decoding = None, str(error)
        except Unsupported as part:
            decoder, self.no_decoding = None, f"bytefold does not have {part}"
        try:
            _check_normalizer(self.steps["normalizer"])
            self.engine = _compiled(state_of(stock.model), self.steps | {"decoder": decoder})
        except (LoadError, Malformed) as error:
            raise Deferred(str(error)) from None
        except Unsupported as part:
            raise Deferred(f"bytefold does not have {part}") from None
        self.no_offsets = _offsets_problem(stock.model, self.engine)

    def ids_of(self, text: str) -> list[int]:
        """A Unigram model may list a token several times."""
        if self.engine.model == "Unigram" and (ids := _repeated(self.engine).get(text.encode())):
            return ids
        return [] if (id := self.stock_model.token_to_id(text)) is None else [id]

    def keep_stock_model(self) -> None:
        self.stock_model = copy.deepcopy(self.stock_model)


def _repeated(engine: Engine) -> dict[bytes, list[int]]:
    if (repeated := _repeats.get(engine)) is None:
        tokens, repeated = engine.encoder.tokens(), {}
        if len(set(tokens.values())) < len(tokens):
            counts = Counter(tokens.values())
            for id, token in tokens.items():
                if counts[token] > 1:
                    repeated.setdefault(token, []).append(id)
        _repeats[engine] = repeated
    return repeated


def _compiled(model: bytes, steps: dict[str, Any]) -> Engine:
    key = hashlib.sha256(model + json.dumps(steps).encode()).hexdigest()
    if (engine := _engines.get(key)) is None:
        engine = compile_once("transformers", ["transformers", key], partial(_read, model, steps))
    return _engines.setdefault(key, engine)


def _read(model: bytes, steps: dict[str, Any]) -> Spec:
    """A file's scores are read with the rounding of tokenizers. These are exact as they stand."""
    return reader.read(steps | {"model": json.loads(model)})


def _check_normalizer(normalizer: object) -> None:
    for step in components.read("normalizer", normalizer):
        pattern = step.get("pattern", {})
        if pattern == {"String": ""} or ("Regex" in pattern and _may_be_empty(pattern["Regex"])):
            raise Deferred("its normalizer may replace an empty match, which tokenizers doubles")


def _may_be_empty(pattern: str) -> bool:
    try:
        return bool(_LOOKS_AROUND.search(pattern) or regex.match(pattern, ""))
    except regex.error:
        return True


def _checked_decoder(decoder: Any, steps: dict[str, Any]) -> Any:
    """docs/formats.md lists the ways in which bytefold's own decoding differs."""
    listed = components.read("decoder", decoder)
    kinds = [step["type"] for step in listed]
    splits = components.flattened("pre_tokenizer", steps["pre_tokenizer"])
    if not kinds and any(step["type"] == "ByteLevel" for step in splits):
        raise Deferred("it is byte-level, and has no decoder")
    if "CTC" in kinds:
        raise Deferred("it has a CTC decoder")
    if "ByteFallback" in kinds:
        at = kinds.index("ByteFallback")
        is_mark = (
            step.get("pattern") == {"String": "\u2581"} and step["content"] for step in listed[:at]
        )
        if not all(is_mark) or {*kinds[at + 1 :]} - {"Fuse", "Strip"}:
            raise Deferred("its decoder has unusual steps around ByteFallback")
    return decoder


def _offsets_problem(model: Any, engine: Engine) -> str | None:
    """The offsets of tokenizers drift after a character that does not get tokens of its length."""
    if engine.model != "Bpe" or engine.byte_level:
        return None
    if model.byte_fallback:
        is_whole = all(model.token_to_id(f"<0x{byte:02X}>") is not None for byte in range(256))
        if is_whole and not (model.continuing_subword_prefix or model.end_of_word_suffix):
            return None
    elif engine.unknown_id is not None:
        return None
    return "its model drops characters, or spells only some of them in bytes"
