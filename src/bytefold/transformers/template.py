"""A stock engine's post-processor."""

from __future__ import annotations

import json
from functools import lru_cache
from importlib import import_module

from bytefold import _core
from bytefold.formats.parsing import Malformed, Unsupported
from bytefold.formats.tokenizer_json import components, post_processors
from bytefold.transformers.model import Deferred, engine_with

#: Translation models change theirs at every call, between a few.
_KEPT = 64


class Template:
    def __init__(self, state: bytes) -> None:
        given = json.loads(state)
        try:
            steps = components.flattened("post_processor", given)
            self.processor = post_processors.read(given, range(_core.MAX_ID + 1))
        except (Malformed, Unsupported) as problem:
            raise Deferred(f"bytefold cannot follow its post-processor: {problem}") from None
        kinds = [step["type"] for step in steps]
        # In any other sequence, a later step of tokenizers misreads what an earlier one made.
        if (
            kinds[:-1] not in ([], ["ByteLevel"])
            or sum(bool(s.get("trim_offsets")) for s in steps) > 1
        ):
            raise Deferred("it has an unusual sequence of post-processors")
        #: A copy that the user's later changes do not reach.
        self.stock = engine_with(post_processor=given).post_processor
        self.is_roberta = "RobertaProcessing" in kinds
        #: The id and the text of each token that it adds.
        self.spellings: set[tuple[int, str]] = set()
        if self.stock is not None:
            empty = import_module("tokenizers").Encoding()
            for second in [None, empty] if self.processor.pair else [None]:
                added = self.stock.process(empty, second)
                self.spellings.update(zip(added.ids, added.tokens, strict=True))


template_of = lru_cache(_KEPT)(Template)
