"""Counts documents that are chat requests or conversations, for each model."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from dataclasses import replace

from bytefold._text import plural
from bytefold._util.progress import Watcher
from bytefold.counting.chat_files import read_requests
from bytefold.counting.counters import Counter
from bytefold.documents.listing import File, Skipped, describe
from bytefold.documents.options import Job, Reading
from bytefold.documents.reader import Reader, Statistics
from bytefold.documents.source import gap_at
from bytefold.errors import BytefoldError, InputError
from bytefold.pricing.ranking import Candidates
from bytefold.pricing.surveying import Surveyor, script_of
from bytefold.pricing.terms import Terms, counts_alike, without_seller
from bytefold.pricing.turns import Conversation, Counted, TurnCounter
from bytefold.pricing.usage import ChatUsage
from bytefold.registry import models


class _Unusable(InputError):
    """The model that a request names cannot be counted or priced."""


class _Ledger:
    """The conversations as one candidate counts them. Without a model, each names its own."""

    def __init__(self, terms: Terms) -> None:
        if isinstance(terms.tokenizer, Counter):
            raise InputError("for chat requests, the tokenizer is a name, a path or a Tokenizer")
        self.terms, self.usage = terms, ChatUsage()
        model = terms.tokenizer or (terms.model and without_seller(terms.model))
        self._chosen = TurnCounter(model, terms.vendor, terms.pattern) if model else None
        self._named: dict[str, tuple[TurnCounter, Terms] | _Unusable] = {}
        self._priced: dict[str, Terms] = {}
        self._notes: dict[str, None] = {}
        self._partial, self._example = 0, ""

    def count(self, conversation: Conversation) -> tuple[Terms, Counted]:
        counter, terms = (self._chosen, self.terms) if self._chosen else self._own(conversation)
        return terms, counter.count(conversation)

    def add(self, terms: Terms, counted: Counted) -> None:
        if terms.is_priced and counted.turns[0].output:
            terms.price.charge(0, 0, 1)  # A missing rate is refused before the long work.
        self.usage.add(terms, counted.turns)
        self.usage.tokenizers[counted.tokenizer] = None
        self.usage.exact &= counted.exact
        self._notes |= dict.fromkeys(counted.notes)
        if counted.uncounted:
            self._partial += 1
            self._example = self._example or counted.uncounted[0]

    def finish(self) -> None:
        usage, terms, names = self.usage, self.terms, list(self.usage.tokenizers)
        usage.notes += self._notes
        if terms.model and terms.tokenizer and names != [without_seller(terms.model)]:
            usage.exact &= all(counts_alike(name, terms.model) for name in names)
            usage.notes.append(f"counted as requests to {names[0]}, and priced as {terms.model}")
        if self._partial:
            usage.notes.append(
                f"the cost is too low: {self._partial:,} of the requests have parts that are not "
                f"counted, such as {self._example}"
            )
        if 0 < usage.unanswered < usage.requests and not terms.output_tokens:
            usage.notes.append(
                f"the cost is too low: {usage.unanswered:,} of the requests have no answer; "
                "give the length of one with `output_tokens=`"
            )

    def _own(self, conversation: Conversation) -> tuple[TurnCounter, Terms]:
        if not isinstance(name := conversation.request.given.get("model"), str):
            raise _Unusable('there is no "model"; name one with `model=`')
        if name not in self._named:
            try:
                self._named[name] = self._prepared(name)
            except BytefoldError as error:
                self._named[name] = _Unusable(f"{name[:80]}: {error}")
        if isinstance(found := self._named[name], _Unusable):
            raise found.with_traceback(None)
        return found

    def _prepared(self, name: str) -> tuple[TurnCounter, Terms]:
        """One's own price is for all of them."""
        terms = self.terms
        if terms.input_price is None:
            model = _as_priced(name)
            terms = self._priced.setdefault(model, replace(terms, model=model))
            terms.price.charge(1)
        return TurnCounter(without_seller(name), terms.vendor, terms.pattern), terms


def _as_priced(name: str) -> str:
    """Routers and clouds put their own words before a maker's name."""
    if closed := models.find(name):
        return closed.name
    bare = name.removeprefix("openai/")
    return bare if models.encoding_for(bare) else name


class ChatSurveyor(Surveyor[Conversation]):
    def __init__(self, candidates: Candidates, reading: Reading | None, progress: Watcher) -> None:
        self._candidates = candidates
        self._ledgers = candidates.each(_Ledger)
        is_sent = candidates.terms[0].vendor
        super().__init__(Reader(reading, Job(records="never", is_sent=is_sent)), progress)
        #: Why records were left out, and how many. A model's fault is told once.
        self._unusable = collections.Counter[tuple[str, str]]()

    def usage(self, terms: Terms) -> ChatUsage:
        [own] = [ledger for ledger in self._ledgers if ledger.terms is terms]
        return own.usage

    def _documents(self, file: File, statistics: Statistics) -> Iterator[tuple[str, Conversation]]:
        for record in read_requests(self.reader, file, statistics):
            try:
                conversation = Conversation(record)
            except InputError as error:
                statistics.add_gap(gap_at(record.place, error))
            else:
                yield record.place, conversation

    def _glance(self, file: File, place: str, content: Conversation | None) -> tuple[int, str]:
        assert content, "no file of requests is slow"
        texts = (text for message in content.request.messages[-2:] for text in message.texts)
        return content.size, script_of(next(texts, ""))

    def _count(
        self, file: File, place: str, content: Conversation, weight: float, statistics: Statistics
    ) -> bool:
        """A request that every model refuses is left out. A model that alone refuses drops out,
        since the ranking is of the same work."""
        counts, errors = [], []
        for ledger in self._ledgers:
            try:
                counts.append((ledger, ledger.count(content)))
            except BytefoldError as error:
                errors.append((ledger, error))
        if not counts and isinstance(first := errors[0][1], InputError):
            if isinstance(first, _Unusable):
                self._unusable[file.name, str(first)] += 1
            else:
                statistics.add_gap(gap_at(place, first))
            return False
        for ledger, refusal in errors:
            if isinstance(refusal, InputError):
                refusal = InputError(f"{describe(file.name, place)}: {refusal}")
            self._drop(ledger, refusal)
        for ledger, counted in counts:
            try:
                ledger.add(*counted)
            except InputError as error:
                self._drop(ledger, error)
        return True

    def _drop(self, ledger: _Ledger, error: BytefoldError) -> None:
        self._ledgers.remove(ledger)
        self._candidates.drop(ledger.terms, error)

    def _finish(self) -> None:
        self.skipped += [
            Skipped(path, f"{plural(number, 'record')} left out: {why}", failed=True)
            for (path, why), number in self._unusable.items()
        ]
        for ledger in self._ledgers if self.counted else []:
            ledger.finish()
