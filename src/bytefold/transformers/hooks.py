"""Puts bytefold into transformers, as it is imported. Import it only if `internals` has no problem.

The hooks are on the classes, since programs copy, subclass and pickle their tokenizers. Each looks
for a mark on the object, and without one calls the stock method.
"""

from __future__ import annotations

import contextlib
import functools
from importlib import import_module
from operator import attrgetter
from typing import Any

from bytefold import _core
from bytefold.transformers import batches, internals, watching
from bytefold.transformers.batches import ROWS
from bytefold.transformers.model import Deferred
from bytefold.transformers.rows import Row
from bytefold.transformers.stream import DecodeStream
from bytefold.transformers.twin import TWIN, Twin
from bytefold.transformers.watching import replacing

#: Whether `from_pretrained` accelerates what it loads.
accelerates_all = False

_MARK = "_bytefold"
_Engine = import_module("tokenizers").Tokenizer
_Batch = internals.transformers().BatchEncoding
_Fast = internals.transformers().PreTrainedTokenizerFast
_ROWS = (list, tuple)
#: The options of a call to encode, each with its default.
_DEFAULTS = dict(batches.encode.__kwdefaults__ or {})
_OPTIONS = frozenset(_DEFAULTS)
#: The methods of a batch that `rows.Row` can answer.
_QUESTIONS = [name for name in vars(Row) if not name.startswith("_")]


class _Mark:
    def __reduce__(self) -> tuple[Any, ...]:
        """Where bytefold is missing, `locate` gives None, and the pickle opens as a stock one."""
        return import_module("pydoc").locate, ("bytefold.transformers.unpickled.MARK",)


MARK = _Mark()


def accelerate(tokenizer: Any) -> str | None:
    """Returns why it cannot encode, if so. It compiles now, for forked processes to inherit."""
    vars(tokenizer)[_MARK] = MARK
    return problems(tokenizer, twin)["encoding"] if (twin := twin_of(tokenizer)) else None


def twin_of(tokenizer: Any) -> Twin | None:
    own = vars(tokenizer)
    if own.get(_MARK) is None or type(stock := own.get("_tokenizer")) is not _Engine:
        return None
    twin: Twin = vars(stock).get(TWIN) or vars(stock).setdefault(TWIN, Twin())
    return twin


def problems(tokenizer: Any, twin: Twin) -> dict[str, str | None]:
    stock = tokenizer._tokenizer
    try:
        vocabulary = twin.vocabulary(stock)
    except Deferred as reason:
        return dict.fromkeys(("encoding", "offsets", "decoding"), str(reason))
    encoding, model = batches.class_problem(tokenizer), vocabulary.model
    if _calls_its_engine(type(tokenizer)):
        encoding = batches.OWN_STEPS
    try:
        twin.template(stock)
        vocabulary.matcher(stock, stock.encode_special_tokens)
    except Deferred as reason:
        encoding = str(reason)
    return {
        "encoding": encoding,
        "offsets": encoding or model.no_offsets,
        "decoding": model.no_decoding,
    }


def _calls_its_engine(kind: type) -> bool:
    """Whether a subclass goes past the hooks, as that of LayoutLMv2 does."""
    subclasses = kind.__mro__[: kind.__mro__.index(_Fast)]
    codes = (getattr(each, "__code__", None) for own in subclasses for each in vars(own).values())
    return any("encode_batch" in code.co_names for code in codes if code)


def _hook_loading() -> None:
    stock = _Fast.from_pretrained.__func__

    def from_pretrained(cls: type, *args: Any, **kwargs: Any) -> Any:
        tokenizer = super(_Fast, cls).from_pretrained(*args, **kwargs)
        if accelerates_all and not internals.engine_problem(tokenizer):
            accelerate(tokenizer)
        return tokenizer

    def set_state(self: Any, state: Any) -> None:
        """A copy's engine may be used before the copy itself is, as by a `DecodeStream`."""
        if inherited := getattr(super(_Fast, self), "__setstate__", None):
            inherited(state)
        else:
            own, slots = state if isinstance(state, tuple) else (state, {})
            vars(self).update(own or {})
            for name, value in slots.items():
                setattr(self, name, value)
        twin_of(self)

    _Fast.from_pretrained = classmethod(functools.wraps(stock)(from_pretrained))
    _Fast.__setstate__ = set_state


