"""The usual measures of how well a vocabulary suits a text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from bytefold.tokenizer import Tokenizer, engine_of

#: The order at which Zouhar et al. found Rényi efficiency to predict translation quality best.
RENYI_ORDER = 2.5
_BYTE_TOKEN = re.compile(rb"<0x[0-9A-F]{2}>")


class Measures(NamedTuple):
    """`Row` describes these."""

    split_words: float | None = None
    vocabulary_used: float | None = None
    byte_fallbacks: float | None = None
    renyi_efficiency: float | None = None


def words_of(texts: Iterable[str]) -> Counter[str]:
    """What stands between spaces, without the punctuation around it, if it has a letter."""
    spaced, words = Counter[str](), Counter[str]()
    for text in texts:
        spaced.update(text.split())
    around = "".join(c for c in set("".join(spaced)) if unicodedata.category(c)[0] in "PS")
    for word, count in spaced.items():
        if any(map(str.isalpha, word)):
            words[word.strip(around)] += count
    return words


def measure(tokenizer: Tokenizer, texts: Iterable[str], words: Counter[str]) -> Measures:
    uses = Counter[int]()
    for text in texts:
        uses.update(tokenizer.encode(text))
    if not (total := uses.total()):
        return Measures()
    power = math.fsum((count / total) ** RENYI_ORDER for count in uses.values())
    entropy = abs(math.log(power) / (1 - RENYI_ORDER))
    return Measures(
        _share_split(tokenizer, words) if words else None,
        len(uses) / tokenizer.vocab_size,
        sum(count for id, count in uses.items() if _is_bytes(tokenizer, id)) / total,
        entropy / math.log(max(tokenizer.vocab_size, 2)),
    )


def gini(costs: Collection[int]) -> float:
    """0 if all are equal, and near 1 if one is nearly the whole.

    >>> gini([5, 5]), gini([1, 3])
    (0.0, 0.25)
    """
    spread = sum((2 * rank - len(costs) - 1) * cost for rank, cost in enumerate(sorted(costs), 1))
    return spread / (len(costs) * sum(costs) or 1)


def _share_split(tokenizer: Tokenizer, words: Counter[str]) -> float:
    """Each word is taken as in running text: after a space, and not at the start."""
    lead, *counts = tokenizer.count_batch(["1", *(f"1 {word}" for word in words)])
    both = zip(counts, words.values(), strict=True)
    return sum(times for count, times in both if count - lead > 1) / words.total()


def _is_bytes(tokenizer: Tokenizer, id: int) -> bool:
    spelling = engine_of(tokenizer).spelling(id)
    is_broken = spelling.decode(errors="ignore").encode() != spelling
    return is_broken or _BYTE_TOKEN.fullmatch(spelling) is not None
