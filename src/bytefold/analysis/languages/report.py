"""What `compare` shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields

from bytefold.analysis.languages.results import Comparison, Row
from bytefold.pricing.wording import caveats, money_format, percent, price_line
from bytefold.render.charts import Bars
from bytefold.render.page import Heading, Part
from bytefold.render.tables import Cell, Column, Table

TITLE = "Tokens side by side"
_SPELLINGS = {"no_diacritics": "no diacritics", "upper_case": "upper case", "nfd": "NFD"}
_FEW = 4
_RATIO = "{:.2f}×"


def parts(found: Comparison) -> Iterator[Part]:
    rows = [row for row in found.rows if row.variant == "original"]
    yield from _charts(found, rows)
    yield _table(rows)
    if found.reference:
        yield f"The premium is tokens over those of {found.reference}, with the same tokenizer."
    if rows[0].vs_first is not None:
        yield f"'vs first' is tokens over those of {rows[0].name}, on the same text."
    if found.gini:
        listed = "; ".join(f"{name} {value:.3f}" for name, value in found.gini.items())
        yield f"The Gini coefficient of their tokens, where 0 is equal cost: {listed}."
    yield from map(price_line, dict.fromkeys(found.prices.values()))
    if found.credit:
        yield found.credit
    if any(row.context_window for row in rows) or found.answer_limit:
        yield Heading("How much fits")
        yield _room(rows, found.answer_limit)
    if any(row.vocabulary_used for row in rows):
        yield Heading("How the vocabulary is used")
        yield _measures(rows)
    if len(rows) < len(found.rows):
        yield Heading("Spellings")
        yield from _spellings(found.rows)


def page(found: Comparison) -> list[Part]:
    lead = f"A premium of 2× means twice the tokens of {found.reference} for the same content."
    return [
        *([lead] if found.reference else []),
        *parts(found),
        *caveats(found.skipped, found.notes),
    ]


def spreadsheet(found: Comparison) -> Table:
    return Table([Column(field.name) for field in fields(Row)], list(map(astuple, found.rows)))


def _filled(rows: list[Row], columns: dict[Column, Iterable[Cell]]) -> Table:
    """With the rows' names, and without the columns that have nothing in them."""
    names: dict[Column, Iterable[Cell]] = {
        Column("text"): (row.text for row in rows),
        Column("tokenizer"): (row.name for row in rows),
    }
    listed = {column: list(cells) for column, cells in (names | columns).items()}
    kept = {column: cells for column, cells in listed.items() if set(cells) != {None}}
    return Table(list(kept), list(zip(*kept.values(), strict=True)))


def _table(rows: list[Row]) -> Table:
    money = money_format(row.input_cost for row in rows)
    return _filled(
        rows,
        {
            Column("tokens", ","): (row.tokens for row in rows),
            Column("per word", ".2f"): (
                row.tokens_per_word or f"{row.tokens_per_character:.2f}/char" for row in rows
            ),
            Column("premium", ".2f"): (row.premium for row in rows),
            Column("vs first", ".2f"): (row.vs_first for row in rows),
            Column("USD, input only", money): (row.input_cost for row in rows),
            Column("USD as output", money): (row.output_cost for row in rows),
            Column("unknown", ","): (row.unknown_tokens or None for row in rows),
            Column("bytes lost", ","): (row.dropped_bytes or None for row in rows),
        },
    )


def _measures(rows: list[Row]) -> Table:
    return _filled(
        rows,
        {
            Column("words split", ".1%"): (row.split_words for row in rows),
            Column("vocabulary used", ".2%"): (row.vocabulary_used for row in rows),
            Column("byte fallbacks", ".1%"): (row.byte_fallbacks for row in rows),
            Column("Rényi efficiency", ".3f"): (row.renyi_efficiency for row in rows),
        },
    )


def _room(rows: list[Row], answer_limit: int | None) -> Table:
    def fit(words: int | None, characters: int | None) -> Cell:
        return f"{characters:,} chars" if words is None and characters is not None else words

    return _filled(
        rows,
        {
            Column("context window", ","): (row.context_window for row in rows),
            Column("words in it", ","): (
                fit(row.words_in_context, row.characters_in_context) for row in rows
            ),
            Column(f"words in an answer of {answer_limit or 0:,}", ","): (
                fit(row.words_in_answer, row.characters_in_answer) for row in rows
            ),
        },
    )


def _spellings(rows: list[Row]) -> Iterator[Part]:
    originals = [row for row in rows if row.variant == "original"]
    columns: dict[Column, list[Cell]] = {}
    series: dict[str, dict[str, float]] = {}
    has_many = len({row.name for row in rows}) > 1
    for row in (row for row in rows if row.variant != "original"):
        spelling, ratio = _SPELLINGS.get(row.variant, row.variant), row.vs_original
        columns.setdefault(Column(spelling, "s"), []).append(ratio and percent(ratio - 1))
        if ratio is not None:
            series.setdefault(row.text + (f", {row.name}" if has_many else ""), {})[spelling] = (
                ratio
            )
    yield "Tokens in other spellings, against the original:"
    yield _filled(originals, dict(columns))
    if series:
        yield Bars("Tokens in other spellings", "Times the original's tokens", series, _RATIO)


def _charts(found: Comparison, rows: list[Row]) -> Iterator[Bars]:
    if found.reference:
        premiums = {row: row.premium for row in rows if row.text != found.reference}
        label = f"Times the tokens of {found.reference}"
        yield from _bars("The premium for the same content", label, premiums, _RATIO)
    else:
        yield from _bars(
            "The same text in tokens", "Tokens", {r: r.tokens for r in rows}, "{:,.0f}"
        )
    costs = {row: row.input_cost for row in rows}
    # With one price, the chart would have the shape of the one above.
    if len(set(found.prices.values())) > 1:
        money = f"${{:{money_format(costs.values())}}}"
        yield from _bars("The cost to read it, input only", "US dollars", costs, money)


def _bars(title: str, label: str, values: dict[Row, float | None], format: str) -> Iterator[Bars]:
    """Lowest first. A colour is a tokenizer, unless there is one text or too many of them."""
    known = {row: value for row, value in values.items() if value is not None}
    texts, names = {row.text for row in known}, {row.name for row in known}
    by_text = len(texts) == 1 or len(names) > max(len(texts), _FEW)
    series: dict[str, dict[str, float]] = {}
    for row in sorted(known, key=known.__getitem__):
        group, bar = (row.text, row.name) if by_text else (row.name, row.text)
        series.setdefault(group, {})[bar] = known[row]
    if series:
        yield Bars(
            title + (f": {next(iter(series))}" if len(series) == 1 else ""), label, series, format
        )
