"""Arrow strings to Arrow lists of ids, for Ray Data and Hugging Face datasets."""

from __future__ import annotations

from typing import Any

import numpy as np

from bytefold._util.arguments import check_threads
from bytefold.documents.parquet import records_of
from bytefold.documents.source import quoted
from bytefold.engine.compiled import AllowedSpecial
from bytefold.errors import InputError, missing_extra
from bytefold.packing.inputs import encode
from bytefold.packing.layouts import COLUMN
from bytefold.packing.settings import ids_around
from bytefold.registry.loading import Loadable, loaded
from bytefold.tokenizer import engine_of

_STRINGS = ("string", "large_string", "string_view", "null")


class ArrowEncoder:
    """A batch function. It can be pickled, and takes its tokenizer along.

    Given a table, it returns that table with a column `input_ids`, made from the column `field`.
    Given an array of strings, it returns an array of lists. A null stays null.

    >>> import pyarrow as pa
    >>> ArrowEncoder(gpt2, end_token="auto")(pa.table({"text": ["hello world"]})).to_pylist()
    [{'text': 'hello world', 'input_ids': [31373, 995, 50256]}]

    `end_token` is as for `pack`. `threads` is 1, since the caller runs a batch on each core.
    """

    def __init__(
        self,
        tokenizer: Loadable,
        *,
        field: str = "text",
        end_token: str | int | None = None,
        allowed_special: AllowedSpecial = (),
        add_special_tokens: bool = False,
        threads: int | None = 1,
    ) -> None:
        self._tokenizer = loaded(tokenizer)
        self._field, self._threads = field, check_threads(threads)
        allowed = (
            allowed_special if isinstance(allowed_special, str) else frozenset(allowed_special)
        )
        # Sorted, since datasets finds its cached results by a hash of the pickle.
        self._allowed = sorted(engine_of(self._tokenizer).check_allowed(allowed))
        self._around = ids_around(self._tokenizer, end_token, add_special_tokens)

    def __call__(self, batch: Any) -> Any:
        try:
            import pyarrow as pa
        except ImportError:
            raise missing_extra("parquet") from None
        if isinstance(batch, pa.Array | pa.ChunkedArray):
            return self._encode(pa, batch)
        if not isinstance(batch, pa.Table | pa.RecordBatch):
            raise InputError(
                f"a batch must be Arrow's, not {type(batch).__name__}; in Ray Data, pass "
                'batch_format="pyarrow", and in datasets, first call with_format("arrow")'
            )
        names = batch.schema.names
        if self._field not in names:
            raise InputError(f"no field {self._field!r}; it has {quoted(names)}")
        columns = dict(zip(names, batch.columns, strict=True))
        columns[COLUMN] = self._encode(pa, batch[self._field])
        return type(batch).from_pydict(columns)

    def _encode(self, pa: Any, strings: Any) -> Any:
        kind = strings.type.value_type if pa.types.is_dictionary(strings.type) else strings.type
        if str(kind) not in _STRINGS:
            raise InputError(f"the texts must be strings, not {strings.type}")
        if isinstance(strings, pa.ChunkedArray):
            chunks = [self._encode(pa, chunk) for chunk in strings.chunks]
            return pa.chunked_array(chunks, pa.large_list(pa.uint32()))
        engine = engine_of(self._tokenizer)
        matcher = engine.new_matcher(self._allowed, *self._around)
        strings = strings.cast("large_string")
        present = strings.drop_null() if strings.null_count else strings
        try:
            batch, _ = encode(records_of(present), engine, matcher, self._threads)
        except ValueError as error:
            raise InputError(str(error)) from None
        offsets = batch.offsets
        if not strings.null_count:
            return pa.LargeListArray.from_arrays(offsets, batch.ids)
        # Parquet refuses a null that has ids behind it.
        texts_before = np.insert(np.cumsum(strings.is_valid().to_numpy(zero_copy_only=False)), 0, 0)
        return pa.LargeListArray.from_arrays(
            offsets[texts_before], batch.ids, mask=strings.is_null()
        )
