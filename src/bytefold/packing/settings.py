"""From a user's choices to the settings of a run. Whatever would go wrong later is refused here."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from bytefold._util.arguments import check_float, check_int, check_optional_int, check_seed
from bytefold.documents.options import Reading
from bytefold.engine.compiled import AllowedSpecial
from bytefold.errors import InputError, WrongType, bad_argument, did_you_mean, missing_extra
from bytefold.packing.manifest import Format, Settings, combined
from bytefold.tokenizer import Tokenizer, engine_of

#: In the order of preference. Chat models also have tokens that end a turn, which will not do.
_END_TOKENS = (
    "<|endoftext|>",
    "<|end_of_text|>",
    "<｜end▁of▁sentence｜>",
    "<eos>",
    "</s>",
    "[SEP]",
)
#: llm.c's header, Megatron's lengths and Parquet's lists count in an int32.
MOST_TOKENS = 2**31 - 1


def choose(
    tokenizer: Tokenizer,
    reading: Reading,
    *,
    format: Format,
    end_token: str | int | None,
    add_special_tokens: bool,
    allowed_special: AllowedSpecial,
    id_width: int | None,
    shard_size: int,
    validation: float,
    seed: int,
    chat: bool,
    template_arguments: dict[str, Any],
    seq_len: int | None,
    keep_whole: bool,
    shuffle: bool,
    weights: tuple[float, ...],
    total_tokens: int | None,
) -> Settings:
    if format not in get_args(Format):
        raise InputError(f"{format!r} is not one of the formats {', '.join(get_args(Format))}")
    if format == "parquet":
        try:
            import pyarrow.parquet  # noqa: F401
        except ImportError:
            raise missing_extra("parquet") from None
    shard_size, seed = check_int("the shard size", shard_size, 1, 2**63 - 1), check_seed(seed)
    if format == "llmc" and shard_size > MOST_TOKENS:
        raise InputError(f"a shard for llmc holds at most {MOST_TOKENS:,} tokens")
    if not 0 <= validation < 1:
        raise InputError(f"the validation share is {validation}; give one below 1, such as 0.001")
    if chat and add_special_tokens:
        raise InputError("a chat template adds its own tokens; leave out `add_special_tokens=True`")
    if template_arguments and not chat:
        raise InputError("`template_arguments=` is for conversations; pass `chat=True` too")
    seq_len = check_optional_int("seq_len", seq_len, 1, MOST_TOKENS)
    if keep_whole and not seq_len:
        raise InputError("`keep_whole=True` is for rows of one length; pass `seq_len=` too")
    if seq_len and seq_len > shard_size:
        raise InputError(f"a shard of {shard_size:,} tokens holds no row; raise `shard_size=`")
    if total_tokens is not None and not weights:
        raise InputError("`total_tokens=` is the size of a mixture; pass `weights=` too")
    if chat and end_token == "auto":  # The template ends each turn.
        end_token = None
    before, after = ids_around(tokenizer, end_token, add_special_tokens, leads=format == "llmc")
    allowed = allowed_special if isinstance(allowed_special, str) else frozenset(allowed_special)
    return Settings(
        tokenizer.fingerprint,
        format,
        _dtype(tokenizer, format, id_width),
        before,
        after,
        shard_size,
        float(validation),
        seed,
        reading.field or (str(reading.column) if chat and reading.column else None),
        reading.column,
        reading.encoding,
        _templates(tokenizer, template_arguments) if chat else None,
        tuple(sorted(engine_of(tokenizer).check_allowed(allowed))),
        seq_len,
        bool(seq_len and (keep_whole or chat)),
        _pad_id(tokenizer, before + after) if seq_len else None,
        bool(shuffle),
        weights,
        check_optional_int("total_tokens", total_tokens, 1),
    )


def checked_weights(weights: Iterable[float] | None, paths: int) -> tuple[float, ...]:
    if weights is None:
        return ()
    if isinstance(weights, str | Mapping) or not isinstance(weights, Iterable):
        raise bad_argument("weights", "must be a list, with a number for each path", WrongType)
    checked = tuple(check_float("a weight", weight, 0, 1e15) for weight in weights)
    if len(checked) != paths:
        raise InputError(f"there are {len(checked)} weights for {paths} paths; give one for each")
    if not any(checked):
        raise InputError("all weights are 0; give a source its share")
    return checked


def end_token_of(tokenizer: Tokenizer, settings: Settings) -> str | None:
    """The spelling of the id that parts two documents."""
    ids = settings.before[:1] if settings.format == "llmc" else settings.after[-1:]
    if not ids:
        return None
    added = engine_of(tokenizer).added_by_id.get(ids[0])
    return added.text if added else tokenizer.id_to_token(ids[0])


def _templates(tokenizer: Tokenizer, arguments: dict[str, Any]) -> str:
    """The fingerprint does not cover them."""
    from bytefold.chat.encoding import ChatEncoder

    ChatEncoder(tokenizer, template_arguments=arguments)
    config = engine_of(tokenizer).config
    decisive = [config["chat_templates"], config.get("roles"), arguments]
    return combined([json.dumps(decisive, sort_keys=True, default=str)])


def _pad_id(tokenizer: Tokenizer, around: tuple[int, ...]) -> int:
    known = (tokenizer.pad_id, *around[-1:], tokenizer.eos_id)
    return next((id for id in known if id is not None), 0)


def ids_around(
    tokenizer: Tokenizer, end_token: str | int | None, add_special_tokens: bool, leads: bool = False
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The ids before a document and after it. One that has the end token gets no second."""
    own = engine_of(tokenizer).post_processor
    before, after = (own.before, own.after) if add_special_tokens else ((), ())
    # A model that starts each text with a token of its own, as Llama does, needs that one to lead.
    if leads and end_token == "auto" and len(own.before) == 1 and not own.after:
        end_token = own.before[0]
    end = _end_ids(tokenizer, end_token)
    if leads:
        return before if before[:1] == end else end + before, after
    return before, after if after[-1:] == end else after + end


