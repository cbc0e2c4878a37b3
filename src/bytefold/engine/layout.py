"""How texts become the rows of a model's arrays."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from bytefold import _core
from bytefold.engine.compiled import Engine
from bytefold.engine.stages import Template

#: They need to know where each token came from, which takes longer than its id.
_TRACED = frozenset({"word_ids", "offset_mapping"})
#: The others have a value for each token, and "offset_mapping" has two.
_BY_ROW = frozenset({"overflow_to_sample_mapping", "length"})


class Layout(NamedTuple):
    #: The texts are pairs if it has a "B".
    template: Template
    #: The arrays to write, by the names that transformers gives them. Rows that are not padded
    #: need "length" among them.
    columns: tuple[str, ...]
    #: Of a row, with the template's tokens.
    max_length: int | None = None
    #: "longest_first", "only_first" or "only_second". Without one, a longer row is an error.
    truncation: str | None = None
    truncation_side: str = "right"
    #: Whether what is cut off goes into further rows, each of which repeats `stride` tokens.
    overflow: bool = False
    stride: int = 0
    #: "longest" or "max_length"
    padding: str | None = "longest"
    padding_side: str = "right"
    pad_to_multiple_of: int = 1
    #: Without one, it is an error if a row needs padding.
    pad_id: int | None = None
    pad_type_id: int = 0
    #: As in tokenizers: after a text's first window, its type id is 0 for "A" and 1 for "B".
    retypes_windows: bool = False
    #: As in `PostProcessor`. Which tokens have spaces depends on whether they are raw bytes.
    trim_offsets: str = ""
    byte_level: bool = False


class Writer:
    """Has the core write a layout's arrays. It never changes, and is worth keeping."""

    def __init__(self, engine: Engine, layout: Layout, refuses_surrogates: bool = False) -> None:
        self._columns = layout.columns
        self._layout = _core.Layout(json.dumps(layout._asdict()), refuses_surrogates)
        self._encoder = engine.encoder if _TRACED.isdisjoint(layout.columns) else engine.aligned

    def arrays(
        self,
        texts: Iterable[str],
        word_counts: Iterable[int] | None,
        matcher: _core.Matcher,
        threads: int | None,
    ) -> dict[str, Any]:
        """By column, for the arguments of `_core.Layout.arrays`. Rows that are not padded come in
        a list."""
        (rows, width), written, ends = self._layout.arrays(
            self._encoder, texts, word_counts, matcher, threads
        )
        values, start = np.asarray(written), 0
        arrays: dict[str, Any] = {}
        for name, end in zip(self._columns, ends, strict=True):
            arrays[name], start = values[start:end], end
            if name not in _BY_ROW:
                tokens = (-1,) if width is None else (rows, width)
                shape = (*tokens, 2) if name == "offset_mapping" else tokens
                arrays[name] = arrays[name].reshape(shape)
        if width is None:
            bounds = list(pairwise(accumulate(arrays["length"].tolist(), initial=0)))
            for name in arrays.keys() - _BY_ROW:
                arrays[name] = [arrays[name][start:end] for start, end in bounds]
        return arrays

    def lists(
        self,
        texts: Iterable[str],
        word_counts: Iterable[int] | None,
        matcher: _core.Matcher,
        threads: int | None,
    ) -> dict[str, Any]:
        """The same as plain lists, with None for -1. The last column must be "length"."""
        columns = self._layout.lists(self._encoder, texts, word_counts, matcher, threads)
        return dict(zip(self._columns, columns))  # noqa: B905
