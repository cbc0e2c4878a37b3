"""`train` and `sweep`, with the options of every command that learns from a corpus."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bytefold
from bytefold._text import escape_controls, plural
from bytefold.cli import inputs, options
from bytefold.cli import output as terminal
from bytefold.cli.commands import convert
from bytefold.documents.options import Reading
from bytefold.engine.patterns import NAMED
from bytefold.errors import InputError

if TYPE_CHECKING:
    from bytefold.training.sources import Source

vocab_size = click.option(
    "--vocab-size", type=options.QUANTITY, help="Stop at this many ids in all."
)
merges = click.option("--merges", type=options.QUANTITY, help="Stop after this many merges.")
special_tokens = click.option(
    "--special-token",
    "special_tokens",
    type=options.TEXT,
    metavar="TEXT",
    multiple=True,
    help="Add this special token. Repeatable.",
)
min_count = click.option(
    "--min-count",
    type=int,
    metavar="N",
    default=2,
    show_default=True,
    help="How often a new token must occur.",
)
max_token_length = click.option(
    "--max-token-length",
    type=int,
    metavar="N",
    help="In bytes for byte-level BPE, otherwise in characters.",
)
max_pieces = click.option(
    "--max-pieces",
    type=options.QUANTITY,
    help="Keep only the N commonest distinct pieces, to bound memory.",
)
word_counts = click.option(
    "--word-counts",
    "tables",
    type=options.PATH,
    multiple=True,
    help="A table with a word and its count on each line. Repeatable.",
)
weights = click.option(
    "--weight",
    "weights",
    type=float,
    metavar="W",
    multiple=True,
    help="How many times a source counts: one for each of PATHS, then for each source above.",
)
held_out = click.option(
    "--held-out",
    type=options.PATH,
    multiple=True,
    help="A file or folder to measure on, and not to learn from. Repeatable.",
)


def corpus(command: options.Command) -> options.Command:
    """Gives the command its `corpus`: the arguments `sources`, `weights` and `reading`."""

    @inputs.paths
    @word_counts
    @weights
    @inputs.reading
    @functools.wraps(command)
    def with_corpus(
        paths: tuple[str, ...],
        tables: tuple[str, ...],
        weights: tuple[float, ...],
        reading: Reading,
        **others: Any,
    ) -> None:
        if not paths and not tables:
            raise click.UsageError("Give files or folders, - for standard input, or --word-counts.")
        sources = sources_of(paths, tables, reading.encoding)
        command(
            corpus={"sources": sources, "weights": weights or None, "reading": reading}, **others
        )

    return with_corpus


def recipe(command: options.Command) -> options.Command:
    """Gives the command its `recipe`: the arguments that say what to learn."""

    @click.option(
        "--algorithm",
        type=click.Choice(["bpe", "char-bpe", "sennrich", "superbpe", "unigram", "wordpiece"]),
        default="bpe",
        help="BPE on bytes (the default), on characters, with </w> after each word, or with "
        "tokens that span words; or Unigram or WordPiece.",
    )
    @click.option(
        "--pattern",
        type=options.TEXT,
        help=f"How to split text: {', '.join(NAMED)}, whitespace, none or a regex.  "
        "[default for BPE: multilingual]",
    )
    @click.option(
        "--digits",
        type=click.Choice(["single", "left", "right"]),
        help="Split digits singly, or in threes from the left or the right.",
    )
    @special_tokens
    @click.option(
        "--byte-fallback", is_flag=True, help="Spell an unknown character in bytes, not as <unk>."
    )
    @click.option(
        "--coverage",
        type=options.SHARE,
        default=1.0,
        help="Leave the rarest characters out of the alphabet, as in 0.9995.",
    )
    @min_count
    @max_token_length
    @click.option(
        "--normalizer",
        type=click.Choice(["nfc", "nfkc", "lowercase"]),
        multiple=True,
        help="Normalize text before it is split. Repeatable.",
    )
    @functools.wraps(command)
    def with_recipe(**given: Any) -> None:
        from bytefold.training.recipe import Recipe

        names = [field.name for field in dataclasses.fields(Recipe) if field.name in given]
        own = {name: given.pop(name) for name in names}
        command(recipe=own, **given)

    return with_recipe


def _all_of(*decorators: options.Decorator) -> options.Decorator:
    return lambda command: functools.reduce(lambda f, each: each(f), reversed(decorators), command)


def _roles(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("give a role and its token, as in mask=[MASK]")
    return {role: text for role, _, text in (each.partition("=") for each in given)}


def _file_text(_context: object, _option: object, path: str | None) -> str | None:
    return None if path is None else inputs.read_input(path, raw=True)


def _text_option(name: str, help: str) -> options.Decorator:
    return click.option(f"--{name}", type=options.TEXT, metavar="TEXT", help=help)


#: These go into the `recipe` too, and so must stand above it.
for_a_model = _all_of(
    _text_option("bos", "The special token that starts a text. The template adds it."),
    _text_option("eos", "The special token that ends a text."),
    _text_option("pad", "The special token that pads a batch."),
    click.option(
        "--role",
        "roles",
        type=options.TEXT,
        metavar="ROLE=TEXT",
        multiple=True,
        callback=_roles,
        help="The special token for unk, cls, sep or mask. Repeatable.",
    ),
    click.option("--specials-first", is_flag=True, help="Give special tokens the lowest ids."),
    _text_option("template", "The special tokens around a text, as in '<s> $A </s>'."),
    _text_option("pair-template", "The same for two texts, as in '<s> $A </s> $B:1 </s>:1'."),
    click.option(
        "--chat-template",
        type=options.PATH,
        metavar="FILE",
        callback=_file_text,
        help="A Jinja template for conversations.",
    ),
)
#: So do these, but for `parity`.
sharing = _all_of(
    click.option(
        "--transition",
        type=options.SHARE,
        help="The share of superbpe's merges that stay within words.  [default: 0.8]",
    ),
    click.option(
        "--parity",
        type=options.PATH,
        multiple=True,
        help="One text, translated: once for each source. The dearest language gets each merge.",
    ),
    click.option(
        "--global-merges",
        type=options.QUANTITY,
        default=0,
        help="With --parity, choose this many merges first in all sources together.",
    ),
)


@dataclasses.dataclass
class _Path:
    """To `train`, a str is a text, and `Path` would take a slash out of a URL."""

    path: str

    def __fspath__(self) -> str:
        return self.path


def sources_of(
    paths: Iterable[str], tables: Iterable[str] = (), encoding: str | None = None
) -> list[Source]:
    from bytefold.documents.word_counts import read_word_counts

    if "" in paths:
        raise click.UsageError("A path is empty. For this folder, write a full stop.")
    sources: list[Source] = [_Path(path) if "://" in path else Path(path) for path in paths]
    for path in tables:
        counts, notes = read_word_counts(path, encoding)
        terminal.note(*notes)
        sources.append(counts)
    return sources


@click.command()
@corpus
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(),
    help="Where to save: a .json, a .tiktoken, or a folder for transformers.",
)
@vocab_size
@merges
@sharing
@for_a_model
@recipe
@max_pieces
@options.threads
@options.ray
@options.force
@options.as_json
def train(
    corpus: dict[str, Any],
    output: str,
    vocab_size: int | None,
    merges: int | None,
    recipe: dict[str, Any],
    parity: tuple[str, ...],
    max_pieces: int | None,
    threads: int | None,
    ray: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Learn a tokenizer from files, folders, or - for standard input.

    It stops at --vocab-size, after --merges, or when no pair occurs twice.

    \b
    Example:
      bytefold train corpus/ --vocab-size 32000 -o tokenizer.json
    """
    from bytefold.formats.saving import format_of, roles_lost
    from bytefold.training.recipe import Recipe
    from bytefold.training.train import sample_spec

    began = time.monotonic()
    convert.check_output(sample := sample_spec(Recipe(**recipe)), output, force)
    for role, other in roles_lost(sample).items():
        if other and format_of(output, None) == "tokenizer.json":
            raise InputError(
                f"one file holds no roles, so {other} would be taken for the {role}; "
                "save to a folder"
            )
    tokenizer = bytefold.train(
        **corpus,
        **recipe,
        vocab_size=vocab_size,
        merges=merges,
        parity=sources_of(parity) or None,
        max_pieces=max_pieces,
        threads=threads,
        ray=ray,
        progress=terminal.wants_bars(),
    )
    notes = list(map(terminal.with_flags, tokenizer.notes + tokenizer.save(output)))
    terminal.note(*notes)
    if as_json:
        about = {"vocab_size": tokenizer.vocab_size, "fingerprint": tokenizer.fingerprint}
        terminal.print_json({"output": output, **about, "notes": notes})
    else:
        size, seconds = plural(tokenizer.vocab_size, "token"), time.monotonic() - began
        print(f"{escape_controls(output)}: {size}, learned in {seconds:.1f} s")
    convert.note_rank_file(tokenizer, output)


