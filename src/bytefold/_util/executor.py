"""Runs one function over many tasks: on this machine's threads, or on a Ray cluster."""

from __future__ import annotations

import contextlib
import logging
import os
import pickle
import re
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from bytefold import _core
from bytefold._util.arguments import check_int
from bytefold._util.progress import Advance
from bytefold.errors import BytefoldError, InputError, missing_extra

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

#: For a task to call often, with the units that it has done since. It returns the threads that
#: the task may now use.
Pulse = Callable[[int], int]

#: A task takes about this many bytes of input, or this many files.
TASK_BYTES = 32_000_000
TASK_FILES = 1000
_ADDRESS = re.compile(r"auto|(?:ray://)?\[?(?P<host>[\w.:-]+?)\]?:(?P<port>\d{1,5})")
_CONNECT_SECONDS = 10
_WAIT_SECONDS = 60


class Executor(Protocol):
    #: How many there are, if the tasks run in this process.
    threads: int | None

    def map(
        self,
        work: Callable[[S, T, Pulse], R],
        shared: S,
        tasks: Sequence[T],
        advance: Advance = int,
        *,
        large: bool = False,
    ) -> Iterator[R]:
        """The results in order. `work` may be run twice. `large` results do not pile up on Ray."""


def bundles(items: Iterable[T], size: Callable[[T], int], least: int = 0) -> list[list[T]]:
    """Neighbours that are worth one task together, which has room for `least` bytes at least.

    >>> bundles([1, 2, TASK_BYTES, 3], int)
    [[1, 2], [32000000], [3]]
    """
    found: list[list[T]] = []
    room = 0
    for item in items:
        if not found or size(item) > room or len(found[-1]) == TASK_FILES:
            found.append([])
            room = max(TASK_BYTES, least)
        found[-1].append(item)
        room -= size(item)
    return found


def executor_for(
    ray: str | None, threads: int | None = None
) -> contextlib.AbstractContextManager[Executor]:
    """Leaving the context stops the tasks that still run, or in the caller's Ray session waits."""
    threads = _cores() if threads is None else check_int("threads", threads, 1)
    return contextlib.closing(_Local(threads)) if ray is None else _cluster(ray)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Local:
    """Threads will do, since parsing, encoding and writing all release the interpreter lock."""

    def __init__(self, threads: int) -> None:
        self.threads: int | None = threads
        self._pool = ThreadPoolExecutor(threads)
        self._lock, self._is_closed = threading.Lock(), False

    def map(
        self,
        work: Callable[[S, T, Pulse], R],
        shared: S,
        tasks: Sequence[T],
        advance: Advance = int,
        *,
        large: bool = False,
    ) -> Iterator[R]:
        unfinished = len(tasks)

        def pulse(size: int) -> int:
            if self._is_closed:
                raise CancelledError
            with self._lock:
                advance(size)
            # The last tasks take over the cores of those that are done.
            return max((self.threads or 1) // unfinished, 1)

        def run(task: T) -> R:
            nonlocal unfinished
            result = work(shared, task, pulse)
            with self._lock:
                unfinished -= 1
            return result

        return self._pool.map(run, tasks)

    def close(self) -> None:
        self._is_closed = True
        self._pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    """It joins a cluster, and never starts one."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if not (parts := _ADDRESS.fullmatch(str(address))):
        raise InputError(f"{address!r} is not a Ray address such as auto or 10.0.0.1:6379")
    try:
        import ray
    except ImportError:
        raise missing_extra("ray") from None
    with contextlib.ExitStack() as stack:
        executor = _Ray(ray)
        if ray.is_initialized():
            stack.callback(executor.wait)
        else:
            try:
                if parts["host"]:  # Ray would go on trying for many minutes.
                    place = parts["host"], int(parts["port"])
                    socket.create_connection(place, _CONNECT_SECONDS).close()
                stack.callback(ray.shutdown)
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except Exception as error:
                raise InputError(
                    f"cannot join the Ray cluster at {address} ({_gist(error)}); "
                    "check the address, or start one with `ray start --head`"
                ) from None
        yield executor


class _Ray:
    threads: int | None = None

    def __init__(self, ray: Any) -> None:
        self._ray, self._remote = ray, ray.remote(num_cpus=1)(_on_a_worker)
        self._running: dict[Any, int] = {}

    def map(
        self,
        work: Callable[[S, T, Pulse], R],
        shared: S,
        tasks: Sequence[T],
        advance: Advance = int,
        *,
        large: bool = False,
    ) -> Iterator[R]:
        if not tasks:
            return
        job = self._ray.put(pickle.dumps((work, shared)))
        # More than the cluster has room for, so that no core waits and an autoscaler sees demand.
        window = 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 2
        early: dict[int, R] = {}
        sent, folder = 0, str(Path.cwd())

        def waiting() -> int:
            return len(early) if large else 0

        for number in range(len(tasks)):
            while number not in early:
                while sent < len(tasks) and len(self._running) + waiting() < window:
                    task = self._remote.remote(_core.VERSION, folder, job, tasks[sent])
                    self._running[task], sent = sent, sent + 1
                [task], _ = self._ray.wait(list(self._running))
                early[self._running.pop(task)], size = self._result(task)
                advance(size)
            yield early.pop(number)

    def _result(self, task: Any) -> Any:
        try:
            return self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, BytefoldError | OSError):
                raise cause from None
            raise BytefoldError(
                f"a Ray task failed ({_gist(cause)}); "
                f"check that each node has bytefold {_core.VERSION} and memory to spare"
            ) from None

    def wait(self) -> None:
        """Cancelling would be quicker, but Ray can abort the process if a task ends just then."""
        if tasks := list(self._running):
            self._ray.wait(tasks, num_returns=len(tasks), timeout=_WAIT_SECONDS)


def _on_a_worker(version: str, folder: str, job: bytes, task: object) -> tuple[object, int]:
    if version != _core.VERSION:
        raise InputError(f"a Ray node has bytefold {_core.VERSION}; install {version} there too")
    done = 0

    def pulse(size: int) -> int:
        nonlocal done
        done += size
        return 1

    work, shared = _unpickled(job)
    own = Path.cwd()
    with contextlib.suppress(OSError):  # Only relative paths need it.
        os.chdir(folder)
    try:
        return work(shared, task, pulse), done
    finally:
        os.chdir(own)


#: So that a worker's tokenizer, and its cache of pieces, last from task to task.
_unpickled = lru_cache(maxsize=1)(pickle.loads)


def _gist(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
