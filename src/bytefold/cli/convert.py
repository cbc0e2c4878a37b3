from pathlib import Path

import click

from bytefold.cli import options, saving, terminal
from bytefold.formats.saving import format_of, kept_config
from bytefold.tokenizer import Tokenizer


@click.command()
@options.tokenizer_argument
@click.argument("target", type=click.Path())
@click.option(
    "--format",
    type=click.Choice(["tokenizer.json", "tiktoken", "folder"]),
    help="By default it follows from TARGET: .json, .tiktoken, or else a folder for transformers.",
)
@options.force
def convert(tokenizer: Tokenizer, target: str, format: str | None, force: bool) -> None:
    """Write the tokenizer SOURCE in another format, if that can give the same ids.

    \b
    Example:
      bytefold convert cl100k_base cl100k/
    """
    written = saving.main_file(target, force, format)
    tokenizer.save(target, format)
    print(terminal.harmless(str(written)))
    if format_of(target, format) == "folder" and kept_config(Path(target)) is not None:
        terminal.note(
            "the folder keeps its tokenizer_config.json, and transformers follows that too. "
            "If it is another tokenizer's, remove it and convert again."
        )
    saving.note_rank_file(tokenizer, target, format)
