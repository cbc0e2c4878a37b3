"""Hooks on the classes of tokenizers, which tell each twin of every change to its engine."""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from bytefold.transformers.twin import TWIN, before_a_model_changes, forget_everywhere

Method = TypeVar("Method", bound=Callable[..., Any])

_PARTS = ("model", "normalizer", "pre_tokenizer", "post_processor", "decoder")


def replacing(owner: type, name: str, stock: Any) -> Callable[[Method], Method]:
    """Puts the decorated function in that method's place, with its name and its signature."""

    def replace(method: Method) -> Method:
        setattr(owner, name, functools.wraps(stock)(method))
        return method

    return replace


def watch() -> None:
    """Call it once."""
    tokenizers = import_module("tokenizers")
    engine = tokenizers.Tokenizer
    _watch_attributes(engine)
    for name in ("add_tokens", "add_special_tokens"):
        _watch_engine(engine, name, "added_tokens")
    for name in ("__setstate__", "train", "train_from_iterator"):
        _watch_engine(engine, name, "model")
    for part, module, base in (
        ("model", tokenizers.models, "Model"),
        ("normalizer", tokenizers.normalizers, "Normalizer"),
        ("pre_tokenizer", tokenizers.pre_tokenizers, "PreTokenizer"),
        ("post_processor", tokenizers.processors, "PostProcessor"),
        ("decoder", tokenizers.decoders, "Decoder"),
    ):
        _watch_component(getattr(module, base), "__setattr__", part)
        if hasattr(sequence := getattr(module, "Sequence", None), "__setitem__"):
            _watch_component(sequence, "__setitem__", part)


def _watch_attributes(engine: Any) -> None:
    stock = engine.__setattr__

    @replacing(engine, "__setattr__", stock)
    def set_attribute(self: Any, name: str, value: Any) -> None:
        stock(self, name, value)
        if name in _PARTS and (twin := vars(self).get(TWIN)):
            twin.forget(name)


def _watch_engine(engine: Any, name: str, part: str) -> None:
    stock, trains = getattr(engine, name), name.startswith("train")

    @replacing(engine, name, stock)
    def change(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not (twin := vars(self).get(TWIN)):
            return stock(self, *args, **kwargs)
        if trains:
            before_a_model_changes()
        added = self.get_added_tokens_decoder() if part == "added_tokens" else None
        try:
            return stock(self, *args, **kwargs)
        finally:
            if added is None or added != self.get_added_tokens_decoder():
                twin.forget(part)


def _watch_component(component: Any, name: str, part: str) -> None:
    stock = getattr(component, name)

    @replacing(component, name, stock)
    def change(self: Any, key: Any, value: Any) -> None:
        is_option = isinstance(key, str) and isinstance(value, bool | str)
        is_same = is_option and getattr(self, key, None) == value
        if part == "model" and not is_same:
            before_a_model_changes()
        stock(self, key, value)
        if not is_same:
            forget_everywhere(part)
