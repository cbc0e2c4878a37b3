"""Drives a run: does whatever work has no checkpoint yet, and writes the manifest."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from bytefold import _core
from bytefold._text import listed, loss
from bytefold._util.arguments import OneOrMorePaths, as_paths
from bytefold._util.executor import Executor, executor_for
from bytefold._util.progress import Watcher, track
from bytefold.documents import options, urls
from bytefold.documents.listing import File
from bytefold.documents.options import Reading, as_reading
from bytefold.documents.reader import Reader, Slice
from bytefold.engine.compiled import AllowedSpecial
from bytefold.errors import InputError, SaveError, warn
from bytefold.packing import direct, encoding, inputs, manifest, parts, settings, sharding
from bytefold.packing.accounts import Accounts, closing_notes
from bytefold.packing.inputs import name_of
from bytefold.packing.manifest import SPLITS, Manifest, Settings, Shard, Split
from bytefold.packing.ordering import Order, Source
from bytefold.packing.output import Output, size_of
from bytefold.packing.parts import Job, Packed, Part
from bytefold.packing.sharding import Plan
from bytefold.packing.shards import Shards, faults_of
from bytefold.packing.spans import PADDING
from bytefold.registry.loading import Loadable, loaded

_FORCE = "choose another folder, or pass `force=True` to start again"
_OPTIONS = {"fingerprint": "tokenizer", "dtype": "id width", "shard_size": "shard size"}
_OPTIONS |= dict.fromkeys(("before", "after"), "end token or special tokens")
_OPTIONS |= {"chat": "choice of `chat=True`, or chat template", "pad_id": "pad token"}
_OPTIONS |= {
    name: f"`{name}=`" for name in ("allowed_special", "seq_len", "weights", "total_tokens")
}
_OPTIONS |= {name: f"choice of `{name}=True`" for name in ("keep_whole", "shuffle")}


class _Begun(msgspec.Struct):
    """The first checkpoint of a run."""

    version: str
    settings: Settings
    #: Each input's size and stamp.
    inputs: dict[str, tuple[int, str]]


def pack(
    paths: OneOrMorePaths,
    tokenizer: Loadable,
    output: str | os.PathLike[str],
    *,
    format: manifest.Format,
    shard_size: int = 100_000_000,
    end_token: str | int | None = "auto",
    add_special_tokens: bool = False,
    allowed_special: AllowedSpecial = (),
    chat: bool = False,
    template_arguments: Mapping[str, Any] | None = None,
    seq_len: int | None = None,
    keep_whole: bool = False,
    shuffle: bool = False,
    weights: Iterable[float] | None = None,
    total_tokens: int | None = None,
    id_width: int | None = None,
    validation: float = 0.0,
    seed: int = 0,
    skip_bad: bool = False,
    force: bool = False,
    reading: Reading | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: Watcher = False,
) -> Shards:
    """Tokenizes files, folders and fsspec URLs into shards, and returns the training split.

    The same call resumes a run that was stopped. A `BytefoldWarning` tells what was left out.

    - `format`: "megatron", "llmc", "nanogpt", "npy" or "parquet".
    - `shard_size`: the most tokens in a shard. Documents stay whole.
    - `end_token`: a special token or an id, "auto" for the tokenizer's own, or None.
    - `allowed_special`: the special tokens to recognise, in text that is rendered already.
    - `chat`: the records are conversations, for `encode_chat` with `template_arguments`.
    - `seq_len`: make rows of this length. Texts are cut across rows, unless `keep_whole` is set.
      Conversations are always fitted in whole.
    - `shuffle`: put the documents in an order that `seed` decides.
    - `weights`: each path's share of `total_tokens`, which by default is what they have together.
    - `id_width`: 16 or 32 bits; by default, what the vocabulary needs.
    - `validation`: the share of documents for the "val" split, chosen by their text and `seed`.
    - `skip_bad`: list bad records in skipped.jsonl, and go on.
    - `force`: replace the shards that are there.
    - `ray`: the address of a Ray cluster to run on, or "auto".
    """
    tokenizer, reading, sources = loaded(tokenizer), as_reading(reading), as_paths(paths)
    arguments = dict(template_arguments or {})
    chosen = settings.choose(
        tokenizer,
        reading,
        format=format,
        end_token=end_token,
        add_special_tokens=add_special_tokens,
        allowed_special=allowed_special,
        id_width=id_width,
        shard_size=shard_size,
        validation=validation,
        seed=seed,
        chat=chat,
        template_arguments=arguments,
        seq_len=seq_len,
        keep_whole=keep_whole,
        shuffle=shuffle,
        weights=settings.checked_weights(weights, len(sources)),
        total_tokens=total_tokens,
    )
    if not os.fspath(output) or urls.is_url(os.fspath(output)):
        raise InputError("the output must be a folder on this machine, or one that is mounted here")
    if chat:  # A conversation's field is not text, so it is taken from the whole record.
        reader = Reader(replace(reading, field=None), options.Job("chats"))
    else:
        reader = Reader(reading, options.Job("always", tables=True, refuses_chats=True))
    job = Job(tokenizer, chosen, reader, Output(Path(output)), skip_bad, arguments)
    with executor_for(ray, threads) as workers:
        made, notes = _run(sources, job, workers, force, progress)
    shards = Shards(output)
    shards.notes = notes
    warn([*notes, *filter(None, [loss(made.unknown_tokens, made.dropped_bytes)])])
    return shards


def _run(
    paths: Sequence[str], job: Job, workers: Executor, force: bool, progress: Watcher
) -> tuple[Manifest, list[str]]:
    notes: list[str] = []
    found = inputs.find(paths, job.reader, job.output, notes)
    if not (files := list(chain.from_iterable(found))):
        raise InputError(". ".join(["there are no files to pack", *notes[:3]]))
    by_source = inputs.divide(found if job.settings.weights else [files], job.reader, workers)
    with job.output.locked():
        packing = _Packing(job, by_source, workers, progress, notes)
        begun = job.output.load("run", _Begun)
        has_manifest = (job.output.folder / manifest.NAME).exists()
        if force:
            # A forced run that was stopped resumes like any other.
            starts_again = has_manifest or not begun or begun.settings != job.settings
            for path in job.output.own_files():
                job.output.claim(path)
                if starts_again:
                    path.unlink()
            if starts_again:
                job.output.clear_work(keep_claims=True)
        made = (
            packing.check_finished() if has_manifest and not force else packing.finish(paths, files)
        )
        job.output.clear_work()
    return made, [*notes, *closing_notes(made, job.output)]


class _Packing:
    def __init__(
        self,
        job: Job,
        by_source: list[list[list[Slice]]],
        workers: Executor,
        progress: Watcher,
        notes: list[str],
    ) -> None:
        self._job, self._output, self._by_source = job, job.output, by_source
        self._tasks = tasks = list(chain.from_iterable(by_source))
        self._names = list(map(job.name_of, tasks))
        self._workers, self._progress, self._notes = workers, progress, notes
        self._slices = [each for task in tasks for each in task]
        self._bytes = sum(each.size for each in self._slices)

    def check_finished(self) -> Manifest:
        """A finished folder is left as it is, if this run would write the same."""
        folder = self._output.folder
        old, _ = manifest.read(folder)
        self._check_same(old.settings)
        before = [(file.path, file.bytes) for file in old.inputs]
        now = [(name_of(each.file), each.file.size) for each in self._slices if not each.start]
        changed = sorted({name for name, _ in set(before) ^ set(now)})
        if before == now:
            with track(self._progress, "Checking", "bytes", self._bytes) as advance:
                found = self._workers.map(encoding.checksums, self._job, self._tasks, advance)
                made = [Part("", 0, [Packed(checksum=each) for each in task]) for task in found]
            pairs = zip(old.inputs, Accounts(self._tasks, made).inputs(), strict=True)
            changed = [was.path for was, new in pairs if was.text_checksum != new.text_checksum]
        if changed or before != now:
            what = listed(changed, 3) or "their order"
            raise InputError(
                f"the inputs have changed since {folder} was packed ({what}); {_FORCE}"
            )
        if faults := faults_of(folder, old, self._workers, self._progress):
            raise InputError(f"{folder} is damaged ({faults[0]}); {_FORCE}")
        self._notes.append(f"{folder} is complete already, and was left as it is.")
        return old

    def finish(self, paths: Sequence[str], files: list[File]) -> Manifest:
        self._begin(files)
        made = self._tokenize()
        accounts = Accounts(self._tasks, made)
        self._notes[:] = accounts.notes(self._notes)
        too_long, tokenizer, chosen = accounts.too_long(), self._job.tokenizer, self._job.settings
        if not any(entry.packed.documents for entry in accounts.entries):
            self._output.clear_work()
            if too_long[0]:
                raise InputError("every document is longer than a row; raise `seq_len=`")
            first = f"; {bad}" if (bad := accounts.first_bad()) else ""
            raise InputError(f"the inputs have no text to pack{first}")
        plans, sources = self._plan(paths, made)
        if any(source.weight and not source.tokens for source in sources):
            empty = listed([each.path for each in sources if each.weight and not each.tokens], 3)
            raise InputError(
                f"the share of {empty} is too small for any document; raise its weight"
            )
        shards = self._shard(plans, made)
        inputs.check_unchanged(paths, self._job.reader, files)
        for split in SPLITS if chosen.validation else ():
            if not any(shard.split == split for shard in shards):
                self._notes.append(f"No document fell to the {split} split; change `validation=`.")
        finished = Manifest(
            tokenizer=urls.stored_name(tokenizer.name),
            vocab_size=tokenizer.vocab_size,
            settings=chosen,
            documents=sum(shard.documents for shard in shards),
            tokens=sum(shard.tokens for shard in shards),
            unknown_tokens=sum(part.unknown_tokens for part in made),
            dropped_bytes=sum(part.dropped_bytes for part in made),
            inputs=accounts.inputs(),
            shards=shards,
            skipped=accounts.list_skipped(self._output),
            end_token=settings.end_token_of(tokenizer, chosen),
            special_spellings=sum(part.spellings for part in made),
            too_long_documents=too_long[0],
            too_long_tokens=too_long[1],
            sources=sources,
        )
        kept = {file.path for file in manifest.files_of(finished)}
        for path in self._output.own_files():
            if path.name not in kept and self._output.has_claimed(path):  # An input has changed.
                path.unlink()
        with self._output.new(self._output.folder / manifest.NAME) as file:
            file.write(manifest.as_file(finished))
        return finished

    def _begin(self, files: list[File]) -> None:
        output, now = self._output, {name_of(file): (file.size, str(file.stamp)) for file in files}
        begun = output.load("run", _Begun)
        if strangers := [path for path in output.own_files() if not output.has_claimed(path)]:
            raise SaveError(f"{strangers[0]} is there already; {_FORCE}")
        has_work = begun and any(path.stem != "run" for path in output.work_files("*.json"))
        if begun and has_work:
            # Until there are shards, the weights of a mixture have decided nothing.
            new = self._job.settings
            is_open = begun.settings.weights and new.weights and not output.own_files()
            mixture = {"weights": new.weights, "total_tokens": new.total_tokens} if is_open else {}
            self._check_same(msgspec.structs.replace(begun.settings, **mixture))
        if begun and has_work and begun.version == _core.VERSION:
            self._notes.append("This went on from an earlier run.")
            names = sorted({*begun.inputs, *now})
            if changed := [name for name in names if begun.inputs.get(name) != now.get(name)]:
                self._notes.append(
                    f"Inputs that changed since then were read anew: {listed(changed, 3)}"
                )
        else:
            output.clear_work(keep_claims=True)
        output.save("run", _Begun(_core.VERSION, self._job.settings, now))

    def _check_same(self, old: Settings) -> None:
        new = self._job.settings
        changed = (
            name for name in old.__struct_fields__ if getattr(old, name) != getattr(new, name)
        )
        for name in changed:
            what = _OPTIONS.get(name, name)
            raise InputError(f"{self._output.folder} was packed with another {what}; {_FORCE}")

    def _tokenize(self) -> list[Part]:
        kept = list(map(self._load, self._names))
        missing = [task for task, part in zip(self._tasks, kept, strict=True) if not part]
        done = self._bytes - sum(each.size for task in missing for each in task)
        job, threads = self._job, self._workers.threads
        made: list[Part] = []
        with contextlib.ExitStack() as stack:
            advance = stack.enter_context(
                track(self._progress, "Tokenizing", "bytes", self._bytes, done)
            )
            if threads and not any(kept) and direct.is_possible(job.settings):
                writer = direct.Direct(job.settings, job.output, self._names, threads)
                job = replace(job, direct=stack.enter_context(contextlib.closing(writer)))
            fresh = self._workers.map(encoding.tokenize, job, missing, advance)
            for part in kept:
                made.append(part or next(fresh))
                if not job.skip_bad and any(each.statistics.gaps for each in made[-1].slices):
                    bad = Accounts(self._tasks, made).first_bad()
                    raise InputError(f"{bad}. To go on without it, pass `skip_bad=True`.")
            if job.direct:
                job.direct.finish()
        return made

    def _load(self, name: str) -> Part | None:
        """Its ids may be gone, since they are not kept once they are in shards."""
        part = self._output.load(name, Part)
        sizes = {
            split: count * parts.LENGTH.itemsize or None
            for split, count in (part.documents if part else {}).items()
        }
        paths = {split: parts.path_of(self._output, name, split, "lengths") for split in sizes}
        return part if all(size_of(paths[split]) == sizes[split] for split in sizes) else None

    def _plan(
        self, paths: Sequence[str], made: list[Part]
    ) -> tuple[list[Plan], list[manifest.Source]]:
        chosen, numbered = self._job.settings, enumerate(made)
        sources = [
            Source(urls.stored_name(path), dict(islice(numbered, len(tasks))))
            for path, tasks in zip(paths, self._by_source, strict=False)
        ]
        orders = {split: Order(sources, split, chosen, self._output) for split in SPLITS}
        plans = [
            plan
            for split, order in orders.items()
            for plan in sharding.plan(order, split, self._names, chosen, self._output)
        ]
        return plans, orders["train"].sources

    def _shard(self, plans: list[Plan], made: list[Part]) -> list[Shard]:
        output, chosen = self._output, self._job.settings
        shards = {plan.stem: shard for plan in plans if (shard := self._load_shard(plan))}
        missing = [plan for plan in plans if plan.stem not in shards]
        # By split, for each part and then for padding: the last of those shards that needs it.
        last_uses = {split: np.full(len(made) + 1, -1) for split in SPLITS}
        for number, plan in enumerate(missing):
            for rows in plan.read(output):
                last_uses[plan.split][rows["part"]] = number
        lost = [
            task
            for at, (task, part) in enumerate(zip(self._tasks, made, strict=True))
            if any(last_uses[split][at] >= 0 and not self._has_ids(part, split) for split in SPLITS)
        ]
        size = sum(each.size for task in lost for each in task)
        with track(self._progress, "Tokenizing", "bytes", size) as advance:
            list(self._workers.map(encoding.tokenize, self._job, lost, advance))
        done, total = sum(s.tokens for s in shards.values()), sum(plan.tokens for plan in plans)
        with track(self._progress, "Writing", "tokens", total, done) as advance:
            advance(0)
            fresh = self._workers.map(
                sharding.write, (chosen, output, self._names), missing, advance
            )
            for number, (plan, shard) in enumerate(zip(missing, fresh, strict=True)):
                shards[plan.stem] = shard
                # So that, unless they are shuffled, the disk never holds all the ids twice.
                for at in np.flatnonzero(last_uses[plan.split][:PADDING] == number):
                    parts.path_of(output, self._names[at], plan.split, "ids").unlink(
                        missing_ok=True
                    )
        return [shards[plan.stem] for plan in plans]

    def _has_ids(self, part: Part, split: Split) -> bool:
        chosen = self._job.settings
        widths = {"ids": parts.stored_type(chosen).itemsize} | ({"mask": 1} if chosen.chat else {})
        return all(
            size_of(parts.path_of(self._output, part.name, split, kind))
            == part.tokens[split] * width
            for kind, width in widths.items()
        )

    def _load_shard(self, plan: Plan) -> Shard | None:
        key, shard = self._output.load(plan.stem, tuple[str, Shard]) or ("", None)
        if shard is None or key != plan.key:
            return None
        is_whole = all(size_of(self._output.folder / f.path) == f.bytes for f in shard.files)
        return shard if is_whole else None
