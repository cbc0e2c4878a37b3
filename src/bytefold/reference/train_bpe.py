"""Learning BPE's merges: join the commonest pair of neighbours, again and again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from bytefold.training.bpe import Pair, Rules

#: Each distinct piece's ids, and how often it occurs.
Corpus = list[tuple[list[int], int]]


class Step(NamedTuple):
    #: The pairs that may merge, and their counts. The first is the winner.
    ranking: list[tuple[Pair, int]]
    id: int
    token: bytes
    corpus: Corpus


def steps(corpus: Corpus, rules: Rules) -> Iterator[Step]:
    """Of pairs with one count, the lower left id wins, and then the lower right id.

    >>> rules = Rules([b"a", b"b"], [], min_count=2, longest=9, in_characters=False)
    >>> [step.token for step in steps([([0, 1, 0, 1], 2)], rules)]
    [b'ab', b'abab']
    """
    vocabulary = _Vocabulary(rules)
    while ranking := vocabulary.ranking(corpus):
        id, token = vocabulary.add(winner := ranking[0][0])
        corpus = _merged(corpus, winner, id)
        yield Step(ranking, id, token, corpus)


def fair_merges(corpora: list[Corpus], parallel: list[Corpus], rules: Rules) -> Iterator[Pair]:
    """Parity-aware BPE. Each merge is chosen in the corpus whose parallel text has the most
    tokens; of equals, the first. A language that once has no pair to offer is out.

    >>> rules = Rules([b"a", b"b"], [], min_count=1, longest=9, in_characters=False)
    >>> list(fair_merges([[([0, 0], 9)], [([1, 1], 1)]], [[([0], 1)], [([1, 1], 1)]], rules))
    [(1, 1), (0, 0)]
    """
    vocabulary, languages = _Vocabulary(rules), list(range(len(corpora)))
    while languages:
        costs = [sum(len(ids) * count for ids, count in text) for text in parallel]
        dearest = max(languages, key=costs.__getitem__)
        if not (ranking := vocabulary.ranking(corpora[dearest])):
            languages.remove(dearest)
            continue
        id, _ = vocabulary.add(winner := ranking[0][0])
        corpora = [_merged(corpus, winner, id) for corpus in corpora]
        parallel = [_merged(text, winner, id) for text in parallel]
        yield winner


def superword_merges(
    words: Corpus, phrases: Corpus, rules: Rules, transition: int
) -> Iterator[Pair]:
    """Superword BPE. `words` and `phrases` are one text, split in two ways.

    >>> rules = Rules([b"a", b" "], [], min_count=2, longest=9, in_characters=False)
    >>> list(superword_merges([([0], 2), ([1, 0], 2)], [([0, 1, 0], 2)], rules, 1))
    [(1, 0), (0, 2)]
    """
    vocabulary = _Vocabulary(rules)
    for step in islice(steps(words, rules), transition):
        vocabulary.add(winner := step.ranking[0][0])
        phrases = _merged(phrases, winner, step.id)
        yield winner
    later = rules._replace(tokens=vocabulary.tokens, taken=list(vocabulary.taken))
    yield from (step.ranking[0][0] for step in steps(phrases, later))


class _Vocabulary:
    def __init__(self, rules: Rules) -> None:
        self._rules, self.tokens, self.taken = rules, list(rules.tokens), set(rules.taken)

    def ranking(self, corpus: Corpus) -> list[tuple[Pair, int]]:
        """It is empty if no pair is common enough."""
        counts = [entry for entry in count_pairs(corpus).items() if self._spelled(entry[0])]
        ranking = sorted(counts, key=lambda entry: (-entry[1], entry[0]))
        return ranking if ranking and ranking[0][1] >= self._rules.min_count else []

    def add(self, pair: Pair) -> tuple[int, bytes]:
        self.tokens.append(token := self._spelled(pair))
        self.taken.add(token)
        return len(self.tokens) - 1, token

    def _spelled(self, pair: Pair) -> bytes:
        """The merged token, or nothing if the rules forbid it."""
        left, right, rules = self.tokens[pair[0]], self.tokens[pair[1]], self._rules
        if left is None or right is None:
            return b""
        token = left + right.removeprefix(rules.prefix)
        text = token.removeprefix(rules.prefix)
        length = len(text.decode()) if rules.in_characters else len(text)
        return token if length <= rules.longest and token not in self.taken else b""


def _merged(corpus: Corpus, pair: Pair, id: int) -> Corpus:
    return [(rewrite(ids, pair, id), count) for ids, count in corpus]


def count_pairs(corpus: Corpus) -> Counter[Pair]:
    """Overlaps count: `aaa` has the pair (a, a) twice."""
    counts = Counter[Pair]()
    for ids, count in corpus:
        for pair in pairwise(ids):
            counts[pair] += count
    return counts


def rewrite(ids: list[int], pair: Pair, id: int) -> list[int]:
    """From the left: `aaa` becomes `aa`, `a`."""
    new: list[int] = []
    for each in ids:
        if new and (new[-1], each) == pair:
            new[-1] = id
        else:
            new.append(each)
    return new
