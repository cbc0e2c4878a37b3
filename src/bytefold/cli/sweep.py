from __future__ import annotations

from pathlib import Path

import click

from bytefold.cli import bars, corpus, options, reporting, terminal, values


def _sizes(_context: object, _option: object, given: str) -> list[int]:
    sizes = given.replace(",", " ").split()
    if any(size.startswith("0") for size in sizes):
        raise click.BadParameter("commas part the sizes here, so write 8,000 as 8k or 8000")
    return list(map(values.quantity, sizes))


@click.command()
@corpus.sources
@click.option(
    "--sizes",
    default="2k,4k,8k,16k,32k,64k",
    show_default=True,
    metavar="N,N,...",
    callback=_sizes,
    help="The vocabulary sizes to try.",
)
@corpus.held_out
@click.option(
    "--width",
    type=int,
    metavar="N",
    default=4096,
    show_default=True,
    help="The width of the model's embedding.",
)
@click.option(
    "--model-size",
    type=values.QUANTITY,
    help="The model's weights in all, as in 135M or 7B.",
)
@corpus.recipe
@corpus.max_pieces
@options.threads
@reporting.chart
@reporting.html
@options.as_json
def sweep(
    reader: corpus.Reader,
    sizes: list[int],
    held_out: tuple[str, ...],
    width: int,
    model_size: int | None,
    recipe: corpus.Recipe,
    max_pieces: int | None,
    threads: int | None,
    chart: Path | None,
    html: Path | None,
    as_json: bool,
) -> None:
    """Train once, and show what each vocabulary size saves and costs.

    Each --held-out path, such as a language, is measured apart. Without one, some of each of PATHS
    is set aside.

    \b
    Example:
      bytefold sweep turkish/ english/ --sizes 8k,16k,32k --model-size 1B --chart sizes.svg
    """
    from bytefold.reports import sweep as report
    from bytefold.training import sweeping

    to_measure = corpus.as_paths(held_out) or None
    with bars.by_unit() as progress:
        rows, notes = sweeping.run(
            recipe, reader, to_measure, sizes, width, model_size, max_pieces, threads, progress
        )
    if chart:
        reporting.write_chart(chart, report.chart(rows))
    if html:
        reporting.write_page(html, report.TITLE, [*report.parts(rows, width), *notes])
    if as_json:
        data = [
            row._asdict() | {"held_out": [each._asdict() for each in row.held_out]} for row in rows
        ]
        terminal.print_json(
            {"width": width, "model_size": model_size, "sizes": data, "notes": notes}
        )
    else:
        reporting.print_table(report.compression(rows))
        print(f"\nEmbedding weights at width {width:,}:")
        reporting.print_table(report.embedding(rows))
    terminal.note(*notes)
