"""Models whose tokenizers are not published. Only their vendors can count for them."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

#: A name that ends in one of these is a mistyped path, and not a model's.
FILE_ENDINGS = (".json", ".model", ".tiktoken", ".txt", ".bpe")
# Routers and clouds put their own words before a name, which then looks like a Hub id.
_NAMES = {
    "Anthropic": r"(?:anthropic[/:]|(?:[\w-]+\.)?anthropic\.)?(claude(?:[-\d][\w.@:-]*)?)",
    "Google": r"(?:(?:google|gemini|models)[/:])?(gemini(?:[-\d][\w.@:-]*)?)",
}


class ClosedModel(NamedTuple):
    vendor: str
    #: As the vendor's own API spells it.
    name: str

    def lack(self) -> str:
        # Google's SDK counts for some of Gemini's models with Gemma's tokenizer, which is open.
        if self.vendor == "Google":
            return f"bytefold has no tokenizer for {self.name}"
        return f"{self.vendor} does not publish the tokenizer of {self.name}"

    def refusal(self) -> str:
        gemma = " Google's SDK counts for some models with Gemma's tokenizer; you can name that."
        return (
            f"{self.lack()}, and another model's "
            "would give wrong counts. To count, add --vendor (in Python, vendor=True), which "
            f"sends the text to {self.vendor}'s counting API."
            + (gemma if self.vendor == "Google" else " Ids cannot be had.")
        )


def find(source: object) -> ClosedModel | None:
    """A file or a folder with such a name is the user's own tokenizer."""
    if not isinstance(source, str) or source.endswith(FILE_ENDINGS) or os.path.lexists(source):
        return None
    return named(source)


def named(name: str) -> ClosedModel | None:
    for vendor, pattern in _NAMES.items():
        if found := re.fullmatch(pattern, name.lower(), re.ASCII):
            spelled = _as_at_anthropic(found[1]) if vendor == "Anthropic" else found[1]
            return ClosedModel(vendor, spelled)
    return None


def _as_at_anthropic(name: str) -> str:
    """Bedrock adds -v1:0, Vertex has @ before the date, and OpenRouter writes 4.5 for 4-5."""
    return re.sub(r"[@.]", "-", re.sub(r"-v\d+(:\d+)?(?=@|$)", "", name))
