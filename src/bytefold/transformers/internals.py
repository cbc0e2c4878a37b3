"""Tells whether transformers is built as the hooks expect."""

from __future__ import annotations

import ast
import hashlib
import inspect
import textwrap
from functools import cache
from importlib import import_module
from typing import Any

from bytefold.errors import missing_extra

#: By fingerprint, the releases of transformers that were tested. A later one with the same
#: fingerprint needs no entry. Before adding one, compare its methods with `calls` and `hooks`.
KNOWN = {
    "29401553a956": "4.57",
    "00d012ab5acb": "5.0 to 5.16",
    "112c657afc8c": "5.17 to 5.22",
    "396e181608dc": "5.23 to 5.27",
}
_METHODS = (
    *("__call__", "encode", "_get_padding_truncation_strategies", "decode"),
    *("_encode_plus", "_batch_encode_plus", "_convert_encoding"),
)
_ENGINES = ("0.22.", "0.23.")


def transformers() -> Any:
    try:
        return import_module("transformers")
    except ModuleNotFoundError as error:
        raise (missing_extra("transformers") if error.name == "transformers" else error) from None


def problem() -> str | None:
    """Why these versions are left as they are, if they are."""
    versions = transformers().__version__, import_module("tokenizers").__version__
    is_near = versions[0].startswith(("4.", "5.")) and versions[1].startswith(_ENGINES)
    if is_near and fingerprint() in KNOWN:
        return None
    return (
        f"bytefold does not know the internals of transformers {versions[0]} with tokenizers "
        f"{versions[1]}, or another library has patched them. It knows transformers "
        f"{', '.join(KNOWN.values())}; install one of those, or upgrade bytefold"
    )


def engine_problem(tokenizer: Any) -> str | None:
    if not isinstance(tokenizer, transformers().PreTrainedTokenizerFast):
        return "it is not built on the tokenizers library"
    if type(tokenizer._tokenizer) is not import_module("tokenizers").Tokenizer:
        return "another library has replaced its engine"
    return None


@cache
def fingerprint() -> str | None:
    """Of the code whose work the hooks take over. Comments, annotations and layout do not count."""
    try:
        fast, batch = transformers().PreTrainedTokenizerFast, transformers().BatchEncoding
        methods = [getattr(fast, name) for name in _METHODS if hasattr(fast, name)]
        words = [word for method in [*methods, batch.__init__] for word in _words(method)]
    except (AttributeError, ImportError, OSError, SyntaxError, TypeError):
        return None
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12]


def _words(function: Any) -> list[object]:
    """The same on every version of Python."""
    tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    body = tree.body[1:] if ast.get_docstring(tree) else tree.body
    nodes = (node for part in [*tree.args.defaults, *body] for node in ast.walk(part))
    return [argument.arg for argument in tree.args.args] + [
        [type(node).__name__, *(v for _, v in ast.iter_fields(node) if isinstance(v, str | int))]
        for node in nodes
    ]
