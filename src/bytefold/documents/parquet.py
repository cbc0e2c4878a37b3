"""One field of a Parquet file, a few rows at a time."""

from __future__ import annotations

import contextlib
import json
from array import array
from collections.abc import Iterator
from typing import Any

from bytefold.documents import chats
from bytefold.documents.compressed import Expansion
from bytefold.documents.fields import EACH, fields_of
from bytefold.documents.options import WHOLE
from bytefold.documents.source import (
    BLOCK,
    RECORDS_BLOCK,
    Parts,
    Records,
    Source,
    Text,
    damaged,
    library,
    quoted,
)
from bytefold.errors import InputError

_MOST_ROWS = 1024


def read(source: Source) -> Parts:
    (file, column), expansion = opened(source), Expansion(source.size())
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    row = 1 + sum(group.num_rows for group in groups[: source.start])
    for number, group in list(enumerate(groups))[source.start : source.end]:
        rows = min(RECORDS_BLOCK * group.num_rows // max(group.total_byte_size, 1) + 1, _MOST_ROWS)
        for values in _batches(file, number, column, rows):
            for part in (
                _whole(values, row) if column == WHOLE else _parts(values, column, source, row)
            ):
                if isinstance(part, Records):
                    expansion.add(len(values), len(part.data))
                elif isinstance(part, Text):
                    expansion.add(1, sum(map(len, part.blocks)))
                yield part
            row += len(values)


def opened(source: Source) -> tuple[Any, str]:
    """The file, and the column that holds the field."""
    parquet, content = library("pyarrow.parquet", "parquet"), source.seekable()
    try:
        file = parquet.ParquetFile(content, buffer_size=BLOCK, pre_buffer=False)
        names, about = file.schema_arrow.names, file.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    except Exception as error:
        raise damaged("Parquet file", error) from None
    Expansion(source.size()).add(about.num_rows, size)
    if (name := str(source.selected)) == WHOLE:
        return file, name
    if source.refuses_chats and any(_has_messages(field) for field in file.schema_arrow):
        raise InputError(chats.REFUSAL)
    column = name if name in names else name.partition(".")[0].removesuffix(EACH)
    if column not in names:
        raise InputError(f"no field {name!r}; it has {quoted(names)}. Name one with `field=`")
    return file, column


def _batches(file: Any, group: int, column: str, rows: int) -> Iterator[Any]:
    try:
        columns = None if column == WHOLE else [column]
        for batch in file.iter_batches(rows, [group], columns, use_threads=False):
            yield batch.column(0) if columns else batch
    except Exception as error:
        raise damaged("Parquet file", error) from None


def _has_messages(field: Any) -> bool:
    message = getattr(field.type, "value_type", None)
    return field.name in chats.KEYS and any(f"{key}: " in str(message) for key in ("role", "from"))


def _whole(rows: Any, first_row: int) -> Parts:
    """An object has the keys of all in its column, with null for those that it lacks."""

    def present(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: present(inner) for key, inner in value.items() if inner is not None}
        return list(map(present, value)) if isinstance(value, list) else value

    try:
        records = rows.to_pylist()
    except (ValueError, OverflowError) as error:
        raise damaged("Parquet file", error) from None
    for row, record in enumerate(records, first_row):
        yield Text([json.dumps(present(record), default=str)], f"row {row}")


def _parts(values: Any, column: str, source: Source, first_row: int) -> Parts:
    field = str(source.selected)
    if str(values.type) in ("string", "large_string"):
        if column == field and not values.null_count and _is_utf8(values):
            yield records_of(values)._replace(unit="row", first=first_row)
            return
        values = values.cast("large_binary")
    for row, value in enumerate(values, first_row):
        try:
            record = {column: value.as_py()}
        except (ValueError, OverflowError) as error:
            raise damaged("Parquet file", error) from None
        yield from fields_of(f"row {row}", record, field, source.note)


def records_of(strings: Any) -> Records:
    """Of an Arrow array without nulls."""
    if not len(strings):
        return Records.of([])
    strings = strings.cast("large_string")
    _, ends, content = strings.buffers()
    offsets = memoryview(ends).cast("B")[8 * strings.offset :][: 8 * len(strings) + 8].cast("q")
    data = bytes(memoryview(content or b"")[offsets[0] : offsets[-1]])
    return Records(data, array("q", map((-offsets[0]).__add__, offsets)))


def _is_utf8(strings: Any) -> bool:
    with contextlib.suppress(ValueError):
        strings.validate(full=True)
        return True
    return False
