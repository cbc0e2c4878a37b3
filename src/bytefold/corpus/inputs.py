"""A corpus's files, on this machine or behind fsspec URLs."""

from __future__ import annotations

import contextlib
import io
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from bytefold.documents import folders, ignoring
from bytefold.documents.choices import Reading
from bytefold.errors import BytefoldError, InputError

_URL = re.compile(r"(\w+::)*[a-zA-Z][\w+.-]+://")
_SECRETS = re.compile(r"(?<=://)[^/@]*@|(?<=\w)\?[^/]*=.*")
_CHANGED = "it changed while it was read; run the command again"
#: What the stores call a file's version, best first.
_STAMPS = ("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "Last-Modified")
#: The bytes that a request asks for, and those beyond them for the rest of a line.
_REQUEST, _SPARE = 8 << 20, 64 << 10


class Input(NamedTuple):
    path: str
    size: int
    #: It changes when the file is written to.
    stamp: str
    #: The user gave it by name, so it is a failure if it holds no text.
    named: bool

    @property
    def name(self) -> str:
        return name_of(self.path)

    @contextlib.contextmanager
    def open(self, wanted: range) -> Iterator[IO[bytes]]:
        """`wanted` is what to fetch ahead. Errors in the context get the file's name."""
        with naming(self.path):
            remote = is_url(self.path)
            raw = _Remote(self.path, self.size, wanted) if remote else io.FileIO(self.path)
            with io.BufferedReader(raw) as file:
                yield file
            if not remote and _local(self.path, self.named) != self:
                raise InputError(_CHANGED)


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def name_of(path: str) -> str:
    """As it is shown and stored.

    >>> name_of("https://me:secret@example.org/a.jsonl?signature=1")
    'https://example.org/a.jsonl'
    """
    name = _SECRETS.sub("", path) if is_url(path) else path.replace(os.sep, "/")
    return os.fsencode(name).decode(errors="backslashreplace")


def find(
    paths: Iterable[str], reading: Reading, is_output: Callable[[Path], bool], notes: list[str]
) -> list[Input]:
    """Each file once, in the order given; inside a folder, in the order of names."""
    found: dict[str, Input] = {}
    for path in paths:
        for file in _at_url(path, reading) if is_url(path) else _on_disk(path, reading, is_output):
            if isinstance(file, folders.Skipped):
                if file.failed:
                    raise InputError(f"{name_of(file.path)}: {file.reason}")
                notes.append(f"Skipped {name_of(file.path)}: {file.reason}")
            elif (key := file.path if is_url(path) else folders.identity(file.path)) in found:
                notes.append(f"Skipped {file.name}: given more than once")
            else:
                found[key] = file
    return list(found.values())


def check_unchanged(paths: Iterable[str], reading: Reading, files: list[Input]) -> None:
    """A URL is read in many requests, so one that was replaced meanwhile gave parts of both."""
    now = {file for url in filter(is_url, paths) for file in _at_url(url, reading)}
    for file in files:
        if is_url(file.path) and file not in now:
            raise InputError(f"{file.name}: {_CHANGED}")


def _on_disk(
    path: str, reading: Reading, is_output: Callable[[Path], bool]
) -> Iterator[Input | folders.Skipped]:
    if is_output(Path(path)):
        raise InputError(f"{path} is both an input and the output; choose another output folder")
    for file in folders.list_files([path], reading):
        if is_output(Path(file.path)):
            continue
        if isinstance(file, folders.Skipped):
            yield file
        else:
            with naming(file.path):
                found = _local(file.path, file.named)
            yield found


def _local(path: str, named: bool) -> Input:
    if path == folders.STANDARD_INPUT or not stat.S_ISREG((about := Path(path).stat()).st_mode):
        raise InputError("a pipe cannot be split or resumed; save it to a file first")
    return Input(path, about.st_size, str(about.st_mtime_ns), named)


def _at_url(url: str, reading: Reading) -> Iterator[Input | folders.Skipped]:
    with naming(url), _fetching():
        system, top = _located(url)
        system.invalidate_cache()  # Some stores keep a listing for as long as the process runs.
        if is_pattern := "*" in top:
            files = system.glob(top, detail=True)
        elif (about := system.info(top))["type"] == "directory":
            files = system.find(top, detail=True)
        else:
            yield _remote(url, about, named=True)
            return
        if not files:
            raise FileNotFoundError
        include, exclude = ignoring.parse(reading.include), ignoring.parse(reading.exclude)
        for path, about in sorted(files.items()):
            way = PurePosixPath(
                path.rpartition("/")[2] if is_pattern else path[len(top) :].lstrip("/")
            )
            own = _beside(url, top, path)
            if about["type"] == "directory" or path.endswith("/"):
                continue
            if _matches(exclude, way):
                yield folders.Skipped(own, "matches --exclude", failed=False)
            elif include and not _matches(include, way):
                yield folders.Skipped(own, "does not match --include", failed=False)
            else:
                yield _remote(own, about if about.get("size") else system.info(path), named=False)


def _beside(url: str, top: str, path: str) -> str:
    """The URL of a path that was found from `url`, with the same host and the same chain."""
    before, found, after = url.partition(top)
    return before + path + after.lstrip("/") if found else _located(url)[0].unstrip_protocol(path)


def _matches(rules: Any, way: PurePosixPath) -> bool:
    """The verdict on the file, or else on the nearest folder that has one."""
    steps = [way, *way.parents[:-1]]
    verdicts = (ignoring.verdict(rules, str(step), step != way) for step in steps)
    return next((said for said in verdicts if said is not None), False)


def _remote(url: str, about: dict[str, Any], named: bool) -> Input:
    if about.get("size") is None:
        raise InputError("its server does not tell its size; download it first")
    return Input(url, about["size"], str(next(filter(None, map(about.get, _STAMPS)), "")), named)


def _located(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    system, path = url_to_fs(url)
    return system, path


class _Remote(io.RawIOBase):
    """Asks for a range at a time, and so shares no position with other threads."""

    def __init__(self, url: str, size: int, wanted: range) -> None:
        self._url, self._size, self._wanted = url, size, wanted
        self._at, self._held, self._held_from = 0, b"", 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = (0, self._at, self._size)[whence] + offset
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        if not 0 <= self._at - self._held_from < len(self._held):
            ahead = min(self._wanted.stop - self._at, _REQUEST) * (self._at in self._wanted)
            self._fetch(min(self._at + max(len(buffer), ahead + _SPARE), self._size))
        data = memoryview(self._held)[self._at - self._held_from :][: len(buffer)]
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def _fetch(self, end: int) -> None:
        with _fetching():
            system, path = _located(self._url)
            self._held, self._held_from = system.cat_file(path, start=self._at, end=end), self._at
        if len(self._held) != end - self._at:
            raise InputError("it has changed, or its server gives no ranges; download it first")


@contextlib.contextmanager
def _fetching() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("no such file, or its server cannot be reached") from None
    except Exception as error:  # Each store's library has errors of its own.
        detail = _SECRETS.sub("", str(error).partition("\n")[0])[:200] or type(error).__name__
        raise InputError(f"cannot be fetched ({detail})") from None


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (BytefoldError, OSError) as error:
        reason = folders.reason_of(error) if isinstance(error, OSError) else error
        raise InputError(f"{name_of(path)}: {reason}") from None
