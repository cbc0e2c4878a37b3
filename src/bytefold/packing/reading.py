"""Reads one row of a shard, in each layout. A damaged file may raise any error."""

from __future__ import annotations

from bisect import bisect_left
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bytefold.documents.source import library
from bytefold.packing import layouts
from bytefold.packing.manifest import Settings, Shard
from bytefold.packing.parts import MASK, stored_type


class Flat:
    def __init__(self, settings: Settings, folder: Path, shard: Shard, number: int) -> None:
        self._type, self._shard = stored_type(settings), shard
        self._paths = {Path(file.path).suffix: folder / file.path for file in shard.files}
        self._ids = folder / shard.files[0].path
        if settings.format == "megatron":
            index, lengths = self._paths[".idx"], layouts.MEGATRON.size
            [length] = np.fromfile(index, "<i4", 1, offset=lengths + 4 * number)
            [offset] = np.fromfile(index, "<i8", 1, offset=lengths + 4 * shard.count + 8 * number)
            self._start, self._length = int(offset) // self._type.itemsize, int(length)
        else:
            start, end = np.fromfile(self._paths[".offsets"], "<i8", 2, offset=8 * number).tolist()
            self._start, self._length = start, end - start
        self._header = shard.files[0].bytes - shard.tokens * self._type.itemsize
        if self._header < 0 or not 0 <= self._start <= self._start + self._length <= shard.tokens:
            raise ValueError("its index points outside it")

    def ids(self) -> NDArray[Any]:
        offset = self._header + self._start * self._type.itemsize
        return np.fromfile(self._ids, self._type, self._length, offset=offset)

    def mask(self) -> NDArray[Any]:
        return np.fromfile(self._paths[".mask"], MASK, self._length, offset=self._start)

    def seq_lengths(self) -> NDArray[Any]:
        bounds = np.memmap(self._paths[".bounds"], "<i8", "r").reshape(-1, 2)
        first, end = (
            bisect_left(bounds[:, 0], at) for at in (self._start, self._start + self._length)
        )
        return np.array(bounds[first:end, 1] - bounds[first:end, 0])


class Parquet:
    def __init__(self, settings: Settings, folder: Path, shard: Shard, number: int) -> None:
        with library("pyarrow.parquet", "parquet").ParquetFile(
            folder / shard.files[0].path
        ) as file:
            for group in range(file.num_row_groups):
                if number < (rows := file.metadata.row_group(group).num_rows):
                    self._row = file.read_row_group(group).slice(number, 1)
                    return
                number -= rows
        raise ValueError("it has too few rows")

    def ids(self) -> NDArray[Any]:
        return self._list(layouts.COLUMN)

    def mask(self) -> NDArray[Any]:
        return self._list(layouts.MASKS)

    def seq_lengths(self) -> NDArray[Any]:
        lengths = self._list(layouts.SEQ_LENGTHS)
        return lengths[:-1] if self._row[layouts.PADS][0].as_py() else lengths

    def _list(self, column: str) -> NDArray[Any]:
        return np.asarray(self._row[column][0].values.to_numpy())
