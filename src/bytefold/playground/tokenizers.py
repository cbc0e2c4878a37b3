"""The tokenizers that a request may ask for. A name in a request is never taken as a path."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from bytefold.engine.compiler import compile_spec
from bytefold.errors import BytefoldError, LoadError, did_you_mean
from bytefold.formats.published import ENCODINGS
from bytefold.registry import downloads, hub, models
from bytefold.registry.loading import load, load_hub
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.recipe import Recipe

#: The page opens with the first of these that is on this machine.
PREFERRED = list(dict.fromkeys(["o200k_base", "cl100k_base", "gpt2", *ENCODINGS]))
NO_VOCABULARY = "Each byte is a token here, since there is no vocabulary"
#: A small public model with a chat template, since OpenAI's encodings have none.
CHAT_EXAMPLE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TOKENIZERS_KEPT = 16


class Tokenizers:
    def __init__(self, given: Sequence[tuple[str, Tokenizer]], checkpoint: str | None) -> None:
        """`given` are loaded at the start, each with its name. `checkpoint` goes with the first."""
        self.notes: list[str] = []
        self.given = dict(given or [self._default()])
        self._loaded: dict[str, Tokenizer] = {}
        self.first = next(iter(self.given))
        self.checkpoint = self.checkpoint_name = checkpoint

    def get(self, name: str | None) -> Tokenizer:
        key = self._key(name)
        tokenizer = self.given.get(key) or self._loaded.get(key)
        if tokenizer is None:
            tokenizer = self._load(key)
            # A new dict, since other threads read the old one.
            self._loaded = dict([*self._loaded.items(), (key, tokenizer)][-_TOKENIZERS_KEPT:])
        return tokenizer

    def has(self, name: str | None) -> bool:
        """Whether `get` returns at once."""
        key = self._key(name)
        return key in self.given or key in self._loaded

    def offered(self) -> dict[str, bool]:
        """Whether each is on this machine."""
        loaded = [*self.given, *(name for name in self._loaded if name not in ENCODINGS)]
        others = {name: _is_local(name) for name in PREFERRED if name not in loaded}
        return dict.fromkeys(loaded, True) | others

    def why_no_chat(self, name: str | None) -> str | None:
        """None if its chat template may be run."""
        if has_template(tokenizer := self.get(name)):
            return None
        return (
            f"{tokenizer.name} has no chat template. An open model's instruct version has one, "
            "if it is named by its Hub id and not by one of its files"
        )

    def for_chat(self) -> list[str]:
        """The names to suggest in place of a tokenizer that has no chat template."""
        own = [name for name, each in (self.given | self._loaded).items() if has_template(each)]
        return list(dict.fromkeys([*own, CHAT_EXAMPLE]))

    def discreetly(self, refusal: str) -> contextlib.AbstractContextManager[None]:
        """For work whose errors only the host may read. Here, the user is the host."""
        return contextlib.nullcontext()

    def checkpoint_for(self, tokenizer: Tokenizer) -> str | None:
        """Another tokenizer's ids would select rows that mean something else."""
        is_its_own = tokenizer.fingerprint == self.get(None).fingerprint
        return self.checkpoint if is_its_own else None

    def _key(self, name: str | None) -> str:
        name = self.first if name is None else name
        return name if name in self.given else models.encoding_for(name) or name

    def _load(self, name: str) -> Tokenizer:
        if name not in ENCODINGS:
            return self._from_hub(_address(name))
        with self.discreetly(f"{name} is not on this server, and could not be downloaded"):
            return load(name)

    def _from_hub(self, address: hub.Address) -> Tokenizer:
        return load_hub(address)

    def _default(self) -> tuple[str, Tokenizer]:
        usual = PREFERRED[0]
        name = next(filter(_is_local, PREFERRED), usual)
        try:
            tokenizer = load(name)
        except BytefoldError as error:
            name = "bytes"
            tokenizer = Tokenizer(compile_spec(Recipe().start(), name))
            self.notes.append(f"{NO_VOCABULARY}: {error}")
        else:
            if name != usual:
                self.notes.append(f"{usual} is not on this machine, so this opens with {name}.")
        return name, tokenizer


def has_template(tokenizer: Tokenizer) -> bool:
    return bool(engine_of(tokenizer).config.get("chat_templates"))


def _is_local(encoding: str) -> bool:
    return downloads.find(ENCODINGS[encoding].files[0]) is not None


def _address(name: str) -> hub.Address:
    if closed := models.named(name):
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
    return address
