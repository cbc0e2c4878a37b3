"""What counting a request gives."""

from __future__ import annotations

from typing import Literal, NamedTuple


class ChatCount(NamedTuple):
    """The input tokens of one request."""

    tokens: int
    #: What counted: the model, or the tokenizer that has the template.
    tokenizer: str
    method: Literal["overheads", "template", "vendor"]
    #: If not, `notes` or `uncounted` says why.
    exact: bool
    #: What is in the request and not in the count, each with its place.
    uncounted: list[str]
    notes: list[str]
    #: Only a template gives them.
    ids: list[int] | None = None
