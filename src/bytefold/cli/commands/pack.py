from __future__ import annotations

import contextlib
import json
from typing import TYPE_CHECKING, Any

import click

import bytefold
from bytefold._text import escape_controls, plural
from bytefold.cli import inputs, options
from bytefold.cli import output as terminal

if TYPE_CHECKING:
    from bytefold.packing.manifest import Format

_FOR_VERIFY = ("paths", "output", "verify", "threads", "ray", "as_json")


def _json_object(_context: object, _option: object, given: str | None) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(options.text("{}" if given is None else given)), dict):
            return value
    raise click.BadParameter('It must be a JSON object, such as {"enable_thinking": false}.')


@click.command()
@inputs.paths
@options.tokenizer_name
@options.pattern
@click.option("-o", "--output", type=click.Path(), metavar="DIR", help="The folder for the shards.")
@click.option(
    "--format",
    type=click.Choice(["megatron", "llmc", "nanogpt", "npy", "parquet"]),
    help="The layout that your trainer reads.",
)
@click.option(
    "--shard-size",
    type=options.QUANTITY,
    default="100M",
    show_default=True,
    help="The most tokens in a shard. Documents stay whole.",
)
@click.option(
    "--end-token",
    type=options.TEXT,
    metavar="TOKEN",
    default="auto",
    help="What parts documents: a special token, an id, or none.  [default: the tokenizer's own]",
)
@options.add_special_tokens
@options.allowed_special
@click.option("--chat", is_flag=True, help="Read conversations, and store the assistant's mask.")
@click.option(
    "--template-arguments",
    callback=_json_object,
    metavar="JSON",
    help="Further variables of the chat template, as an object.",
)
@click.option("--seq-len", type=options.QUANTITY, help="Make rows of this many tokens.")
@click.option(
    "--keep-whole", is_flag=True, help="Fit whole texts into the rows, as conversations are."
)
@click.option("--shuffle", is_flag=True, help="Put the documents in a random order.")
@click.option(
    "--weight",
    "weights",
    type=options.SHARE,
    metavar="W",
    multiple=True,
    help="A source's share of the tokens: one for each of PATHS.",
)
@click.option(
    "--total-tokens",
    type=options.QUANTITY,
    help="The size of the mixture.  [default: what the sources have together]",
)
@click.option(
    "--id-width",
    type=click.Choice([16, 32]),
    help="The bits of an id.  [default: what the vocabulary needs]",
)
@click.option(
    "--validation",
    type=options.SHARE,
    default=0.0,
    help="Set this share of the documents aside, as in 0.001.",
)
@options.seed("For --validation, --shuffle and --weight.")
@click.option("--skip-bad", is_flag=True, help="List bad records in skipped.jsonl, and go on.")
@click.option("--verify", is_flag=True, help="Check a folder of shards against its manifest.")
@inputs.reading
@options.threads
@options.ray
@options.force
@options.as_json
def pack(
    paths: tuple[str, ...],
    name: str,
    pattern: str | None,
    output: str | None,
    format: Format | None,
    weights: tuple[float, ...],
    verify: bool,
    threads: int | None,
    ray: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Tokenize a corpus into the shards that trainers read.

    PATHS are files, folders or fsspec URLs. Each record's field `text` is a document, and so is
    each plain text file. If a run is stopped, the same command resumes it.

    \b
    Examples:
      bytefold pack corpus/ -t gpt2 --format llmc --validation 0.001 -o shards/
      bytefold pack chats.jsonl -t model/ --chat --seq-len 4096 --format parquet -o sft/
      bytefold pack --verify shards/
    """
    if verify:
        _verify([*paths, *filter(None, [output])], threads, ray, as_json)
        return
    if not paths or output is None or format is None:
        needed = {"PATHS": paths, "--format": format, "--output": output}
        missing = " and ".join(name for name, value in needed.items() if not value)
        hint = (
            " Put --ray after PATHS, or it takes one as its address." if ray and not paths else ""
        )
        raise click.UsageError(f"Give {missing}.{hint}")
    shards = bytefold.pack(
        paths,
        bytefold.load(name, pattern=pattern),
        output,
        format=format,
        weights=weights or None,
        threads=threads,
        ray=ray,
        progress=terminal.wants_bars(),
        **choices,
    )
    summary, notes = shards.summary, list(map(terminal.with_flags, shards.notes))
    terminal.note(*notes)
    terminal.note_loss(summary["unknown_tokens"], summary["dropped_bytes"])
    _print(output, summary, as_json, "", notes=notes)


def _verify(folders: list[str], threads: int | None, ray: str | None, as_json: bool) -> None:
    options.refuse(options.given().keys() - _FOR_VERIFY, "does not go with --verify")
    if len(folders) != 1:
        raise click.UsageError("Give --verify one folder of shards.")
    shards = bytefold.Shards(folders[0])
    faults = shards.verify(threads=threads, ray=ray, progress=terminal.wants_bars())
    for fault in faults:
        terminal.tell(f"Error: {fault}")
    if as_json or not faults:
        _print(folders[0], shards.summary, as_json, ", all intact", faults=faults)
    if faults:
        raise click.exceptions.Exit(1)


def _print(
    output: str, data: dict[str, Any], as_json: bool, verdict: str, **lists: list[str]
) -> None:
    if as_json:
        terminal.print_json({"output": output, **data, **lists})
        return
    print(f"{escape_controls(output)}: {data['format']}, {data['dtype']}{verdict}")
    for split, counts in data["splits"].items():
        print(f"{split}: {', '.join(_amount(name, counts) for name in counts)}")
    for source in data["sources"]:
        amounts = f"{plural(source['tokens'], 'token')}, {source['epochs']:.3g} epochs"
        print(f"from {escape_controls(source['path'])}: {amounts}")
    if data["end_token"] is not None:
        print(f"end token: {escape_controls(data['end_token'])}")


def _amount(name: str, counts: dict[str, int]) -> str:
    if name not in ("padding", "assistant_tokens"):
        return plural(counts[name], name[:-1])
    what = "of padding" if name == "padding" else "of the assistant's"
    return f"{plural(counts[name], 'token')} {what} ({counts[name] / max(counts['tokens'], 1):.1%})"
