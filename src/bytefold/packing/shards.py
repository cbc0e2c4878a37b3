"""Reads and checks a folder that `pack` wrote."""

from __future__ import annotations

import json
import operator
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from bytefold._util import executor
from bytefold._util.progress import Watcher, track
from bytefold.errors import InputError
from bytefold.packing import manifest, reading
from bytefold.packing.output import Output, size_of

#: An index can hold any number, and a Parquet file any column, type or codec.
_DAMAGE = (
    OSError,
    ValueError,
    ArithmeticError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
)


class Shards:
    """The documents of one split, "train" or "val", by their index.

    A document is its own ids, without the end token or any other that was put around it. If the
    folder has rows of one length, it gives those instead, whole.
    """

    #: What `pack` warned of, if it returned this.
    notes: Sequence[str] = ()

    def __init__(self, folder: str | os.PathLike[str], split: str = "train") -> None:
        if split not in manifest.SPLITS:
            raise InputError(f"the splits are 'train' and 'val', not {split!r}")
        self._folder = Path(folder)
        self._manifest, self._content = manifest.read(self._folder)
        self._shards = [shard for shard in self._manifest.shards if shard.split == split]
        self._starts = [0, *accumulate(shard.count for shard in self._shards)]

    @property
    def manifest(self) -> dict[str, Any]:
        """The content of manifest.json."""
        data: dict[str, Any] = json.loads(self._content)
        return data

    @property
    def summary(self) -> dict[str, Any]:
        """The settings, and the documents and tokens in all and in each split."""
        return manifest.summary(self._manifest)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: SupportsIndex) -> NDArray[np.uint32]:
        return self._bare(self._read(index, "ids", np.uint32))

    def assistant_mask(self, index: SupportsIndex) -> NDArray[np.uint8]:
        """For each id of `self[index]`, 1 if the assistant writes it."""
        if not self._manifest.settings.chat:
            raise InputError(f"{self._folder} has no masks; pack conversations with `chat=True`")
        return self._bare(self._read(index, "mask", np.uint8))

    def seq_lengths(self, index: SupportsIndex) -> list[int]:
        """The length of each document, or piece of one, in `self[index]`. Padding follows them."""
        if not self._manifest.settings.seq_len:
            return [len(self[index])]
        return list(map(int, self._read(index, "seq_lengths", np.int64)))

    def _read(self, index: SupportsIndex, what: str, type: Any) -> NDArray[Any]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no {self._noun} {index} among {len(self):,}")
        number, settings = operator.index(index) % len(self), self._manifest.settings
        at = bisect_right(self._starts, number) - 1
        shard, kind = (
            self._shards[at],
            reading.Parquet if settings.format == "parquet" else reading.Flat,
        )
        try:
            if any(size_of(self._folder / file.path) != file.bytes for file in shard.files):
                raise ValueError("it is missing, or has the wrong size")
            row = kind(settings, self._folder, shard, number - self._starts[at])
            return np.array(getattr(row, what)(), type)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{self._folder / shard.files[0].path} is damaged ({error!s:.200}); "
                "`bytefold pack --verify` checks the whole folder"
            ) from None

    def _bare(self, row: NDArray[Any]) -> NDArray[Any]:
        settings = self._manifest.settings
        return (
            row if settings.seq_len else row[len(settings.before) : len(row) - len(settings.after)]
        )

    @property
    def _noun(self) -> str:
        return "row" if self._manifest.settings.seq_len else "document"

    def __iter__(self) -> Iterator[NDArray[np.uint32]]:
        return map(self.__getitem__, range(len(self)))

    def verify(
        self, *, threads: int | None = None, ray: str | None = None, progress: Watcher = False
    ) -> list[str]:
        """What is wrong with the folder's files, of either split. It reads all of them."""
        with executor.executor_for(ray, threads) as workers:
            return faults_of(self._folder, self._manifest, workers, progress)

    def __repr__(self) -> str:
        return f"<Shards in {str(self._folder)!r}, {len(self)} {self._noun}s>"


def faults_of(
    folder: Path, made: manifest.Manifest, workers: executor.Executor, progress: Watcher
) -> list[str]:
    """Where the folder differs from its manifest."""
    files = manifest.files_of(made)
    with track(progress, "Checking", "bytes", sum(file.bytes for file in files)) as advance:
        found = list(zip(files, workers.map(_fault, folder, files, advance), strict=True))
    known = {manifest.NAME, *(file.path for file in files)}
    strays = [path.name for path in Output(folder).own_files() if path.name not in known]
    return [f"{file.path}: {fault}" for file, fault in found if fault] + [
        f"{name}: not in the manifest, though a trainer may read it" for name in strays
    ]


def _fault(folder: Path, listed: manifest.File, pulse: executor.Pulse) -> str | None:
    checksum, size = xxh3_128(), 0
    try:
        with (folder / listed.path).open("rb") as file:
            while block := file.read(1 << 20):
                checksum.update(block)
                size += len(block)
                pulse(len(block))
    except OSError as error:
        return str(error.strerror).lower()
    if size != listed.bytes:
        return f"it has {size:,} bytes, not {listed.bytes:,}"
    return None if checksum.hexdigest() == listed.xxh128 else "its checksum is wrong"
