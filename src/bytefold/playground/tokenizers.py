"""The tokenizers that a request may ask for. A name in a request is never taken as a path."""

from __future__ import annotations

import contextlib
import hashlib
import re
from collections.abc import Mapping, Sequence

from bytefold.engine.compiler import compile_spec
from bytefold.errors import BytefoldError, LoadError, did_you_mean
from bytefold.formats.folder import main_file
from bytefold.formats.published import ENCODINGS
from bytefold.playground import uploads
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
    opens_files = True

    def __init__(
        self, given: Sequence[tuple[str, Tokenizer]], checkpoint: str | None, first: str = ""
    ) -> None:
        """`given` are loaded at the start, each with its name. `checkpoint` goes with the first.
        With `first`, the page opens with that one, and none is loaded before it is asked for."""
        self.notes: list[str] = []
        self.given = dict(given if given or first else [self._default()])
        self._loaded: dict[str, Tokenizer] = {}
        self._opened: dict[str, Tokenizer] = {}
        self.first = first or next(iter(self.given))
        self.checkpoint = self.checkpoint_name = checkpoint

    def get(self, name: str | None) -> Tokenizer:
        key = self._key(name)
        tokenizer = self.given.get(key) or self._opened.get(key) or self._loaded.get(key)
        if tokenizer is None:
            tokenizer = self._load(key)
            self._loaded = _with(self._loaded, key, tokenizer)
        return tokenizer

    def has(self, name: str | None) -> bool:
        """Whether `get` returns at once."""
        key = self._key(name)
        return key in self.given or key in self._opened or key in self._loaded

    def open(self, files: Mapping[str, bytes], pattern: str | None) -> str:
        """Returns its name. That has its content's hash, so no link can mean another by it."""
        self.check_may_open()
        main = next(iter(files)) if len(files) == 1 else None
        content = hashlib.sha256(repr(pattern).encode())
        for file in sorted(files):
            content.update(hashlib.sha256(files[file]).digest())
        name = f"{main or main_file(files, 'this choice of files')} ({content.hexdigest()[:6]})"
        self._opened = _with(self._opened, name, uploads.tokenizer_of(files, name, main, pattern))
        return name

    def check_may_open(self) -> None:
        if not self.opens_files:
            raise LoadError("this playground opens no tokenizer files; ask its host to offer it")

    def offered(self) -> dict[str, bool]:
        """Whether each is on this machine."""
        loaded = [*self.given, *self._opened]
        loaded += [name for name in self._loaded if name not in ENCODINGS]
        others = {name: _is_local(name) for name in PREFERRED if name not in loaded}
        return dict.fromkeys(loaded, True) | others

    def why_no_chat(self, name: str | None) -> str | None:
        """None if its chat template may be run."""
        if has_template(tokenizer := self.get(name)):
            return None
        return (
            f"{tokenizer.name} has no chat template. An open model's instruct version has one, "
            "if it is named by its Hub id, or opened together with its tokenizer_config.json"
        )

    def for_chat(self) -> list[str]:
        """The names to suggest in place of a tokenizer that has no chat template."""
        every = self.given | self._opened | self._loaded
        own = [name for name, each in every.items() if has_template(each)]
        return list(dict.fromkeys([*own, CHAT_EXAMPLE]))

    def discreetly(self, refusal: str) -> contextlib.AbstractContextManager[None]:
        """For work whose errors only the host may read. Here, the user is the host."""
        return contextlib.nullcontext()

    def checkpoint_for(self, tokenizer: Tokenizer) -> str | None:
        """Another tokenizer's ids would select rows that mean something else."""
        is_its_own = self.checkpoint and tokenizer.fingerprint == self.get(None).fingerprint
        return self.checkpoint if is_its_own else None

    def _key(self, name: str | None) -> str:
        name = self.first if name is None else name
        return name if name in self.given else models.encoding_for(name) or name

    def _load(self, name: str) -> Tokenizer:
        return self._encoding(name) if name in ENCODINGS else self._from_hub(_address(name))

    def _encoding(self, name: str) -> Tokenizer:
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


def _with(kept: dict[str, Tokenizer], name: str, new: Tokenizer) -> dict[str, Tokenizer]:
    """A new dict, since other threads read the old one."""
    return dict([*kept.items(), (name, new)][-_TOKENIZERS_KEPT:])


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
    if re.search(r" \([0-9a-f]{6}\)$", name):
        raise LoadError(f"{name[:80]} is a file, which a link cannot carry. Open it from the list")
    address = hub.parse(name, None)
    # The Hub's client joins a revision and a file's name to the path of its cache.
    if address is None or re.search(r"\.\.|@/", name):
        raise LoadError(
            f"{name[:80]!r} is not a known encoding, a known model or a Hub id."
            f"{did_you_mean(name[:80], [*ENCODINGS, *models.known_names()])} "
            "A path cannot be named here: open the file"
        )
    return address