def _end_ids(tokenizer: Tokenizer, token: str | int | None) -> tuple[int, ...]:
    known = {added.text: added.id for added in engine_of(tokenizer).added_tokens}
    cure = "give `end_token=` a special token, an id, or none"
    if token is None or token == "none":
        return ()
    if token == "auto":
        eos = engine_of(tokenizer).config.get("roles", {}).get("eos_token")
        token = next((text for text in _END_TOKENS if text in tokenizer.special_tokens), eos)
        if token is None:
            raise InputError(f"{tokenizer.name} has no usual end-of-document token; {cure}")
    if token in known:
        return (known[token],)
    if isinstance(token, str) and not (token.isdecimal() and len(token) < 20):
        near = did_you_mean(token, list(known))
        raise InputError(f"{token!r} is not a special token of {tokenizer.name}; {cure}.{near}")
    if not 0 <= int(token) < tokenizer.vocab_size:
        raise InputError(f"{tokenizer.name} has ids from 0 to {tokenizer.vocab_size - 1}; {cure}")
    return (int(token),)


def _dtype(tokenizer: Tokenizer, format: Format, width: int | None) -> Any:
    size = tokenizer.vocab_size
    if width not in (None, 16, 32):
        raise InputError(f"ids are 16 or 32 bits wide, not {width}")
    if size > 2**16 and (width == 16 or (width is None and format == "nanogpt")):
        whose = " that nanoGPT reads" if format == "nanogpt" else ""
        raise InputError(
            f"{tokenizer.name} has {size:,} ids, which would wrap in the 16 bits{whose}; "
            "pass `id_width=32`, and have the trainer read that"
        )
    if width == 16 or (width is None and size <= (65_499 if format == "megatron" else 2**16)):
        return "uint16"
    return "int32" if format == "megatron" else "uint32"
