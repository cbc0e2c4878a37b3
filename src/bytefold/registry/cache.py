"""The folders where vocabularies are kept, and how to write to them safely."""

from __future__ import annotations

import os
from pathlib import Path

from bytefold.errors import SaveError


def folder() -> Path:
    if chosen := os.environ.get("BYTEFOLD_CACHE_DIR"):
        return _expanded(chosen)
    shared = _expanded(os.environ.get("XDG_CACHE_HOME", ""))
    return (shared if shared.is_absolute() else _expanded("~/.cache")) / "bytefold"


def _expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:  # A user without a home has no cache: nothing can be made in there.
        return Path("/", os.devnull)


def chosen_tiktoken_folders() -> list[str]:
    """As set in the environment, in tiktoken's order. To tiktoken, an empty one means no cache."""
    names = ("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR")
    return [os.environ[name] for name in names if name in os.environ]


def default_tiktoken_folder() -> str:
    import tempfile

    try:
        return str(Path(tempfile.gettempdir(), "data-gym-cache"))
    except FileNotFoundError:  # No folder is writable.
        return ""


def tiktoken_file_name(url: str) -> str:
    import hashlib

    return hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, whole, however many processes write at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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


def keep_newest(inside: Path, count: int) -> None:
    newest_first = sorted(inside.iterdir(), key=lambda path: -path.stat().st_mtime)
    for path in newest_first[count:]:
        path.unlink(missing_ok=True)
