"""From a name, a path or a Hub id to a Tokenizer."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bytefold.engine import patterns
from bytefold.engine.images import compile_once
from bytefold.errors import LoadError, WrongType, did_you_mean
from bytefold.formats import published
from bytefold.registry import models
from bytefold.tokenizer import Tokenizer

if TYPE_CHECKING:
    from bytefold.engine.spec import Spec
    from bytefold.formats import folder
    from bytefold.registry import hub


Loadable = Tokenizer | str | os.PathLike[str]


def load(
    source: str | os.PathLike[str],
    *,
    revision: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Tokenizer:
    """Loads one of OpenAI's encodings or models, a file, a model's folder, or a Hub id.

    >>> load("gpt-4o-2024-08-06").name
    'o200k_base'

    A Hub id is `OWNER/NAME`, then perhaps `@REVISION`, then perhaps `:FILE`.

    `pattern` and `special_tokens` are for rank files, which hold neither. `pattern` is a name such
    as "cl100k", or a regex. It is needed unless bytefold knows the file.
    """
    encoding = models.encoding_for(source) if isinstance(source, str) else None
    if encoding and revision is None and pattern is None and special_tokens is None:
        key: list[object] = [encoding, published.ENCODINGS[encoding]]
        return Tokenizer(compile_once(encoding, key, lambda: _read_encoding(encoding)))

    from bytefold.formats import folder

    extras = folder.Extras(_checked_pattern(pattern), _checked_specials(special_tokens))
    name = os.fspath(source)
    if encoding:
        _refuse_revision(revision, name)
        extras.refuse(name)
    if not isinstance(source, str) or os.path.lexists(source):
        _refuse_revision(revision, name)
        return _load_path(Path(source), name, extras)
    if closed := models.find(name):
        raise LoadError(closed.refusal())

    from bytefold.registry import hub

    if address := hub.parse(name, revision):
        return _load_path(hub.download(address), str(address), extras)
    raise _unknown(name)


def load_hub(address: hub.Address, visitor_cache: Path | None = None) -> Tokenizer:
    """It never reads a path that has the same name. `visitor_cache` is as for `hub.download`."""
    from bytefold.formats import folder
    from bytefold.registry import hub

    path = hub.download(address, visitor_cache)
    return _load_path(path, str(address), folder.Extras(None, None))


def read_path(path: Path, name: str, pattern: str | None) -> Spec:
    """Unlike `load`, it leaves nothing in the cache."""
    from bytefold.formats import folder

    return _read(folder.gather(path, name), folder.Extras(_checked_pattern(pattern), None))


def _load_path(path: Path, name: str, extras: folder.Extras) -> Tokenizer:
    from bytefold.formats import folder

    files = folder.gather(path, name)
    key = [files.path.name, files.digests(), files.is_folder, extras]
    return Tokenizer(compile_once(name, key, lambda: _read(files, extras)))


def loaded(tokenizer: Loadable) -> Tokenizer:
    """For the public functions, which all take a tokenizer or its name."""
    if isinstance(tokenizer, str | os.PathLike):
        return load(tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        raise WrongType(f"give a Tokenizer, a name or a path, not {type(tokenizer).__name__}")
    return tokenizer


def _unknown(name: str) -> LoadError:
    if "://" in name:
        hint = " In place of a web address, give the Hub id: OWNER/NAME[@REVISION][:FILE]."
    elif "/" in name or os.sep in name:
        hint = " Check the path. A Hub id is OWNER/NAME[@REVISION][:FILE]."
    else:
        hint = did_you_mean(name, [*published.ENCODINGS, *models.known_names()])
        hint += " `bytefold list` shows the names. A Hub id has its owner: google-t5/t5-small."
    return LoadError(f"{name!r} is not a known encoding, a known model or a file.{hint}")


def _read_encoding(name: str) -> Spec:
    from bytefold.registry import downloads

    return encoding_from(name, downloads.obtain(published.ENCODINGS[name].files[0]))


def encoding_from(name: str, content: bytes) -> Spec:
    """From its first file, which says all: GPT-2's ids are in the order of its merges."""
    from bytefold.formats import rank_file
    from bytefold.formats.model_files import with_usual_roles

    encoding = published.ENCODINGS[name]
    if encoding.files == published.GPT2_FILES:
        tokens = rank_file.by_rank(rank_file.ranks_from_ids(content))
    else:
        tokens = rank_file.published_tokens(content)
    return with_usual_roles(rank_file.to_spec(tokens, encoding.pattern, encoding.special_tokens))


def _read(files: folder.Files, extras: folder.Extras) -> Spec:
    from bytefold.formats.reading import read

    return read(files, extras)


def _refuse_revision(revision: str | None, name: str) -> None:
    if revision is not None:
        raise LoadError(f"a revision is for a Hub id, and {name} is not one")


def _checked_pattern(pattern: str | None) -> str | None:
    if pattern is None or pattern in patterns.NAMED:
        return pattern and patterns.NAMED[pattern]
    # As a regex, a mistyped name would match next to nothing, and the text would be lost.
    if not isinstance(pattern, str) or re.fullmatch(r"|\w[\w .-]*", pattern):
        raise LoadError(
            f"there is no pattern called {pattern!r}. "
            f"Use {', '.join(patterns.NAMED)}, or a regex as a string."
        )
    return pattern


def _checked_specials(special_tokens: Mapping[str, int] | None) -> dict[str, int] | None:
    if special_tokens is None:
        return None
    try:
        specials = {text: operator.index(id) for text, id in special_tokens.items()}
        if all(text.encode() and 0 <= id < 2**32 for text, id in specials.items()):
            return specials
    except (AttributeError, TypeError, UnicodeError):
        pass
    raise LoadError(
        "special_tokens must map texts that are not empty to ids from 0 to 4294967295, "
        "as in {'<|end|>': 50000}"
    )
