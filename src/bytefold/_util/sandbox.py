"""Starts the process, gives it jobs, and keeps it for the next one."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from bytefold._util import sandbox_main
from bytefold.errors import LoadError

# Other systems do not enforce a limit on address space, so there the worker watches itself.
_BY_THE_SYSTEM = sys.platform == "linux"
# What Python needs in order to start and to tell the date. No key is among them.
_INHERITED = ("TZ", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class Stopped(Exception):
    """Its text follows the word "it"."""


class Worker:
    """`module` has `work(job, content)`, which returns JSON, and imports nothing of bytefold."""

    _process: subprocess.Popen[bytes] | None

    def __init__(self, module: ModuleType) -> None:
        self._module, self._file = module, str(module.__file__)
        self._forget()
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def ask(
        self, job: Mapping[str, Any], content: bytes = b"", *, seconds: float, memory: int
    ) -> Any:
        if sys.platform == "emscripten":  # There are no processes. The page can stop its worker.
            return json.loads(json.dumps(self._module.work(job, content)))
        order = {"job": job, "size": len(content), "seconds": seconds, "memory": memory}
        line = json.dumps(order | {"by_the_system": _BY_THE_SYSTEM}).encode() + b"\n"
        with self._lock:
            while True:
                is_new, began = self._process is None, time.monotonic()
                process = self._process = self._process or _start(self._file)
                if answer := self._exchange(process, line, content):
                    return json.loads(answer)
                if time.monotonic() - began >= seconds:
                    raise Stopped(f"ran for over {seconds:.0f} s")
                # An old process may have been killed, or be full of what an earlier job left.
                if is_new and process.returncode == sandbox_main.OUT_OF_MEMORY:
                    raise Stopped(f"needed over {memory >> 20} MB")
                if is_new:
                    raise Stopped(f"ended its process with status {process.returncode}")

    def _exchange(self, process: subprocess.Popen[bytes], *parts: bytes) -> bytes | None:
        assert process.stdin and process.stdout
        answer = b""
        try:
            with contextlib.suppress(OSError):
                process.stdin.writelines(parts)
                process.stdin.flush()
            if not (answer := process.stdout.readline()).endswith(b"\n"):
                process.wait()
        finally:
            # After an interruption, its answer would be taken for that of the next job.
            if not answer.endswith(b"\n"):
                self._stop()
        return answer if self._process else None

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process = None

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(OSError), process:
                process.kill()


def _start(file: str) -> subprocess.Popen[bytes]:
    # Isolated, so that no module is taken from the current folder, which may be a model's.
    paths = [path for path in sys.path if path and path != os.getcwd()]  # noqa: PTH109
    try:
        return subprocess.Popen(
            [sys.executable, "-I", sandbox_main.__file__, file, *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        )
    except OSError as error:
        raise LoadError(f"cannot start Python as {sys.executable}: {error.strerror}") from None
