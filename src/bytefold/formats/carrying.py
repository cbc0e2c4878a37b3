"""Takes a model's tokenizer settings along to a folder, but none that could change the ids."""

from __future__ import annotations

import os
from typing import Any

from bytefold.errors import DownloadError, LoadError
from bytefold.registry import model_settings
from bytefold.registry.download import is_offline
from bytefold.registry.model_settings import CONFIG, Settings, text_of
from bytefold.spec import Spec

#: The others say how to build a tokenizer, which the tokenizer.json now says alone.
_AS_THEY_ARE = (
    "model_max_length",
    "model_input_names",
    "padding_side",
    "truncation_side",
    "processor_class",
    "response_schema",
)
_GROUPS = ("additional_special_tokens", "extra_special_tokens")
_NAMED = 5


def carried(origin: str | None, spec: Spec) -> tuple[dict[str, Any], list[str]]:
    """The settings for tokenizer_config.json, and notes on those that cannot go along."""
    if origin is None:
        return {}, []
    try:
        config, templates = _read(origin)
    except (LoadError, DownloadError) as error:
        return {}, [f"any chat template and settings of the source are left out: {error}"]
    added = {token.text for token in spec.added_tokens}
    lacking: list[str] = []

    def fits(token: object) -> bool:
        """transformers would add any other, and give other ids."""
        if (text := text_of(token)) and text not in added:
            lacking.append(text)
        return token is None or text in added

    def named(tokens: dict[str, Any]) -> dict[str, str | None]:
        return {key: text_of(token) or None for key, token in tokens.items() if fits(token)}

    settings = {key: config[key] for key in _AS_THEY_ARE if key in config}
    settings |= named({key: token for key, token in config.items() if key.endswith("_token")})
    for key in _GROUPS:
        if isinstance(group := config.get(key), list):
            settings[key] = [text_of(token) for token in group if token and fits(token)]
        elif isinstance(group, dict):
            settings[key] = named(group)
    if isinstance(listed := config.get("added_tokens_decoder"), dict):
        lacking += [text for text in map(text_of, listed.values()) if text not in added]
    if templates:
        several = [{"name": name, "template": text} for name, text in templates.items()]
        settings["chat_template"] = templates["default"] if [*templates] == ["default"] else several
    if not (lacking := list(dict.fromkeys(lacking))):
        return settings, []
    texts = ", ".join(lacking[:_NAMED]) + f" and {len(lacking) - _NAMED} more" * (
        len(lacking) > _NAMED
    )
    return settings, [
        f"the source's {CONFIG} names {texts}, left out here since the tokenizer itself has no "
        "such special token"
    ]


def has_template(origin: str | None) -> bool:
    try:
        return origin is not None and bool(_read(origin).templates)
    except (LoadError, DownloadError):
        return False


def _read(origin: str) -> Settings:
    settings = model_settings.read(model_settings.folder_of(origin))
    if not any(settings) and is_offline() and not os.path.lexists(origin):
        raise DownloadError(f"the Hub's cache has none for {origin}, and downloads are turned off")
    return settings
