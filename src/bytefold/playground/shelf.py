"""The tokenizers that a request may ask for. A name in a request is never taken as a path."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from bytefold.compiler.compiled import compile_spec
from bytefold.errors import BytefoldError, LoadError, did_you_mean
from bytefold.loading import load
from bytefold.registry import closed_models, files, hub, models
from bytefold.registry.encodings import ENCODINGS
from bytefold.tokenizer import Tokenizer
from bytefold.training.recipe import Recipe

#: The page opens with the first of these that is on this machine.
PREFERRED = list(dict.fromkeys(["o200k_base", "cl100k_base", "gpt2", *ENCODINGS]))
_HUB_TOKENIZERS_KEPT = 16


class Shelf:
    def __init__(self, given: Sequence[tuple[str, Tokenizer]], checkpoint: str | None) -> None:
        """`given` are loaded at the start, each with its name. `checkpoint` goes with the first."""
        self.notes: list[str] = []
        self._given = dict(given or [self._default()])
        self._opened: dict[str, None] = {}
        self._load = lru_cache(_HUB_TOKENIZERS_KEPT + len(ENCODINGS))(_load)
        self.first = next(iter(self._given))
        self.checkpoint = checkpoint

    def get(self, name: str | None) -> Tokenizer:
        name = self.first if name is None else name
        if name in self._given:
            return self._given[name]
        if encoding := models.encoding_for(name):
            return self._load(encoding)
        tokenizer = self._load(name)
        self._opened[name] = None
        return tokenizer

    def offered(self) -> dict[str, bool]:
        """Whether each is on this machine."""
        loaded = dict.fromkeys([*self._given, *self._opened], True)
        return loaded | {name: _is_local(name) for name in PREFERRED if name not in loaded}

    def checkpoint_for(self, tokenizer: Tokenizer) -> str | None:
        """Another tokenizer's ids would select rows that mean something else."""
        is_its_own = tokenizer.fingerprint == self.get(None).fingerprint
        return self.checkpoint if is_its_own else None

    def _default(self) -> tuple[str, Tokenizer]:
        usual = PREFERRED[0]
        name = next(filter(_is_local, PREFERRED), usual)
        try:
            tokenizer = load(name)
        except BytefoldError as error:
            name = "bytes"
            tokenizer = Tokenizer(name, compile_spec(Recipe().start()))
            self.notes.append(f"Each byte is a token here, since there is no vocabulary: {error}")
        else:
            if name != usual:
                self.notes.append(f"{usual} is not on this machine, so this opens with {name}.")
        return name, tokenizer


def _is_local(encoding: str) -> bool:
    return files.find(ENCODINGS[encoding].files[0]) is not None


def _load(name: str) -> Tokenizer:
    if name in ENCODINGS:
        return load(name)
    if closed := closed_models.named(name):
        raise LoadError(
            f"{closed.lack()}, so its tokens cannot be "
            "shown. `bytefold count --vendor` asks for a count."
        )
    address = hub.parse(name, None)
    # The Hub's client joins a revision and a file's name to the path of its cache.
    if address is None or re.search(r"\.\.|@/", name):
        raise LoadError(
            f"{name[:80]!r} is not a known encoding, a known model or a Hub id."
            f"{did_you_mean(name[:80], [*ENCODINGS, *models.known_names()])} "
            "To use a file, give it at the start: bytefold serve -t FILE"
        )
    return Tokenizer(str(address), load(hub.download(address))._compiled)
