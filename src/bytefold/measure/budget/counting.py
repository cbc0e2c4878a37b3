"""Chooses what counts a model's tokens. It is never another model's tokenizer without a word."""

from __future__ import annotations

from typing import NamedTuple

from bytefold.errors import InputError, did_you_mean
from bytefold.measure import price_list
from bytefold.measure.counters import Counter, Source, counter_for
from bytefold.registry import closed_models, encodings, models

_DEFAULT_TOKENIZER = "o200k_base"
#: Encodings that differ only in special tokens.
TWINS = {"o200k_harmony": "o200k_base", "p50k_edit": "p50k_base", "gpt2": "r50k_base"}


class Chosen(NamedTuple):
    counter: Counter
    #: What the user should know.
    notes: list[str]
    #: False if the counter estimates, or its tokens may not be the model's.
    exact: bool


def counter_for_model(
    model: str | None, tokenizer: Source | None, vendor: bool = False, pattern: str | None = None
) -> Chosen:
    """The model's own counter, unless a tokenizer is given."""
    own = _DEFAULT_TOKENIZER if model is None else tokenizer_of(model)
    chosen = own if tokenizer is None else tokenizer
    if chosen is None:
        raise unknown_tokenizer(
            str(model), "Name its encoding, file or Hub id with -t (in Python, tokenizer=)."
        )
    counter = counter_for(chosen, vendor=vendor, pattern=pattern)
    doubts = []
    if model is not None and own is not None and not _is_same(counter.name, own):
        doubts.append(
            f"counted with {counter.name} in place of the tokenizer of {model}; "
            "where the two differ, the tokens and the cost are wrong"
        )
    elif model is not None and own is None and models.encoding_for(counter.name):
        doubts.append(f"counted with {counter.name}, which may not be the tokenizer of {model}")
    return Chosen(counter, counter.notes + doubts, counter.exact and not doubts)


def counts_alike(name: str, model: str) -> bool:
    """Whether the model or tokenizer `name` gives the tokens of `model`, as far as is known."""
    own = tokenizer_of(model)
    return _is_same(tokenizer_of(name) or name, own) if own else not models.encoding_for(name)


def unknown_tokenizer(model: str, cure: str) -> InputError:
    near = did_you_mean(model, models.known_names())
    return InputError(
        f"the tokenizer of {model!r} is not known, and another's would give wrong counts."
        f"{near} {cure}"
    )


def tokenizer_of(model: str) -> str | None:
    """An encoding, a closed model or a Hub id."""
    name = without_seller(model)
    if encoding := models.encoding_for(name.lower().removeprefix("openai/")):
        return encoding
    return name if closed_models.find(name) or "/" in name else None


def without_seller(model: str) -> str:
    return price_list.split(model)[1] if ":" in model else model


def listed_model(source: Source | None) -> str | None:
    """A model that is named as a tokenizer, as in `-t gpt-4o`, brings its price and window."""
    if not isinstance(source, str) or source in encodings.ENCODINGS:
        return None
    is_model = models.encoding_for(source) or closed_models.find(source)
    return source if is_model and price_list.find(source) else None


def _is_same(counted_with: str, own: str) -> bool:
    closed = closed_models.find(own)
    names = (counted_with.partition("@")[0], closed.name if closed else own)
    return len({TWINS.get(name, name).lower().partition("@")[0] for name in names}) == 1
