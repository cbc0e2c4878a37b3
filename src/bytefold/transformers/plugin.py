"""The entry point for vLLM and SGLang. They call it in each of their processes."""

import os

from bytefold.transformers import install


def register() -> None:
    """Installing bytefold must not change a server unasked."""
    if os.environ.get("BYTEFOLD_ACCELERATE", "").strip().lower() in ("1", "true", "yes", "on"):
        install()
