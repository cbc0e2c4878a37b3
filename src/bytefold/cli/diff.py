from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

import bytefold
from bytefold.cli import inputs, options, prompts, reporting, terminal, values
from bytefold.tokenizer import AllowedSpecial, Tokenizer

if TYPE_CHECKING:
    from bytefold.measure.prompts.records import Diff, Side


@click.command()
@click.argument("files", nargs=-1, type=values.PATH, metavar="A B")
@click.option(
    "--text",
    "texts",
    type=values.TEXT,
    multiple=True,
    help="Give it twice, instead of the two files.",
)
@options.tokenizer
@inputs.encoding
@options.allowed_special
@options.add_special_tokens
@click.option("--strict", is_flag=True, help="Exit with status 1 if the ids differ.")
@options.as_json
@options.as_csv
def diff(
    files: tuple[str, ...],
    texts: tuple[str, ...],
    tokenizer: Tokenizer,
    encoding: str | None,
    allowed_special: AllowedSpecial,
    add_special_tokens: bool,
    strict: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Explain why two prompts that look alike give different tokens.

    It shows the tokens that both start with, which is the most that a prompt cache can keep, the
    first token that differs, and the cause of each difference.

    If neither A nor B is a file or looks like one, they are the texts, except with --strict.

    \b
    Examples:
      bytefold diff monday.txt tuesday.txt
      bytefold diff --text "Answer:" --text "Answer: "
    """
    from bytefold.reports import prompts as report

    if len(files + texts) != 2:
        raise click.UsageError("Give two files, or --text twice.")
    a, b = prompts.read(files, texts, encoding, strict)
    found = bytefold.diff(tokenizer, a, b, allowed_special, add_special_tokens)
    if as_json:
        terminal.print_json(found)
    elif as_csv:
        terminal.print_csv(report.all_differences(found).as_csv())
    else:
        _print(found)
    if strict and not found["same_ids"]:
        raise click.exceptions.Exit(1)


def _print(found: Diff) -> None:
    from bytefold.reports import prompts as report

    shared, name = found["shared_tokens"], terminal.harmless(found["tokenizer"])
    if found["cause"] is None:
        how = "are the same" if found["same_text"] else "differ, but give the same ids"
        print(f"The prompts {how}: {terminal.plural(shared, 'token')} ({name}).")
    else:
        print(f"Shared prefix: {terminal.plural(shared, 'token')} ({name})")
        print(f"Cause: {report.name(found['cause'])}\n")
        rows = [["", "tokens", "shared", "first differing token"]]
        terminal.print_table(
            [*rows, _row("A", found["a"], shared), _row("B", found["b"], shared)], right=[1, 2]
        )
    if found["differences"]:
        print()
        reporting.print_table(report.differences(found, prompts.visible))
    for cause, count in Counter(each["cause"] for each in found["differences"]).items():
        if count > report.SHOWN:
            print(f"and {count - report.SHOWN:,} more: {report.name(cause)}; --csv lists all")


def _row(label: str, side: Side, shared: int) -> list[str]:
    first = "none: the prompt ends"
    if token := side["first_different"]:
        spelled = terminal.visible(bytes.fromhex(token["bytes"]))
        first = f'{token["id"]} "{spelled}" at {token["line"]}:{token["column"]}'
    # Rounded down, so that 100% means all.
    share = f"{100 * shared // side['tokens']}%" if side["tokens"] else ""
    return [label, f"{side['tokens']:,}", share, first]
