"""Does the work of a tokenizer's `_encode_plus`: from its arguments to a `BatchEncoding`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from bytefold.transformers import internals
from bytefold.transformers.calls import Setting, Texts
from bytefold.transformers.model import Deferred
from bytefold.transformers.rows import Rows
from bytefold.transformers.twin import Twin

#: The attribute in which a batch keeps its `Rows`, until it has the objects of tokenizers.
ROWS = "_bytefold_rows"
OWN_STEPS = "its class has its own steps for encoding"

_BatchEncoding = internals.transformers().BatchEncoding
_Fast = internals.transformers().PreTrainedTokenizerFast
_NO_PADDING = import_module("transformers.tokenization_utils_base").PaddingStrategy.DO_NOT_PAD
_NO_TRUNCATION = import_module(
    "transformers.tokenization_utils_base"
).TruncationStrategy.DO_NOT_TRUNCATE
#: Their work is taken over, so a class that has its own must run them.
_BYPASSED = (
    "_convert_encoding",
    "set_truncation_and_padding",
    "_eventual_warn_about_too_long_sequence",
)
_bypassed = operator.attrgetter(*_BYPASSED)
_STOCK_METHODS = _bypassed(_Fast)
_STOCK_BATCH = import_module("tokenizers").Tokenizer.encode_batch


def class_problem(tokenizer: Any) -> str | None:
    engine = tokenizer._tokenizer
    if (
        _bypassed(type(tokenizer)) != _STOCK_METHODS
        or not vars(tokenizer).keys().isdisjoint(_BYPASSED)
        or type(engine).encode_batch is not _STOCK_BATCH
        or "encode_batch" in vars(engine)
    ):
        return OWN_STEPS
    return None


def encode(
    tokenizer: Any,
    twin: Twin,
    firsts: Sequence[Any],
    seconds: Sequence[Any] | None,
    *,
    add_special_tokens: bool = True,
    padding_strategy: Any = _NO_PADDING,
    truncation_strategy: Any = _NO_TRUNCATION,
    max_length: int | None = None,
    stride: int = 0,
    is_split_into_words: bool = False,
    pad_to_multiple_of: int | None = None,
    padding_side: str | None = None,
    return_tensors: Any = None,
    return_token_type_ids: bool | None = None,
    return_attention_mask: bool | None = None,
    return_overflowing_tokens: bool = False,
    return_special_tokens_mask: bool = False,
    return_offsets_mapping: bool = False,
    return_length: bool = False,
    verbose: bool = True,
    split_special_tokens: bool = False,
) -> Any:
    """If it raises `Deferred`, it has changed nothing that the stock method would not."""
    stock = tokenizer._tokenizer
    if (
        not type(add_special_tokens)
        is type(is_split_into_words)
        is type(split_special_tokens)
        is bool
    ):
        raise Deferred("a flag that is not True or False")
    if problem := class_problem(tokenizer):
        raise Deferred(problem)
    texts = Texts.of(firsts, seconds, is_split_into_words)
    truncation = padding = None
    try:
        # The stock engine checks the settings, and keeps them for `save_pretrained`.
        tokenizer.set_truncation_and_padding(
            padding_strategy,
            truncation_strategy,
            max_length,
            stride,
            pad_to_multiple_of,
            padding_side,
        )
        if truncation_strategy != _NO_TRUNCATION:
            lengths = operator.index(max_length), operator.index(stride)  # type: ignore[arg-type]
            truncation = truncation_strategy.value, *lengths, tokenizer.truncation_side
        if padding_strategy != _NO_PADDING:
            padding = _padding(
                tokenizer, padding_strategy, max_length, pad_to_multiple_of, padding_side
            )
    except Exception:
        raise Deferred("truncation or padding that is not valid") from None
    if stock.encode_special_tokens != split_special_tokens:
        stock.encode_special_tokens = split_special_tokens
    overflow = bool(return_overflowing_tokens)
    flags = texts.is_pair, add_special_tokens, split_special_tokens, overflow
    setting = twin.setting(stock, (*flags, truncation, padding))

    names = _inputs(tokenizer, return_token_type_ids, return_attention_mask)
    if return_special_tokens_mask:
        names += ("special_tokens_mask",)
    if return_offsets_mapping:
        names += ("offset_mapping",)
    if overflow:
        names += ("overflow_to_sample_mapping",)
    is_block = return_tensors in ("np", "pt") and bool(
        padding or (len(firsts) == 1 and not overflow)
    )
    data = setting.columns(texts, names, is_block)
    if is_block and not data["input_ids"].size:  # transformers has its own shapes for nothing.
        is_block, data = False, setting.columns(texts, names)

    lengths, rows = data.pop("length"), data["input_ids"]
    if max_length is None:
        _warn_if_too_long(tokenizer, rows[:1] if padding else rows, verbose)
    if return_length:
        data["length"] = [len(rows[0])] * len(rows) if padding else lengths
        if overflow:
            data["overflow_to_sample_mapping"] = data.pop("overflow_to_sample_mapping")
    batch = _batch(data, setting, texts)
    if is_block and return_tensors == "np":  # The core's arrays share one block of memory.
        data |= {name: np.array(values) for name, values in data.items()}
        return batch
    return batch if return_tensors is None else batch.convert_to_tensors(return_tensors)


def encode_plain(
    tokenizer: Any, twin: Twin, text: str, add_special_tokens: bool, only_ids: bool
) -> Any:
    """One text without options is the commonest call, and is over so soon that the steps for the
    options would take half its time. It gives None if the stock engine has others set."""
    stock, splits_special = tokenizer._tokenizer, tokenizer.split_special_tokens
    if stock.truncation or stock.padding or stock.encode_special_tokens is not splits_special:
        return None
    setting = twin.setting(stock, (False, add_special_tokens, splits_special, False, None, None))
    texts = tuple.__new__(Texts, ([text], None, False))
    data = setting.columns(texts, ("input_ids",) if only_ids else _inputs(tokenizer, None, None))
    if data.pop("length")[0] > tokenizer.model_max_length:
        _warn_if_too_long(tokenizer, data["input_ids"], True)
    if only_ids:
        return data["input_ids"][0]
    for name, rows in data.items():
        data[name] = rows[0]
    return _batch(data, setting, texts)


def unbatched(batch: Any) -> Any:
    """The result for one text has no list of rows."""
    batch.data = {
        name: rows[0] if isinstance(rows[0], list) else rows for name, rows in batch.data.items()
    }
    return batch


def _inputs(tokenizer: Any, types: bool | None, mask: bool | None) -> tuple[str, ...]:
    takes = tokenizer.model_input_names
    names: tuple[str, ...] = ("input_ids",)
    if "token_type_ids" in takes if types is None else types:
        names += ("token_type_ids",)
    if "attention_mask" in takes if mask is None else mask:
        names += ("attention_mask",)
    return names


def _batch(data: dict[str, Any], setting: Setting, texts: Texts) -> Any:
    batch = object.__new__(_BatchEncoding)
    batch.data, batch._n_sequences = data, 1 + texts.is_pair
    setattr(batch, ROWS, Rows(setting, texts))
    return batch


def _padding(
    tokenizer: Any, strategy: Any, max_length: Any, multiple: Any, side: str | None
) -> tuple[int | None, int | None, str, int, int, str]:
    is_fixed = strategy == "max_length" and max_length is not None
    return (
        operator.index(max_length) if is_fixed else None,
        None if multiple is None else operator.index(multiple),
        tokenizer.padding_side if side is None else side,
        tokenizer.pad_token_id,
        operator.index(tokenizer.pad_token_type_id),
        tokenizer.pad_token,
    )


def _warn_if_too_long(tokenizer: Any, rows: Any, verbose: bool) -> None:
    if max(map(len, rows)) > tokenizer.model_max_length:
        for row in rows:
            tokenizer._eventual_warn_about_too_long_sequence(row, None, verbose)
