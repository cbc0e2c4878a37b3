"""One pass: on one machine, the training split's ids go into their shards as they are encoded.

They get the same shards, with the same checkpoints, as the second pass would make. That pass then
finds nothing left to write.
"""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bytefold.packing import layouts, parts, spans
from bytefold.packing.cutting import Placed, ShardCutter
from bytefold.packing.manifest import Settings
from bytefold.packing.output import Output
from bytefold.packing.rows import rows_for
from bytefold.packing.sharding import Key, stem_of
from bytefold.packing.spans import PADDING, Spans

#: Ids wait in memory for their turn, up to this many bytes a thread. The rest wait on the disk.
_BYTES_A_THREAD = 64 << 20


#: In memory, or in a file.
_Ids = NDArray[Any] | Path


def is_possible(settings: Settings) -> bool:
    """Parquet is so slow to write that its shards are better shared among the workers."""
    rearranges = settings.shuffle or settings.weights or settings.keep_whole
    return not (rearranges or settings.chat or settings.format == "parquet")


class Direct:
    """Each task gives its ids, and after them the lengths of the documents that they complete. The
    thread that finds work due writes it, unless another is writing."""

    def __init__(
        self, settings: Settings, output: Output, names: Sequence[str], threads: int
    ) -> None:
        self._settings, self._output, self._names = settings, output, Key.names(names)
        self._numbers = {name: number for number, name in enumerate(names)}
        self._type, self._budget = parts.stored_type(settings), threads * _BYTES_A_THREAD
        #: What each task has given: ids or documents, and neither at its end.
        self._queues = [deque[tuple[_Ids | None, Spans | None]]() for _ in names]
        self._starts, self._turn = [0] * len(names), 0
        self._writing, self._counting = threading.Lock(), threading.Lock()
        self._held = 0
        self._failure: BaseException | None = None
        self._spills = itertools.count()
        self._rows, self._cutter = rows_for(settings), ShardCutter(settings.shard_size)
        #: The ids whose turn has come, until the cutter places their rows.
        self._due: deque[_Ids] = deque()
        self._files = contextlib.ExitStack()
        self._open: tuple[int, layouts.Writer, Key] | None = None

    def add_ids(self, name: str, ids: NDArray[Any]) -> None:
        task = self._numbers[name]
        if self._held > self._budget:  # If the disk is what is slow, waiting is all that helps.
            self._write(waits=True)
        if self._held > self._budget:
            self._queues[task].append((self._spill(ids), None))
        else:
            self._count(ids.nbytes)
            self._queues[task].append((ids, None))

    def add_lengths(self, name: str, lengths: NDArray[Any]) -> None:
        task = self._numbers[name]
        self._queues[task].append((None, spans.of_documents(task, self._starts[task], lengths)))
        self._starts[task] += int(lengths.sum())
        self._write(waits=False)

    def end_task(self, name: str) -> None:
        self._queues[self._numbers[name]].append((None, None))
        self._write(waits=False)

    def finish(self) -> None:
        """After all tasks have ended."""
        self._write(waits=True)
        self._place(self._cutter.add(self._rows.finish()) + self._cutter.finish())
        self._close_shard()

    def close(self) -> None:
        """Gives up the open shard, and stops the tasks that still come."""
        with self._writing:
            self._failure = self._failure or CancelledError()
            with contextlib.suppress(CancelledError, OSError), self._files:
                raise CancelledError

    def _write(self, waits: bool) -> None:
        if not self._writing.acquire(waits):
            return
        try:
            if self._failure:
                raise self._failure
            while self._turn < len(self._queues) and self._queues[self._turn]:
                ids, documents = self._queues[self._turn].popleft()
                if ids is not None:
                    self._due.append(ids)
                elif documents is not None:
                    self._place(self._cutter.add(self._rows.add(documents)))
                else:
                    self._turn += 1
        except BaseException as error:
            self._failure = error
            raise
        finally:
            self._writing.release()

    def _place(self, placed: Placed) -> None:
        for number, rows in placed:
            if self._open is None or self._open[0] != number:
                self._close_shard()
                stem = stem_of("train", number)
                writer = layouts.writer(self._settings, self._output, "train", stem, self._files)
                self._open = number, writer, Key(self._names)
            _, writer, key = self._open
            key.add(rows)
            writer.add(rows, self._ids_of(rows), ())

    def _close_shard(self) -> None:
        if self._open:
            (number, writer, key), self._open = self._open, None
            with self._files:
                shard = writer.finish()
            self._output.save(stem_of("train", number), (str(key), shard))

    def _ids_of(self, rows: Spans) -> Iterator[NDArray[Any]]:
        """Only the very last span can be padding."""
        padding = spans.tokens_in(rows[rows["part"] == PADDING])
        left = spans.tokens_in(rows) - padding
        while left:
            ids = self._due.popleft()
            if isinstance(ids, Path):
                ids = self._recall(ids)
            if len(ids) > left:
                self._due.appendleft(ids[left:])
            yield (taken := ids[:left])
            self._count(-taken.nbytes)
            left -= len(taken)
        yield np.full(padding, self._settings.pad_id or 0, self._type)

    def _spill(self, ids: NDArray[Any]) -> Path:
        path = self._output.work / f"{next(self._spills)}.waiting"
        path.write_bytes(ids.data)
        return path

    def _recall(self, path: Path) -> NDArray[Any]:
        ids = np.fromfile(path, self._type)
        path.unlink()
        self._count(ids.nbytes)
        return ids

    def _count(self, more: int) -> None:
        with self._counting:
            self._held += more