def _hook_encoding_5() -> None:
    stock = _Fast._encode_plus

    @replacing(_Fast, "_encode_plus", stock)
    def encode_plus(self: Any, text: Any, text_pair: Any = None, *args: Any, **options: Any) -> Any:
        if twin := twin_of(self):
            try:
                if args:
                    raise Deferred("options that are passed by position")
                return _encoded_5(self, twin, text, text_pair, options.copy())
            except Deferred as reason:
                twin.deferred[str(reason)] += 1
        return stock(self, text, text_pair, *args, **options)


def _hook_plain_calls_5(name: str) -> None:
    stock, only_ids = getattr(_Fast, name), name == "encode"
    names = "_encode_plus", "_get_padding_truncation_strategies", "_switch_to_input_mode"
    bypassed = attrgetter(*names[:2])
    stock_methods = bypassed(_Fast)

    def is_stock(tokenizer: Any) -> bool:
        kind = type(tokenizer)
        return (
            bypassed(kind) == stock_methods
            and getattr(super(_Fast, kind), name) is stock
            and not hasattr(kind, "_switch_to_input_mode")
            and vars(tokenizer).keys().isdisjoint(names)
            and not batches.class_problem(tokenizer)
        )

    @replacing(_Fast, name, stock)
    def call(self: Any, *args: Any, **options: Any) -> Any:
        adds: Any = options.get("add_special_tokens") if options else True
        is_plain = len(args) == 1 >= len(options) and type(args[0]) is str and type(adds) is bool
        if is_plain and (twin := twin_of(self)) and is_stock(self):
            try:
                if (
                    result := batches.encode_plain(self, twin, args[0], adds, only_ids)
                ) is not None:
                    return result
            except Deferred:  # The full path counts it.
                pass
        return getattr(super(_Fast, self), name)(*args, **options)


def _encoded_5(tokenizer: Any, twin: Twin, text: Any, pair: Any, options: dict[str, Any]) -> Any:
    if not _OPTIONS.issuperset(options):
        if options.get("sanitize_control_tokens"):
            raise Deferred("sanitize_control_tokens")
        options = {name: options[name] for name in _OPTIONS.intersection(options)}
    if options.get("split_special_tokens") is None:
        options["split_special_tokens"] = tokenizer.split_special_tokens
    is_batch = type(text) in _ROWS
    if is_batch and options.get("is_split_into_words"):
        is_batch = bool(text) and type(text[0]) in _ROWS
    if not (pair is None or type(pair) in _ROWS or (not is_batch and isinstance(pair, str))):
        raise Deferred("an input that is not valid text")
    if is_batch:
        return batches.encode(tokenizer, twin, text, pair, **options)
    batch = batches.encode(tokenizer, twin, [text], [pair] if pair else None, **options)
    return batch if _keeps_rows(options) else batches.unbatched(batch)


