"""How a new tokenizer's ids stand to an old one's."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

from bytefold.engine.spec import Bpe, ScoredBpe
from bytefold.errors import DownloadError, LoadError
from bytefold.formats import folder
from bytefold.formats.folder import TOKENIZER_CONFIG, TOKENIZER_JSON
from bytefold.registry import models
from bytefold.registry.loading import load
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.checkpoints import stores
from bytefold.training.checkpoints.checkpoint import Checkpoint


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.spec = engine_of(tokenizer).spec()
        self.added = {token.id: token for token in reversed(self.spec.added_tokens)}
        #: What each id stands for.
        self.tokens = self.spec.tokens | {id: t.text.encode() for id, t in self.added.items()}

    def first_change(self, later: Vocabulary) -> str | None:
        """In words, the lowest id that means something else in `later`, or nothing there."""
        for id in sorted(self.tokens):
            if self.tokens[id] != later.tokens.get(id):
                return (
                    f"id {id} is {self.shown(id)} in the first and {later.shown(id)} in the second"
                )
        return None

    def shown(self, id: int) -> str:
        return repr(self.tokens[id].decode(errors="replace")) if id in self.tokens else "missing"

    @cached_property
    def roles(self) -> dict[str, int]:
        """The id for each role, such as "eos_token"."""
        ids = {role: self.spec.id_of(t) for role, t in self.spec.config.get("roles", {}).items()}
        return {role: id for role, id in ids.items() if id is not None}

    @cached_property
    def by_text(self) -> dict[bytes, int]:
        """The ordinary tokens, by their bytes in running text: `▁a`, `Ġa` and BERT's `a` are one.
        A token that stands in for a byte gives way to any other."""
        table, stand_ins = (
            engine_of(self.tokenizer).decode_table,
            set(self.spec.byte_tokens.values()),
        )
        ids = self.tokens.keys() - set(self.spec.special_tokens.values())
        return {table[id]: id for id in sorted(ids, key=lambda id: (id not in stand_ins, -id))}

    def shared_with(self, old: Vocabulary) -> dict[int, int]:
        """The id in `old` of each token that has the same text there, or else the same role."""
        shared = {id: old.roles[role] for role, id in self.roles.items() if role in old.roles}
        theirs, table = old.spec.special_tokens, engine_of(self.tokenizer).decode_table
        ours = self.spec.special_tokens
        shared |= {id: theirs[text] for text, id in ours.items() if text in theirs}
        ordinary = sorted(self.tokens.keys() - set(ours.values()))
        return shared | {id: old.by_text[table[id]] for id in ordinary if table[id] in old.by_text}

    def spelled_in(self, old: Vocabulary) -> Callable[[int], list[int]]:
        """Like `pieces_in`, for a tokenizer that does not extend `old`."""
        table = engine_of(self.tokenizer).decode_table

        def pieces(id: int) -> list[int]:
            text = self.tokens[id] if id in self.added else table[id] if id in self.tokens else b""
            if old.spec.byte_level:
                return engine_of(old.tokenizer).encoder.merge(text) if text else []
            # Encoding would take the inside of a word for its start.
            return old._longest_first(text) or old.tokenizer.encode(text.decode(errors="ignore"))

        return pieces

    def _longest_first(self, text: bytes) -> list[int]:
        """Nothing, if some of the text has no token."""
        ids = []
        while text:
            starts = (text[:length] for length in range(min(len(text), 64), 0, -1))
            if not (start := next((each for each in starts if each in self.by_text), None)):
                return []
            ids.append(self.by_text[start])
            text = text[len(start) :]
        return ids

    def pieces_in(self, old: Vocabulary) -> Callable[[int], list[int]]:
        """For each token, the ids that `old` spells it with."""
        # A learned token may be half a word or half a character, which no text would give alone.
        merged = {id: [id] for id in old.tokens}
        for left, right, id in self.spec.model.merges if isinstance(self.spec.model, Bpe) else ():
            if id not in merged and left in merged and right in merged:
                merged[id] = merged[left] + merged[right]

        def pieces(id: int) -> list[int]:
            if id in self.added:
                return old.tokenizer.encode(self.added[id].text)
            if id in merged or id not in self.tokens:
                return merged.get(id, [])
            if old.spec.byte_level or isinstance(old.spec.model, ScoredBpe):
                return engine_of(old.tokenizer).encoder.merge(self.tokens[id])
            return old.tokenizer.encode(
                engine_of(self.tokenizer).decode_table[id].decode(errors="ignore")
            )

        return pieces


def source_of(checkpoint: str, argument: str = "tokenizer") -> str:
    """What to give `load` for it. `argument` is the one that can name another."""
    store, file = stores.find(checkpoint)
    if not any(folder.matches(name, folder.MAIN_FILES) for name in store.names()):
        raise LoadError(f"{checkpoint} comes without a tokenizer; name one with `{argument}=`")
    if type(store) is not stores.Folder:
        return checkpoint.partition(":")[0]
    # A folder may be called as an encoding is, such as gpt2, and `load` would take the encoding.
    path = os.fspath(store.path) if file else checkpoint
    return os.path.join(os.curdir, path) if models.encoding_for(path) else path  # noqa: PTH118


def own_vocabulary(checkpoint: Checkpoint) -> Vocabulary | None:
    """`None` if it has none that bytefold can load by itself, as with a bare rank file."""
    if isinstance(checkpoint.store, stores.Cached) and TOKENIZER_CONFIG not in checkpoint.names:
        raise DownloadError(
            f"the Hub's cache lacks the {TOKENIZER_CONFIG} of {checkpoint.name}, and downloads "
            "are turned off. Turn them on, or name a folder that has all of the model's files."
        )
    for name in checkpoint.names:
        if folder.matches(name, [*folder.MAIN_FILES, *folder.COMPANIONS]):
            checkpoint.store.file(name)
    try:
        return Vocabulary(load(checkpoint.store.path))
    except LoadError:
        if TOKENIZER_JSON in checkpoint.names:
            raise
        return None
