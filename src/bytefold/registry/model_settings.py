"""Reads what a model keeps beside its tokenizer: tokenizer_config.json and chat templates."""

from __future__ import annotations

import json
import os
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from bytefold.errors import LoadError
from bytefold.registry import hub

CONFIG, _TOKENS = "tokenizer_config.json", "special_tokens_map.json"
_TEMPLATE_FILES = {
    "default": "chat_template.jinja",
    "tool_use": "additional_chat_templates/tool_use.jinja",
}
# Where models that also take images used to keep it.
_PROCESSOR = "chat_template.json"
FILES = (CONFIG, _TOKENS, _PROCESSOR, *_TEMPLATE_FILES.values())
_LARGEST = 16 << 20


class Settings(NamedTuple):
    config: dict[str, Any]
    #: By name, such as "default".
    templates: dict[str, str]


def folder_of(name: str) -> Path:
    """For a Hub id, it fetches the `FILES`."""
    if os.path.lexists(name):
        return Path(name) if Path(name).is_dir() else Path(name).parent
    if not (address := hub.parse(name, None)):
        raise LoadError(f"{name} has no files, so no chat template; name a folder or a Hub id")
    inside = PurePosixPath(address.file or ".").parent
    return hub.download(address, [str(inside / file) for file in FILES]) / inside


def read(folder: Path) -> Settings:
    config = _read_json(folder / CONFIG)
    in_files = {key: _read(folder / file) for key, file in _TEMPLATE_FILES.items()}
    templates = (
        {key: text for key, text in in_files.items() if text}
        or _templates(config.get("chat_template"))
        or _templates(_read_json(folder / _PROCESSOR).get("chat_template"))
    )
    if not isinstance(config.get("added_tokens_decoder"), dict):
        config |= _read_json(folder / _TOKENS)
    return Settings(config, templates)


def text_of(token: object) -> str:
    text = token.get("content") if isinstance(token, dict) else token
    return text.encode(errors="replace").decode() if isinstance(text, str) else ""


def _templates(setting: object) -> dict[str, str]:
    if isinstance(setting, list):
        pairs = [(str(t.get("name")), t.get("template")) for t in setting if isinstance(t, dict)]
    else:
        pairs = list(setting.items()) if isinstance(setting, dict) else [("default", setting)]
    return {key: text for key, text in pairs if isinstance(text, str)}


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > _LARGEST:
            raise LoadError(f"{path} is over {_LARGEST >> 20} MB, which no real one is")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise LoadError(f"{path} is not UTF-8; save it so") from None


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(_read(path) or "{}")
    except LoadError:
        raise
    except (ValueError, RecursionError) as error:
        raise LoadError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise LoadError(f"{path} must hold a JSON object")
    return content