def _sizes(_context: object, _option: object, given: str) -> list[int]:
    sizes = given.replace(",", " ").split()
    if any(size.startswith("0") for size in sizes):
        raise click.BadParameter("commas part the sizes here, so write 8,000 as 8k or 8000")
    return list(map(options.quantity, sizes))


@click.command()
@corpus
@click.option(
    "--sizes",
    default="2k,4k,8k,16k,32k,64k",
    show_default=True,
    metavar="N,N,...",
    callback=_sizes,
    help="The vocabulary sizes to try.",
)
@held_out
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
    type=options.QUANTITY,
    help="The model's weights in all, as in 135M or 7B.",
)
@sharing
@recipe
@max_pieces
@options.threads
@terminal.chart
@terminal.html
@options.as_json
def sweep(
    corpus: dict[str, Any],
    sizes: list[int],
    held_out: tuple[str, ...],
    width: int,
    model_size: int | None,
    recipe: dict[str, Any],
    parity: tuple[str, ...],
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
    from bytefold.training import sweep as report

    rows = bytefold.sweep(
        **corpus,
        **recipe,
        sizes=sizes,
        held_out=sources_of(held_out) or None,
        width=width,
        model_size=model_size,
        parity=sources_of(parity) or None,
        max_pieces=max_pieces,
        threads=threads,
        progress=terminal.wants_bars(),
    )
    notes = list(map(terminal.with_flags, rows.notes))
    if chart:
        terminal.write_chart(chart, report.chart(rows))
    if html:
        terminal.write_page(html, report.TITLE, [*report.parts(rows, width), *notes])
    if as_json:
        about = {"width": width, "model_size": model_size, "recommended": rows.recommended}
        terminal.print_json(about | {"sizes": rows, "notes": notes})
    else:
        terminal.print_table(report.compression(rows))
        print(f"\nEmbedding weights at width {width:,}:")
        terminal.print_table(report.embedding(rows))
        for line in report.advice(rows):
            print(f"\n{line}")
    terminal.note(*notes)
