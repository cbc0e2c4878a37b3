"""Writes a tokenizer in a format that can express it exactly."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

from bytefold._util.files import write_output
from bytefold.engine.spec import Spec
from bytefold.errors import LoadError, SaveError
from bytefold.formats import folder as finding
from bytefold.formats import rank_file
from bytefold.formats.folder import TOKENIZER_CONFIG
from bytefold.formats.model_files import ROLES, SETTINGS, ModelFiles, with_usual_roles
from bytefold.formats.parsing import Contradiction, Malformed, json_object
from bytefold.formats.tokenizer_json import writer as tokenizer_json

FORMATS = ("tokenizer.json", "tiktoken", "folder")
_OTHER_FORMATS = (".model", ".spm", ".txt", ".bpe", ".vocab", ".gguf", ".onnx", ".pkl", ".bin")
#: These make AutoTokenizer take the tokenizer.json as it is.
_AS_IT_IS = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False}
#: It tells a config that bytefold wrote from one that the user has changed since.
_CHECKSUM = "bytefold_checksum"


def format_of(path: str | os.PathLike[str], format: str | None) -> str:
    if os.fspath(path) in ("", "-"):
        raise SaveError("name the file or the folder to write, as in tokenizer.json")
    if format is None:
        suffix = "" if Path(path).is_dir() else Path(path).suffix.lower()
        if suffix in _OTHER_FORMATS:
            raise SaveError(
                f"bytefold writes no {suffix} format. End the name in .json or .tiktoken, or "
                f"keep it and name the format: {', '.join(FORMATS)}"
            )
        return {".json": "tokenizer.json", ".tiktoken": "tiktoken"}.get(suffix, "folder")
    if format not in FORMATS:
        raise SaveError(f"there is no format called {format!r}; use {', '.join(FORMATS)}")
    return format


def save(spec: Spec, path: str | os.PathLike[str], format: str | None) -> list[str]:
    """Returns notes."""
    target, format = Path(path), format_of(path, format)
    notes: list[str] = []
    if format == "folder":
        contents, notes = _folder(spec, target)
    else:
        contents = {target: (rank_file if format == "tiktoken" else tokenizer_json).write(spec)}
        if "chat_templates" in spec.config:
            notes.append("one file holds no chat template. To keep it, save to a folder.")
        if format == "tokenizer.json" and (lost := roles_lost(spec)):
            notes.append(
                f"one file does not say which token is the {' or the '.join(lost)}. "
                "To keep that, save to a folder."
            )
    for file, content in contents.items():
        write_output(file, content)
    return notes


def roles_lost(spec: Spec) -> dict[str, str | None]:
    """Those that a lone tokenizer.json would not get back, each with what it would get."""
    own, usual = (
        each.config.get("roles", {}) for each in (spec, with_usual_roles(spec.without_config()))
    )
    main = (role for role in ("bos_token", "eos_token", "pad_token") if role in own)
    return {role: usual.get(role) for role in main if usual.get(role) != own[role]}


def tokenizer_config(spec: Spec) -> dict[str, Any]:
    """The content of its tokenizer_config.json."""
    config: dict[str, Any] = _AS_IT_IS | {k: v for k, v in spec.config.items() if k in SETTINGS}
    config |= spec.config.get("roles", {})
    if extras := spec.config.get("extra_special_tokens"):
        config["additional_special_tokens"] = extras
    if templates := spec.config.get("chat_templates"):
        several = [{"name": name, "template": text} for name, text in templates.items()]
        config["chat_template"] = templates["default"] if [*templates] == ["default"] else several
    return config


def _folder(spec: Spec, folder: Path) -> tuple[dict[Path, bytes], list[str]]:
    """A model's own settings are not ours to replace, so they must agree with the tokenizer."""
    contents = {folder / "tokenizer.json": tokenizer_json.write(spec)}
    config = tokenizer_config(spec)
    try:
        files = finding.settings_in(folder)
        keeps_config = not _is_ours(json_object(files.get(TOKENIZER_CONFIG, b"{}")))
        if not keeps_config:
            text = json.dumps(config | {_CHECKSUM: _checksum(config)}, indent=2)
            contents[folder / TOKENIZER_CONFIG] = files[TOKENIZER_CONFIG] = f"{text}\n".encode()
        loaded = (model := ModelFiles(files)).apply(spec.without_config())
    except (LoadError, Malformed, Contradiction) as error:
        raise _in_the_way(folder, str(error)) from None
    for token in set(loaded.added_tokens).difference(spec.added_tokens):
        raise _in_the_way(folder, f"it names {token.text}, which this one lacks or has otherwise")
    if listed := model.settings.get("added_tokens_decoder"):  # transformers then reads no others.
        for token in (token for token in spec.added_tokens if str(token.id) not in listed):
            raise _in_the_way(folder, f"its added tokens lack {token.text}")
    if loaded.post_processor != spec.post_processor:
        raise _in_the_way(folder, "it puts other tokens around a text")
    theirs = {"padding_side": "right", "truncation_side": "right"} | tokenizer_config(loaded)
    differing = [key for key in config if theirs.get(key) != config[key]]
    for key in differing:
        if key in theirs and key not in SETTINGS:
            raise _in_the_way(folder, f"it has another {key}")
    if differing:
        return contents, [
            f"the folder keeps its own {TOKENIZER_CONFIG}, without this tokenizer's "
            f"{', '.join(differing)}. To have those written, remove it and save again."
        ]
    return contents, []


def _in_the_way(folder: Path, reason: str) -> SaveError:
    return SaveError(
        f"the config in {folder} is another tokenizer's: {reason}. "
        "Remove it, or save to another folder."
    )


def _is_ours(config: dict[str, Any]) -> bool:
    """Whether nothing in it is the user's own."""
    rest = {key: config[key] for key in config.keys() - {"model_input_names", *ROLES}}
    return not config or rest == _AS_IT_IS or config.get(_CHECKSUM) == _checksum(config)


def _checksum(config: dict[str, Any]) -> str:
    rest = {key: value for key, value in config.items() if key != _CHECKSUM}
    return f"{zlib.crc32(json.dumps(rest, sort_keys=True).encode()):08x}"
