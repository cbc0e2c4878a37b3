"""Counts a corpus's pieces on a Ray cluster. Workers take whole files, and the driver adds up."""

from __future__ import annotations

import json
from typing import NamedTuple

from bytefold import _core, runners
from bytefold.documents.reading import File, Reading
from bytefold.training import census
from bytefold.training.census import Counted, Progress
from bytefold.training.recipe import Recipe
from bytefold.training.sources import Reader

#: Pieces are added up as they are, with no second split.
_AS_THEY_ARE = json.dumps({"normalizers": [], "splits": [], "must_cover": False})
#: Each task costs the driver a pass over its distinct pieces, so tasks are few and large.
_TASKS = 512


class _Done(NamedTuple):
    pieces: list[tuple[str, int]]
    prunings: list[tuple[int, int]]
    remarks: list[str]
    plain: list[str]


def count(
    address: str,
    recipe: Recipe,
    reader: Reader,
    max_pieces: int | None,
    threads: int | None,
    progress: Progress,
) -> Counted:
    with runners.runner_for(address) as runner:
        # Texts in memory, tables and pipes are counted here.
        own = census.new_census(recipe.start(), recipe.specials)
        files = reader.deferred = []
        prunings = census.fill(own, reader, max_pieces, threads)
        total = _core.Census(_AS_THEY_ARE, "{}")
        total.add(own.pieces(), threads)
        size = sum(file.size for file, _ in files)
        tasks = runners.bundles(files, lambda each: each[0].size, size // _TASKS)
        shared = recipe, reader.reading, max_pieces
        for done in runner.map(
            _count, shared, tasks, lambda read, _: progress("bytes", read, size), large=True
        ):
            total.add(done.pieces, threads)
            prunings += done.prunings
            reader.remarks += done.remarks
            reader.plain += done.plain
            if max_pieces and len(total) > max_pieces:
                prunings.append(total.prune(max_pieces))
    return census.conclude(total, reader, max_pieces, prunings)


def _count(
    shared: tuple[Recipe, Reading | None, int | None],
    files: list[tuple[File, int]],
    pulse: runners.Pulse,
) -> _Done:
    recipe, reading, max_pieces = shared
    counts, reader = census.new_census(recipe.start(), recipe.specials), Reader([], None, reading)
    texts = (text for file, weight in files for text in reader.read_file(file, weight))
    prunings = census.fill(counts, texts, max_pieces, pulse(0, 0))
    pulse(sum(file.size for file, _ in files), 0)
    return _Done(counts.pieces(), prunings, reader.remarks, reader.plain)
