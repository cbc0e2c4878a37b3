from itertools import cycle
from pathlib import Path

import click

from bytefold.cli import inputs, options, reporting, terminal
from bytefold.measure.counters import LocalCounter
from bytefold.results import Token
from bytefold.tokenizer import AllowedSpecial, Tokenizer

# Pale backgrounds under black text read well on dark terminals and on light ones.
_BACKGROUNDS = (153, 223, 157, 218, 183, 229)


@click.command()
@options.tokenizer
@inputs.text()
@options.allowed_special
@options.add_special_tokens
@reporting.plain_html
@options.as_json
def show(
    text: str,
    tokenizer: Tokenizer,
    allowed_special: AllowedSpecial,
    add_special_tokens: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    """Show how TEXT, a file or standard input splits into tokens.

    \b
    · is a space, → a tab and ↵ a line end.
    \\u{200b} is an invisible character, and \\xe2 a byte that is part of a character.

    \b
    Example:
      bytefold show "How many r's in strawberry?"
    """
    tokens = tokenizer.tokens(text, allowed_special, add_special_tokens)
    spelled = [tokenizer._surfaces.spelling(t.id).encode(errors="surrogateescape") for t in tokens]
    [counted] = LocalCounter(tokenizer, allowed_special).count([text])
    losses = {"unknown_tokens": counted.unknown_tokens, "dropped_bytes": counted.dropped_bytes}
    if html:
        from bytefold.reports.tokens import overview

        reporting.write_tokens(html, "Tokens", overview(tokenizer, tokens))
    if as_json:
        rows = [
            token._asdict() | terminal.token_as_data(spelling) | {"bytes": token.bytes.hex()}
            for token, spelling in zip(tokens, spelled, strict=True)
        ]
        terminal.print_json({"tokenizer": tokenizer.name, "tokens": rows} | losses)
    elif not html:
        _print(tokens, list(map(terminal.visible, spelled)))
        sizes = {"token": len(tokens), "character": len(text), "byte": len(text.encode())}
        summary = ", ".join(terminal.plural(size, noun) for noun, size in sizes.items())
        print(f"{summary} ({terminal.harmless(tokenizer.name)})")
    terminal.note_loss(counted.unknown_tokens, counted.dropped_bytes)


def _print(tokens: list[Token], pieces: list[str]) -> None:
    if not tokens:
        return
    if colour := terminal.wants_colour():
        pieces = [click.style(p, fg=16, bg=bg) for p, bg in zip(pieces, cycle(_BACKGROUNDS))]
    rows = list(zip(tokens, pieces, strict=True))
    lines = (piece + "\n" * token.bytes.endswith(b"\n") for token, piece in rows)
    click.echo(("" if colour else "|").join(lines).removesuffix("\n") + "\n", color=colour)
    table = [(str(token.id), _hex(token.bytes), piece) for token, piece in rows]
    terminal.print_table([("id", "bytes", "token"), *table], right=[0])
    print()


def _hex(content: bytes, most: int = 16) -> str:
    return content[:most].hex(" ") + " …" * (len(content) > most)
