"""Gathers the texts to compare: each is a file, a folder or a string."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from bytefold.documents.reading import (
    Document,
    Reading,
    Skipped,
    about_raw_records,
    describe,
    read_all,
)
from bytefold.errors import InputError, WrongType
from bytefold.measure.budget.surveying import nothing_to_count
from bytefold.measure.words import count_words, lacks_spaces

Typed = str | Sequence[str] | Mapping[str, str]


class Size(NamedTuple):
    words: int
    characters: int
    has_spaces: bool


class Text(NamedTuple):
    name: str
    documents: list[Document]

    def strings(self) -> list[str]:
        return [document.text for document in self.documents]

    def size(self) -> Size:
        strings = self.strings()
        characters = sum(map(len, strings))
        unspaced = sum(map(len, filter(lacks_spaces, strings)))
        return Size(sum(map(count_words, strings)), characters, 2 * unspaced <= characters)


def typed(text: Typed) -> list[Text]:
    if isinstance(text, str):
        text = {"text": text}
    elif isinstance(text, Sequence):
        text = {f"text {number}": each for number, each in enumerate(text, 1)}
    if not isinstance(text, Mapping) or not all(isinstance(each, str) for each in text.values()):
        raise WrongType("the text must be a string, a list of strings, or strings by name")
    return _filled([Text(str(name), [Document(name, each)]) for name, each in text.items()])


def read(
    paths: list[str], reading: Reading, together: bool, notes: list[str]
) -> tuple[list[Text], list[Skipped]]:
    if not together and len(set(map(os.path.abspath, paths))) < len(paths):
        raise InputError("a path is given twice; give each translation once")
    texts, skipped = [], []
    for group in [paths] if together else [[path] for path in paths]:
        found = list(read_all(group, reading, notes.append))
        documents = [each for each in found if isinstance(each, Document)]
        left_out = [each for each in found if isinstance(each, Skipped)]
        failed = [each for each in left_out if each.failed]
        if not documents:
            raise nothing_to_count(left_out)
        if failed and len(group) < len(paths):
            raise InputError(f"{failed[0]}. Translations cannot be compared with a part missing.")
        name = describe(group[0]) + f" and {len(group) - 1:,} more" * (len(group) > 1)
        texts.append(Text(name, documents))
        skipped += left_out
    notes += about_raw_records((each.path for text in texts for each in text.documents), reading)
    return _filled(texts), skipped


def with_plain_line_ends(text: Text) -> Text:
    """Or a premium would also measure how each translator's editor saves a file."""
    plain = (re.sub("\r\n?", "\n", each).rstrip("\n") for each in text.strings())
    both = zip(text.documents, plain, strict=True)
    return Text(text.name, [document._replace(text=each) for document, each in both])


def _filled(texts: list[Text]) -> list[Text]:
    if not texts:
        raise InputError("there is no text to compare")
    for text in texts:
        if not any(map(str.strip, text.strings())):
            raise InputError(f"{text.name} is empty, so there is nothing to compare")
    return texts


def is_same_path(a: str, b: str) -> bool:
    return os.path.normpath(a) == os.path.normpath(b)


def stem(path: str) -> str:
    return PurePath(path).name.partition(".")[0]
