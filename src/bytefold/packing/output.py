"""The output folder: its lock, its unfinished work, and files that are whole or absent."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec
from xxhash import xxh3_128

from bytefold._util.files import atomically, create_like
from bytefold.errors import InputError, SaveError
from bytefold.packing import manifest

T = TypeVar("T")

_WORK = ".unfinished"
_LOCK = "lock"
#: Every other name that a run makes in there: checkpoints, parts, claims, and half-written files.
_WORK_NAME = re.compile(
    r"(?:(?:run|[0-9a-f]{32}|(?:train|val)-[0-9]{5,})\.json"
    r"|[0-9a-f]{32}\.(?:bad|(?:train|val)\.(?:ids|lengths|mask))"
    r"|(?:train|val)\.spans|[0-9]+\.(?:bucket|waiting)"
    rf"|(?:{re.escape(manifest.NAME)}|{manifest.LISTED.pattern})\.claim"
    r"|.+\.[0-9a-f]{16}\.partial)"
)
_WRITE_BEHIND = 4 << 20


class NewFile:
    """It keeps the size and the checksum of what is written."""

    closed = False

    def __init__(self, file: BinaryIO, name: str, is_read_again: bool) -> None:
        self._file, self._name, self.is_read_again = file, name, is_read_again
        self._hash, self._size, self._sent = xxh3_128(), 0, 0

    def write(self, data: Any) -> None:
        self._hash.update(data)
        self._size += self._file.write(data)
        if sys.platform == "linux" and self._size - self._sent >= _WRITE_BEHIND:
            # This starts the disk on new bytes, so that the wait at the end is short, and frees the
            # memory of those that are written. Unfinished work is read again, so it keeps that.
            start = self._sent if self.is_read_again else 0
            os.posix_fadvise(self._file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)
            self._sent = self._size

    def rewrite_start(self, data: bytes) -> None:
        """As the last change. The checksum then needs the whole file again."""
        self._file.seek(0)
        self._file.write(data)
        self._file.flush()
        self._hash.reset()
        with Path(self._file.name).open("rb", buffering=0) as file:
            memory = memoryview(bytearray(1 << 18))
            while size := file.readinto(memory):
                self._hash.update(memory[:size])

    def described(self) -> manifest.File:
        return manifest.File(self._name, self._size, self._hash.hexdigest())


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.work = folder, folder / _WORK

    @contextlib.contextmanager
    def new(self, path: Path) -> Iterator[NewFile]:
        """It gets its name only once all of it is on the disk. A second writer does no harm."""
        is_work = path.parent == self.work
        with atomically(path, None if is_work else self.claim(path), self.work) as file:
            yield NewFile(file, path.name, is_read_again=is_work)
            file.flush()
            os.fsync(file.fileno())

    def claim(self, path: Path) -> Path:
        """Leaves an empty file that lets this run replace or remove `path`, even after a stop.
        It also keeps the permissions of a file that is removed before its successor is written."""
        with contextlib.suppress(FileExistsError):
            create_like(path, self._claim_on(path)).close()
        return self._claim_on(path)

    def has_claimed(self, path: Path) -> bool:
        return self._claim_on(path).exists()

    def _claim_on(self, path: Path) -> Path:
        return self.work / f"{path.name}.claim"

    def owns(self, path: Path) -> bool:
        """Whether `pack` may write or remove it."""
        if _WORK in path.parts or _is_own_name(path.name):
            return self.work.resolve() in path.resolve().parents or _same(path.parent, self.folder)
        return _same(path, self.folder)

    def own_files(self) -> list[Path]:
        """The manifest first, so that it never outlasts a file that it lists."""
        return sorted(path for path in self.folder.iterdir() if _is_own_name(path.name))

    def save(self, name: str, checkpoint: object) -> None:
        with self.new(self.work / f"{name}.json") as file:
            file.write(msgspec.json.encode(checkpoint))

    def load(self, name: str, kind: type[T]) -> T | None:
        """Work whose checkpoint cannot be read is done again."""
        try:
            return msgspec.json.decode((self.work / f"{name}.json").read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def forget(self, name: str) -> None:
        (self.work / f"{name}.json").unlink(missing_ok=True)

    def work_files(self, pattern: str = "*") -> list[Path]:
        return [path for path in self.work.glob(pattern) if _WORK_NAME.fullmatch(path.name)]

    def clear_work(self, pattern: str = "*", keep_claims: bool = False) -> None:
        for path in self.work_files(pattern):
            if not (keep_claims and path.suffix == ".claim"):
                path.unlink(missing_ok=True)

    def check_is_shared(self) -> None:
        if not (self.work / "run.json").exists():
            raise InputError(
                f"a worker cannot see {self.folder}; use a folder that all nodes share"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            self.work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.work / _LOCK)
            lock.acquire(timeout=0)
        except Timeout:
            raise SaveError(f"another `pack` is writing to {self.folder}; wait for it") from None
        except OSError as error:
            raise SaveError(f"cannot write to {self.folder}: {error.strerror}") from None
        try:
            self.clear_work("*.partial")
            self.clear_work("*.waiting")
            yield
        except OSError as error:
            raise SaveError(
                f"cannot write to {self.folder}: {error.strerror or error}. "
                "Mend that and run the same command, which goes on from here."
            ) from None
        finally:
            is_empty = not self.work_files()
            lock.release()
            if is_empty:
                with contextlib.suppress(OSError):
                    (self.work / _LOCK).unlink(missing_ok=True)
                    self.work.rmdir()


def size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def _is_own_name(name: str) -> bool:
    return name == manifest.NAME or bool(manifest.LISTED.fullmatch(name))


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def may_be_own(path: str) -> bool:
    """A quick test of a file, before `Output.owns`."""
    return _WORK in path or _is_own_name(os.path.basename(path))  # noqa: PTH119
