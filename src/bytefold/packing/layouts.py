"""Writes a shard in each format, a few rows at a time. All numbers are little-endian."""

from __future__ import annotations

import struct
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bytefold.documents.source import library
from bytefold.errors import InputError
from bytefold.packing import spans
from bytefold.packing.manifest import Settings, Shard, Split
from bytefold.packing.output import NewFile, Output
from bytefold.packing.parts import MASK, stored_type
from bytefold.packing.settings import MOST_TOKENS
from bytefold.packing.spans import PADDING, Spans

#: The columns of Parquet. TRL reads the first three.
COLUMN, MASKS, SEQ_LENGTHS, PADS = "input_ids", "assistant_masks", "seq_lengths", "padding"
MEGATRON = struct.Struct("<9sQBQQ")
#: By the bytes of an id: Megatron's code for the type, and llm.c's magic number and version.
_MEGATRON_TYPES = {2: 8, 4: 4}
_LLMC_MARKS = {2: (20240520, 1), 4: (20240801, 7)}
_BLOCK = 1 << 18

Blocks = Iterable[NDArray[Any]]


class Writer:
    """Its files get their names as `files` closes. `tokens` is their number, if that is known."""

    def __init__(
        self,
        settings: Settings,
        output: Output,
        split: Split,
        stem: str,
        files: ExitStack,
        tokens: int | None = None,
    ) -> None:
        self._settings, self._output, self._split, self._stem = settings, output, split, stem
        self._stack, self._type = files, stored_type(settings)
        self._files: dict[str, NewFile] = {}
        self._tokens = self._documents = self._rows = self._padding = self._learned = 0
        self._start(tokens)

    def add(self, rows: Spans, ids: Blocks, masks: Blocks) -> None:
        """The rows are whole."""
        ends, format = spans.row_ends(rows), self._settings.format
        if format in ("megatron", "llmc", "parquet"):
            longest = (
                self._tokens + ends[-1] if format == "llmc" else np.diff(ends, prepend=0).max()
            )
            if longest > MOST_TOKENS:
                raise InputError(f"a document has too many tokens for {format}; split it")
        self._write(rows, ends, ids, map(self._counted, masks))
        self._tokens, self._rows = self._tokens + int(ends[-1]), self._rows + len(ends)
        self._documents += int(rows["is_first"].sum())
        self._padding += spans.tokens_in(rows[rows["part"] == PADDING])

    def finish(self) -> Shard:
        self._end()
        settings, files = self._settings, [file.described() for file in self._files.values()]
        rows = self._rows if settings.seq_len else None
        learned = self._learned if settings.chat else None
        return Shard(
            self._split, self._documents, self._tokens, files, rows, self._padding, learned
        )

    def _counted(self, mask: NDArray[Any]) -> NDArray[Any]:
        self._learned += int(np.count_nonzero(mask))
        return mask

    def _file(self, suffix: str) -> NewFile:
        if suffix not in self._files:
            path = self._output.folder / f"{self._stem}.{suffix}"
            self._files[suffix] = self._stack.enter_context(self._output.new(path))
        return self._files[suffix]

    def _start(self, tokens: int | None) -> None:
        raise NotImplementedError

    def _write(self, rows: Spans, ends: NDArray[np.int64], ids: Blocks, masks: Blocks) -> None:
        raise NotImplementedError

    def _end(self) -> None:
        raise NotImplementedError


class _Flat(Writer):
    """A header, and the ids back to back. Other files say where rows and documents are."""

    def _start(self, tokens: int | None) -> None:
        self._ids = self._file("npy" if self._settings.format == "npy" else "bin")
        self._ids.write(header := self._header(tokens or 0))
        self._ids.is_read_again = self._is_header_open = bool(header) and tokens is None
        self._start_index()

    def _write(self, rows: Spans, ends: NDArray[np.int64], ids: Blocks, masks: Blocks) -> None:
        for block in ids:
            self._ids.write(block)
        self._index(ends)
        for block in masks:
            self._file("mask").write(block)
        if self._settings.seq_len:
            stops = self._tokens + np.cumsum(rows["length"])
            bounds = np.stack([stops - rows["length"], stops], 1)[rows["part"] != PADDING]
            self._file("bounds").write(bounds.astype("<i8").ravel())

    def _end(self) -> None:
        if self._is_header_open:
            self._ids.rewrite_start(self._header(self._tokens))

    def _header(self, tokens: int) -> bytes:
        if self._settings.format == "llmc":
            marks = _LLMC_MARKS[self._type.itemsize]
            return struct.pack("<3i", *marks, min(tokens, MOST_TOKENS)).ljust(1024, b"\0")
        if self._settings.format == "npy":
            # Spelled out, since NumPy's releases pad it differently.
            about = {"descr": self._type.str, "fortran_order": False, "shape": (tokens,)}
            return (
                b"\x93NUMPY\1\0" + struct.pack("<H", 118) + repr(about).encode().ljust(117) + b"\n"
            )
        return b""

    def _start_index(self) -> None:
        self._file("offsets").write(bytes(8))

    def _index(self, ends: NDArray[np.int64]) -> None:
        self._file("offsets").write((self._tokens + ends).astype("<i8"))


