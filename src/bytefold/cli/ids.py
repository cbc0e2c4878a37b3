"""`encode` and `decode`."""

import sys

import click

from bytefold.cli import inputs, options, terminal, values
from bytefold.documents.id_lists import parse_ids
from bytefold.documents.source import LONGEST
from bytefold.measure.counters import LocalCounter
from bytefold.tokenizer import AllowedSpecial, Tokenizer


@click.command()
@options.tokenizer
@inputs.text(LONGEST)
@options.allowed_special
@options.add_special_tokens
@options.as_json
def encode(
    text: str,
    tokenizer: Tokenizer,
    allowed_special: AllowedSpecial,
    add_special_tokens: bool,
    as_json: bool,
) -> None:
    """Print the ids of TEXT, a file or standard input.

    \b
    Example:
      bytefold encode -t gpt2 "hello world"
    """
    ids = tokenizer.encode(text, allowed_special, add_special_tokens)
    if as_json:
        terminal.print_json(
            {"tokenizer": tokenizer.name, "fingerprint": tokenizer.fingerprint, "ids": ids}
        )
    else:
        print(" ".join(map(str, ids)))
    [counted] = LocalCounter(tokenizer, allowed_special).count([text])
    terminal.note_loss(counted.unknown_tokens, counted.dropped_bytes)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("-f", "--file", type=values.PATH, help="Read the ids from this file.")
@options.tokenizer
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
@options.as_json
def decode(
    ids: tuple[str, ...],
    file: str | None,
    tokenizer: Tokenizer,
    skip_special_tokens: bool,
    as_json: bool,
) -> None:
    """Print the text of IDS, or of the ids in a file or standard input.

    Ids are separated by spaces, commas or line ends, or are what `encode --json` prints. A file
    or a pipe gets their exact bytes.

    \b
    Example:
      bytefold decode -t gpt2 31373 995
    """
    if ids and file is not None:
        raise click.UsageError("Give IDS or --file, not both.")
    numbers = parse_ids(
        " ".join(ids) if ids not in ((), ("-",)) else inputs.read_input(file, most=LONGEST),
        tokenizer,
    )
    if skip_special_tokens:
        numbers = [id for id in numbers if id not in tokenizer._special_ids]
    if as_json:
        terminal.print_json({"tokenizer": tokenizer.name, "text": tokenizer.decode(numbers)})
    elif sys.stdout.isatty():
        text = tokenizer.decode(numbers, "surrogateescape").replace("\r\n", "\n")
        print(terminal.harmless(text.removesuffix("\n"), keep="\n\t"))
    else:
        sys.stdout.buffer.write(tokenizer.decode_bytes(numbers))
