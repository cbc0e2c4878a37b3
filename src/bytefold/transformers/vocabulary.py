"""A compiled model together with a stock engine's added tokens."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from bytefold import _core
from bytefold.engine.compiled import matcher_of
from bytefold.engine.stages import AddedToken, from_alphabet
from bytefold.transformers.model import Deferred, Model, engine_with

_FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")
#: This module is imported before the hooks replace it.
_stock_decode = import_module("tokenizers").Tokenizer.decode


class Vocabulary:
    """It never changes, so a batch can ask it later about the state that it was encoded in."""

    def __init__(self, stock: Any, model: Model) -> None:
        self.model, self.engine = model, model.engine
        self._added = [
            AddedToken(token.content, id, *(getattr(token, flag) for flag in _FLAGS))
            for id, token in sorted(stock.get_added_tokens_decoder().items())
        ]
        #: By whether special tokens stay text: the matcher, or why there is none.
        self._matchers: dict[bool, _core.Matcher | str] = {}
        self._replicas: list[Any] = []
        self.decoder = None if model.no_decoding else self._decoder(stock)
        #: An encoding spells these tokens by the text that they took.
        self.respelled = {t.id for t in self._added if t.normalized or t.lstrip or t.rstrip}
        if self.engine.model == "Unigram" and self.engine.unknown_id is not None:
            self.respelled.add(self.engine.unknown_id)

    def matcher(self, stock: Any, splits_special: bool) -> _core.Matcher:
        """`splits_special` must be the stock engine's setting."""
        if (matcher := self._matchers.get(splits_special)) is None:
            if (cut := stock.truncation) and 0 < cut["stride"] >= cut["max_length"]:
                raise Deferred("a stride that is as long as a row")  # The check would panic.
            try:
                matcher = self._new_matcher(stock, splits_special)
            except Deferred as reason:
                matcher = str(reason)
            self._matchers[splits_special] = matcher
        if isinstance(matcher, str):
            raise Deferred(matcher)
        return matcher

    @contextlib.contextmanager
    def replica(self) -> Iterator[Any]:
        """Lends a stock engine in this state. It shares the model, so it is small."""
        try:
            replica = self._replicas.pop()
        except IndexError:
            replica = engine_with(**self.model.steps)
            replica.model, new = self.model.stock_model, import_module("tokenizers").AddedToken
            flags = [{flag: getattr(token, flag) for flag in _FLAGS} for token in self._added]
            replica.add_tokens(
                [new(t.text, **own) for t, own in zip(self._added, flags, strict=True)]
            )
        replica.model = self.model.stock_model
        yield replica
        self._replicas.append(replica)

    def _new_matcher(self, stock: Any, splits_special: bool) -> _core.Matcher:
        tokens = [token._replace(text=self.engine.as_found(token)) for token in self._added]
        if len({(token.text, token.normalized) for token in tokens if token.text}) < len(tokens):
            raise Deferred("its normalizer erases an added token, or makes two of them alike")
        if not self._shows_its_state(stock, splits_special):
            raise Deferred(
                "it still finds an added token as it did before that token or the normalizer "
                "changed; save it and load it again"
            )
        hiding = [token for token in tokens if token.special and splits_special]
        return matcher_of([t for t in tokens if not (t.special and splits_special)], hiding)

    def _shows_its_state(self, stock: Any, splits_special: bool) -> bool:
        """tokenizers remembers more of its added tokens than it tells, so this tries them all.

        Another thread may be using the stock engine, so its truncation and padding stay on.
        """
        texts = [token.text for token in self._added]
        text = " ".join(dict.fromkeys([*texts, *map(str.lower, texts), *map(str.upper, texts)]))
        with self.replica() as replica:
            if any(replica.token_to_id(token.text) != token.id for token in self._added):
                return False
            truncation = stock.truncation
            set_up(replica, truncation, stock.padding, splits_special)
            replica.post_processor = stock.post_processor
            pair = ("", text) if truncation and truncation["strategy"] == "only_second" else (text,)
            return _windows(stock, pair) == _windows(replica, pair)

    def _decoder(self, stock: Any) -> _core.LossyDecoder:
        engine, decode = self.engine, _stock_decode
        spelled = {token.id: stock.id_to_token(token.id) for token in self._added}
        special, unsure = [], []
        for id, text in spelled.items():
            if not decode(stock, [id], False) or (engine.byte_level and not self._is_raw(id, text)):
                unsure.append(id)
            elif not decode(stock, [id], True):
                special.append(id)
        # tokenizers skips a special token by its spelling, which another id may have too.
        twins = (id for token in self._added for id in self.model.ids_of(token.text))
        special += [id for id in twins if id not in spelled and not decode(stock, [id], True)]
        rules = engine.decode_rules(spelled, special)
        return _core.LossyDecoder(engine.encoder, rules, unsure, stock.get_vocab_size(False))

    def _is_raw(self, id: int, text: str) -> bool:
        """tokenizers takes an added token for the byte-level alphabet too, if it can."""
        own = meant = text.encode()
        with contextlib.suppress(UnicodeError):
            meant = from_alphabet(text)
        with contextlib.suppress(KeyError):
            own = self.engine.encoder.decode_bytes([id])
        return own == meant


def set_up(stock: Any, truncation: Any, padding: Any, splits_special: bool) -> None:
    stock.encode_special_tokens = splits_special
    stock.no_truncation()
    stock.no_padding()
    if truncation:
        stock.post_processor = None  # It would check the stride against an earlier template.
        stock.enable_truncation(**truncation)
    if padding:
        stock.enable_padding(**padding)


def _windows(stock: Any, texts: tuple[str, ...]) -> list[list[int]]:
    encoding = stock.encode(*texts, add_special_tokens=False)
    return [window.ids for window in (encoding, *encoding.overflowing)]
