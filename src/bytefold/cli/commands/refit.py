"""`prune` and `transplant`, which give a model's tokens other ids."""

from __future__ import annotations

from typing import Any

import click

import bytefold
from bytefold._text import escape_controls, plural
from bytefold.cli import options
from bytefold.cli import output as terminal
from bytefold.cli.commands import convert, info, train
from bytefold.formats.saving import format_of
from bytefold.tokenizer import Tokenizer, engine_of
from bytefold.training.checkpoints.grow import Growth
from bytefold.training.checkpoints.refit import Refit
from bytefold.training.checkpoints.rewriting import Model, refuse_taken
from bytefold.training.checkpoints.vocabularies import Vocabulary

MODEL = "a safetensors file, a model's folder or a Hub id"

tokenizer_or_model_output = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(),
    help="Where to save: a .json, a .tiktoken, or a folder. With --checkpoint, a new folder.",
)


@click.command()
@train.corpus
@info.tokenizer_or_own(None)
@tokenizer_or_model_output
@click.option(
    "--vocab-size",
    type=options.QUANTITY,
    help="Keep this many ids in all.  [default: all that PATHS use]",
)
@click.option("--checkpoint", metavar="MODEL", help=f"Cut this model's rows to match: {MODEL}.")
@options.threads
@options.force
@options.as_json
def prune(
    corpus: dict[str, Any],
    tokenizer: Tokenizer,
    output: str,
    vocab_size: int | None,
    checkpoint: str | None,
    threads: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Keep only the tokens that PATHS need. Text whose tokens all stay splits as before.

    \b
    Example:
      bytefold prune dutch/ --vocab-size 40k --checkpoint model/ -o dutch-model/
    """
    if checkpoint is None:
        convert.check_output(engine_of(tokenizer).spec(), output, force)
    else:
        check_model_output(output)
        Model(checkpoint, Vocabulary(tokenizer))  # Refuses before the long work.
    bars = terminal.wants_bars()
    pruning = bytefold.prune(
        tokenizer, **corpus, vocab_size=vocab_size, threads=threads, progress=bars
    )
    new, notes, refit = pruning.tokenizer, pruning.notes, None
    if checkpoint is None:
        notes += new.save(output)
    else:
        refit = bytefold.prune_checkpoint(checkpoint, tokenizer, pruning, output)
    terminal.note(*(notes := list(map(terminal.with_flags, notes))))
    if as_json:
        about = {"output": output, "vocab_size": new.vocab_size, "coverage": pruning.coverage}
        about |= {"old_ids": list(pruning.ids), "notes": notes}
        terminal.print_json(about | ({"checkpoint": refit} if refit else {}))
    else:
        size = plural(new.vocab_size, "token")
        print(f"{escape_controls(output)}: {size}, from {tokenizer.vocab_size:,}")
        _print([("coverage", f"{pruning.coverage:.2%} of the corpus's tokens stay")], refit)
    convert.note_rank_file(new, output)


@click.command()
@click.argument("checkpoint", metavar="MODEL")
@options.loaded_from(options.tokenizer_option("name", "The model gets this one.", required=True))
@click.option(
    "--old",
    metavar="NAME",
    help="The tokenizer that the model was trained with.  [default: the one beside it]",
)
@click.option("-o", "--output", required=True, type=click.Path(), help="A new folder.")
@options.as_json
def transplant(
    checkpoint: str, tokenizer: Tokenizer, old: str | None, output: str, as_json: bool
) -> None:
    """Give a model another tokenizer. The model needs training afterwards.

    MODEL is a safetensors file, a model's folder or a Hub id. Tokens that both tokenizers have
    keep their rows, and the others start from the rows of their old pieces.

    \b
    Example:
      bytefold transplant distilbert/distilgpt2 -t turkish/ -o turkish-model/
    """
    check_model_output(output)
    refit = bytefold.transplant(checkpoint, tokenizer, output, old=old)
    terminal.note(*refit.notes)
    if as_json:
        terminal.print_json({"output": output, "checkpoint": refit, "notes": refit.notes})
    else:
        print(f"{escape_controls(output)}: {plural(tokenizer.vocab_size, 'token')}")
        _print([], refit)


def check_model_output(output: str) -> None:
    if format_of(output, None) != "folder" or output.endswith(".safetensors"):
        raise click.UsageError("-o names a new folder for the whole model.")
    refuse_taken(output)


def about_model(done: Growth | Refit, more_on_rows: str) -> list[tuple[str, str]]:
    """The lines of a report that say what became of the model."""
    rows = [("rows", f"from {done.rows_before:,} to {done.rows_after:,}{more_on_rows}")]
    rows.append(("tensors", ", ".join(done.tensors)))
    return rows + ([("left out", ", ".join(done.left_out))] if done.left_out else [])


def _print(rows: list[tuple[str, str]], refit: Refit | None) -> None:
    if refit:
        rows += about_model(refit, f", {refit.rows_kept:,} of them as they were")
    terminal.print_rows([(name, escape_controls(value)) for name, value in rows])
