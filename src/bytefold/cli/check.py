from __future__ import annotations

from typing import TYPE_CHECKING

import click

import bytefold
from bytefold.cli import inputs, options, prompts, reporting, terminal, values
from bytefold.tokenizer import AllowedSpecial, Tokenizer

if TYPE_CHECKING:
    from bytefold.measure.prompts.records import Check


@click.command()
@click.argument("file", required=False, type=values.PATH)
@click.option("--text", type=values.TEXT, help="Check this text instead of a file.")
@click.option("-f", "--file", "named", type=values.PATH, help="The same as FILE.")
@options.tokenizer
@inputs.encoding
@options.allowed_special
@click.option("--strict", is_flag=True, help="Exit with status 1 if there is a warning.")
@options.as_json
@options.as_csv
def check(
    file: str | None,
    text: str | None,
    named: str | None,
    tokenizer: Tokenizer,
    encoding: str | None,
    allowed_special: AllowedSpecial,
    strict: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Find what in a prompt may not reach the model as it looks.

    Warnings are for stray spaces, line ends, invisible characters, look-alike letters, text that
    looks like a special token, and text that the tokenizer loses. Notes are for characters that
    fall apart into bytes, and for numbers that are cut against their place value. Each comes with
    the tokens that a fix would save.

    If FILE is no file and does not look like one, it is the text, except with --strict.

    \b
    Examples:
      bytefold check prompt.txt --strict
      bytefold check --text "Total:  1234567 "
    """
    from bytefold.reports import prompts as report

    if named is not None:
        options.refuse(["file"], "does not go with --file")
        file = named
    files, texts = (() if given is None else (given,) for given in (file, text))
    only_files = strict or named is not None
    [prompt] = prompts.read(files, texts, encoding, only_files) or [
        inputs.read_input(None, encoding)
    ]
    found = bytefold.check(tokenizer, prompt, allowed_special)
    if as_json:
        terminal.print_json(found)
    elif as_csv:
        terminal.print_csv(report.all_findings(found).as_csv())
    else:
        _print(found)
    if strict and any(total["level"] == "warning" for total in found["causes"]):
        raise click.exceptions.Exit(1)


def _print(found: Check) -> None:
    from bytefold.reports import prompts as report

    size = f"{terminal.plural(found['tokens'], 'token')} ({terminal.harmless(found['tokenizer'])})"
    if not found["findings"]:
        print(f"Nothing found in {size}.")
        return
    reporting.print_table(shown := report.findings(found, prompts.visible))
    if len(shown.rows) < len(found["findings"]):
        print(f"\nThose are the first {report.SHOWN} of each cause; --csv lists all.")
        reporting.print_table(report.totals(found))
    warnings = sum(each["level"] == "warning" for each in found["findings"])
    notes = terminal.plural(len(found["findings"]) - warnings, "note")
    summary = f"{terminal.plural(warnings, 'warning')} and {notes} in {size}."
    if saved := found["tokens_saved"]:
        summary += f" Fixing the warnings {'saves' if saved > 0 else 'costs'} {abs(saved):,}."
    print(f"\n{summary}")
