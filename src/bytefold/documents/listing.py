"""Finds the files under the paths and URLs that people give, and accounts for those left out."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bytefold._util.files import encoding_of
from bytefold.documents import urls
from bytefold.documents.options import Reading
from bytefold.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

STANDARD_INPUT = "-"
_VERSION_CONTROL = {".git", ".hg", ".svn"}
# Office leaves ~$a.docx beside an open a.docx, and macOS leaves ._a.docx.
_SIDE_FILES = ("~$", "._")
_JUNCTION = 0xA0000003


class File(NamedTuple):
    path: str
    #: In bytes; 0 for standard input or a pipe.
    size: int
    #: The user gave it by name, so it is a failure if it holds no text.
    named: bool = True
    #: It changes when the file is written to.
    stamp: int | str = ""
    #: Of a file that is in memory, whose path only tells its format.
    content: bytes | None = None

    @property
    def name(self) -> str:
        """Without a URL's password and query."""
        return urls.name_of(self.path)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    #: Whether text that the user asked for is missing from the result.
    failed: bool

    def __str__(self) -> str:
        return f"{describe(self.path)}: {self.reason}"


def describe(path: str, place: str = "") -> str:
    name = "standard input" if path == STANDARD_INPUT else path or "''"
    return f"{name}, {place}" if place else name


def reason_of(error: OSError | InputError) -> str:
    return (error.strerror or str(error)).lower() if isinstance(error, OSError) else str(error)


def list_files(
    paths: list[str], reading: Reading, is_sent: bool
) -> Iterator[tuple[int, File | Skipped]]:
    """Each file once, unread, with its path's index. A folder's files come before its folders, each
    in the order of names. Under a URL, they are in the order of their whole paths."""
    seen = set()
    for number, path in enumerate(paths):
        for file in _under(path, reading, is_sent):
            if isinstance(file, File) and len(paths) > 1:
                is_url = urls.is_url(file.path)
                key = file.path if is_url else os.path.normcase(os.path.abspath(file.path))  # noqa: PTH100
                if key in seen:
                    file = Skipped(file.name, "given more than once", failed=False)
                seen.add(key)
            yield number, file


def _under(path: str, reading: Reading, is_sent: bool) -> Iterable[File | Skipped]:
    if path == STANDARD_INPUT:
        return [File(path, 0)]
    try:
        if urls.is_url(path):
            if isinstance(found := urls.find(path), urls.Remote):
                return [File(path, found.size, True, found.stamp)]
            inside = _walk(_remote_lister(path, found), path, [], reading, is_sent)
            return sorted(inside, key=attrgetter("path"))
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            top = "" if path.rstrip(os.sep) == "." else path.removeprefix(f".{os.sep}")
            ignored = _inherited(top) if reading.gitignore else []
            return _walk(partial(_local_entries, top), top, ignored, reading, is_sent)
        about = os.stat(path)  # noqa: PTH116 (to Path, "" is this folder)
        return [File(path, about.st_size, True, about.st_mtime_ns)]
    except (OSError, InputError) as error:
        is_pattern = "*" in path and not urls.is_url(path)
        cure = "; for a pattern, name the folder and use `include=`" if is_pattern else ""
        return [Skipped(urls.name_of(path), reason_of(error) + cure, failed=True)]


class _Entry(NamedTuple):
    name: str
    path: str
    #: `None` for a folder.
    found: File | Skipped | None


class _Patterns(NamedTuple):
    """Those of one .gitignore file, or of an option."""

    spec: GitIgnoreSpec
    #: The way from their own folder down to the top, if they come from higher up.
    above: str = ""
    #: How much of a path from the top leads to their folder, if they come from further down.
    start: int = 0


def _walk(
    entries_of: Callable[[str], list[_Entry]],
    top: str,
    inherited: list[_Patterns],
    reading: Reading,
    is_sent: bool,
) -> Iterator[File | Skipped]:
    """`entries_of` takes a folder's way from the top, such as "a/b/"."""
    include, exclude = _parse(reading.include), _parse(reading.exclude)
    excluded_paths = set(map(os.path.normpath, reading.exclude))  # As reports print them.
    outputs = {os.path.normcase(os.path.realpath(path)) for path in reading.outputs}
    output_names = set(map(os.path.basename, outputs))
    # Each has the .gitignore patterns so far, and whether it is included.
    folders = [("", inherited, not include)]
    while folders:
        way, ignored, is_included = folders.pop()
        try:
            entries = sorted(entries_of(way), key=attrgetter("name"))
        except OSError as error:
            yield Skipped(os.path.normpath(Path(top, way)), reason_of(error), failed=True)
            continue
        for name, _, found in entries if reading.gitignore else ():
            if name == ".gitignore" and isinstance(found, File):
                ignored = ignored + _read_patterns(found, start=len(way))
        inside = []
        for name, path, found in entries:
            own = way + name if found else f"{way}{name}/"
            said = _verdict(include, own) if include else None
            is_wanted, reason = is_included if said is None else said, None
            if name in _VERSION_CONTROL:
                reason = "version control data"
            elif exclude and (_verdict(exclude, own) or os.path.normpath(path) in excluded_paths):
                reason = "matches `exclude=`"
            elif ignored and _verdict(ignored, own):
                reason = "ignored by git; `gitignore=False` reads it"
            elif found and not is_wanted:
                reason = "does not match `include=`"
            elif is_sent and (reason := _why_private(name, path, top, found)):
                reason += "; name it to send it to the vendor"
            elif found and name.startswith(_SIDE_FILES):
                reason = "a side file of Office or macOS"
            elif outputs and os.path.normcase(name) in output_names:
                is_output = os.path.normcase(os.path.realpath(path)) in outputs
                reason = "this command's own output" if is_output and found else None
            if reason:
                yield Skipped(urls.name_of(path), reason, failed=False)
            elif found:
                yield found
            else:
                inside.append((own, ignored, is_wanted))
        folders += reversed(inside)


