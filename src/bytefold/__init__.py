"""The tokenizer toolkit: a language model's exact ids, fast.

>>> import bytefold
>>> bytefold.load("gpt-4o").encode("De kat zat op de mat.")
[1923, 9015, 35236, 991, 334, 2450, 13]

The names in `__all__` and the `bytefold.tiktoken` drop-in are the public API. Every other module
is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bytefold import _core
from bytefold.decoders import Decoder
from bytefold.errors import (
    BytefoldError,
    BytefoldWarning,
    DownloadError,
    InputError,
    LoadError,
    SaveError,
    VendorError,
)
from bytefold.loading import load
from bytefold.results import Batch, Chunk, Segmentation, Token
from bytefold.tokenizer import Tokenizer

if TYPE_CHECKING:
    from bytefold.chat.counting import count_chat
    from bytefold.checkpoints.growing import grow_checkpoint
    from bytefold.corpus.api import pack
    from bytefold.corpus.arrow import ArrowEncoder
    from bytefold.corpus.shards import Shards
    from bytefold.documents.choices import Reading
    from bytefold.explaining import explain, explain_training
    from bytefold.measure.budget.checking import check_forecast
    from bytefold.measure.budget.cost import cost
    from bytefold.measure.budget.forecast import forecast
    from bytefold.measure.comparison.compare import compare
    from bytefold.measure.count import count_files
    from bytefold.measure.prompts import check, diff
    from bytefold.training.api import extend, sweep, train

__version__: str = _core.VERSION

__all__ = [
    "ArrowEncoder",
    "Batch",
    "BytefoldError",
    "BytefoldWarning",
    "Chunk",
    "Decoder",
    "DownloadError",
    "InputError",
    "LoadError",
    "Reading",
    "SaveError",
    "Segmentation",
    "Shards",
    "Token",
    "Tokenizer",
    "VendorError",
    "check",
    "check_forecast",
    "compare",
    "cost",
    "count_chat",
    "count_files",
    "diff",
    "explain",
    "explain_training",
    "extend",
    "forecast",
    "grow_checkpoint",
    "load",
    "pack",
    "sweep",
    "train",
]

# These are imported on first use, so that a program which only encodes starts quickly.
_HOMES = {
    "ArrowEncoder": "corpus.arrow",
    "Reading": "documents.choices",
    "Shards": "corpus.shards",
    "check": "measure.prompts",
    "check_forecast": "measure.budget.checking",
    "compare": "measure.comparison.compare",
    "cost": "measure.budget.cost",
    "forecast": "measure.budget.forecast",
    "diff": "measure.prompts",
    "count_chat": "chat.counting",
    "count_files": "measure.count",
    "explain": "explaining",
    "explain_training": "explaining",
    "extend": "training.api",
    "grow_checkpoint": "checkpoints.growing",
    "pack": "corpus.api",
    "sweep": "training.api",
    "train": "training.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bytefold' has no attribute {name!r}")
        return getattr(import_module(f"bytefold.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
