"""manifest.json: how a folder of shards was made, and what is in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from xxhash import xxh3_128

from bytefold.errors import InputError

NAME = "manifest.json"
BAD_RECORDS = "skipped.jsonl"
Split = Literal["train", "val"]
SPLITS: tuple[Split, ...] = ("train", "val")
#: Every file that a manifest can list.
LISTED = re.compile(
    r"(?:train|val)-[0-9]{5,}\.(?:bin|idx|npy|offsets|parquet|mask|bounds)|skipped\.jsonl"
)
#: Version 1 lacks the fields that have defaults here.
_KIND, _VERSION = "bytefold shards", 2

Format = Literal["megatron", "llmc", "nanogpt", "npy", "parquet"]
#: Small enough that sums and offsets in a file fit in 64 bits.
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**48)]


class Settings(msgspec.Struct, frozen=True):
    """With the inputs, all that decides the shards."""

    fingerprint: str
    format: Format
    dtype: Literal["uint16", "uint32", "int32"]
    #: The ids that stand around each document's own.
    before: tuple[int, ...]
    after: tuple[int, ...]
    shard_size: int
    validation: float
    seed: int
    field: str | None
    column: str | int | None
    encoding: str | None
    #: If the documents are conversations, a checksum of the templates and their arguments.
    chat: str | None = None
    allowed_special: tuple[str, ...] = ()
    seq_len: int | None = None
    keep_whole: bool = False
    pad_id: int | None = None
    shuffle: bool = False
    weights: tuple[float, ...] = ()
    total_tokens: int | None = None


class File(msgspec.Struct, frozen=True):
    path: Annotated[str, msgspec.Meta(pattern=rf"^(?:{LISTED.pattern})\Z")]
    bytes: _Count
    xxh128: str


class Shard(msgspec.Struct, frozen=True):
    split: Split
    #: Those that start in it.
    documents: _Count
    #: With the padding.
    tokens: _Count
    #: That of the ids first.
    files: Annotated[list[File], msgspec.Meta(min_length=1)]
    #: If they have one length. Otherwise each document is a row.
    rows: _Count | None = None
    padding: _Count = 0
    assistant_tokens: _Count | None = None

    @property
    def count(self) -> int:
        return self.documents if self.rows is None else self.rows


class Source(msgspec.Struct, frozen=True):
    """One of the paths that were mixed, in the training split."""

    path: str
    weight: float
    available_tokens: int
    #: What the shards have of it, repeats included.
    tokens: int
    documents: int
    epochs: float


class InputFile(msgspec.Struct, frozen=True):
    path: str
    bytes: int
    documents: int
    empty_records: int
    bad_records: int
    #: Of the texts that were read from it.
    text_checksum: str


class Manifest(msgspec.Struct, frozen=True):
    tokenizer: str
    vocab_size: int
    settings: Settings
    documents: int
    tokens: int
    #: Text that the ids do not hold: tokens that stand for unknown text, and bytes left out.
    unknown_tokens: int
    dropped_bytes: int
    inputs: list[InputFile]
    shards: list[Shard]
    #: The list of the records that are bad or too long, if there were any.
    skipped: File | None
    #: The spelling of the token that parts the documents.
    end_token: str | None = None
    #: Of special tokens, that stayed text.
    special_spellings: int = 0
    too_long_documents: int = 0
    too_long_tokens: int = 0
    sources: list[Source] = []


def files_of(manifest: Manifest) -> list[File]:
    listed = [file for shard in manifest.shards for file in shard.files]
    return listed + ([manifest.skipped] if manifest.skipped else [])


def summary(manifest: Manifest) -> dict[str, Any]:
    splits = {
        split: _totals(shards, manifest.settings)
        for split in SPLITS
        if (shards := [shard for shard in manifest.shards if shard.split == split])
    }
    return {
        "tokenizer": manifest.tokenizer,
        "fingerprint": manifest.settings.fingerprint,
        "format": manifest.settings.format,
        "dtype": manifest.settings.dtype,
        "documents": manifest.documents,
        "tokens": manifest.tokens,
        "unknown_tokens": manifest.unknown_tokens,
        "dropped_bytes": manifest.dropped_bytes,
        "empty_records": sum(file.empty_records for file in manifest.inputs),
        "bad_records": sum(file.bad_records for file in manifest.inputs),
        "end_token": manifest.end_token,
        "special_spellings": manifest.special_spellings,
        "too_long_documents": manifest.too_long_documents,
        "too_long_tokens": manifest.too_long_tokens,
        "sources": msgspec.to_builtins(manifest.sources),
        "splits": splits,
    }


def _totals(shards: list[Shard], settings: Settings) -> dict[str, int]:
    names = ["documents", "tokens"]
    names += ["rows", "padding"] if settings.seq_len else []
    names += ["assistant_tokens"] if settings.chat else []
    totals = {name: sum(getattr(shard, name) or 0 for shard in shards) for name in names}
    return totals | {"shards": len(shards)}


def as_file(manifest: Manifest) -> bytes:
    data = {"kind": _KIND, "version": _VERSION, **msgspec.to_builtins(manifest)}
    # With `indent`, json would take longer than encoding a corpus of small files does.
    compact = json.dumps(data | {"checksum": _checksum(data)})
    return msgspec.json.format(compact.encode(), indent=1) + b"\n"


def read(folder: Path) -> tuple[Manifest, bytes]:
    """With the file's content."""
    path = folder / NAME
    cure = "get a new copy, or pack again with `force=True`"
    try:
        data = json.loads(content := path.read_bytes())
        if not isinstance(data, dict) or data.get("kind") != _KIND:
            raise InputError(f"{path} is not a manifest of shards; {cure}")
        if data["version"] > _VERSION:
            raise InputError(f"{path} was written by a newer bytefold; upgrade to read it")
        if data.pop("checksum") != _checksum(data):
            raise ValueError("its checksum is wrong")
        return msgspec.convert(data, Manifest), content
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"{folder} has no {NAME}; if `pack` was stopped, run the same command again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged ({error!s:.200}); {cure}") from None


def combined(checksums: Iterable[str]) -> str:
    return xxh3_128("".join(checksums).encode()).hexdigest()


def _checksum(data: dict[str, Any]) -> str:
    return combined([json.dumps(data, sort_keys=True)])