def _hook_encoding_4() -> None:
    stock_batch, stock_one = _Fast._batch_encode_plus, _Fast._encode_plus

    @replacing(_Fast, "_batch_encode_plus", stock_batch)
    def batch_encode_plus(
        self: Any, batch_text_or_text_pairs: Any, *args: Any, **options: Any
    ) -> Any:
        if twin := twin_of(self):
            try:
                if args or type(batch_text_or_text_pairs) not in _ROWS or options.keys() - _OPTIONS:
                    raise Deferred("unusual arguments")
                return batches.encode(self, twin, batch_text_or_text_pairs, None, **options)
            except Deferred as reason:
                twin.deferred[str(reason)] += 1
        return stock_batch(self, batch_text_or_text_pairs, *args, **options)

    @replacing(_Fast, "_encode_plus", stock_one)
    def encode_plus(self: Any, text: Any, text_pair: Any = None, *args: Any, **options: Any) -> Any:
        """The stock method would ask the batch for the objects of tokenizers."""
        if args or not twin_of(self):
            return stock_one(self, text, text_pair, *args, **options)
        options = _DEFAULTS | options
        batch = self._batch_encode_plus([(text, text_pair)] if text_pair else [text], **options)
        batch = batch if _keeps_rows(options) else batches.unbatched(batch)
        too_long = batch["input_ids"], options["max_length"], options["verbose"]
        self._eventual_warn_about_too_long_sequence(*too_long)
        return batch


def _keeps_rows(options: dict[str, Any]) -> bool:
    return options.get("return_tensors") is not None or bool(
        options.get("return_overflowing_tokens")
    )


def _hook_decoding() -> None:
    stock_engine, stock, stock_inner = _Engine.decode, _Fast.decode, _Fast._decode

    @replacing(_Engine, "decode", stock_engine)
    def decode_in_engine(self: Any, ids: Any, skip_special_tokens: Any = True) -> Any:
        if (twin := vars(self).get(TWIN)) and type(skip_special_tokens) is bool:
            try:
                if (text := twin.decoder(self).decode(ids, skip_special_tokens)) is not None:
                    return text
                raise Deferred("decoding what is not a list of ints, or an unusual added token")
            except Deferred as reason:
                twin.deferred[str(reason)] += 1
        return stock_engine(self, ids, skip_special_tokens)

    @replacing(_Fast, "decode", stock)
    def decode(self: Any, token_ids: Any, *args: Any, **options: Any) -> Any:
        """The stock method looks at each id in Python, only to copy a list."""
        inherited = super(_Fast, self).decode
        is_stock = (
            getattr(inherited, "__func__", None) is stock and type(self)._decode is stock_inner
        )
        if is_stock and len(args) <= 1 and twin_of(self) and _core.are_plain_ids(token_ids):
            return self._decode(token_ids, *args, **options)
        return inherited(token_ids, *args, **options)

    import_module("tokenizers.decoders").DecodeStream = DecodeStream  # type: ignore[attr-defined]


def _hook_batches() -> None:
    stock, stock_is_fast = _Batch.__getattr__, _Batch.is_fast.fget

    @replacing(_Batch, "__getattr__", stock)
    def get_attribute(self: Any, item: str) -> Any:
        if item != "_encodings" or (rows := vars(self).get(ROWS)) is None:
            return stock(self, item)
        return vars(self).setdefault(item, rows.setting.encodings(rows.texts))

    def is_fast(self: Any) -> Any:
        return _rows_of(self) is not None or stock_is_fast(self)

    _Batch.is_fast = property(is_fast, doc=stock_is_fast.__doc__)
    for name in _QUESTIONS:
        _hook_question(name)


def _hook_question(name: str) -> None:
    stock = getattr(_Batch, name)

    @replacing(_Batch, name, stock)
    def ask(self: Any, *args: Any, **kwargs: Any) -> Any:
        if (rows := _rows_of(self)) is not None:
            with contextlib.suppress(Exception):
                return stock(rows, *args, **kwargs)
        return stock(self, *args, **kwargs)


def _rows_of(batch: Any) -> Any:
    """Once a batch has the objects of tokenizers, they answer, since they can be changed."""
    return None if "_encodings" in vars(batch) else vars(batch).get(ROWS)


watching.watch()
_hook_loading()
_hook_decoding()
_hook_batches()
if "_batch_encode_plus" in vars(_Fast):
    _hook_encoding_4()
else:
    _hook_encoding_5()
    _hook_plain_calls_5("__call__")
    _hook_plain_calls_5("encode")
