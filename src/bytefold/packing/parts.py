"""A part is what the first pass makes of one task: each split's ids, and their lengths."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from bytefold import _core
from bytefold.documents.reader import Reader, Slice, Statistics
from bytefold.documents.source import RECORDS_BLOCK, Gap
from bytefold.engine.compiled import matcher_of
from bytefold.engine.stages import AddedToken
from bytefold.packing import inputs
from bytefold.packing.manifest import SPLITS, Settings, combined
from bytefold.packing.output import Output
from bytefold.tokenizer import Tokenizer, engine_of

if TYPE_CHECKING:
    from bytefold.chat.encoding import ChatEncoder
    from bytefold.packing.conversations import Conversations
    from bytefold.packing.direct import Direct

LENGTH, MASK = np.dtype("<i8"), np.dtype("u1")
#: It has every byte that UTF-8 can have.
_PROBE = "".join(map(chr, [*range(0x801), *range(0x1000, 0x110000, 0x1000)]))


class Packed(msgspec.Struct):
    """What came of one slice."""

    statistics: Statistics = msgspec.field(default_factory=Statistics)
    documents: int = 0
    is_one_text: bool = False
    checksum: str = ""
    #: The documents that were left out for being longer than a row, and their tokens.
    too_long: tuple[int, int] = (0, 0)
    #: What `encode_chat` noted: of how many conversations, and the first of them.
    remarks: dict[str, tuple[int, Gap]] = {}


class Part(msgspec.Struct):
    name: str
    #: Of special tokens, in the text, that stayed text.
    spellings: int
    slices: list[Packed] = []
    documents: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(SPLITS, 0))
    tokens: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(SPLITS, 0))
    unknown_tokens: int = 0
    dropped_bytes: int = 0


def stored_type(settings: Settings) -> np.dtype[Any]:
    return np.dtype(settings.dtype).newbyteorder("<")


def path_of(output: Output, part: str, *kind: str) -> Path:
    return output.work / ".".join([part, *kind])


@cache
def keep_memory() -> None:
    """Once glibc has seen this much freed, it keeps the blocks' memory, which saves page faults."""
    bytes(15 * RECORDS_BLOCK)


class Matchers(NamedTuple):
    #: With the ids that stand around a document, and without.
    whole: _core.Matcher
    bare: _core.Matcher
    #: It finds the special tokens that stay text.
    as_text: _core.Matcher


@dataclass
class Job:
    """What all the tasks of a run share."""

    tokenizer: Tokenizer
    settings: Settings
    reader: Reader
    output: Output
    skip_bad: bool
    template_arguments: dict[str, Any]
    #: It takes the training split's ids, which then go into no part.
    direct: Direct | None = None

    @cached_property
    def losses(self) -> tuple[int | None, bool]:
        """The unknown token's id if a text can give it, and whether text can be dropped."""
        engine = engine_of(self.tokenizer)
        [tally] = engine.audit([_PROBE])
        may_drop = bool(tally.dropped_bytes or engine.pipeline["must_cover"])
        return engine.unknown_id if tally.unknown_tokens else None, may_drop

    @cached_property
    def matchers(self) -> Matchers:
        engine, settings = engine_of(self.tokenizer), self.settings
        allowed = frozenset(settings.allowed_special)
        others = (
            AddedToken(*each) for each in engine.special_tokens.items() if each[0] not in allowed
        )
        whole = engine.new_matcher(allowed, settings.before, settings.after)
        return Matchers(whole, engine.new_matcher(allowed), matcher_of(others))

    @cached_property
    def chat_encoder(self) -> ChatEncoder:
        from bytefold.chat.encoding import ChatEncoder

        allowed, arguments = self.settings.allowed_special, self.template_arguments
        return ChatEncoder(self.tokenizer, allowed, template_arguments=arguments)

    def documents_in(self, slice: Slice) -> inputs.Texts | Conversations:
        if not self.settings.chat:
            return inputs.Texts(self.reader, slice)
        from bytefold.packing.conversations import Conversations

        return Conversations(self.reader, slice, self.settings.field)

    def name_of(self, task: list[Slice]) -> str:
        """A file that changes gives its parts new names, so the old ones are never used."""
        return combined(
            [repr([(*file, *rest) for file, *rest in task]), str(self.reader.reading.raw)]
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
