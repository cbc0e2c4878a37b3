"""Trains once, and reports on many sizes."""

from __future__ import annotations

from collections.abc import Iterable

from bytefold.arguments import whole
from bytefold.errors import InputError
from bytefold.training import held_out, trainer
from bytefold.training.census import Progress, silent
from bytefold.training.recipe import Recipe, check_range
from bytefold.training.results import Compression, Size
from bytefold.training.sources import Reader, Sources


def run(
    recipe: Recipe,
    reader: Reader,
    to_measure: Sources | None,
    sizes: Iterable[int],
    width: int,
    model_size: int | None = None,
    max_pieces: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> tuple[list[Size], list[str]]:
    """Returns the sizes reached, and notes."""
    if not (sizes := sorted(set(sizes))):
        raise InputError("give at least one vocabulary size")
    whole("the width", width, 1)
    check_range("the model's size", model_size, 1, 10**18)
    texts = held_out.prepare(reader, to_measure)
    trained = trainer.run(recipe, reader, sizes, None, max_pieces, threads, progress)
    if not texts:
        raise InputError(
            "the corpus has no text to spare; give held-out text to measure on (--held-out)"
        )
    rows = {}
    for tokenizer in map(trained.tokenizer, range(len(sizes))):
        measures = held_out.measure(tokenizer, texts)
        rows[tokenizer.vocab_size] = _row(tokenizer.vocab_size, measures, width, model_size)
        progress("sizes", 1, len(sizes))
    return list(rows.values()), trained.notes


def _row(size: int, measures: list[held_out.Measure], width: int, model_size: int | None) -> Size:
    tokens, weights = sum(each.tokens for each in measures), size * width
    return Size(
        size,
        [Compression(*each, each.bytes / max(each.tokens, 1)) for each in measures],
        tokens,
        sum(each.bytes for each in measures) / max(tokens, 1),
        weights,
        2 * weights,
        weights / model_size if model_size else None,
        2 * weights / model_size if model_size else None,
    )
