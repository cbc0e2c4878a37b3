"""Encodes one task's texts or conversations, and writes them to its part."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from bytefold import _core
from bytefold._util.executor import Pulse
from bytefold.documents import urls
from bytefold.documents.reader import Slice
from bytefold.documents.source import RECORDS_BLOCK, Gap, Records, Text, gap_at, utf8
from bytefold.engine.cutting import Cutter
from bytefold.errors import InputError
from bytefold.packing import inputs, parts
from bytefold.packing.manifest import SPLITS, Split
from bytefold.packing.output import NewFile
from bytefold.packing.parts import LENGTH, MASK, Job, Packed, Part
from bytefold.tokenizer import engine_of

if TYPE_CHECKING:
    from bytefold.packing.conversations import Conversation

#: This many of a text's bytes decide its split.
_DECISIVE = 1 << 16
#: So many conversations are encoded together.
_GROUP = 128
_REMARKS_KEPT = 50
#: Files of fewer bytes are read by one thread at a time. Handing the interpreter's lock back and
#: forth at each call to the system would take longer than the reading.
_SMALL = 4096
_reading_small_files = threading.Lock()


class _Stop(Exception):
    """At a bad record. Only the driver knows its line, so the part goes back unsaved."""


def tokenize(job: Job, task: list[Slice], pulse: Pulse) -> Part:
    job.output.check_is_shared()
    parts.keep_memory()
    part = Part(job.name_of(task), 0)
    with contextlib.suppress(_Stop):
        with contextlib.ExitStack() as files:
            encoder = _Encoder(job, part, files, pulse)
            is_small = sum(it.size for it in task) < _SMALL * len(task) and len(task) > 1
            is_remote = urls.is_url(task[0].file.path)
            with _reading_small_files if is_small and not is_remote else contextlib.nullcontext():
                for each in task:
                    encoder.add(each)
            encoder.flush_texts()
        job.output.save(part.name, part)
        if job.direct:
            job.direct.end_task(part.name)
    return part


def checksums(job: Job, task: list[Slice], pulse: Pulse) -> list[str]:
    """Those that `tokenize` would find."""
    slices = list(map(job.documents_in, task))
    for found in chain.from_iterable(slices):
        for _ in found.blocks if isinstance(found, Text) else [found]:
            pulse(0)
    pulse(sum(each.size for each in task))
    return [documents.checksum for documents in slices]


class _Encoder:
    def __init__(self, job: Job, part: Part, stack: contextlib.ExitStack, pulse: Pulse) -> None:
        self._job, self._part, self._stack, self._pulse = job, part, stack, pulse
        self._settings, self._engine = job.settings, engine_of(job.tokenizer)
        self._files: dict[tuple[str, ...], NewFile] = {}
        self._type, self._threads = parts.stored_type(job.settings), pulse(0)
        #: The longest document that is kept.
        self._most = job.settings.seq_len if job.settings.keep_whole else None
        #: What waits to be encoded together. The texts may be those of many small files.
        self._texts: list[Records] = []
        self._bytes = 0
        self._conversations: list[Conversation] = []

    def add(self, slice: Slice) -> None:
        documents, told = self._job.documents_in(slice), 0
        self._part.slices.append(packed := Packed(documents.statistics))
        for found in documents:
            if isinstance(found, Records):
                packed.documents += len(found.offsets) - 1
                if len(found.data) >= RECORDS_BLOCK // 2:
                    self.flush_texts()  # Joining would copy it.
                self._texts.append(found)
                self._bytes += len(found.data) + 8 * len(found.offsets)
                # A text that is left out needs its place, which a batch of several would lose.
                if self._bytes >= RECORDS_BLOCK // 2 or self._most:
                    self.flush_texts()
            elif isinstance(found, Text):
                packed.documents += 1
                self._add_long(iter(found.blocks), found.place)
            elif isinstance(found, Gap):
                self._flush_conversations()
                self._add_bad(found)
            else:
                self._conversations.append(found)
                if len(self._conversations) == _GROUP:
                    self._flush_conversations()
            if (position := documents.statistics.position) > told:
                self._threads, told = self._pulse(position - told), position
        self._flush_conversations()
        self._threads = self._pulse(slice.size - told)
        packed.checksum, packed.is_one_text = documents.checksum, documents.is_one_text

    def flush_texts(self) -> None:
        if not self._texts:
            return
        texts, self._texts, self._bytes = Records.joined(self._texts), [], 0
        ids, offsets = self._encoded(texts, self._job.matchers.whole)
        self._audit(ids, map(bytes.decode, texts.each()), len(offsets) - 1)
        splits = np.zeros(len(offsets) - 1, np.int8)
        if self._settings.validation:
            starts = (text[:_DECISIVE] for text in texts.each())
            splits = np.fromiter(map(self._is_held_out, starts), np.int8, len(splits))
        lengths = np.diff(offsets)
        for at in np.flatnonzero(lengths > self._most).tolist() if self._most else ():
            self._add_too_long(texts.place_of(at), int(lengths[at]))
            splits[at] = len(SPLITS)
        self._write(splits, offsets, ids)

    def _add_long(self, blocks: Iterator[str], place: str) -> None:
        """If it must fit a row, its ids are held until it proves too long."""
        self.flush_texts()
        first = next(blocks)
        split = SPLITS[self._is_held_out(utf8(first[:_DECISIVE])[:_DECISIVE])]
        held, length = [], 0
        for ids in self._encoded_in_parts(chain([first], blocks)):
            length += len(ids)
            if not self._most:
                self._write_ids(split, ids)
            elif length <= self._most:
                held.append(ids)
        if self._most and length > self._most:
            self._add_too_long(place, length)
            return
        for ids in held:
            self._write_ids(split, ids)
        self._end_documents(split, np.array([length]))

    def _encoded_in_parts(self, blocks: Iterable[str]) -> Iterator[NDArray[Any]]:
        matcher = self._job.matchers.bare
        yield np.array(self._settings.before, np.uint32)
        for text, repeated in Cutter(self._engine).parts(blocks):
            ids, _ = self._encoded(Records.of([text]), matcher)
            ids = ids[self._engine.encoder.count(repeated, matcher, 1) if repeated else 0 :]
            self._audit(ids, [text], 0)
            yield ids
            self._threads = self._pulse(0)
        yield np.array(self._settings.after, np.uint32)

    def _encoded(self, texts: Records, matcher: _core.Matcher) -> tuple[NDArray[Any], NDArray[Any]]:
        counted = self._job.matchers.as_text
        batch, spellings = inputs.encode(texts, self._engine, matcher, self._threads, counted)
        self._part.spellings += spellings
        return batch.ids, batch.offsets

    def _flush_conversations(self) -> None:
        if not self._conversations:
            return
        group, self._conversations = self._conversations, []
        before, after = self._settings.before, self._settings.after
        ids: list[int] = []
        mask, offsets, splits = bytearray(), [0], []
        results = self._job.chat_encoder.encode_each(each.record for each in group)
        for conversation, result in zip(group, results, strict=True):
            if isinstance(result, InputError):
                self._add_bad(gap_at(conversation.place, result))
            elif self._most and (length := len(before + after) + len(result.ids)) > self._most:
                self._part.slices[-1].documents += 1
                self._add_too_long(conversation.place, length)
            else:
                self._part.slices[-1].documents += 1
                self._remark(conversation.place, result.notes)
                ids += [*before, *result.ids, *after]
                mask += bytes(len(before)) + bytes(result.assistant_mask) + bytes(len(after))
                offsets.append(len(ids))
                splits.append(self._is_held_out(conversation.content))
        self._audit(flat := np.array(ids, np.uint32), [], len(splits))
        self._write(np.array(splits, np.int8), np.array(offsets), flat, np.frombuffer(mask, MASK))
        self._threads = self._pulse(0)

    def _remark(self, place: str, notes: list[str]) -> None:
        remarks = self._part.slices[-1].remarks
        for note in notes:
            note = utf8(note).decode()
            if note not in remarks and len(remarks) >= _REMARKS_KEPT:
                note = "further notes, of other kinds"
            count, first = remarks.get(note, (0, gap_at(place, note)))
            remarks[note] = count + 1, first

    def _add_bad(self, gap: Gap) -> None:
        self._part.slices[-1].statistics.add_gap(
            gap := gap._replace(reason=utf8(gap.reason).decode())
        )
        if not self._job.skip_bad:
            raise _Stop
        self._list(gap)

    def _add_too_long(self, place: str, tokens: int) -> None:
        packed = self._part.slices[-1]
        packed.documents -= 1
        packed.too_long = packed.too_long[0] + 1, packed.too_long[1] + tokens
        self._list(gap_at(place, f"it has {tokens:,} tokens, and a row holds {self._most:,}"))

    def _list(self, gap: Gap) -> None:
        self._file("bad").write(json.dumps([len(self._part.slices) - 1, *gap]).encode() + b"\n")

    def _is_held_out(self, content: bytes) -> bool:
        """By its content, so that copies of a document stay together."""
        return xxh3_64_intdigest(content, self._settings.seed) < self._settings.validation * 2**64

    def _audit(self, ids: NDArray[np.uint32], texts: Iterable[str], documents: int) -> None:
        (unknown_id, may_drop), settings = self._job.losses, self._settings
        if unknown_id is not None:
            around = documents * (settings.before + settings.after).count(unknown_id)
            self._part.unknown_tokens += int(np.count_nonzero(ids == unknown_id)) - around
        if may_drop:  # Only a second pass tells, and few tokenizers need it.
            tallies = self._engine.audit(texts, self._job.matchers.bare)
            self._part.dropped_bytes += sum(tally.dropped_bytes for tally in tallies)

    def _write(
        self, splits: NDArray[np.int8], offsets: NDArray[Any], ids: NDArray[Any], mask: Any = None
    ) -> None:
        """`splits` has each document's. One beyond those that there are is left out."""
        cuts = [*np.flatnonzero(np.diff(splits, prepend=-1)).tolist(), len(splits)]
        for number, split in enumerate(SPLITS):
            runs = [slice(offsets[a], offsets[b]) for a, b in pairwise(cuts) if splits[a] == number]
            if runs:
                own = ids[runs[0]] if len(runs) == 1 else np.concatenate([ids[run] for run in runs])
                self._write_ids(split, own)
                for run in runs if mask is not None else ():
                    self._file(split, "mask").write(mask[run])
                self._end_documents(split, np.diff(offsets)[splits == number])

    def _write_ids(self, split: Split, ids: NDArray[np.uint32]) -> None:
        stored = ids.astype(f"<u{self._type.itemsize}", copy=False)
        if self._job.direct and split == "train":
            self._job.direct.add_ids(self._part.name, stored)
        else:
            self._file(split, "ids").write(stored)

    def _end_documents(self, split: Split, lengths: NDArray[np.int64]) -> None:
        self._file(split, "lengths").write(lengths.astype(LENGTH))
        self._part.documents[split] += len(lengths)
        self._part.tokens[split] += int(lengths.sum())
        if self._job.direct and split == "train":
            self._job.direct.add_lengths(self._part.name, lengths)

    def _file(self, *kind: str) -> NewFile:
        if kind not in self._files:
            output = self._job.output
            new = output.new(parts.path_of(output, self._part.name, *kind))
            self._files[kind] = self._stack.enter_context(new)
        return self._files[kind]