class _Megatron(_Flat):
    """Each row is one sequence, and one document. The index starts with their number."""

    def _start_index(self) -> None:
        self._file("idx")
        spool = tempfile.SpooledTemporaryFile(16 << 20, dir=str(self._output.work))  # noqa: SIM115
        self._lengths = self._stack.enter_context(spool)

    def _index(self, ends: NDArray[np.int64]) -> None:
        self._lengths.write(np.diff(ends, prepend=0).astype("<i4").tobytes())

    def _end(self) -> None:
        index, width, passed = self._file("idx"), self._type.itemsize, 0
        index.write(
            MEGATRON.pack(b"MMIDIDX", 1, _MEGATRON_TYPES[width], self._rows, self._rows + 1)
        )
        for lengths in self._read_lengths():
            index.write(lengths)
        for lengths in self._read_lengths():
            ends = passed + np.cumsum(lengths, dtype=np.int64)
            index.write(((ends - lengths) * width).astype("<i8"))
            passed = ends[-1]
        for first in range(0, self._rows + 1, _BLOCK):
            index.write(np.arange(first, min(first + _BLOCK, self._rows + 1), dtype="<i8"))

    def _read_lengths(self) -> Blocks:
        self._lengths.seek(0)
        while block := self._lengths.read(4 * _BLOCK):
            yield np.frombuffer(block, "<i4")


class _Parquet(Writer):
    """Each call to `add` makes a row group."""

    def _start(self, tokens: int | None) -> None:
        self._pa = pa = library("pyarrow", "parquet")
        columns = [(COLUMN, pa.list_(pa.from_numpy_dtype(self._type)))]
        if self._settings.chat:
            columns.append((MASKS, pa.list_(pa.uint8())))
        if self._settings.seq_len:
            columns += [(SEQ_LENGTHS, pa.list_(pa.int32())), (PADS, pa.int32())]
        file, self._schema = pa.PythonFile(self._file("parquet"), "w"), pa.schema(columns)
        parquet = library("pyarrow.parquet", "parquet")
        self._writer = parquet.ParquetWriter(file, self._schema, compression="zstd")
        self._stack.enter_context(self._writer)

    def _write(self, rows: Spans, ends: NDArray[np.int64], ids: Blocks, masks: Blocks) -> None:
        def lists(ends: NDArray[Any], blocks: Blocks, type: Any) -> Any:
            values = self._pa.array(np.concatenate([np.empty(0, type), *blocks]))
            return self._pa.ListArray.from_arrays(np.insert(ends, 0, 0).astype(np.int32), values)

        columns = [lists(ends, ids, self._type)]
        if self._settings.chat:
            columns.append(lists(ends, masks, MASK))
        if self._settings.seq_len:
            lasts, lengths = np.flatnonzero(rows["ends_row"]), rows["length"].astype(np.int32)
            pads = np.where(rows["part"] == PADDING, lengths, 0)[lasts].astype(np.int32)
            columns += [lists(lasts + 1, [lengths], np.int32), self._pa.array(pads)]
        self._writer.write_table(self._pa.table(columns, schema=self._schema), len(ends))

    def _end(self) -> None:
        self._writer.close()


def writer(settings: Settings, *others: Any) -> Writer:
    """The arguments are those of `Writer`."""
    return {"megatron": _Megatron, "parquet": _Parquet}.get(settings.format, _Flat)(
        settings, *others
    )
