"""What `cost` shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

from bytefold.documents.reading import describe
from bytefold.measure.budget.results import Bill, Cost, Item
from bytefold.reports.budget import NO_ANSWERS, counted, money_format, price_line
from bytefold.reports.page import Part
from bytefold.reports.tables import Cell, Column, Table

_LISTED = 20


def parts(cost: Cost) -> Iterator[Part]:
    if len(cost.items) > _LISTED:
        yield f"The dearest {_LISTED} of {len(cost.items):,}; --csv lists all:"
        yield _items(sorted(cost.items, key=lambda item: -item.cost)[:_LISTED])
    elif len(cost.items) > 1:
        yield _items(cost.items)
    yield _bill(cost.total)
    how = f", {'counted' if cost.exact else 'estimated'} with {cost.tokenizer}"
    yield f"{counted(cost.total.requests, 'request')}{how * bool(cost.tokenizer)}."
    if not cost.total.output_tokens:
        yield NO_ANSWERS
    yield price_line(cost.price)


def spreadsheet(cost: Cost) -> Table:
    """A row for each request, and one for each thing skipped. It has no total to be added twice."""
    figures = [field.name for field in fields(Bill)]
    rows: list[list[Cell]] = [
        [item.path, item.place, *(getattr(item, name) for name in figures), None]
        for item in cost.items
    ]
    rows += [[each.path, None, *[None] * len(figures), each.reason] for each in cost.skipped]
    return Table(list(map(Column, ["path", "place", *figures, "skipped"])), rows)


def _items(items: list[Item]) -> Table:
    money = money_format(item.cost for item in items)
    rows: list[list[Cell]] = [
        [
            item.input_tokens,
            item.cost,
            ", ".join(filter(None, [describe(item.path or "--text"), item.place])),
        ]
        for item in items
    ]
    return Table([Column("input tokens", ","), Column("USD", money), Column("request")], rows)


def _bill(bill: Bill) -> Table:
    rows: list[list[Cell]] = [
        ["input", bill.input_tokens - bill.cached_tokens, bill.input_cost],
        ["cached input", bill.cached_tokens, bill.cached_cost],
        ["output", bill.output_tokens, bill.output_cost],
        ["total", bill.input_tokens + bill.output_tokens, bill.cost],
    ]
    columns = [Column("part"), Column("tokens", ","), Column("USD", money_format([bill.cost]))]
    return Table(columns, rows)
