"""What a text costs as a model's input, and how much of its window it takes."""

from __future__ import annotations

import datetime
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from bytefold.errors import InputError
from bytefold.formats.published import ENCODINGS
from bytefold.pricing.terms import counter_for_model
from bytefold.registry import models, price_list, prices
from bytefold.registry.prices import Price, Tier
from bytefold.tokenizer import Tokenizer

LONGEST_NAME = 200
_USUAL = ("gpt-4o", "gpt-4")

#: A price and a context window.
Terms = tuple[Price | None, int | None]


class Quotes:
    """From the installed price list."""

    def models_for(self, tokenizer: Tokenizer, first: str | None) -> list[str]:
        """Those that have a price and use the tokenizer."""
        known = dict.fromkeys(filter(None, [first, *_USUAL, *models.known_names()]))
        own = (model for model in known if models.encoding_for(model) == tokenizer.name)
        return list(filter(self._is_listed, own))

    def quote(
        self,
        tokenizer: Tokenizer,
        tokens: int,
        model: str | None,
        input_price: float | None,
        context_window: int | None,
    ) -> dict[str, Any]:
        if context_window is not None and context_window < 1:
            raise InputError(f"context_window is {context_window}; it must be 1 or more")
        if model and len(model) > LONGEST_NAME:
            raise InputError(f"a model's name has at most {LONGEST_NAME} characters")
        price, listed_window = self._terms(model, input_price)
        window = context_window or listed_window
        return {
            "input_cost": price.charge(tokens).input if price else None,
            "price": price and {"rates": price.rates(), "source": price.source, "date": price.date},
            "context_window": window,
            "context_share": tokens / window if window else None,
            "notes": counter_for_model(model, tokenizer).notes,
        }

    def _is_listed(self, model: str) -> bool:
        return price_list.find(model) is not None

    def _terms(self, model: str | None, input_price: float | None) -> Terms:
        return _terms_on(datetime.date.today(), model, input_price)


class TabledQuotes(Quotes):
    """From a `table`. The price list's package needs compiled code that the browser lacks."""

    def __init__(self, table: dict[str, Any]) -> None:
        self._table = table

    def _is_listed(self, model: str) -> bool:
        return model in self._table

    def _terms(self, model: str | None, input_price: float | None) -> Terms:
        price, window = self._table.get(model or "", (None, None))
        if input_price is not None or model is None:
            return super()._terms(None, input_price)[0], window
        if price is None:
            raise InputError(f"this page has no price for {model!r}; give your own")
        return Price(**price | {"tiers": tuple(Tier(**tier) for tier in price["tiers"])}), window


def table() -> dict[str, Any]:
    """Today's terms of the models that the page offers, as JSON."""
    listed = filter(price_list.find, dict.fromkeys([*_USUAL, *models.known_names()]))
    return {name: (asdict(prices.find_price(name)), prices.context_window(name)) for name in listed}


def model_named(name: str, tokenizer: Tokenizer) -> str | None:
    """`name`, if the tokenizer was chosen by a model's name. It may have no price."""
    is_model = name.lower() not in ENCODINGS and models.encoding_for(name) == tokenizer.name
    return name if is_model else None


@lru_cache(maxsize=64)
def _terms_on(day: datetime.date, model: str | None, input_price: float | None) -> Terms:
    """Looking them up takes longer than the rest of a keystroke."""
    if model is None and input_price is None:
        return None, None
    window = prices.context_window(model) if model else None
    return prices.find_price(model, input_price=input_price, day=day), window
