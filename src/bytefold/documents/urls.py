"""Files behind fsspec URLs, such as s3://bucket/a.jsonl or zip://a.jsonl::corpus.zip."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from bytefold.errors import InputError

_URL = re.compile(r"(\w+::)*[a-zA-Z][\w+.-]+://")
_SECRETS = re.compile(r"(?<=://)[^/@]*@|(?<=\w)\?[^/]*=.*")
#: What the stores call a file's version, best first.
_STAMPS = ("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "Last-Modified", "CRC")
#: The bytes that a request asks for, and those beyond them for the rest of a line.
_REQUEST, _SPARE = 8 << 20, 64 << 10


class Remote(NamedTuple):
    url: str
    size: int
    #: It changes when the file is written to.
    stamp: str


def is_url(path: str) -> bool:
    return "://" in path and bool(_URL.match(path))


def is_in_archive(path: str) -> bool:
    return is_url(path) and path.startswith(("zip://", "tar://"))


def name_of(path: str) -> str:
    """As it is shown and stored.

    >>> name_of("https://me:secret@example.org/a.jsonl?signature=1")
    'https://example.org/a.jsonl'
    """
    return _SECRETS.sub("", path) if is_url(path) else path


def stored_name(path: str) -> str:
    """The same on every system, and valid text."""
    name = name_of(path) if is_url(path) else path.replace(os.sep, "/")
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def find(url: str) -> Remote | dict[str, Remote]:
    """The file; or those of a folder or a pattern, by their paths from its top."""
    with _fetching():
        system, top = _located(url)
        system.invalidate_cache()  # Some stores keep a listing for as long as the process runs.
        if "*" in top:
            found, folder = system.glob(top, detail=True), top.partition("*")[0].rpartition("/")[0]
        elif (about := system.info(top))["type"] == "directory":
            found, folder = system.find(top, detail=True), top
        else:
            return _remote(url, about)
        if not found:
            raise FileNotFoundError
        return {
            path[len(folder) :].lstrip("/"): _remote(
                _beside(url, top, path), about if about.get("size") else system.info(path)
            )
            for path, about in found.items()
            if about["type"] != "directory" and not path.endswith("/")
        }


def open_url(url: str, size: int, wanted: range) -> IO[bytes]:
    """`wanted` is what to fetch ahead."""
    if not is_in_archive(url):
        return io.BufferedReader(_Ranges(url, size, wanted))
    with _fetching():  # For each range, an archive would be unpacked from its start.
        system, path = _located(url)
        return io.BufferedReader(_Member(system, system.open(path)))


def _beside(url: str, top: str, path: str) -> str:
    """The URL of a path that was found from `url`, with the same host and the same chain."""
    if is_in_archive(url):
        return f"{url[:6]}{path}::{url.partition('::')[2]}"
    before, found, after = url.partition(top)
    return before + path + after.lstrip("/") if found else _located(url)[0].unstrip_protocol(path)


def _remote(url: str, about: dict[str, Any]) -> Remote:
    if about.get("size") is None:
        raise InputError("its server does not tell its size; download it first")
    return Remote(url, about["size"], str(next(filter(None, map(about.get, _STAMPS)), "")))


def _located(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    system, path = url_to_fs(url)
    return system, path


class _Ranges(io.RawIOBase):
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
            ahead = min(self._wanted.stop - self._at, _REQUEST) if self._at in self._wanted else 0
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


class _Member(io.RawIOBase):
    """A file in an archive, whose damage shows only as it is read."""

    def __init__(self, system: Any, file: IO[bytes]) -> None:
        # The archive is closed as soon as nothing refers to its file system.
        self._system, self._file = system, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _fetching():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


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
