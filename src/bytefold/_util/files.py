"""The cache's folder, byte-order marks, and writing a file or a folder whole or not at all."""

from __future__ import annotations

import codecs
import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bytefold.errors import SaveError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def encoding_of(content: bytes, unmarked: str | None = None) -> str:
    """The encoding that the byte-order mark names, or else `unmarked`, or else UTF-8."""
    marked = (name for mark, name in BYTE_ORDER_MARKS.items() if content.startswith(mark))
    return next(marked, unmarked or "utf-8")


def cache_folder() -> Path:
    if chosen := os.environ.get("BYTEFOLD_CACHE_DIR"):
        return _expanded(chosen)
    shared = _expanded(os.environ.get("XDG_CACHE_HOME", ""))
    return (shared if shared.is_absolute() else _expanded("~/.cache")) / "bytefold"


def _expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:  # A user without a home has no cache: nothing can be made in there.
        return Path("/", os.devnull)


@contextlib.contextmanager
def atomically(
    path: Path, like: Path | None = None, scratch: Path | None = None
) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, whole, however many processes write at once.

    The new one has the permissions of the old, or of `like`, and is written in `scratch` or beside
    its place. A symbolic link is replaced, and not followed: the Hub's cache, DVC and git-annex
    link to files that are named by their content.
    """
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is not a regular file", os.fspath(path))
    partial = (scratch or path.parent) / f".{path.name}.{os.urandom(8).hex()}.partial"
    try:
        with create_like(like or path, partial) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `path`. That may be an empty folder."""
    import shutil

    path = path.resolve()
    partial = path.with_name(f".bytefold-{os.urandom(8).hex()}.partial")
    partial.mkdir(parents=True)
    try:
        copy_permissions(path, partial)
        yield partial
        if path.is_dir():
            path.rmdir()  # Fails if something has come into it. Windows renames over nothing.
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as file:
        file.write(content)


def write_output(path: Path, content: bytes) -> None:
    """For a file that the user asked for."""
    try:
        write_atomically(path, content)
    except FileExistsError as error:
        raise SaveError(f"cannot write {path}: {error.filename} is a file") from None
    except OSError as error:
        raise SaveError(f"cannot write {path}: {error.strerror}") from None


def create_like(old: Path, new: Path) -> BinaryIO:
    """Opens a new file that nobody can read, even for a moment, who cannot read `old`."""
    if not old.exists():
        return new.open("xb")
    file = open(new, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    copy_permissions(old, new)
    return file


def copy_permissions(old: Path, new: Path) -> None:
    """The owner, the group, the mode and the access control list, as far as the system allows."""
    import shutil

    if os.name != "posix":
        return
    with contextlib.suppress(OSError):
        was = old.stat()
        for owner in (-1, was.st_uid):  # Only root may give a file away.
            with contextlib.suppress(OSError):
                os.chown(new, owner, was.st_gid)
        if new.stat().st_gid == was.st_gid:
            shutil.copystat(old, new)
        else:  # Another group gets no more than everyone has.
            new.chmod(was.st_mode & 0o707 | (was.st_mode & 0o007) << 3)


def check_replaceable(path: str | os.PathLike[str], mark: bytes, what: str) -> None:
    """`--lock reports/*` must not cost the user a report. Ours has `mark` near its start."""
    name = os.fspath(path)
    try:
        if not Path(path).exists():
            return
        if not Path(path).is_file():
            raise SaveError(f"{name!r} is not a file; name one for {what}")
        with Path(path).open("rb") as file:
            start = file.read(4096)
    except OSError as error:
        raise SaveError(f"cannot write {name}: {error.strerror}") from None
    if start and mark not in start:
        raise SaveError(
            f"{name} is there already, and is not {what}. Remove it, or choose another name."
        )
