"""WordPiece's tokens are learned as BPE's are, with a prefix on those that continue a word."""

from __future__ import annotations

from dataclasses import replace

from bytefold.engine.compiler import compile_spec
from bytefold.engine.spec import Spec, WordPiece
from bytefold.training.recipe import INSIDE_A_WORD, Recipe

#: In characters. With BERT's 100, a sentence of Thai or Chinese would often be one unknown token.
LONGEST_WORD = 1000


def alphabet(recipe: Recipe, characters: list[str]) -> list[str]:
    """Each character, and then with the prefix each that the split leaves inside a word."""
    split = compile_spec(replace(recipe.start(), normalizers=())).encoder.pieces
    inner = (character for character in characters if len(split(f"a{character}")) == 1)
    return [*characters, *(INSIDE_A_WORD + character for character in inner)]


def from_bpe(spec: Spec) -> Spec:
    return replace(spec, model=WordPiece(0, INSIDE_A_WORD, LONGEST_WORD))
