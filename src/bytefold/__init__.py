"""The tokenizer toolkit: a language model's exact ids, fast.

>>> import bytefold
>>> bytefold.load("gpt-4o").encode("De kat zat op de mat.")
[1923, 9015, 35236, 991, 334, 2450, 13]

The names in `__all__`, `bytefold.tiktoken` and `bytefold.transformers` are the public API. Every
other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bytefold import _core
from bytefold.engine.decoding import Decoder
from bytefold.errors import (
    BytefoldError,
    BytefoldWarning,
    DownloadError,
    InputError,
    LoadError,
    SaveError,
    VendorError,
)
from bytefold.registry.loading import load
from bytefold.tokenizer import Tokenizer
from bytefold.tokenizer.results import Batch, Chunk, ModelInputs, Segmentation, Token

if TYPE_CHECKING:
    from bytefold._util.progress import Progress
    from bytefold.analysis.describe import describe
    from bytefold.analysis.explain.encoding import explain
    from bytefold.analysis.explain.training import explain_training
    from bytefold.analysis.languages.compare import compare
    from bytefold.analysis.prompts.check import check
    from bytefold.analysis.prompts.diff import diff
    from bytefold.chat.counting import count_chat
    from bytefold.chat.encoding import EncodedChat
    from bytefold.counting.chats import count_chat_files
    from bytefold.counting.chunks import split_files
    from bytefold.counting.files import count_files
    from bytefold.documents.options import Reading
    from bytefold.packing.arrow import ArrowEncoder
    from bytefold.packing.pack import pack
    from bytefold.packing.shards import Shards
    from bytefold.pricing.cost import cost
    from bytefold.pricing.forecast import forecast
    from bytefold.pricing.locks import check_forecast
    from bytefold.registry.fetching import fetch
    from bytefold.training.checkpoints.grow import grow_checkpoint
    from bytefold.training.checkpoints.refit import prune_checkpoint, transplant
    from bytefold.training.extend import extend
    from bytefold.training.prune import prune
    from bytefold.training.sweep import sweep
    from bytefold.training.train import train

__version__: str = _core.VERSION

__all__ = [
    "ArrowEncoder",
    "Batch",
    "BytefoldError",
    "BytefoldWarning",
    "Chunk",
    "Decoder",
    "DownloadError",
    "EncodedChat",
    "InputError",
    "LoadError",
    "ModelInputs",
    "Progress",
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
    "count_chat_files",
    "count_files",
    "describe",
    "diff",
    "explain",
    "explain_training",
    "extend",
    "fetch",
    "forecast",
    "grow_checkpoint",
    "load",
    "pack",
    "prune",
    "prune_checkpoint",
    "split_files",
    "sweep",
    "train",
    "transplant",
]

# These are imported on first use, so that a program which only encodes starts quickly.
_HOMES = {
    "ArrowEncoder": "packing.arrow",
    "EncodedChat": "chat.encoding",
    "Progress": "_util.progress",
    "Reading": "documents.options",
    "Shards": "packing.shards",
    "check": "analysis.prompts.check",
    "check_forecast": "pricing.locks",
    "compare": "analysis.languages.compare",
    "cost": "pricing.cost",
    "count_chat": "chat.counting",
    "count_chat_files": "counting.chats",
    "count_files": "counting.files",
    "describe": "analysis.describe",
    "diff": "analysis.prompts.diff",
    "explain": "analysis.explain.encoding",
    "explain_training": "analysis.explain.training",
    "extend": "training.extend",
    "fetch": "registry.fetching",
    "forecast": "pricing.forecast",
    "grow_checkpoint": "training.checkpoints.grow",
    "prune": "training.prune",
    "prune_checkpoint": "training.checkpoints.refit",
    "transplant": "training.checkpoints.refit",
    "pack": "packing.pack",
    "split_files": "counting.chunks",
    "sweep": "training.sweep",
    "train": "training.train",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bytefold' has no attribute {name!r}")
        return getattr(import_module(f"bytefold.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
