"""From a text to its ids, stage by stage."""

from __future__ import annotations

import math
import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from weakref import WeakKeyDictionary

from bytefold.arguments import as_str
from bytefold.compiler import pipeline
from bytefold.errors import BytefoldError, InputError
from bytefold.explaining.models import Narrator, Told
from bytefold.explaining.probe import Found, Probe, Stretch
from bytefold.explaining.records import (
    Character,
    Embedding,
    Explanation,
    Fate,
    Given,
    Piece,
    Token,
    spelling,
)
from bytefold.measure.describe import describe
from bytefold.tokenizer import AllowedSpecial, Tokenizer

MOST_CHARACTERS = 1000
#: Each merge lists the whole piece, so the work grows with the square of this.
MOST_BYTES_A_PIECE = 1024


class _Workings:
    """What is slow to get out of a tokenizer, and the same for every text."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        spec = tokenizer._compiled.spec()
        steps = pipeline.describe(spec)
        added_ids = {token.id for token in spec.added_tokens}
        self.algorithm = describe(tokenizer).algorithm
        self.narrator = Narrator(spec)
        self.unknown: int | None = getattr(spec.model, "unknown", None)
        self.must_cover: bool = steps["must_cover"]
        self.normalizing = Probe(steps | {"splits": []}, added_ids)
        self.splitting = Probe(steps, added_ids)


_WORKINGS: WeakKeyDictionary[Tokenizer, _Workings] = WeakKeyDictionary()


def explain(
    tokenizer: Tokenizer,
    text: str,
    allowed_special: AllowedSpecial,
    add_special_tokens: bool,
    checkpoint: str | os.PathLike[str] | None,
) -> Explanation:
    if len(as_str("the text", text)) > MOST_CHARACTERS:
        raise InputError(
            f"the text has {len(text):,} characters, and at most {MOST_CHARACTERS:,} can be "
            "explained. Give a sentence or two; `bytefold show` lists the tokens of any text."
        )
    specials = tokenizer._specials(allowed_special, False)
    spans = tokenizer._encoder.spans(text, specials)
    [(_, unknown_tokens, dropped_bytes)] = tokenizer._encoder.audit_batch([text], specials)
    # As the core sees it: a surrogate pair is its character, and a lone one U+FFFD.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if (workings := _WORKINGS.get(tokenizer)) is None:
        workings = _WORKINGS[tokenizer] = _Workings(tokenizer)

    normalized = list(workings.normalizing.watch(text, specials))
    parts = list(workings.splitting.watch(text, specials))
    told = list(_tell(tokenizer, workings.narrator, parts))
    if [id for story in told for id in story.ids] != [id for id, _, _ in spans]:
        raise BytefoldError(
            f"the steps do not lead to the ids of {tokenizer.name} for this text. "
            "That is a fault in bytefold; please report it."
        )

    tokens = (_token(tokenizer, workings, text, *span) for span in spans)
    pieces = [
        _piece(tokenizer, part, story, list(islice(tokens, len(story.ids))))
        for part, story in zip(parts, told, strict=True)
    ]
    if add_special_tokens:
        before, after = (
            [_from_template(tokenizer, workings, id) for id in tokenizer._compiled.template[side]]
            for side in ("before", "after")
        )
        pieces = before + pieces + after
    ids = [token["id"] for piece in pieces for token in piece["tokens"]]
    return {
        "tokenizer": tokenizer.name,
        "algorithm": workings.algorithm,
        "text": text,
        "characters": list(map(_character, text, _fates(workings, text, normalized, parts, told))),
        "normalized": "".join(_spelled(tokenizer, part) for part in normalized),
        "pieces": pieces,
        "ids": ids,
        "unknown_tokens": unknown_tokens,
        "dropped_bytes": dropped_bytes,
        "embedding": None if checkpoint is None else _embedding(checkpoint, ids),
    }


def _tell(tokenizer: Tokenizer, narrator: Narrator, parts: list[Stretch | Found]) -> Iterator[Told]:
    score = 0.0
    for part in parts:
        if isinstance(part, Found):
            is_special = part.id in tokenizer._special_ids
            story = Told(
                Given(method="special_token" if is_special else "added_token"), [part.id], []
            )
        elif len(part.sources) > MOST_BYTES_A_PIECE:
            raise InputError(
                f"the piece that starts {part.text[:12]!r} has {len(part.sources):,} bytes, and at "
                f"most {MOST_BYTES_A_PIECE:,} can be explained. Give a shorter text."
            )
        else:
            story = narrator.tell(part.text, score)
        score = story.score
        yield story


def _token(
    tokenizer: Tokenizer, workings: _Workings, text: str, id: int, start: int, end: int
) -> Token:
    return {
        "id": id,
        **spelling(tokenizer._surfaces.spelling(id).encode(errors="surrogateescape")),
        "start": start,
        "end": end,
        "text": text[start:end],
        "unknown": id == workings.unknown,
    }


def _piece(tokenizer: Tokenizer, part: Stretch | Found, story: Told, tokens: list[Token]) -> Piece:
    text = _spelled(tokenizer, part)
    return {
        "text": text,
        "bytes": text.encode(errors="surrogateescape").hex(),
        "start": min(source.start for source in part.sources),
        "end": max(source.stop for source in part.sources),
        "how": story.how,
        "tokens": tokens,
    }


def _from_template(tokenizer: Tokenizer, workings: _Workings, id: int) -> Piece:
    story = Told(Given(method="template"), [id], [])
    return _piece(
        tokenizer, Found(id, [range(0)]), story, [_token(tokenizer, workings, "", id, 0, 0)]
    )


def _spelled(tokenizer: Tokenizer, part: Stretch | Found) -> str:
    return part.text if isinstance(part, Stretch) else tokenizer._surfaces.spelling(part.id)


def _fates(
    workings: _Workings,
    text: str,
    normalized: list[Stretch | Found],
    parts: list[Stretch | Found],
    told: list[Told],
) -> list[Fate]:
    """Each stage overrules the last, for the characters that reach it."""
    fates: list[Fate] = ["removed_by_normalizer" for _ in text]

    def mark(fate: Fate, sources: Iterable[range]) -> None:
        for source in sources:
            for at in source:
                fates[at] = fate

    for part in normalized:
        mark("dropped" if workings.must_cover else "removed_by_split", part.sources)
    for part in parts:
        mark("kept", part.sources)
    for part, story in zip(parts, told, strict=True):
        lost = (part.sources[at] for place in story.lost for at in place)
        mark("dropped" if workings.unknown is None else "unknown", lost)
    return fates


def _character(character: str, fate: Fate) -> Character:
    return {
        "text": character,
        "code_point": ord(character),
        "name": unicodedata.name(character, ""),
        "bytes": character.encode().hex(),
        "fate": fate,
    }


def _embedding(checkpoint: str | os.PathLike[str], ids: list[int]) -> Embedding:
    from bytefold.checkpoints.embeddings import embedding_rows

    tensor, shape, values = embedding_rows(checkpoint, ids)
    rows = [[float(value) if math.isfinite(value) else None for value in row] for row in values]
    return {"tensor": tensor, "shape": list(shape), "rows": rows}
