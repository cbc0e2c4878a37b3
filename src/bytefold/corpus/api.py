"""The public function."""

from __future__ import annotations

import os
from pathlib import Path

from bytefold import runners
from bytefold.arguments import OneOrMorePaths, as_paths
from bytefold.corpus import inputs, manifest, packing, settings
from bytefold.corpus.output import Output
from bytefold.corpus.parts import Job
from bytefold.corpus.shards import Shards
from bytefold.documents.choices import Reading, as_reading
from bytefold.errors import InputError, warn
from bytefold.loading import Loadable, loaded

PathLike = str | os.PathLike[str]


def pack(
    paths: OneOrMorePaths,
    tokenizer: Loadable,
    output: PathLike,
    *,
    format: manifest.Format,
    shard_size: int = 100_000_000,
    end_token: str | int | None = "auto",
    add_special_tokens: bool = False,
    id_width: int | None = None,
    validation: float = 0.0,
    seed: int = 0,
    skip_bad: bool = False,
    force: bool = False,
    reading: Reading | None = None,
    threads: int | None = None,
    ray: str | None = None,
) -> Shards:
    """Tokenizes files, folders and fsspec URLs into shards, and returns the training split.

    The same call resumes a run that was stopped. A `BytefoldWarning` tells what was left out.

    - `format`: "megatron", "llmc", "nanogpt", "npy" or "parquet".
    - `shard_size`: the most tokens in a shard. Documents stay whole.
    - `end_token`: a special token or an id, "auto" for the tokenizer's own, or None.
    - `id_width`: 16 or 32 bits; by default, what the vocabulary needs.
    - `validation`: the share of documents for the "val" split, chosen by their text and `seed`.
    - `skip_bad`: list bad records in skipped.jsonl, and go on.
    - `force`: replace the shards that are there.
    - `ray`: the address of a Ray cluster to run on, or "auto".
    """
    tokenizer = loaded(tokenizer)
    reading = as_reading(reading)
    chosen = settings.choose(
        tokenizer,
        format,
        end_token,
        add_special_tokens,
        id_width,
        shard_size,
        validation,
        seed,
        reading,
    )
    job = Job(tokenizer, chosen, reading, output_at(output), skip_bad)
    with runners.runner_for(ray, threads) as runner:
        made, notes = packing.run(as_paths(paths), job, runner, force)
    if made.unknown_tokens or made.dropped_bytes:
        notes.append(
            f"this tokenizer loses text: {made.unknown_tokens:,} unknown tokens, "
            f"and {made.dropped_bytes:,} bytes left out"
        )
    warn(notes)
    return Shards(output)


def output_at(folder: PathLike) -> Output:
    if not os.fspath(folder) or inputs.is_url(os.fspath(folder)):
        raise InputError("the output must be a folder on this machine, or one that is mounted here")
    return Output(Path(folder))
