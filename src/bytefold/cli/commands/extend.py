from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import click

import bytefold
from bytefold._text import escape_controls, plural
from bytefold.cli import inputs, options
from bytefold.cli import output as terminal
from bytefold.cli.commands import convert, info, refit, train
from bytefold.documents.options import Reading
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.checkpoints.grow import Growth, grow_checkpoint, plan

if TYPE_CHECKING:
    from bytefold.training.extend import Extension

_FOR_A_CORPUS = ("merges", "held_out", "min_count", "max_token_length", "threads")


@click.command()
@inputs.paths
@info.tokenizer_or_own(None)
@refit.tokenizer_or_model_output
@train.special_tokens
@train.merges
@train.held_out
@train.min_count
@train.max_token_length
@inputs.reading
@click.option("--checkpoint", metavar="MODEL", help=f"Grow this model to match: {refit.MODEL}.")
@click.option(
    "--rows",
    type=click.Choice(["mean", "random"]),
    default="mean",
    help="A new token's row: the mean of its old pieces' rows (the default), or random.",
)
@options.seed("For --rows random.")
@options.threads
@options.force
@options.as_json
def extend(
    paths: tuple[str, ...],
    tokenizer: Tokenizer,
    output: str,
    special_tokens: tuple[str, ...],
    merges: int | None,
    held_out: tuple[str, ...],
    min_count: int,
    max_token_length: int | None,
    reading: Reading,
    checkpoint: str | None,
    rows: Literal["mean", "random"],
    seed: int,
    threads: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Add special tokens, or learn more merges from PATHS. Every old id keeps its meaning.

    With --checkpoint, the model gets a row for each new token. That takes no PyTorch.

    \b
    Examples:
      bytefold extend -t gpt2 --special-token "<|user|>" -o chat.json
      bytefold extend turkish/ --merges 2000 --checkpoint distilbert/distilgpt2 -o grown/
    """
    from bytefold.training.extend import Extension

    _check_usage(click.get_current_context())
    new = tokenizer.with_special_tokens(special_tokens)
    extension = Extension(new, new.vocab_size - tokenizer.vocab_size, [], [])
    if checkpoint is None:
        convert.check_output(engine_of(new).spec(), output, force)
    else:
        refit.check_model_output(output)
    if merges is not None:
        if checkpoint is not None:
            plan(checkpoint, tokenizer, new)  # Refuses before the long work.
        extension = bytefold.extend(
            tokenizer,
            train.sources_of(paths),
            merges,
            held_out=train.sources_of(held_out) or None,
            special_tokens=special_tokens,
            min_count=min_count,
            max_token_length=max_token_length,
            reading=reading,
            threads=threads,
            progress=terminal.wants_bars(),
        )
    new, growth = extension.tokenizer, None
    if checkpoint is None:
        extension.notes.extend(new.save(output))
    else:
        growth = grow_checkpoint(checkpoint, tokenizer, new, output, rows=rows, seed=seed)
    known = [text for text in dict.fromkeys(special_tokens) if text in tokenizer.special_tokens]
    notes = [f"{text} is a special token already, and keeps its id." for text in known]
    notes += map(terminal.with_flags, extension.notes)
    terminal.note(*notes)
    ids = {text: new.special_tokens[text] for text in special_tokens}
    if as_json:
        terminal.print_json(
            {
                "output": output,
                "vocab_size": new.vocab_size,
                "added": extension.added,
                "special_tokens": ids,
                "held_out": extension.held_out,
                "notes": notes,
            }
            | ({"checkpoint": growth} if growth else {})
        )
    else:
        _print(output, extension, ids, growth)
    convert.note_rank_file(new, output)


def _check_usage(context: click.Context) -> None:
    from bytefold.formats.saving import format_of

    given = context.params
    if not given["paths"]:
        options.refuse(_FOR_A_CORPUS + inputs.READING, "needs files or folders to learn from")
        if not given["special_tokens"]:
            raise click.UsageError("Give --special-token, or files to learn from and --merges.")
    elif given["merges"] is None:
        raise click.UsageError("Say with --merges how many tokens to learn from the files.")
    format = format_of(given["output"], None)
    if given["checkpoint"] is None:
        options.refuse(("rows", "seed"), "needs --checkpoint")
    if given["rows"] != "random":
        options.refuse(["seed"], "needs --rows random")
    if format == "tiktoken" and given["special_tokens"]:
        raise click.UsageError("A rank file holds no special tokens. Save a .json or a folder.")


def _print(output: str, extension: Extension, ids: dict[str, int], growth: Growth | None) -> None:
    size = plural(extension.tokenizer.vocab_size, "token")
    print(f"{escape_controls(output)}: {size}, {extension.added:,} of them new")
    rows = [("special tokens", info.some_tokens(ids))] if ids else []
    for each in extension.held_out:
        source, before, after = each.source, each.tokens_before, each.tokens_after
        saved = f" ({1 - after / before:.1%} fewer)" if after < before else ""
        rows.append(("held out", f"{source}: from {before:,} tokens to {after:,}{saved}"))
    if growth:
        spare = f", using {growth.spare_rows_used:,} spare" if growth.spare_rows_used else ""
        rows += refit.about_model(growth, spare)
    terminal.print_rows([(name, escape_controls(value)) for name, value in rows])
