"""The counts of chat requests as tables and as data."""

from __future__ import annotations

from bytefold.chat.files import Counted
from bytefold.documents.reading import Skipped, describe
from bytefold.reports.tables import Cell, Column, Table

_KEYS = ("tokens", "tokenizer", "method", "exact", "uncounted", "notes")


def name(request: Counted) -> str:
    return ", ".join(filter(None, [describe(request.path), request.place]))


def data(counted: list[Counted], skipped: list[Skipped]) -> dict[str, object]:
    return {
        "requests": [
            {"path": path, "place": place} | {key: getattr(result, key) for key in _KEYS}
            for path, place, result in counted
        ],
        "skipped": [each._asdict() for each in skipped],
        "total": {"requests": len(counted), "tokens": _tokens(counted)},
        "exact": all(each.result.exact for each in counted),
    }


def summary(counted: list[Counted]) -> Table:
    rows: list[list[Cell]] = [
        [each.result.tokens, _kind([each]), each.result.tokenizer, name(each)] for each in counted
    ]
    if len(counted) != 1:
        rows.append([_tokens(counted), _kind(counted), "", f"total ({len(counted):,} requests)"])
    return Table([Column("tokens", "d"), *map(Column, ("count", "tokenizer", "request"))], rows)


def spreadsheet(counted: list[Counted], skipped: list[Skipped]) -> Table:
    """A row for each request, and one for each thing skipped."""
    rows: list[list[Cell]] = [
        [path, place, *(_cell(getattr(result, key)) for key in _KEYS), None]
        for path, place, result in counted
    ]
    rows += [[each.path, None, *(None for _ in _KEYS), each.reason] for each in skipped]
    return Table(list(map(Column, ["path", "place", *_KEYS, "skipped"])), rows)


def _tokens(counted: list[Counted]) -> int:
    return sum(each.result.tokens for each in counted)


def _kind(counted: list[Counted]) -> str:
    return "exact" if all(each.result.exact for each in counted) else "estimate"


def _cell(value: Cell | list[str]) -> Cell:
    return "; ".join(value) if isinstance(value, list) else value
