"""Follows a stock engine's state. The hooks say when a part of it changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from bytefold import _core
from bytefold.transformers.calls import Options, Setting
from bytefold.transformers.model import Deferred, Model, state_of
from bytefold.transformers.template import Template, template_of
from bytefold.transformers.vocabulary import Vocabulary

T = TypeVar("T")

#: The name of a stock engine's attribute that holds its twin. Copies and pickles leave it out.
TWIN = "_bytefold_twin"
_SETTINGS_KEPT = 64
#: Following a change takes as long as hundreds of short calls. After so many changes between calls,
#: the stock engine does the work until so many calls have passed without one.
_CHANGES_FOLLOWED, _QUIET_CALLS = 4, 16
_twins: WeakSet[Twin] = WeakSet()
#: Those of twins, and those that batches have kept.
_models: WeakSet[Model] = WeakSet()


class _Once(Generic[T]):
    """A value that is made at its first use, or the reason why it cannot be."""

    value: T | None = None
    _reason: str | None = None

    def get(self, make: Callable[[Any], T], stock: Any) -> T:
        if self._reason is not None:
            raise Deferred(self._reason)
        try:
            self.value = make(stock)
        except Deferred as reason:
            self._reason = str(reason)
            raise
        return self.value


class Twin:
    """Its methods must be given its stock engine, and may raise `Deferred`.

    It takes no lock, so a fork cannot leave one held. Two threads may make the same part.
    """

    def __init__(self) -> None:
        self._model: _Once[Model] = _Once()
        self._vocabulary: _Once[Vocabulary] = _Once()
        self._template: _Once[Template] = _Once()
        self._settings: dict[tuple[Any, ...], Setting] = {}
        self._changes = self._calls_to_wait = 0
        self.deferred: Counter[str] = Counter()
        _twins.add(self)

    def vocabulary(self, stock: Any) -> Vocabulary:
        if self._calls_to_wait > 0:
            self._calls_to_wait -= 1
            if not self._calls_to_wait:
                self._changes = 0
            raise Deferred("it keeps changing between calls")
        return self._vocabulary.value or self._vocabulary.get(self._new_vocabulary, stock)

    def template(self, stock: Any) -> Template:
        return self._template.value or self._template.get(_new_template, stock)

    def setting(self, stock: Any, options: tuple[Any, ...]) -> Setting:
        """For the fields of `Options`, to which the stock engine must be set."""
        if (setting := (settings := self._settings).get(options)) is None:
            if len(settings) >= _SETTINGS_KEPT:
                settings.clear()
            vocabulary, own = self.vocabulary(stock), Options(*options)
            matcher = vocabulary.matcher(stock, own.splits_special)
            setting = settings[options] = Setting(vocabulary, self.template(stock), matcher, own)
        return setting

    def decoder(self, stock: Any) -> _core.LossyDecoder:
        vocabulary = self.vocabulary(stock)
        if vocabulary.decoder is None:
            raise Deferred(vocabulary.model.no_decoding)
        return vocabulary.decoder

    def forget(self, part: str) -> None:
        """`part` is "post_processor", "added_tokens", or any other that has changed."""
        if part not in ("post_processor", "added_tokens"):
            self._model = _Once()
        if part != "added_tokens":
            self._template = _Once()
        if part != "post_processor":
            old, self._vocabulary = self._vocabulary.value, _Once()
            if old and old.decoder:
                old.decoder.retire()
            if old:
                self._changes += 1
            if self._changes > _CHANGES_FOLLOWED:
                self._calls_to_wait = _QUIET_CALLS
        self._settings = {}

    def _new_vocabulary(self, stock: Any) -> Vocabulary:
        model = self._model.value or self._model.get(Model, stock)
        _models.add(model)
        return Vocabulary(stock, model)


def _new_template(stock: Any) -> Template:
    return template_of(state_of(stock.post_processor))


def forget_everywhere(part: str) -> None:
    """A component was changed in place, and does not know which engines it is in."""
    for twin in list(_twins):
        twin.forget(part)


def before_a_model_changes() -> None:
    """A batch that is still in use must get its encodings from the model as it was."""
    forget_everywhere("model")
    for model in list(_models):
        model.keep_stock_model()
    _models.clear()
