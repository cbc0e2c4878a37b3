"""Checks of the public functions' arguments, so that one mistake gets one error everywhere."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from typing import Any

from bytefold.errors import InputError, WrongType

OneOrMorePaths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def whole(what: str, value: Any, least: int = 0, most: float = 10**15) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        # Only Python can pass another type, and there an option is a keyword.
        name = what[2:].replace("-", "_") if what.startswith("--") else what
        raise WrongType(f"{name} is {value!r:.40}; it must be a whole number") from None
    if not least <= number <= most:
        bound = f"at least {least:,}" if number < least else f"at most {most:,}"
        raise InputError(f"{what} is {number:,}; it must be {bound}")
    return number


def as_seed(value: object) -> int:
    return whole("the seed", value, most=2**63 - 1)


def as_str(what: str, value: object) -> str:
    if not isinstance(value, str):
        cure = "; decode it" * isinstance(value, bytes)
        raise WrongType(f"{what} must be a str, not {type(value).__name__}{cure}")
    return value


def as_paths(paths: OneOrMorePaths) -> list[str]:
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    try:
        return [os.fsdecode(path) for path in several]
    except TypeError:
        raise WrongType("give a path, or a list of paths") from None
