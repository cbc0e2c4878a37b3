from __future__ import annotations

import click

from bytefold.chunking.chunker import Chunker
from bytefold.cli import bars, inputs, options, reporting, results, terminal, values
from bytefold.documents.reading import Skipped, about_raw_records
from bytefold.errors import InputError
from bytefold.measure.count import NO_TEXT
from bytefold.reports import chunks as report
from bytefold.tokenizer import AllowedSpecial, Tokenizer


@click.command()
@inputs.paths_or_text("Split")
@click.option(
    "--max-tokens", type=values.QUANTITY, required=True, help="The most tokens in a chunk."
)
@click.option(
    "--overlap",
    type=values.QUANTITY,
    default=0,
    help="Start each chunk with up to this many tokens of the one before.",
)
@options.tokenizer
@inputs.reading
@options.allowed_special
@options.add_special_tokens
@options.as_json
@options.as_csv
def split(
    paths: tuple[str, ...],
    text: str | None,
    max_tokens: int,
    overlap: int,
    tokenizer: Tokenizer,
    reading: inputs.Reading,
    allowed_special: AllowedSpecial,
    add_special_tokens: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Cut texts into chunks that each fit a budget of tokens.

    It cuts where a paragraph, a sentence or a word ends, if it can. The table shows how each chunk
    starts and ends; --json and --csv have all the text.

    \b
    Examples:
      bytefold split report.pdf --max-tokens 512
      bytefold split notes/ --max-tokens 1k --overlap 100 --json
    """
    chunker = Chunker(tokenizer, max_tokens, overlap, allowed_special, add_special_tokens)
    found: list[report.Found] = []
    skipped: list[Skipped] = []
    read: list[str] = []
    for each in bars.over(inputs.documents(paths, text, reading), "texts"):
        if isinstance(each, Skipped):
            skipped.append(each)
            continue
        read.append(each.path)
        try:
            found += [report.Found(each.path, each.place, it) for it in chunker.split(each.text)]
        except InputError as error:
            reason = f"{each.place}: {error}".removeprefix(": ")
            skipped.append(Skipped(each.path, reason, failed=True))

    if as_json:
        terminal.print_json(report.data(tokenizer.name, found, skipped))
    elif as_csv:
        terminal.print_csv(report.spreadsheet(found, skipped).as_csv())
    elif found:
        reporting.print_table(report.summary(found))
    failed = any(each.failed for each in skipped)
    notes = ["there is no text to split"] * bool(read and not found and not failed)
    notes += about_raw_records(read, reading)
    results.conclude(skipped, notes, None if read or failed else NO_TEXT)
