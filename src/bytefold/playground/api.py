"""The JSON API: a method is a route, and its arguments are the keys of the request."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import bytefold
from bytefold._util import arguments
from bytefold._util.arguments import check_int
from bytefold.analysis.explain.training import parse_counts
from bytefold.analysis.languages import flores
from bytefold.analysis.languages.compare import compare
from bytefold.analysis.prompts import report
from bytefold.analysis.vocabulary import parse_ids
from bytefold.counting.counters import LocalCounter
from bytefold.counting.words import count_words, lacks_spaces
from bytefold.engine.compiled import AllowedSpecial
from bytefold.errors import InputError
from bytefold.playground import typed
from bytefold.playground.quotes import LONGEST_NAME, Quotes, model_named
from bytefold.playground.tokenizers import Tokenizers
from bytefold.registry import models
from bytefold.render import tokens as token_pages
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.sources import Source

Json = dict[str, Any]

#: The tokens in one answer, by default and at most.
PAGE, LARGEST_PAGE = 1000, 10_000
_MOST_COMPARED = 12
_MOST_FILES = 32
_LONGEST_CORPUS = 10_000


class Api:
    def __init__(self, tokenizers: Tokenizers, quotes: Quotes | None = None) -> None:
        self._tokenizers, self._quotes = tokenizers, quotes or Quotes()
        self.routes: dict[str, Callable[..., Any]] = {
            name: getattr(self, name) for name in vars(Api) if not name.startswith("_")
        }

    def tokenizers(self) -> Json:
        return {
            "default": self._tokenizers.first,
            "tokenizers": [
                {"name": n, "local": is_} for n, is_ in self._tokenizers.offered().items()
            ],
            "models": models.known_names(),
            "chat_tokenizers": self._tokenizers.for_chat(),
            "opens_files": self._tokenizers.opens_files,
            "checkpoint": self._tokenizers.checkpoint_name,
            "notes": self._tokenizers.notes,
        }

    def load(self, tokenizer: str | None = None) -> Json:
        name = self._tokenizers.first if tokenizer is None else typed.tokenizer_name(tokenizer)
        loaded = self._tokenizers.get(name)
        model = model_named(name, loaded)
        return {
            "hub_id": name if tokenizer not in (None, name) else None,
            "tokenizer": loaded.name,
            "vocab_size": loaded.vocab_size,
            "special_tokens": dict(loaded.special_tokens),
            "model": model,
            "models": self._quotes.models_for(loaded, first=model),
            "why_no_chat": self._tokenizers.why_no_chat(name),
        }

    def open(self, names: list[str], contents: list[str], pattern: str | None = None) -> Json:
        """A tokenizer's files, in base64. The answer has the name to ask for it by."""
        try:
            decoded = (base64.b64decode(each, validate=True) for each in contents)
            files = dict(zip(names, decoded, strict=True))
        except ValueError:
            raise InputError("give the content of each named file, in base64") from None
        if not 0 < len(files) <= _MOST_FILES:
            raise InputError(f"open from 1 to {_MOST_FILES} files: a tokenizer and its settings")
        return {"tokenizer": self._tokenizers.open(files, pattern)}

    def number(self, text: str, kind: str = "quantity") -> Json:
        if kind == "price":
            return {"number": arguments.price(text.strip())}
        if kind == "quantity":
            return {"number": check_int("the number", arguments.quantity(text.strip()))}
        raise InputError('kind must be "quantity" or "price"')

    def tokenize(
        self,
        text: str,
        tokenizer: str | None = None,
        allowed_special: str | list[str] = "",
        add_special_tokens: bool = False,
        offset: int = 0,
        limit: int = PAGE,
        around: int | None = None,
        model: str | None = None,
        input_price: float | None = None,
        context_window: int | None = None,
    ) -> Json:
        loaded, specials = (
            self._tokenizers.get(tokenizer),
            (_allowed(allowed_special), add_special_tokens),
        )
        _check_page(offset, limit)
        [tally] = LocalCounter(loaded, *specials).count([text])
        return {
            "tokenizer": loaded.name,
            **token_pages.of_text(engine_of(loaded), text, *specials, offset, limit, around),
            "total": _sizes(text) | {"tokens": tally.tokens},
            "unknown_tokens": tally.unknown_tokens,
            "dropped_bytes": tally.dropped_bytes,
            **self._quotes.quote(loaded, tally.tokens, model, input_price, context_window),
        }

    def decode(
        self,
        ids: str | list[int],
        tokenizer: str | None = None,
        offset: int = 0,
        limit: int = PAGE,
        model: str | None = None,
        input_price: float | None = None,
        context_window: int | None = None,
    ) -> Json:
        loaded = self._tokenizers.get(tokenizer)
        _check_page(offset, limit)
        numbers = parse_ids(ids, loaded) if isinstance(ids, str) else ids
        content = loaded.decode_bytes(numbers)
        sizes = _sizes(content.decode(errors="ignore")) | {"bytes": len(content)}
        return {
            "tokenizer": loaded.name,
            "text": content.decode(errors="backslashreplace"),
            **token_pages.of_ids(engine_of(loaded), numbers, offset, limit),
            "total": sizes | {"tokens": len(numbers)},
            **self._quotes.quote(loaded, len(numbers), model, input_price, context_window),
        }

    def chat(
        self,
        conversation: str,
        tokenizer: str | None = None,
        add_generation_prompt: bool = False,
        offset: int = 0,
        limit: int = PAGE,
    ) -> Json:
        from bytefold.playground import chats

        _check_page(offset, limit)
        return chats.encode(
            self._tokenizers, tokenizer, conversation, add_generation_prompt, offset, limit
        )

    def explain(
        self,
        text: str,
        tokenizer: str | None = None,
        allowed_special: str | list[str] = "",
        add_special_tokens: bool = False,
    ) -> Json:
        loaded = self._tokenizers.get(tokenizer)
        given = loaded, text, _allowed(allowed_special), add_special_tokens
        told = bytefold.explain(*given)
        if checkpoint := self._tokenizers.checkpoint_for(loaded):
            with self._tokenizers.discreetly("the checkpoint's rows cannot be read; tell the host"):
                told = bytefold.explain(*given, checkpoint=checkpoint)
        return {**told}

    def corpus(self, text: str) -> Json:
        return {"kind": typed.corpus_kind(text[:_LONGEST_CORPUS])}

    def train(
        self,
        text: str | None = None,
        counts: str | None = None,
        algorithm: str = "bpe",
        pattern: str | None = None,
        merges: int | None = None,
        vocab_size: int | None = None,
        words: list[str] | None = None,
        steps: bool = True,
    ) -> Json:
        if (text is None) == (counts is None):
            raise InputError("give the corpus as text or as counts, and not as both")
        if len(text or counts or "") > _LONGEST_CORPUS or len(words or ()) > _MOST_COMPARED:
            raise InputError(
                f"the playground takes a corpus of up to {_LONGEST_CORPUS:,} characters and "
                f"{_MOST_COMPARED} new words; `bytefold explain --train` takes more"
            )
        source: Source = parse_counts(counts or "") if text is None else [text]
        told = bytefold.explain_training(
            [source], vocab_size, pattern, algorithm=algorithm, merges=merges, words=words or ()
        )
        return {**told} if steps else {**told, "steps": []}

    def compare(self, texts: list[str], tokenizers: list[str], limit: int = PAGE) -> Json:
        if not 0 < len(texts) * len(tokenizers) <= _MOST_COMPARED:
            raise InputError(f"compare from 1 to {_MOST_COMPARED} texts or tokenizers at a time")
        _check_page(0, limit)
        loaded = list(map(self._tokenizers.get, tokenizers))
        found = compare(text=texts, tokenizers=loaded, align=False)
        pages = [
            token_pages.of_text(engine_of(t), text, (), False, 0, limit)
            for text in texts
            for t in loaded
        ]
        return asdict(found) | {"pages": pages}

    def languages(self, tokenizer: str | None = None, find: str = "") -> Json:
        """There are no rows for a tokenizer without figures. `tokenizers` are those with them."""
        known, rows = flores.tokenizers(), []
        if column := tokenizer if tokenizer in known else _column(self._tokenizers.get(tokenizer)):
            # Not through `compare`, where a folder that is called llama3 would take that name.
            [english] = flores.find(flores.ENGLISH)
            found = {each.code for each in flores.search(find[:LONGEST_NAME])}
            rows = [
                {"language": each.code, "text": each.name, **each.tallies[column]._asdict()}
                | {"premium": each.tallies[column].tokens / english.tallies[column].tokens}
                | {"found": each.code in found}
                for each in flores.everything()
            ]
        return {"rows": rows, "credit": flores.credit(), "tokenizers": known}

    def diff(
        self,
        a: str,
        b: str,
        tokenizer: str | None = None,
        allowed_special: str | list[str] = "",
        add_special_tokens: bool = False,
    ) -> Json:
        loaded, specials = (
            self._tokenizers.get(tokenizer),
            (_allowed(allowed_special), add_special_tokens),
        )
        found = bytefold.diff(loaded, a, b, *specials)
        # The place where they part is in the middle of what is shown.
        offset = max(0, found["shared_tokens"] - PAGE // 10)
        pages = [
            token_pages.of_text(engine_of(loaded), text, *specials, offset, PAGE // 5)
            for text in (a, b)
        ]
        return {**found, "pages": pages, "cause_names": _names(found["differences"])}

    def check(
        self, text: str, tokenizer: str | None = None, allowed_special: str | list[str] = ""
    ) -> Json:
        found = bytefold.check(self._tokenizers.get(tokenizer), text, _allowed(allowed_special))
        return {**found, "cause_names": _names(found["findings"])}


def _column(tokenizer: Tokenizer) -> str | None:
    try:
        return flores.column_for(tokenizer, None)
    except InputError:
        return None


def _allowed(given: str | list[str]) -> AllowedSpecial:
    return given or ()


def _check_page(offset: int, limit: int) -> None:
    if offset < 0 or not 1 <= limit <= LARGEST_PAGE:
        raise InputError(f"offset must be 0 or more, and limit from 1 to {LARGEST_PAGE:,}")


def _sizes(text: str) -> Json:
    words = None if lacks_spaces(text) else count_words(text)
    return {"characters": len(text), "bytes": len(text.encode()), "words": words}


def _names(found: Sequence[Any]) -> dict[str, str]:
    return {each["cause"]: report.name(each["cause"]) for each in found}
