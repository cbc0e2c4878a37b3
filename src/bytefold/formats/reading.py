"""Recognises a tokenizer's format from its content, and reads it."""

from __future__ import annotations

import re
from functools import partial

from bytefold.documents.decoding import encoding_of
from bytefold.errors import LoadError
from bytefold.formats import rank_file, sentencepiece_model, tekken, vocab_files
from bytefold.formats.parsing import Malformed, Unsupported, json_object
from bytefold.formats.tokenizer_json import reader as tokenizer_json
from bytefold.registry.finding import Extras, Files
from bytefold.spec import Spec

_IMPOSTORS = {
    rb"\Z": "empty; copy it again",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the file itself",
    rb"(?i)\W*<(!doctype|html)": "a web page; download the raw file",
    rb"PK\x03\x04|\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd": "an archive; unpack it",
    rb"GGUF": "a GGUF model; name the tokenizer of the model that it was made from",
    rb"<unk>\t0": "SentencePiece's list of pieces; name the .model that goes with it",
}
_UNKNOWN = (
    "not a tokenizer in a format that bytefold reads: tokenizer.json, a SentencePiece model, a "
    "rank file, tekken.json, vocab.json with merges.txt, or vocab.txt. Name such a file, or the "
    "model's folder"
)


def read(files: Files, extras: Extras) -> Spec:
    for start, what in _IMPOSTORS.items():
        if re.match(start, files.content[:400]):
            raise LoadError(f"{files.path} is {what}.")
    head = files.content[:400].decode(encoding_of(files.content), "replace").lstrip()
    if re.match(r"[A-Za-z0-9+/=]+[ \t]+\d+\s", head):
        return rank_file.read(files.content, str(files.path), extras)
    suspect = str(files.path)
    try:
        reader = _reader(files, head)
        if files.companions and reader.func in (vocab_files.read_bpe, vocab_files.read_wordpiece):
            suspect += ", or a file that goes with it,"
        extras.refuse(files.path)
        return reader()
    except Unsupported as part:
        raise LoadError(f"{files.path} uses {part}, which bytefold does not support") from None
    except Malformed as error:
        problem = str(error)
    raise LoadError(f"{suspect} is damaged or cut short: {problem}. Copy it again.")


def _reader(files: Files, head: str) -> partial[Spec]:
    # A protobuf that starts with a piece, which starts with its text.
    if re.match(
        rb"\n[\x80-\xff]?[\0-\x7f]\n[^\n]*\0|\n[\x02-\x1f]\n", files.content[:400], re.DOTALL
    ):
        return partial(sentencepiece_model.read, files.content)
    if head.startswith("{"):
        data = json_object(files.content)
        if isinstance(data.get("model"), dict):
            return partial(tokenizer_json.read, data)
        if isinstance(data.get("config"), dict) and "vocab" in data:
            return partial(tekken.read, data)
        if sum(type(id) is int for id in data.values()) > max(1, 0.9 * len(data)):
            return partial(vocab_files.read_bpe, files.companions | {"vocab.json": files.content})
    elif head.startswith("#version") or files.path.name.endswith("merges.txt"):
        return partial(vocab_files.read_bpe, files.companions | {"merges.txt": files.content})
    elif vocab_files.is_word_list(files):
        return partial(vocab_files.read_wordpiece, files.content, files.companions)
    raise LoadError(f"{files.path} is {_UNKNOWN}.")
