"""The tokenizers and models to compare, each with its price and its context window."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bytefold.arguments import as_str
from bytefold.measure import prices
from bytefold.measure.budget.counting import listed_model, tokenizer_of, unknown_tokenizer
from bytefold.measure.counters import Source

Tokenizers = Source | Iterable[Source]
#: A model is counted with its own tokenizer, or with the one that it maps to.
Models = str | Iterable[str] | Mapping[str, Source | None]


class Entrant(NamedTuple):
    name: str
    source: Source
    #: Set if it was asked for as a model, and then it must have a price.
    model: str | None
    price: prices.Price | None
    window: int | None


def gather(
    tokenizers: Tokenizers,
    models: Models,
    input_price: float | None,
    output_price: float | None,
    window: int | None,
) -> list[Entrant]:
    def enter(name: str, source: Source, model: str | None) -> Entrant:
        listed, price = model or listed_model(source), None
        if listed or input_price is not None or output_price is not None:
            price = prices.find_price(listed, input_price=input_price, output_price=output_price)
        own_window = prices.context_window(listed) if listed else None
        return Entrant(name, source, model, price, window or own_window)

    entrants = [enter(_name_of(source), source, None) for source in _several(tokenizers)]
    pairs = models if isinstance(models, Mapping) else dict.fromkeys(_several(models))
    for model, source in pairs.items():
        model = as_str("a model", model)
        if (source := tokenizer_of(model) if source is None else source) is None:
            raise unknown_tokenizer(model, f"Name it, as in -m {model}=TOKENIZER.")
        entrants.append(enter(model, source, model))
    return _told_apart(entrants)


def is_rank_file(source: Source) -> bool:
    """Whether a split pattern could be meant for it, and not for one of the others."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):  # noqa: PTH113
        return False
    return not os.fspath(source).endswith(".json")


def _several(given: Tokenizers | Models) -> list[Source]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _name_of(source: Source) -> str:
    is_path = isinstance(source, str | os.PathLike)
    return str(source if is_path else getattr(source, "name", source))


def _told_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Two tokenizers that were trained in memory have the same name."""
    seen = Counter[str]()
    for at, entrant in enumerate(entrants):
        seen[entrant.name] += 1
        if seen[entrant.name] > 1:
            entrants[at] = entrant._replace(name=f"{entrant.name} ({seen[entrant.name]})")
    return entrants
