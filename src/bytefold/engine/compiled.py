"""A compiled tokenizer: the interface between `Tokenizer`, the core and the rest of bytefold."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from bytefold import _core
from bytefold.engine.decoding import EACH_BYTE
from bytefold.engine.stages import BYTE_OF, AddedToken, Config, PostProcessor, Step
from bytefold.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from bytefold.engine.pipeline import Pipeline
    from bytefold.engine.spec import Spec

AllowedSpecial = Literal["all"] | Collection[str]
#: A token's id, and its start and end in code points.
Span = tuple[int, int, int]
_MATCHERS_KEPT = 64
SURROGATE_PAIR = "[\ud800-\udbff][\udc00-\udfff]"


class Tally(NamedTuple):
    tokens: int
    #: Text that the ids do not hold: tokens that stand for unknown text, and bytes left out.
    unknown_tokens: int = 0
    dropped_bytes: int = 0


class Engine:
    """It never changes. Its fields come from the image's header, and are quick to get. `spec()`
    has the vocabulary too, and is not."""

    def __init__(self, image: _core.Image, name: str = "") -> None:
        header = json.loads(image.notes(0))
        self.image, self.name = image, name
        #: What the image was made from, if it is one from the cache.
        self.key: str | None = header["key"]
        #: The name of the model's class in `spec`.
        self.model: str = header["model"]
        self.byte_level: bool = header["byte_level"]
        self.unknown_id: int | None = header["unknown_id"]
        self.is_sentencepiece: bool = header["is_sentencepiece"]
        self.decoders: list[Step] = header["decoders"]
        self.post_processor = PostProcessor.from_data(header["post_processor"])
        self.config: Config = header["config"]
        self.added_tokens = list(map(AddedToken._make, header["added_tokens"]))
        self.special_tokens = {token.text: token.id for token in self.added_tokens if token.special}
        self._pipeline: str = header["pipeline"]
        texts = [(token.text, token.id) for token in self.added_tokens]
        self.encoder = _core.Encoder(image, self._pipeline, texts)
        self.vocab_size = max([self.encoder.id_limit, *(id + 1 for _, id in texts)])
        self._matchers: dict[tuple[str | frozenset[str], bool], _core.Matcher] = {}
        #: It finds no special token, and adds none.
        self.plain = self.new_matcher(())

    @cached_property
    def fingerprint(self) -> str:
        from bytefold.engine.images import fingerprint_once

        return fingerprint_once(self)

    @cached_property
    def pipeline(self) -> Pipeline:
        pipeline: Pipeline = json.loads(self._pipeline)
        return pipeline

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(self.special_tokens.values())

    @cached_property
    def decode_table(self) -> _core.DecodeTable:
        added = {id: self.as_found(token) for id, token in self.added_by_id.items()}
        return _core.DecodeTable(self.encoder, self.decode_rules(added, self.special_ids))

    @cached_property
    def replacement(self) -> str:
        """The error handler that replaces decoded bytes that are not UTF-8."""
        on_bytes = any(step["type"] in ("ByteFallback", "SentencePiece") for step in self.decoders)
        return EACH_BYTE if on_bytes else "replace"

    @cached_property
    def aligned(self) -> _core.Encoder:
        """It gives the same ids, with the words and the offsets of tokenizers."""
        from bytefold.engine.pipeline import aligned

        steps = aligned(self.pipeline, self.is_sentencepiece)
        return self.encoder if steps == self.pipeline else self._encoder_with(steps)

    @cached_property
    def texts(self) -> dict[int, str]:
        """Each token as tokenizer.json spells it, by its id."""
        return self.spec().texts | {id: token.text for id, token in self.added_by_id.items()}

    @cached_property
    def ids(self) -> dict[str, int]:
        return {text: id for id, text in self.texts.items()} | self.added_ids

    @cached_property
    def added_ids(self) -> dict[str, int]:
        return {token.text: token.id for token in self.added_tokens}

    @cached_property
    def added_by_id(self) -> dict[int, AddedToken]:
        return {token.id: token for token in reversed(self.added_tokens)}

    def spec(self) -> Spec:
        from bytefold.engine.spec import Spec

        data = json.loads(zlib.decompress(self.image.notes(1)))
        if self.model == "Bpe":
            ids = memoryview(self.image.notes(2)).cast("I").tolist()
            data["model"]["merges"] = [ids[at : at + 3] for at in range(0, len(ids), 3)]
        return Spec.from_data(self.encoder.tokens(), data)

    def decode_rules(self, added: dict[int, str], special: Iterable[int]) -> str:
        """The JSON of a decode table whose added tokens are spelled so."""
        own = {"steps": self.decoders, "byte_level": self.byte_level, "alphabet": BYTE_OF}
        return json.dumps(own | {"added": added, "special": list(special)})

    def id_of(self, text: str) -> int | None:
        """Of a token that is spelled as in tokenizer.json. An added one is quick to find."""
        return self.added_ids[text] if text in self.added_ids else self.ids.get(text)

    def role_id(self, role: str) -> int | None:
        text = self.config.get("roles", {}).get(role)
        return None if text is None else self.id_of(text)

    def spelling(self, id: int) -> bytes:
        """The token as the vocabulary has it."""
        if id in self.added_by_id:
            return self.as_found(self.added_by_id[id]).encode()
        return self.encoder.decode_bytes([id])

    def as_found(self, token: AddedToken) -> str:
        """The text that an added token matches. SentencePiece never normalizes its own."""
        changes = token.normalized and self.model != "ScoredBpe"
        return self.encoder.normalize(token.text) if changes else token.text

    def matcher(self, allowed: AllowedSpecial, add_special_tokens: bool = False) -> _core.Matcher:
        """For the arguments of those names, which it checks."""
        if not allowed and not add_special_tokens:
            return self.plain
        key = allowed if isinstance(allowed, str) else frozenset(allowed or ()), add_special_tokens
        if (matcher := self._matchers.get(key)) is None:
            if len(self._matchers) >= _MATCHERS_KEPT:
                self._matchers.clear()
            around = self.post_processor if add_special_tokens else PostProcessor()
            matcher = self.new_matcher(self.check_allowed(key[0]), around.before, around.after)
            self._matchers[key] = matcher
        return matcher

    def check_allowed(self, allowed: AllowedSpecial) -> Collection[str]:
        if allowed == "all":
            return self.special_tokens
        if isinstance(allowed, str):
            raise InputError(f'allowed_special must be "all" or a set, as in {{{allowed!r:.40}}}')
        for text in set(allowed).difference(token.text for token in self.added_tokens):
            near = did_you_mean(str(text), list(self.special_tokens))
            raise InputError(f"{text!r} is not a special token of {self.name}.{near}")
        return allowed

    def new_matcher(
        self, allowed: Collection[str], before: Iterable[int] = (), after: Iterable[int] = ()
    ) -> _core.Matcher:
        """It finds the ordinary added tokens, and the `allowed` special ones."""
        has_ordinary = len(self.special_tokens) < len(self.added_tokens)
        found, hiding = [], []
        for token in self.added_tokens:
            if token.text in allowed or not token.special:
                found.append(token._replace(text=self.as_found(token)))
            elif has_ordinary:
                # In tokenizers, a special token that is text still hides an ordinary one inside it.
                hiding.append(token._replace(text=self.as_found(token)))
        return matcher_of(found, hiding, before, after)

    def audit(self, texts: Iterable[str], matcher: _core.Matcher | None = None) -> list[Tally]:
        return list(map(Tally._make, self.encoder.audit_batch(texts, matcher or self.plain)))

    def located(self, text: str, spans: list[Span]) -> list[tuple[int, bytes, int, int]]:
        """The encoder's `spans`, each with its bytes and its offsets as users get them."""
        parts, offsets = self.decode_table.parts([id for id, _, _ in spans]), string_offsets(text)
        both = zip(spans, parts, strict=True)
        tokens = [(id, part, offsets[start], offsets[end]) for (id, start, end), part in both]
        if self.post_processor.trim_offsets:
            return [self._trimmed(text, *token) for token in tokens]
        return tokens

    def _trimmed(
        self, text: str, id: int, part: bytes, start: int, end: int
    ) -> tuple[int, bytes, int, int]:
        """Without the spaces at a token's ends. For an added token, any white space counts."""
        is_added = id in self.added_by_id
        own = text[start:end] if is_added else re.sub("[^ ]", "x", part.decode("latin-1"))
        leading, trailing = len(own) - len(own.lstrip()), len(own) - len(own.rstrip())
        if not (self.post_processor.trim_offsets == "inner" and start == 0 and leading == 1):
            start = min(start + leading, end)
        return id, part, start, max(end - trailing, start)

    def trace(
        self, text: str, matcher: _core.Matcher, splits: bool = True
    ) -> list[tuple[int | None, str, list[tuple[int, int]]]]:
        """As `Encoder.trace`. Without `splits`, it shows the text as the normalizers leave it."""
        if splits:
            return self.encoder.trace(text, matcher)
        return self._encoder_with(self.pipeline | {"splits": []}).trace(text, matcher)

    def _encoder_with(self, pipeline: Pipeline) -> _core.Encoder:
        return _core.Encoder(self.image, json.dumps(pipeline), [])


def matcher_of(
    found: Iterable[AddedToken],
    hiding: Iterable[AddedToken] = (),
    before: Iterable[int] = (),
    after: Iterable[int] = (),
) -> _core.Matcher:
    """A token in `hiding` stays text, and only hides those that overlap it."""
    rows = [token._asdict() for token in found]
    rows += [token._asdict() | {"id": None} for token in hiding]
    raw = [row for row in rows if not row["normalized"]]
    normalized = [row for row in rows if row["normalized"]]
    return _core.Matcher(
        json.dumps({"raw": raw, "normalized": normalized, "before": [*before], "after": [*after]})
    )


def string_offsets(text: str) -> range | list[int]:
    """Where each of the core's characters starts in `text`. It sees a surrogate pair as one."""
    seconds = {pair.start() + 1 for pair in re.finditer(SURROGATE_PAIR, text)}
    offsets = range(len(text) + 1)
    return [offset for offset in offsets if offset not in seconds] if seconds else offsets
