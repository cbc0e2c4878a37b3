"""Writes a tokenizer in a format that can express it exactly."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from bytefold.errors import SaveError
from bytefold.formats import carrying, rank_file
from bytefold.formats.parsing import Malformed, json_object
from bytefold.formats.tokenizer_json import writer as tokenizer_json
from bytefold.registry.cache import write_atomically
from bytefold.spec import Spec

FORMATS = ("tokenizer.json", "tiktoken", "folder")
_CONFIG = "tokenizer_config.json"
_OTHER_FORMATS = (".model", ".spm", ".txt", ".bpe", ".vocab", ".gguf", ".onnx", ".pkl", ".bin")
_KEPT = (
    f"the folder keeps its {_CONFIG}, and transformers follows that too. "
    "If it is another tokenizer's, remove it and save again."
)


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


def save(
    spec: Spec, path: str | os.PathLike[str], format: str | None, origin: str | None
) -> list[str]:
    """A folder also gets the settings of `origin`, a folder or a Hub id. Returns notes."""
    target, format = Path(path), format_of(path, format)
    notes: list[str] = []
    if format == "tiktoken":
        contents = {target: rank_file.write(spec)}
    elif format == "tokenizer.json":
        contents = {target: tokenizer_json.write(spec)}
    else:
        contents = {target / "tokenizer.json": tokenizer_json.write(spec)}
        if (config := _kept_config(target)) is None:
            settings, notes = carrying.carried(origin, spec)
            contents[target / _CONFIG] = tokenizer_json.transformers_config(spec, settings)
        elif strange := tokenizer_json.strange_tokens(config, spec):
            raise SaveError(
                f"{target / _CONFIG} is another tokenizer's: it names {strange[0]}, which this "
                "one lacks. Remove it, or save to another folder."
            )
        else:
            notes = [_KEPT] * (origin != os.fspath(target.resolve()))
    for file, content in contents.items():
        try:
            write_atomically(file, content)
        except OSError as error:
            why = (
                f"{error.filename} is a file" if type(error) is FileExistsError else error.strerror
            )
            raise SaveError(f"cannot write {file}: {why}") from None
    return notes


def _kept_config(folder: Path) -> dict[str, Any] | None:
    """A model's own settings, such as its chat template, are not ours to replace."""
    try:
        config = json_object((folder / _CONFIG).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, Malformed):
        return {}
    return None if tokenizer_json.is_own_config(config) else config
