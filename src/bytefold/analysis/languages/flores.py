"""The shipped figures for the languages of FLORES-200. scripts/language_table.py writes them."""

from __future__ import annotations

import functools
import json
import unicodedata
from importlib.resources import files
from typing import Any, NamedTuple

from bytefold._util.arguments import check_str
from bytefold.analysis.languages.texts import Size
from bytefold.counting.counters import Source, counter_for
from bytefold.engine.compiled import Tally
from bytefold.errors import InputError, LoadError, did_you_mean
from bytefold.pricing.terms import TWINS
from bytefold.registry import models

ENGLISH = "eng_Latn"


class Language(NamedTuple):
    code: str
    name: str
    #: What else people call it, as "tr" and "Türkçe".
    aliases: list[str]
    size: Size
    #: By tokenizer.
    tallies: dict[str, Tally]


def credit() -> str:
    return str(_table()["credit"])


def tokenizers() -> list[str]:
    return list(_table()["tokenizers"])


@functools.cache
def everything() -> list[Language]:
    counts = ("tokens", "unknown_tokens", "dropped_bytes")
    return [
        Language(
            each["code"],
            each["name"],
            each["aliases"],
            Size(each["words"], each["characters"], each["has_spaces"]),
            dict(zip(tokenizers(), map(Tally, *(each[key] for key in counts)), strict=True)),
        )
        for each in _table()["languages"]
    ]


def find(name: str) -> list[Language]:
    """Several, if the language is there in several scripts.

    >>> [language.code for name in ("tr", "chinese", "pt-BR") for language in find(name)]
    ['tur_Latn', 'zho_Hans', 'zho_Hant', 'por_Latn']
    """
    if check_str("a language", name).lower() == "all":
        return everything()
    known = _by_alias()
    # A region makes no difference, as in pt-BR. A script does.
    stem, _, region = _plain(name).rpartition("-")
    found = known.get(_plain(name)) or (known.get(stem) if len(region) == 2 else None)
    if not found:
        raise InputError(
            f"FLORES-200 has no language {name!r}.{did_you_mean(name, list(known))} "
            "`language='all'` lists them."
        )
    return found


def search(words: str) -> list[Language]:
    """The languages of that name or code, or else all that have it in one of theirs.

    >>> [language.name for words in ("tr", "turkce", "Nederl") for language in search(words)]
    ['Turkish', 'Turkish', 'Dutch']
    """
    sought, known = _plain(words), _by_alias()
    codes = {each.code for alias in known if sought in alias for each in known[alias]}
    return known.get(sought) or [each for each in everything() if each.code in codes]


def column_for(source: Source, pattern: str | None) -> str:
    """The table's name for this tokenizer. As in `load`, a known name goes before a path."""
    known: dict[str, str] = _table()["tokenizers"]
    if isinstance(source, str):
        name = models.encoding_for(source) or source
        by_name = {column.lower(): column for column in known}
        if column := by_name.get(TWINS.get(name, name).lower()):
            return column
    name, cause = str(getattr(source, "name", source)), ""
    try:
        if not models.find(source) and (counter := counter_for(source, pattern=pattern)).local:
            by_fingerprint = {fingerprint: column for column, fingerprint in known.items()}
            if column := TWINS.get(counter.name) or by_fingerprint.get(counter.fingerprint):
                return column
    except LoadError as error:
        cause = f" ({error})"
    raise InputError(
        f"the table of languages has no figures for {name}{cause}. It has {', '.join(known)}. "
        "For any other, compare translations of your own: compare english.txt turkish.txt"
    )


@functools.cache
def _by_alias() -> dict[str, list[Language]]:
    known: dict[str, list[Language]] = {}
    for language in everything():
        for alias in dict.fromkeys(map(_plain, [language.code, language.name, *language.aliases])):
            known.setdefault(alias, []).append(language)
    return known


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().casefold().replace("_", "-"))
    return "".join(c for c in letters if not unicodedata.combining(c))


@functools.cache
def _table() -> dict[str, Any]:
    content = files("bytefold.analysis.languages").joinpath("flores200.json").read_bytes()
    return dict(json.loads(content))
