"""The ids in a model's configs, once its tokens have other ids."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from bytefold.errors import InputError
from bytefold.training.checkpoints.vocabularies import Vocabulary

#: Each of these tokens must stay.
_NEEDED = re.compile(
    r"(?:^|_)(?:tokens?_(?:ids?|index)|(?:bos|eos|pad|unk|mask|sep|cls)_(?:id|idx|index))$"
    r"|^(?:padding_idx|lang_to_id|task_to_id|force_words_ids)$"
)
#: These bar or favour tokens, and runs of tokens. One that has gone needs neither.
_OPTIONAL = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias")
#: Parts that have tokens of another kind.
_NOT_TEXT = re.compile(r"(?:vision|visual|audio|speech|codec|vq)\w*_config$")
#: These number positions from the padding token's id.
_COUNT_FROM_PADDING = re.compile(
    r"roberta|camembert|mpnet|longformer|data2vec|xmod|esm|ibert|luke|m2m|nllb|fsmt|markuplm|lilt"
)


class Remapping:
    def __init__(self, old: Vocabulary, new: Vocabulary, ids: Mapping[int, int]) -> None:
        """`ids` has the new id of each old one that has a counterpart."""
        self._old, self._new, self._ids = old, new, ids

    def applied(self, config: dict[str, Any], file: str) -> dict[str, Any]:
        result = {key: self._value(key, value, file) for key, value in config.items()}
        was, now = config.get("pad_token_id"), result.get("pad_token_id")
        if was != now and _COUNT_FROM_PADDING.search(str(config.get("model_type"))):
            raise InputError(
                f"this model numbers its positions from the id of its padding token, {was}, which "
                f"would become {now}. Use a tokenizer whose padding token has the id {was}."
            )
        return result

    def _value(self, key: str, value: Any, file: str) -> Any:
        if _NEEDED.search(key):
            return self._needed(key, value, file)
        if isinstance(value, dict) and not _NOT_TEXT.search(key):
            return self.applied(value, file)
        if isinstance(value, list) and key == "forced_decoder_ids":  # Positions, and their ids.
            return [[at, self._needed(key, id, file)] for at, id in value]
        if isinstance(value, list) and key in _OPTIONAL:
            return [new for entry in value if (new := self._optional(entry)) is not None]
        return value

    def _needed(self, key: str, value: Any, file: str) -> Any:
        if isinstance(value, dict):
            return {name: self._needed(key, id, file) for name, id in value.items()}
        if isinstance(value, list):
            if key == "eos_token_id":  # Any of them ends a text, so one is enough.
                value = [id for id in value if id in self._ids] or value[:1]
            return [self._needed(key, id, file) for id in value]
        if type(value) is not int or value < 0:
            return value
        # One old token may have had several roles, which the new tokenizer gives to several.
        role = key.removeprefix("forced_").removesuffix("_id")
        if value == self._old.roles.get(role) and role in self._new.roles:
            return self._new.roles[role]
        if value not in self._ids:
            raise InputError(
                f"{file} has {self._old.shown(value)}, id {value}, as its {key}, and the new "
                "tokenizer lacks it. Give it that special token, or one with the same role."
            )
        return self._ids[value]

    def _optional(self, entry: Any) -> Any:
        if isinstance(entry, list):
            has_bias = bool(entry) and isinstance(entry[0], list)
            parts = (
                [self._optional(entry[0]), *entry[1:]] if has_bias else map(self._optional, entry)
            )
            return None if None in (parts := list(parts)) else parts
        return self._ids.get(entry) if type(entry) is int else entry
