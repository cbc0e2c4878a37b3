"""Finds a model's chat templates, and the tokens that its tokenizer_config.json names."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from bytefold.errors import DownloadError, LoadError
from bytefold.registry import model_settings
from bytefold.registry.download import is_offline
from bytefold.registry.model_settings import CONFIG, FILES, folder_of, text_of

_FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")


class TemplateFiles(NamedTuple):
    #: By name: "default", and perhaps "tool_use".
    templates: dict[str, str]
    #: Such as "eos_token", which templates use as variables.
    named_tokens: dict[str, str]
    #: The texts of all that the settings call special.
    special: set[str]
    #: As `Compiled.added_tokens` has them. transformers adds these to those of tokenizer.json.
    added_tokens: list[dict[str, Any]]


def find(name: str) -> TemplateFiles:
    config, every = model_settings.read(folder_of(name))
    templates = {key: text for key, text in every.items() if key in ("default", "tool_use")}
    if not templates and is_offline() and not config and not os.path.lexists(name):
        raise DownloadError(
            f"the chat template of {name} is not in the Hub's cache, and downloads are turned off. "
            f"Run `bytefold fetch {name}` where there is a network."
        )
    if not templates:
        raise LoadError(
            f"{name} has no chat template: there is no chat_template.jinja, and none in "
            f"{CONFIG}. Name the model's instruct version, as a folder or a Hub id."
        )
    if not isinstance(listed := config.get("added_tokens_decoder"), dict):
        listed = {}
    extra = config.get("extra_special_tokens")
    names = config | (extra if isinstance(extra, dict) else {})
    named = {k: text for k, v in names.items() if k.endswith("_token") and (text := text_of(v))}
    lists = [
        each for each in (extra, config.get("additional_special_tokens")) if type(each) is list
    ]
    special = {*named.values(), *(text for each in lists for text in map(text_of, each) if text)}
    added = [
        {"text": text, "id": int(id)} | {flag: token.get(flag) is True for flag in _FLAGS}
        for id, token in listed.items()
        if id.isdecimal() and len(id) < 10 and isinstance(token, dict) and (text := text_of(token))
    ]
    return TemplateFiles(templates, named, special, added)


def contents(name: str) -> dict[str, bytes]:
    """The files that `find` reads, to keep beside a copy of the tokenizer, if it has a template."""
    try:
        find(name)
    except (LoadError, DownloadError):
        return {}
    folder = folder_of(name)
    return {file: (folder / file).read_bytes() for file in FILES if (folder / file).is_file()}
