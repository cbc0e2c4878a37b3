"""The tokenizers of a server that other machines can reach. Its visitors are not its host."""

from __future__ import annotations

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from bytefold._text import escape_controls
from bytefold.engine.compiled import Engine
from bytefold.errors import LoadError
from bytefold.formats import folder as finding
from bytefold.playground.tokenizers import NO_VOCABULARY, Tokenizers, has_template
from bytefold.registry import hub, models
from bytefold.registry.downloads import is_offline
from bytefold.registry.loading import load_hub
from bytefold.tokenizer import Tokenizer, engine_of

#: In bytes: one tokenizer's files, and all that visitors may download while the server runs.
LARGEST_DOWNLOAD = 64 << 20
ALL_DOWNLOADS = 2 << 30

_NOT_PUBLIC = (
    "cannot be loaded. This playground takes only public tokenizers from the Hub. "
    "Check the name, or ask its host to offer it."
)


class PublicTokenizers(Tokenizers):
    """It has what `own` was given, and public tokenizers. It tells no path, and no visit."""

    opens_files = False

    def __init__(self, own: Tokenizers) -> None:
        given: dict[str, Tokenizer] = {}
        self._as_typed: dict[str, str] = {}
        for typed, tokenizer in own.given.items():
            name = typed
            if _is_path(typed):
                name = Path(os.path.abspath(typed)).name  # noqa: PTH100 (links keep their names)
                if name in given or models.encoding_for(name):
                    name = f"{name} ({len(given) + 1})"
                tokenizer = _renamed(tokenizer, name)
            given[name], self._as_typed[typed] = tokenizer, name
        super().__init__(list(given.items()), own.checkpoint)
        if own.checkpoint and _is_path(own.checkpoint):
            self.checkpoint_name = "the host's model"
        if any(NO_VOCABULARY in note for note in own.notes):
            self.notes = [NO_VOCABULARY]
        self._offered = super().offered()
        self._left_to_download = ALL_DOWNLOADS

    def offered(self) -> dict[str, bool]:
        return self._offered

    def why_no_chat(self, name: str | None) -> str | None:
        """A template is a program, and a visitor could put any on the Hub."""
        if self._key(name) in self.for_chat():
            return None
        return (
            f"{self.get(name).name} has no chat template that this playground may run. "
            "It runs only those of the tokenizers that its host gave it with -t"
        )

    def for_chat(self) -> list[str]:
        return [name for name, tokenizer in self.given.items() if has_template(tokenizer)]

    @contextlib.contextmanager
    def discreetly(self, refusal: str) -> Iterator[None]:
        """An error may hold the host's paths and addresses, so it goes only to the terminal."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            logging.getLogger(__name__).warning(
                "For a visitor: %s", escape_controls(str(error)[:500])
            )
            raise LoadError(refusal) from None

    def _key(self, name: str | None) -> str:
        if name in self._as_typed and name not in self.given:
            return self._as_typed[name]
        return super()._key(name)

    def _from_hub(self, address: hub.Address) -> Tokenizer:
        refusal = f"{address!s:.200} {_NOT_PUBLIC}"
        if is_offline():
            raise LoadError("this playground downloads nothing; choose a tokenizer from its list")
        with self.discreetly(refusal):
            pinned, size = _measure(address)
        if size > LARGEST_DOWNLOAD:
            raise LoadError(f"{address} is over the limit of {LARGEST_DOWNLOAD >> 20} MB")
        if size > self._left_to_download:
            raise LoadError("this playground has downloaded all that it may; tell its host")
        self._left_to_download -= size
        with self.discreetly(refusal), tempfile.TemporaryDirectory(prefix="bytefold-") as folder:
            return _renamed(load_hub(pinned, Path(folder)), str(address))


def _renamed(tokenizer: Tokenizer, name: str) -> Tokenizer:
    return Tokenizer(Engine(engine_of(tokenizer).image, name))


def _is_path(name: str) -> bool:
    return not models.encoding_for(name) and os.path.lexists(name)


def _measure(address: hub.Address) -> tuple[hub.Address, int]:
    """The address at one commit, which cannot change, and the most bytes that loading it takes."""
    from huggingface_hub import list_repo_tree, model_info

    repository, revision, file = address
    commit = model_info(repository, revision=revision, token=False, timeout=30).sha
    entries = list_repo_tree(repository, revision=commit, recursive=True, token=False)
    sizes = {entry.path: entry.size for entry in entries if hasattr(entry, "size")}
    file = file or finding.main_file(sizes, repository)
    beside = {str(PurePosixPath(file).parent / name) for name in finding.COMPANIONS}
    return address._replace(revision=commit), sum(sizes.get(name, 0) for name in {file, *beside})
