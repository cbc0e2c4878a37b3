"""Counts the chat requests in people's files."""

from __future__ import annotations

from dataclasses import dataclass

from bytefold._util.arguments import OneOrMorePaths
from bytefold._util.progress import Watcher, track
from bytefold.chat.counting import ChatCounter
from bytefold.counting.chat_files import files_or_text, read_requests
from bytefold.documents.listing import Skipped, describe
from bytefold.documents.options import Job, Reading
from bytefold.documents.reader import Reader, Statistics, failures
from bytefold.documents.source import gap_at
from bytefold.errors import InputError, warn
from bytefold.registry.loading import Loadable


@dataclass(frozen=True)
class RequestCount:
    """What `count_chat` gives, without the ids, which for a large file would fill the memory."""

    path: str
    #: As in "line 7". The only request in a file has none.
    place: str
    tokens: int
    tokenizer: str
    method: str
    exact: bool
    uncounted: list[str]
    notes: list[str]

    @property
    def name(self) -> str:
        return describe(self.path, self.place)


@dataclass(frozen=True)
class ChatTotal:
    requests: int
    tokens: int


@dataclass(frozen=True)
class ChatCounts:
    requests: list[RequestCount]
    skipped: list[Skipped]
    total: ChatTotal
    exact: bool
    notes: list[str]


def count_chat_files(
    paths: OneOrMorePaths | None = None,
    tokenizer: Loadable | None = None,
    *,
    text: str | None = None,
    pattern: str | None = None,
    vendor: bool = False,
    reading: Reading | None = None,
    progress: Watcher = False,
) -> ChatCounts:
    """Counts each chat request in JSON or JSON Lines files, or in a `text`, as `count_chat` does.

    >>> count_chat_files(text='[{"role": "user", "content": "Hello!"}]').total.tokens
    9

    Without a `tokenizer`, each request's own "model" counts it, or else o200k_base.
    """
    counter = ChatCounter(tokenizer, vendor, pattern, None if vendor else "o200k_base")
    reader = Reader(reading, Job(records="never", is_sent=vendor))
    requests, skipped = [], []
    with track(progress, "Counting", "requests") as advance:
        for file in files_or_text(reader, paths, text):
            if isinstance(file, Skipped):
                skipped.append(file)
                continue
            statistics = Statistics()
            for place, _, request in read_requests(reader, file, statistics):
                # A bad request is skipped. A model or a vendor that fails raises.
                try:
                    figures = vars(counter.count(request)).copy()
                except InputError as error:
                    statistics.add_gap(gap_at(place, error))
                    continue
                del figures["ids"]
                requests.append(RequestCount(file.name, place, **figures))
                advance(1)
            skipped += reader.account(file, statistics)
    total = ChatTotal(len(requests), sum(each.tokens for each in requests))
    notes = [*reader.notes, *dict.fromkeys(note for each in requests for note in each.notes)]
    uncounted = dict.fromkeys(part for each in requests for part in each.uncounted)
    warn([*failures(skipped), *(f"not counted: {part}" for part in uncounted)])
    return ChatCounts(requests, skipped, total, all(each.exact for each in requests), notes)
