"""Accounts for what the parts hold, and for all that they leave out."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from bytefold._text import listed, plural
from bytefold.documents.listing import File
from bytefold.documents.reader import Slice
from bytefold.documents.source import Gap
from bytefold.packing import manifest, parts
from bytefold.packing.inputs import name_of
from bytefold.packing.manifest import InputFile, Manifest
from bytefold.packing.output import Output
from bytefold.packing.parts import Packed, Part

_NOTES_LISTED = 20


class Entry(NamedTuple):
    """One slice, and what came of it."""

    file: File
    packed: Packed
    #: The lines of its file before it.
    lines: int

    def told(self, gap: Gap) -> str:
        return f"{name_of(self.file)}: {gap.after(self.lines)}"


class Accounts:
    def __init__(self, tasks: list[list[Slice]], made: list[Part]) -> None:
        """The last part may have stopped at a bad record, and those after it may be missing."""
        self._by_part: list[tuple[Part, list[Entry]]] = []
        lines = 0
        for task, part in zip(tasks, made, strict=False):
            entries = []
            for each, packed in zip(task, part.slices, strict=False):
                lines = lines if each.start else 0
                entries.append(Entry(each.file, packed, lines))
                lines += packed.statistics.lines
            self._by_part.append((part, entries))
        self.entries = [entry for _, entries in self._by_part for entry in entries]

    def first_bad(self) -> str | None:
        told = (entry.told(gap) for entry in self.entries for gap in entry.packed.statistics.gaps)
        return next(told, None)

    def too_long(self) -> tuple[int, int]:
        """The documents, and their tokens."""
        pairs = [entry.packed.too_long for entry in self.entries]
        return sum(count for count, _ in pairs), sum(tokens for _, tokens in pairs)

    def inputs(self) -> list[InputFile]:
        files = []
        for file, entries in groupby(self.entries, lambda entry: entry.file):
            documents = empty = bad = 0
            checksums = []
            for _, packed, _ in entries:
                documents, empty = (
                    documents + packed.documents,
                    empty + packed.statistics.empty_records,
                )
                bad += packed.statistics.gap_count
                checksums.append(packed.checksum)
            checksum = manifest.combined(checksums)
            files.append(InputFile(name_of(file), file.size, documents, empty, bad, checksum))
        return files

    def list_skipped(self, output: Output) -> manifest.File | None:
        """Writes the list of the records that are bad or too long, if there are any."""
        skipping = [
            (part, entries)
            for part, entries in self._by_part
            if any(each.statistics.gaps or each.too_long[0] for each in part.slices)
        ]
        if not skipping:
            return None
        with output.new(output.folder / manifest.BAD_RECORDS) as listing:
            for part, entries in skipping:
                with parts.path_of(output, part.name, "bad").open("rb") as records:
                    for at, *gap in map(json.loads, records):
                        file, _, lines = entries[at]
                        row = {"path": name_of(file), "reason": Gap(*gap).after(lines)}
                        listing.write(json.dumps(row).encode() + b"\n")
        return listing.described()

    def notes(self, earlier: list[str]) -> list[str]:
        notes = [*earlier, *self._remarks()]
        notes += [
            f"{name_of(file)}: {note}"
            for file, it, _ in self.entries
            for note in it.statistics.notes
        ]
        if (more := len(notes) - _NOTES_LISTED) > 1:
            notes[_NOTES_LISTED:] = [f"There are {more:,} more notes like these."]
        if any(it.documents and not it.is_one_text for _, it, _ in self.entries) and (
            texts := [name_of(file) for file, it, _ in self.entries if it.is_one_text]
        ):
            notes.append(
                f"These have no records, so each is one document: {listed(texts, 3)}. "
                "To leave them out, pass `include=` or `exclude=`."
            )
        return notes

    def _remarks(self) -> Iterator[str]:
        counts, firsts = Counter[str](), dict[str, str]()
        for entry in self.entries:
            for note, (count, gap) in entry.packed.remarks.items():
                counts[note] += count
                firsts.setdefault(note, entry.told(gap))
        for note, count in counts.most_common():
            yield firsts[note] + (
                f" (and in {plural(count - 1, 'more conversation')})" if count > 1 else ""
            )


def closing_notes(made: Manifest, output: Output) -> Iterator[str]:
    """What the manifest counts that a user should hear of."""
    listing = output.folder / manifest.BAD_RECORDS
    if empty := sum(file.empty_records for file in made.inputs):
        yield f"Empty texts were left out: {empty:,}."
    if bad := sum(file.bad_records for file in made.inputs):
        yield f"Bad records were left out: {bad:,}, listed in {listing}."
    if made.too_long_documents:
        yield (
            f"Documents that are longer than a row were left out: {made.too_long_documents:,}, "
            f"with {made.too_long_tokens:,} tokens, listed in {listing}. "
            "To keep them, raise `seq_len=`."
        )
    if made.special_spellings:
        yield (
            f"Spellings of special tokens stayed text: {made.special_spellings:,}. If the text is "
            'rendered already, pass `allowed_special="all"`.'
        )
