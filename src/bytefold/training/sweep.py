"""Trains once, and reports on many sizes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bytefold._util.arguments import check_int
from bytefold._util.progress import Watcher, track
from bytefold.documents.options import Reading
from bytefold.errors import InputError, warn
from bytefold.render.charts import Lines
from bytefold.render.page import Heading, Part
from bytefold.render.tables import Cell, Column, Table
from bytefold.training import train
from bytefold.training.held_out import Measure, measure, prepare
from bytefold.training.recipe import Recipe, check_range
from bytefold.training.scaling_law import TESTED, Recommendation, recommend
from bytefold.training.sources import Corpus, Source, Sources


@dataclass(frozen=True)
class Compression:
    """One source's held-out text, at one size."""

    source: str
    bytes: int
    tokens: int
    unknown_tokens: int
    bytes_per_token: float


@dataclass(frozen=True)
class Size:
    """What one size of vocabulary saves in tokens, and costs in weights."""

    vocab_size: int
    held_out: list[Compression]
    #: Over all the held-out text.
    tokens: int
    bytes_per_token: float
    #: A tied model has one matrix for its input and its output; an untied one has two.
    weights_tied: int
    weights_untied: int
    #: Of the model's size, if that was given.
    share_tied: float | None
    share_untied: float | None


class Sweep(list[Size]):
    """The sizes that were reached, smallest first."""

    #: What Tao et al.'s scaling law says, if the model's size was given.
    recommended: Recommendation | None
    notes: list[str]


def sweep(
    sources: Sources,
    sizes: Iterable[int],
    pattern: str | None = None,
    *,
    held_out: Sources | None = None,
    width: int = 4096,
    model_size: int | None = None,
    parity: Sequence[Source] | None = None,
    weights: Sequence[float] | None = None,
    max_pieces: int | None = None,
    reading: Reading | None = None,
    threads: int | None = None,
    progress: Watcher = False,
    **options: Any,
) -> Sweep:
    """Trains once, and gives for each size the tokens on held-out text and the embedding's weights.

    Each source of `held_out`, such as a language, is measured apart, and its files are not learned
    from. Without it, some of each source is set aside. `width` is the embedding's, and `model_size`
    is in weights. The other options are those of `train`.
    """
    recipe, corpus = Recipe(pattern=pattern, **options), Corpus(sources, weights, reading)
    if not (sizes := sorted(set(sizes))):
        raise InputError("give at least one vocabulary size")
    check_int("the width", width, 1)
    check_range("the model's size", model_size, 1, 10**18)
    texts = prepare(corpus, held_out)
    trained = train.run(recipe, corpus, sizes, None, max_pieces, threads, progress, None, parity)
    if not texts:
        raise InputError(
            "the corpus has no text to spare; give held-out text to measure on (`held_out=`)"
        )
    rows = {}
    with track(progress, "Measuring", "sizes", len(sizes)) as advance:
        for tokenizer in map(trained.tokenizer, range(len(sizes))):
            size = tokenizer.vocab_size
            rows[size] = _row(size, measure(tokenizer, texts), width, model_size)
            advance(1)
    result = Sweep(rows.values())
    result.recommended = recommend(model_size, width, list(rows)) if model_size else None
    result.notes = trained.notes
    warn(result.notes)
    return result


def _row(size: int, measures: list[Measure], width: int, model_size: int | None) -> Size:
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


TITLE = "Choosing a vocabulary size"


def compression(sizes: list[Size]) -> Table:
    loses = any(each.unknown_tokens for size in sizes for each in size.held_out)
    columns = [Column("size", ","), Column("tokens", ","), Column("bytes per token", ".2f")]
    columns += [Column("unknown", ","), Column("held-out text")]
    rows: list[list[Cell]] = [
        [
            size.vocab_size,
            each.tokens,
            each.bytes_per_token,
            each.unknown_tokens,
            each.source,
        ]
        for same_source in zip(*(size.held_out for size in sizes), strict=True)
        for size, each in zip(sizes, same_source, strict=True)
    ]
    return Table(columns, rows) if loses else Table(columns, rows).without("unknown")


def embedding(sizes: Sweep) -> Table:
    columns = [Column("size", ","), Column("all tokens", ","), Column("bytes per token", ".2f")]
    columns += [Column("weights, tied", ","), Column("untied", ",")]
    if sizes[0].share_tied is not None:
        columns += [Column("share, tied", ".1%"), Column("untied", ".1%")]
    rows = [
        (
            s.vocab_size,
            s.tokens,
            s.bytes_per_token,
            s.weights_tied,
            s.weights_untied,
            s.share_tied,
            s.share_untied,
        )
        for s in sizes
    ]
    cells: list[list[Cell]] = [list(row[: len(columns)]) for row in rows]
    if sizes.recommended:
        columns.append(Column("scaling law"))
        for size, row in zip(sizes, cells, strict=True):
            row.append("nearest" if size.vocab_size == sizes.recommended.nearest else "")
    return Table(columns, cells)


def advice(sizes: Sweep) -> list[str]:
    if not (found := sizes.recommended):
        return []
    said = f"For a model of this size and width, Tao et al.'s law gives {found.vocab_size:,} ids."
    beyond = f" That is an extrapolation: their models had {TESTED[0]:,} to {TESTED[1]:,} weights."
    return [said + beyond * found.is_extrapolation]


def chart(sizes: list[Size]) -> Lines:
    series: dict[str, list[tuple[float, float]]] = {}
    for size in sizes:
        for each in size.held_out:
            series.setdefault(each.source, []).append((size.vocab_size, each.bytes_per_token))
    return Lines(
        "Bytes per token on held-out text", "Vocabulary size", "Bytes per token", series, log_x=True
    )


def parts(sizes: Sweep, width: int) -> list[Part]:
    return [
        "A larger vocabulary spells the same text in fewer tokens, and needs more weights.",
        chart(sizes),
        compression(sizes),
        Heading(f"Embedding weights at width {width:,}"),
        "A tied model has one matrix for its input and its output. An untied one has two.",
        embedding(sizes),
        *advice(sizes),
    ]
