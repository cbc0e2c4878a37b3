"""One field of a Parquet file, a few rows at a time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bytefold.documents import fields
from bytefold.documents.choices import DEFAULT_FIELD
from bytefold.documents.compressed import Expansion
from bytefold.documents.source import BLOCK, Parts, Source, Text, damaged, library, listed
from bytefold.errors import InputError

_ROWS = 512


def read(source: Source) -> Parts:
    expansion = Expansion(source)
    for part in fields.read_field(source, _records(*opened(source))):
        if isinstance(part, Text):
            expansion.add(1, sum(map(len, part.blocks)))
        yield part


def opened(source: Source) -> tuple[Any, str]:
    """The file, and the column that holds the field."""
    parquet, content = library("pyarrow.parquet", "parquet"), source.seekable()
    try:
        file = parquet.ParquetFile(content, buffer_size=BLOCK, pre_buffer=False)
        names, about = file.schema_arrow.names, file.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    except Exception as error:
        raise damaged("Parquet file", error) from None
    Expansion(source).add(about.num_rows, size)
    if source.reading._is_corpus and not source.reading._selects and DEFAULT_FIELD in names:
        source.reading = replace(source.reading, field=DEFAULT_FIELD)
    name, there = fields.wanted(source), listed(list(map(repr, names)))
    if not source.reading._selects:
        raise InputError(f"a Parquet file; pass --field with one of {there}")
    column = name if name in names else name.partition(".")[0]
    if column not in names:
        raise InputError(f"no field {name!r}; it has {there}")
    return file, column


def _records(file: Any, column: str) -> fields.Records:
    try:
        batches = file.iter_batches(_ROWS, columns=[column], use_threads=False)
        for number, record in enumerate((row for rows in batches for row in rows.to_pylist()), 1):
            yield f"row {number}", record
    except Exception as error:
        raise damaged("Parquet file", error) from None
