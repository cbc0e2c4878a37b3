"""The JSON files of a rewritten checkpoint: config.json, the index, and the tokenizer's."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from bytefold.errors import InputError, LoadError
from bytefold.formats import folder
from bytefold.formats.folder import TOKENIZER_CONFIG, TOKENIZER_JSON
from bytefold.formats.saving import tokenizer_config
from bytefold.formats.tokenizer_json import writer
from bytefold.training.checkpoints.checkpoint import CONFIG, Checkpoint
from bytefold.training.checkpoints.vocabularies import Vocabulary

_TEXT_SECTIONS = ("text_config", "language_config", "llm_config", "decoder")
_SIZES = ("vocab_size", "padded_vocab_size", "decoder_vocab_size")
_STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder", "truncation", "padding")
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


def to_file(data: dict[str, Any], indent: int | None = 2) -> bytes:
    text = json.dumps(data, indent=indent, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")  # A lone surrogate goes back to JSON's escape.


def config(checkpoint: Checkpoint, before: int, after: int) -> dict[str, Any]:
    """With the size that the embedding has `after`."""
    grown = copy.deepcopy(checkpoint.config)
    sections = list(_sections(grown))
    sizes = [(section, key) for section in sections for key in _SIZES if section.get(key)]
    if sizes and all(section[key] != before for section, key in sizes):
        section, key = sizes[-1]
        raise LoadError(
            f"{checkpoint.shown(CONFIG)} has a {key} of {section[key]}, but the embedding has "
            f"{before} rows. Put the weights beside their own config."
        )
    for section, key in sizes or [(sections[-1], "vocab_size")]:
        if section.get(key) in (before, None):
            section[key] = after
    return grown


def index(checkpoint: Checkpoint, more_bytes: int, more_parameters: int) -> dict[str, Any]:
    grown = copy.deepcopy(checkpoint.index)
    totals = grown.get("metadata")
    for key, more in (("total_size", more_bytes), ("total_parameters", more_parameters)):
        if isinstance(totals, dict) and isinstance(totals.get(key), int | float):
            totals[key] += more
    return grown


def refuse_reserved(checkpoint: Checkpoint, new: Vocabulary, spare: Collection[int]) -> None:
    """A row that the tokenizer lacks may yet be in use, such as one that stands for an image."""
    for section in _sections(checkpoint.config):
        for key, value in section.items():
            for id in _ids(value) if re.search(r"token_(ids?|index)$", key) else ():
                if id in spare:
                    raise InputError(
                        f"{new.shown(id)} would take row {id}, which {checkpoint.shown(CONFIG)} "
                        f"keeps for {key}. Extend a tokenizer that has that token."
                    )


def tokenizer_files(
    checkpoint: Checkpoint,
    own: Vocabulary | None,
    new: Vocabulary,
    ids: Mapping[int, int] | None = None,
) -> dict[str, bytes]:
    """`new`, with all that still holds of the checkpoint's `own` tokenizer. If ids change, `ids`
    has the new one of each that stays."""

    def now(id: Any) -> Any:
        return ids.get(id, -1) if ids and type(id) is int else id

    data = json.loads(writer.write(new.spec))
    settings = checkpoint.json(TOKENIZER_CONFIG)
    if isinstance(listed := settings.get("added_tokens_decoder"), dict):
        decoder = {str(now(int(id))) if id.isdecimal() else id: t for id, t in listed.items()}
        settings["added_tokens_decoder"] = decoder
    numbered = [(text, now(id)) for text, id in checkpoint.json("added_tokens.json").items()]
    _refuse_unlisted(checkpoint, settings, numbered, new, data)
    is_alike = own is not None and _stages(own, now) == _stages(new)
    if is_alike:
        # These say more than a Spec holds, such as the length to truncate to.
        original = checkpoint.json(TOKENIZER_JSON)
        if own and _stages(own) != _stages(new):  # Its template has the old ids.
            original.pop("post_processor", None)
        data |= {stage: original[stage] for stage in _STAGES if stage in original}
        if isinstance(padding := data.get("padding"), dict):
            padding["pad_id"] = max(now(padding.get("pad_id", 0)), 0)
    has_class = "tokenizer_class" in settings or "model_type" in checkpoint.config
    if not (is_alike and has_class) or "auto_map" in settings:
        # The model's own class would put its own stages in place of the file's, or want files
        # that are left out.
        plain = tokenizer_config(new.spec)
        settings = plain | _roles(checkpoint, new) | settings
        settings["tokenizer_class"] = plain["tokenizer_class"]
        settings.pop("auto_map", None)
    for stale in [key for key in settings if re.search(r"_files?$", key)]:
        del settings[stale]
    if "vocab_size" in settings:
        settings["vocab_size"] = new.tokenizer.vocab_size
    if isinstance(listed := settings.get("added_tokens_decoder"), dict):
        for token in map(dict, data["added_tokens"]):
            listed.setdefault(str(token.pop("id")), token)
    return {TOKENIZER_JSON: to_file(data, indent=None), TOKENIZER_CONFIG: to_file(settings)}


def _sections(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield config
    for key in _TEXT_SECTIONS:
        if isinstance(config.get(key), dict):
            yield from _sections(config[key])


def _stages(vocabulary: Vocabulary, now: Callable[[Any], Any] = lambda id: id) -> object:
    """`now` gives the new id for an old one."""
    spec = vocabulary.spec
    single, pair, trims = spec.post_processor
    around = [[(now(part), type_id) for part, type_id in parts] for parts in (single, pair)]
    return spec.normalizers, spec.pre_tokenizers, spec.decoders, around, trims


def _roles(checkpoint: Checkpoint, new: Vocabulary) -> dict[str, str]:
    return {
        f"{role}_token": new.added[id].text
        for section in _sections(checkpoint.config)
        for role in _ROLES
        for id in _ids(section.get(f"{role}_token_id"))[:1]
        if id in new.added
    }


def _ids(value: object) -> list[int]:
    """A model that ends on several tokens lists them."""
    return [id for id in (value if isinstance(value, list) else [value]) if type(id) is int]


def _refuse_unlisted(
    checkpoint: Checkpoint,
    settings: dict[str, Any],
    numbered: list[tuple[str, Any]],
    new: Vocabulary,
    data: dict[str, Any],
) -> None:
    """transformers adds tokens that only the settings name, at the ids that new tokens take."""
    if isinstance(listed := settings.get("added_tokens_decoder"), dict):
        numbered += [(_text(token), int(id)) for id, token in listed.items() if _is_id(id)]
    named: list[object] = []
    for file in (checkpoint.json("special_tokens_map.json"), settings):
        named += [file.get(f"{role}_token") for role in _ROLES]
        for more in (file.get("additional_special_tokens"), file.get("extra_special_tokens")):
            named += (
                more.values() if isinstance(more, dict) else more if isinstance(more, list) else ()
            )
    vocab = dict(data["model"]["vocab"]).keys() | {token.text for token in new.added.values()}
    numbered.sort(key=lambda token: token[1] if type(token[1]) is int else -1)
    lacking = [
        text
        for text, id in numbered
        if type(id) is int
        and new.tokens.get(id) != text.encode(errors="replace")
        and not (id in new.spec.tokens and id not in new.added and text in vocab)
    ]
    lacking += [text for text in map(_text, named) if text and text not in vocab]
    if lacking:
        texts = ", ".join(map(repr, list(dict.fromkeys(lacking))[:8]))
        raise InputError(
            f"the tokenizer settings of {checkpoint.name} add {texts}, which the new tokenizer "
            "lacks or has at other ids. Add those first, in that order, as special tokens."
        )


def _is_id(key: str) -> bool:
    return key.removeprefix("-").isdecimal()


def _text(token: object) -> str:
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""


TOKENIZER_FILES = [*folder.MAIN_FILES, *folder.NEED_COMPANIONS, "added_tokens.json"]
#: These describe the old vocabulary, or weights in another format.
_STALE = [*TOKENIZER_FILES, "tokenizer.*.json", "*.index.json", "params.json", "dict.txt", ".*"]
_STALE += ["unigram.json"]
_SETTINGS = [
    "generation_config.json",
    "special_tokens_map.json",
    "chat_template.*",
    "additional_chat_templates/",
    "*processor_config.json",
]
#: Any other kind of file could be weights.
_KEPT_KINDS = ("", ".json", ".jinja", ".md", ".txt", ".py", ".yaml", ".yml", ".png", ".jpg", ".pdf")


def sort_out(
    checkpoint: Checkpoint, written: Collection[str], stale: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The files to copy, and the files and folders to leave out."""
    copied: list[str] = []
    left_out: list[str] = []
    modules = list(_modules(checkpoint))
    for name in checkpoint.names:
        if name in written:
            continue
        is_setting = folder.matches(name, _SETTINGS)
        if folder.matches(name, stale):
            left_out.append(name)
        elif checkpoint.named_file and not is_setting:
            # The neighbours of a lone file may have nothing to do with it.
            left_out += [name] if not name.startswith(".") and folder.matches(name, _STALE) else []
        elif name.endswith("/") and (is_setting or name in modules):
            for inner in checkpoint.store.names(name):
                (left_out if inner.endswith("/") else copied).append(inner)
        elif name.endswith("/") or folder.matches(name, _STALE):
            left_out.append(name)
        else:
            (copied if PurePosixPath(name).suffix.lower() in _KEPT_KINDS else left_out).append(name)
    return copied, left_out


def _modules(checkpoint: Checkpoint) -> Iterator[str]:
    """The folders of sentence-transformers' later stages, which know nothing of tokens."""
    listed = checkpoint.any_json("modules.json") if "modules.json" in checkpoint.names else []
    for module in listed if isinstance(listed, list) else ():
        if isinstance(module, dict) and str(module.get("type")).endswith(
            ("Pooling", "Dense", "Normalize", "LayerNorm")
        ):
            yield f"{module.get('path')}/"
