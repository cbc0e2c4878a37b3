"""A corpus that is small enough to follow by hand."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from bytefold.errors import InputError
from bytefold.training.sources import Reader, Text

MOST_CHARACTERS = 100_000


class SmallCorpus(Reader):
    """It is held in memory, and so can be read more than once."""

    def __init__(self, reader: Reader) -> None:
        super().__init__([])
        self._texts: list[Text] = []
        size = 0
        for text in reader:
            blocks = []
            for block in text.blocks:
                blocks.append(block)
                if (size := size + max(len(block), 1)) > MOST_CHARACTERS:
                    raise InputError(
                        f"the corpus has more than {MOST_CHARACTERS:,} characters, which is too "
                        "much to explain. Give a few lines of it; `bytefold train` takes any size."
                    )
            self._texts.append(text._replace(blocks=blocks))
        self.unit, self.remarks = reader.unit, reader.notes

    def __iter__(self) -> Iterator[Text]:
        return iter(self._texts)


def parse_counts(written: str) -> Counter[str]:
    """Word counts as an exercise gives them.

    >>> parse_counts("evler 3, evde: 2")
    Counter({'evler': 3, 'evde': 2})
    """
    counts = Counter[str]()
    for entry in filter(None, map(str.strip, re.split("[,;\n]", written))):
        found = re.fullmatch(r"(\S+?) ?[\s:=]\s*([0-9]{1,18})\.?", entry)
        if not found:
            raise InputError(
                f'{entry[:40]!r} is not a word and its count; write them as in "evler 3, evde 2"'
            )
        counts[found[1]] += int(found[2])
    return counts
