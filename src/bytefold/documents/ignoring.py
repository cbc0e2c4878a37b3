"""Patterns as .gitignore has them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Rule(NamedTuple):
    #: It matches a path from the folder that is being read, after `above`.
    pattern: re.Pattern[str]
    #: The way from the rule's folder down to that one, if the rule comes from higher up.
    above: str
    #: How much of the path leads to the rule's folder, if it comes from further down.
    start: int
    is_negated: bool
    folders_only: bool


def parse(lines: Iterable[str], above: str = "", start: int = 0) -> list[Rule]:
    rules = []
    for line in lines:
        line = re.sub(r"(?<!\\) +$", "", line)
        glob = line.removeprefix("!").removesuffix("/")
        if glob and not line.startswith("#"):
            from wcmatch import glob as globs

            glob = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
            # In git, a/** is what is inside a, and not a itself.
            glob += "/*" * glob.endswith("/**")
            flags = globs.GLOBSTAR | globs.DOTGLOB | globs.FORCEUNIX
            for regex in globs.translate(glob, flags=flags)[0]:
                rules.append(Rule(re.compile(regex), above, start, line[0] == "!", line[-1] == "/"))
    return rules


def verdict(rules: Sequence[Rule], path: str, is_folder: bool) -> bool | None:
    """What the last rule that matches says, if any does."""
    for pattern, above, start, is_negated, folders_only in reversed(rules):
        if (is_folder or not folders_only) and pattern.match(above + path[start:]):
            return not is_negated
    return None


def read(file: str | Path, above: str = "", start: int = 0) -> list[Rule]:
    """As in git, a file that cannot be read has no rules; nothing is lost by that."""
    from bytefold.documents.decoding import encoding_of

    try:
        content = Path(file).read_bytes() if Path(file).is_file() else b""
    except OSError:
        return []
    errors = "surrogateescape" if encoding_of(content).startswith("utf-8") else "replace"
    utf8 = content.decode(encoding_of(content), errors).encode(errors="surrogateescape")
    # As the names of files come, which in an ASCII locale is as escaped bytes.
    lines = (
        line.decode(sys.getfilesystemencoding(), "surrogateescape") for line in utf8.splitlines()
    )
    return parse(lines, above, start)


def inherited(top: str) -> list[Rule]:
    """The rules of the repository around a folder, unless they would leave all of it out."""
    folder = Path(os.path.realpath(top))
    root = next((up for up in [folder, *folder.parents] if os.path.lexists(up / ".git")), None)
    if root is None:
        return []
    steps = [f"{name}/" for name in folder.relative_to(root).parts]
    rules, here = read(root / ".git/info/exclude"), ""
    for step in steps:
        rules += read(root / here / ".gitignore", start=len(here))
        here += step
        if verdict(rules, here[:-1], is_folder=True):
            return []
    return [rule._replace(above=here[rule.start :], start=0) for rule in rules]