def _why_private(name: str, path: str, top: str, found: File | Skipped | None) -> str | None:
    from bytefold.documents.private import why_private

    return why_private(name, path, top, found.size if isinstance(found, File) else 0)


def _local_entries(top: str, way: str) -> list[_Entry]:
    folder = os.path.join(top, way.replace("/", os.sep))  # noqa: PTH118 (a Path for each is slow)
    return [
        _local_entry(entry, entry.path if folder or entry.name == STANDARD_INPUT else entry.name)
        for entry in os.scandir(folder or ".")
    ]


def _local_entry(entry: os.DirEntry[str], path: str) -> _Entry:
    is_folder = entry.is_dir(follow_symlinks=False)
    # To Python, a junction on Windows is no link, though it too can lead in a circle.
    if is_folder and sys.platform == "win32":
        is_folder = entry.stat(follow_symlinks=False).st_reparse_tag != _JUNCTION
    return _Entry(entry.name, path, None if is_folder else _examine(entry, path))


def _examine(entry: os.DirEntry[str], path: str) -> File | Skipped:
    try:
        about = entry.stat()
    except OSError as error:
        reason = "a broken link" if entry.is_symlink() else reason_of(error)
        return Skipped(path, reason, failed=True)
    if entry.is_file():
        return File(path, about.st_size, False, about.st_mtime_ns)
    if entry.is_dir():
        return Skipped(path, "a link to a folder; name it to count it", failed=False)
    return Skipped(path, "a pipe, socket or device", failed=False)


def _remote_lister(top: str, files: dict[str, urls.Remote]) -> Callable[[str], list[_Entry]]:
    folders: dict[str, dict[str, _Entry]] = defaultdict(dict)
    for path, (url, size, stamp) in files.items():
        way, (*parents, name) = "", path.split("/")
        for parent in parents:
            folders[way][f"{parent}/"] = _Entry(parent, f"{top.rstrip('/')}/{way}{parent}", None)
            way += f"{parent}/"
        folders[way][name] = _Entry(name, url, File(url, size, False, stamp))
    return lambda way: list(folders[way].values())


def _parse(lines: Iterable[str], start: int = 0) -> list[_Patterns]:
    patterns: list[Any] = []
    for line in lines:
        from pathspec import GitIgnoreSpec

        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:  # As in git, such a pattern matches nothing.
            continue
    return [_Patterns(GitIgnoreSpec(patterns), start=start)] if patterns else []


def _verdict(rules: list[_Patterns], way: str) -> bool | None:
    """What the last pattern that matches says, if any does. A folder's way ends in a slash."""
    said = (spec.check_file(above + way[start:]).include for spec, above, start in reversed(rules))
    return next((each for each in said if each is not None), None)


def _read_patterns(file: File | Path, start: int = 0) -> list[_Patterns]:
    """As in git, a file that cannot be read has no patterns; nothing is lost by that."""
    try:
        if isinstance(file, File) and urls.is_url(file.path):
            with urls.open_url(file.path, file.size, range(file.size)) as opened:
                content = opened.read()
        else:
            path = Path(file.path) if isinstance(file, File) else file
            content = path.read_bytes() if path.is_file() else b""
    except (OSError, InputError):
        return []
    errors = "surrogateescape" if encoding_of(content).startswith("utf-8") else "replace"
    utf8 = content.decode(encoding_of(content), errors).encode(errors="surrogateescape")
    # As the names of files come, which in an ASCII locale is as escaped bytes.
    return _parse(map(os.fsdecode, utf8.splitlines()), start)


def _inherited(top: str) -> list[_Patterns]:
    """The patterns of the repository around a folder, unless they would leave all of it out."""
    folder = Path(os.path.realpath(top))
    root = next((up for up in [folder, *folder.parents] if os.path.lexists(up / ".git")), None)
    if root is None:
        return []
    rules, here = _read_patterns(root / ".git/info/exclude"), ""
    for name in folder.relative_to(root).parts:
        rules += _read_patterns(root / here / ".gitignore", start=len(here))
        here += f"{name}/"
        if _verdict(rules, here):
            return []
    return [rule._replace(above=here[rule.start :], start=0) for rule in rules]
