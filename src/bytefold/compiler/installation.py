"""Tells this installation from any other, so that no image is read by other code than wrote it."""

import contextlib
import os

from bytefold import _core

#: Those that have code which decides what an image holds.
FOLDERS = ("", "compiler", "formats", "formats/tokenizer_json", "registry")


def _stamp() -> list[object]:
    """An installer may keep a file's size and its time of writing, but never its time of change."""
    package, files = _core.__file__.rpartition(os.sep)[0], [_core.__file__]
    for folder in FOLDERS:
        with contextlib.suppress(OSError):  # A frozen program has no source files.
            inside = f"{package}/{folder}"
            files += [f"{inside}/{name}" for name in os.listdir(inside) if name.endswith(".py")]  # noqa: PTH208
    facts = []
    for file in files:
        with contextlib.suppress(OSError):
            about = os.stat(file)  # noqa: PTH116 (pathlib would double the time)
            facts.append((about.st_size, about.st_mtime_ns, about.st_ctime_ns))
    return [_core.VERSION, package, hash(frozenset(facts))]


#: Taken at import: a process that outlives an upgrade still runs the old code.
STAMP = _stamp()
