"""What `compare` returns. Money is in US dollars."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from bytefold.documents.listing import Skipped
from bytefold.registry.prices import Price

Variant = Literal["original", "no_diacritics", "upper_case", "nfd", "typos"]


@dataclass(frozen=True)
class Row:
    """One text, in one spelling, under one tokenizer."""

    #: Its path, the name that it was given, or the name of its language.
    text: str
    #: Its code in FLORES-200, if the figures are from there.
    language: str | None
    #: The model, or else the tokenizer. No two of those compared have the same.
    name: str
    tokenizer: str
    variant: Variant
    tokens: int
    #: Text that the ids do not hold, which makes `tokens` look better than it is.
    unknown_tokens: int
    dropped_bytes: int
    #: Of the original spelling.
    words: int
    characters: int
    #: None for a script without spaces.
    tokens_per_word: float | None
    tokens_per_character: float
    #: Its tokens over those of the reference text, of the first tokenizer, and of the original
    #: spelling. Each is None if there is nothing to compare.
    premium: float | None
    vs_first: float | None
    vs_original: float | None
    #: For the model to read the text, and to write it.
    input_cost: float | None
    output_cost: float | None
    context_window: int | None
    #: How much of such text fits.
    words_in_context: int | None
    characters_in_context: int | None
    words_in_answer: int | None
    characters_in_answer: int | None
    #: The shares of words that take several tokens, of the vocabulary that occurs, and of tokens
    #: that stand for bytes and not for whole characters. These four need the ids, so a vendor's
    #: count and the table of languages have none.
    split_words: float | None
    vocabulary_used: float | None
    byte_fallbacks: float | None
    #: From 0 to 1: how evenly the text uses the vocabulary.
    renyi_efficiency: float | None


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    #: The text that premiums are measured against.
    reference: str | None
    #: By the rows' `name`: the Gini coefficient of the tokens of several translations.
    gini: dict[str, float]
    answer_limit: int | None
    #: Of the typos.
    seed: int | None
    #: By the rows' `name`.
    prices: dict[str, Price]
    #: Whose text it is, if the figures are from the shipped table.
    credit: str | None
    skipped: list[Skipped]
    notes: list[str]
