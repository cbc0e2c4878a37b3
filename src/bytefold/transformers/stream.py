"""Stands in for `tokenizers.decoders.DecodeStream`."""

from __future__ import annotations

import contextlib
import copy
from importlib import import_module
from typing import Any

from bytefold import _core
from bytefold.transformers.model import Deferred
from bytefold.transformers.twin import TWIN

_Stock = import_module("tokenizers.decoders").DecodeStream


class DecodeStream(_core.DecodeStream):
    """Decodes id by id. At the first step that bytefold cannot take, a stock stream is brought up
    to date and takes over, with its own results and errors."""

    __slots__ = ("_has_handed_over", "_stock", "_tokenizer")

    def __init__(self, ids: Any = None, skip_special_tokens: Any = False) -> None:
        self._stock = _Stock(ids, skip_special_tokens)
        self._start(() if ids is None else ids, bool(skip_special_tokens))
        #: That of the last step, which the core took.
        self._tokenizer: Any = None
        self._has_handed_over = False

    def _unusual_step(self, tokenizer: Any, id: Any) -> Any:
        if not self._has_handed_over:
            if twin := getattr(tokenizer, "__dict__", {}).get(TWIN):
                with contextlib.suppress(Deferred):
                    self._bind(tokenizer, twin.decoder(tokenizer))
                    if (text := self._try_step(tokenizer, id)) is not NotImplemented:
                        self._tokenizer = tokenizer
                        return text
                twin.deferred["a stream with an id or a decoder that is unusual"] += 1
            self._bind(None, None)
            self._has_handed_over = True
            for ids in self._steps():
                self._stock.step(self._tokenizer, ids)
        return self._stock.step(tokenizer, id)

    def __copy__(self) -> DecodeStream:
        new = type(self).__new__(type(self))
        new._stock, new._tokenizer = copy.copy(self._stock), self._tokenizer
        new._has_handed_over = self._has_handed_over
        new._copy_from(self)
        return new

    def __deepcopy__(self, memo: object) -> DecodeStream:
        return self.__copy__()
