"""From the tokens of texts to a model's rows: cut them, add the template's tokens, and pad."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from bytefold.engine.layout import Layout


class Token(NamedTuple):
    id: int
    word: int = -1
    start: int = 0
    end: int = 0
    #: How many spaces at its ends are to be left out of its offsets.
    leading: int = 0
    trailing: int = 0


Text = Sequence[Token]
#: Its number among those of its text, and its tokens.
Window = tuple[int, Text]
#: One token's values, by column.
Cell = dict[str, object]


def arrays(layout: Layout, samples: Sequence[Sequence[Text]]) -> dict[str, list[object]]:
    """A sample is one text, or a pair. It raises ValueError if one does not fit."""
    rows = [
        (number, list(_cells(layout, windows)))
        for number, sample in enumerate(samples)
        for windows in _cut(layout, dict(zip("AB", sample, strict=False)))
    ]
    width = max((len(row) for _, row in rows), default=0)
    if layout.padding == "max_length":
        width = max(width, layout.max_length or 0)
    width += -width % layout.pad_to_multiple_of
    padded = [_padded(layout, row, width) if layout.padding else row for _, row in rows]
    by_row: dict[str, list[object]] = {
        "overflow_to_sample_mapping": [number for number, _ in rows],
        "length": [len(row) for _, row in rows],
    }
    return {
        name: by_row[name] if name in by_row else [[cell[name] for cell in row] for row in padded]
        for name in layout.columns
    }


def _cut(layout: Layout, texts: dict[str, Text]) -> list[dict[str, Window]]:
    """Each window of one text goes with each of the other, in the order of tokenizers."""
    kept = _kept(layout, {name: len(text) for name, text in texts.items()})
    names = [part for part, _ in layout.template if isinstance(part, str)]
    each = [list(enumerate(_windows(layout, texts[name], kept[name]))) for name in names]
    rows = [dict(zip(names, row, strict=True)) for row in product(*each)]
    with_the_first = len(rows) // len(each[0])
    return rows[:1] + rows[with_the_first:] + rows[1:with_the_first]


def _kept(layout: Layout, lengths: dict[str, int]) -> dict[str, int]:
    """Takes off a token at a time. The text that was longer, or else the second, loses last."""
    kept, added = dict(lengths), len(layout.template) - len(lengths)
    while layout.max_length is not None and sum(kept.values()) + added > layout.max_length:
        if layout.truncation == "longest_first":
            name = max(kept, key=lambda name: (kept[name], -lengths[name]))
        else:
            name = "A" if layout.truncation == "only_first" else "B"
            if not layout.truncation or kept[name] <= 1:
                raise ValueError("the text is too long")
        kept[name] -= 1
    return kept


def _windows(layout: Layout, text: Text, size: int) -> list[Text]:
    direction = -1 if layout.truncation_side == "left" else 1
    rest = text[::direction]
    windows = [rest[:size]]
    while layout.overflow and len(rest) > size:
        if size <= layout.stride:
            raise ValueError("the windows would not move on")
        rest = rest[size - layout.stride :]
        windows.append(rest[:size])
    return [window[::direction] for window in windows]


def _cells(layout: Layout, windows: dict[str, Window]) -> Iterator[Cell]:
    for part, type_id in layout.template:
        if isinstance(part, int):
            yield _cell(Token(part), type_id)
        else:
            (number, tokens), sequence = windows[part], "AB".index(part)
            own_type = sequence if layout.retypes_windows and number else type_id
            for at, token in enumerate(tokens):
                yield _cell(_trimmed(layout, token, at == 0), own_type, sequence)


def _trimmed(layout: Layout, token: Token, is_first: bool) -> Token:
    spares_one = layout.trim_offsets == "inner" and (is_first or token.start == 0)
    leading = 0 if spares_one and token.leading == 1 else token.leading
    start = min(token.start + leading, token.end)
    end = max(token.end - token.trailing, start) if token.end >= token.trailing else token.end
    return token._replace(start=start, end=end)


def _cell(token: Token, type_id: int, sequence: int = -1) -> Cell:
    return {
        "input_ids": token.id,
        "token_type_ids": type_id,
        "attention_mask": 1,
        "special_tokens_mask": int(sequence < 0),
        "sequence_ids": sequence,
        "word_ids": token.word,
        "offset_mapping": [token.start, token.end],
    }


def _padded(layout: Layout, row: list[Cell], width: int) -> list[Cell]:
    if len(row) == width:
        return row
    if layout.pad_id is None:
        raise ValueError("there is no pad token")
    pad = _cell(Token(layout.pad_id), layout.pad_type_id) | {"attention_mask": 0}
    padding = [pad] * (width - len(row))
    return padding + row if layout.padding_side == "left" else row + padding
