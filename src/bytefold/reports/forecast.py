"""What `forecast` shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple

from bytefold.measure.budget.results import Forecast, ForecastCheck
from bytefold.reports.budget import (
    NO_ANSWERS,
    caveats,
    counted,
    dollars,
    money_format,
    percent,
    price_line,
)
from bytefold.reports.charts import Bars
from bytefold.reports.page import Heading, Part
from bytefold.reports.tables import Cell, Column, Table

TITLE = "Token forecast"
_NAMED = 3
_SHAKY = 0.1
_INTERVALS = ("tokens", "cost", "tokens_per_document", "cost_per_document")
_PARTS = {"input": "input", "cached": "cached input", "output": "output"}


def parts(found: Forecast) -> Iterator[Part]:
    how = f"all counted with {found.tokenizer}"
    if found.seed is not None:
        how = f"a sample of {found.counted:,} counted with {found.tokenizer} (seed {found.seed})"
    elif found.counted < found.documents:
        how = f"{found.counted:,} of them counted with {found.tokenizer}"
    yield f"{counted(found.documents, 'document')}, {how}."
    yield _totals(found)
    yield from _terms(found)
    yield Heading("How sure it is")
    yield from _certainty(found)
    yield Heading("Lengths")
    yield from _lengths(found)
    if found.rules_of_thumb:
        yield Heading("Rules of thumb")
        yield from _rules(found)


def page(found: Forecast) -> list[Part]:
    return [_headline(found), *parts(found), *caveats(found.skipped, found.notes)]


def spreadsheet(found: Forecast) -> Table:
    rows: list[list[Cell]] = [
        [name, *astuple(interval)] for name in _INTERVALS if (interval := getattr(found, name))
    ]
    names = ("documents", "counted", "volume", "prompt_tokens", "output_tokens", "sample_needed")
    figures = {name: getattr(found, name) for name in names}
    figures |= {f"{kind}_cost": cost for kind, cost in (found.cost_parts or {}).items()}
    figures["over_context_window"] = (
        found.over_context_window and found.over_context_window.documents
    )
    figures |= {f"error of {rule.name}": rule.error for rule in found.rules_of_thumb}
    rows += [[name, figure, None, None] for name, figure in figures.items() if figure is not None]
    return Table(list(map(Column, ("measure", "estimate", "low", "high"))), rows)


def check(found: ForecastCheck) -> Iterator[Part]:
    if found.ok:
        yield f"The tokenizer and the price are as they were on {found.measured_on}."
        return
    for change in found.changes:
        yield f"The {change.what} has changed since {found.measured_on}."
        yield from (f"  before: {change.before}", f"  now:    {change.now}", f"  {change.advice}")
    yield f"To measure again: {found.command}"


def changes(found: ForecastCheck) -> Table:
    titles = ("what", "before", "now", "advice")
    return Table(list(map(Column, titles)), list(map(astuple, found.changes)))


def _scope(found: Forecast) -> str:
    return counted(found.volume or found.documents, "document")


def _headline(found: Forecast) -> str:
    scope = f"For {_scope(found)}{' like these' * bool(found.volume)}"
    estimate, low, high = astuple(found.cost or found.tokens)
    shown = (
        dollars(estimate, low, high) if found.cost else [f"{n:,}" for n in (estimate, low, high)]
    )
    spread = f" (95% interval: {shown[1]} to {shown[2]})" * (low < high)
    headline = f"{scope}, expect {shown[0]}{' input tokens' * (not found.cost)}{spread}."
    few = f" That rests on only {counted(found.documents, 'document')}; see how sure it is, below."
    return headline + few * ((found.folder_margin or 0) > _SHAKY)


def _totals(found: Forecast) -> Table:
    rows = [["tokens per document", *astuple(found.tokens_per_document)]]
    rows += [[f"input tokens of {_scope(found)}", *astuple(found.tokens)]]
    if found.cost and found.cost_per_document:
        rows += [["cost per document", *dollars(*astuple(found.cost_per_document))]]
        rows += [[f"cost of {_scope(found)}", *dollars(*astuple(found.cost))]]
    numbers = [Column(title, ",.0f") for title in ("estimate", "95% low", "95% high")]
    return Table([Column("measure"), *numbers], rows)


def _terms(found: Forecast) -> Iterator[Part]:
    prompt = f"{'cached ' * bool(found.cached_tokens)}prompt of {found.prompt_tokens:,} tokens"
    added = [f"a {prompt}"] * bool(found.prompt_tokens)
    added += [f"an answer of {found.output_tokens:,} tokens"] * bool(found.output_tokens)
    if added:
        yield f"Each document has {' and '.join(added)}."
    if not (found.price and found.cost_parts):
        return
    costs = {_PARTS[kind]: cost for kind, cost in found.cost_parts.items() if cost}
    if len(costs) > 1:
        shown = zip(dollars(*costs.values()), costs, strict=True)
        yield f"Of the cost, {', '.join(f'{cost} is {kind}' for cost, kind in shown)}."
    if not found.output_tokens:
        yield NO_ANSWERS
    yield price_line(found.price)
    if len(costs) > 1:
        money = f"${{:{money_format(costs.values())}}}"
        yield Bars(f"The cost of {_scope(found)}", "US dollars", {"cost": costs}, money)


def _certainty(found: Forecast) -> Iterator[Part]:
    doubts = ["the sample's error"] * (found.seed is not None)
    doubts += ["the chance in future documents"] * bool(found.volume)
    if doubts:
        yield f"The interval covers {' and '.join(doubts)}."
    if found.folder_margin:
        yield (
            "If today's documents are only a random few of their kind, "
            f"their mean length may be {found.folder_margin:.0%} off."
        )
    if found.seed is None:
        return
    needed = f"about {found.sample_needed:,}" if found.sample_needed < found.documents else "all"
    yield f"For a margin of {100 * found.margin:g}% on today's documents, count {needed} of them."


def _lengths(found: Forecast) -> Iterator[Part]:
    at = found.percentiles
    guessed = " (partly judged by size)" * (found.counted < found.documents)
    yield f"The median document has {at['50']:,} tokens, and the longest {at['100']:,}{guessed}."
    if over := found.over_context_window:
        future = f"; expect {over.in_volume:,.0f} in {found.volume:,}" if found.volume else ""
        yield (
            f"Over the context window of {found.context_window:,} tokens: {over.documents:,} of "
            f"{found.documents:,}{future * bool(over.documents)}."
        )
        if over.found:
            yield f"The longest: {'; '.join(over.found[:_NAMED])}"
    shares = {"longest" if p == "100" else f"{p}% have up to": tokens for p, tokens in at.items()}
    yield Bars("How long the documents are", "Tokens", {"tokens": shares})


def _rules(found: Forecast) -> Iterator[Part]:
    rules = found.rules_of_thumb
    columns = [
        Column("rule of thumb"),
        Column("tokens per document", ",.0f"),
        Column("off by", "s"),
    ]
    yield Table(columns, [[r.name, r.tokens_per_document, percent(r.error)] for r in rules])
    guesses = {rule.name: rule.tokens_per_document for rule in rules}
    tokens = {"measured": found.tokens_per_document.estimate} | guesses
    yield Bars("Measured, and by rule of thumb", "Tokens per document", {"tokens": tokens})
