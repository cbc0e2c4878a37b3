"""Gives a model a row for each new token, in a new folder."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Literal

from bytefold._util.arguments import check_seed
from bytefold.errors import InputError
from bytefold.registry.loading import Loadable, loaded
from bytefold.tokenizer import Tokenizer
from bytefold.training.checkpoints import configs
from bytefold.training.checkpoints.rewriting import Model, Rewrite, refuse_taken
from bytefold.training.checkpoints.vocabularies import Vocabulary


@dataclass(frozen=True)
class Growth:
    """What `grow_checkpoint` did."""

    #: The tensors that have a row for each token, the input embedding first.
    tensors: list[str]
    rows_before: int
    rows_after: int
    #: Rows that were there as padding, and that new tokens took.
    spare_rows_used: int
    #: Files and folders that were not copied, since they could contradict the new ones.
    left_out: list[str]


def grow_checkpoint(
    checkpoint: str | os.PathLike[str],
    old: Loadable,
    new: Loadable,
    output: str | os.PathLike[str],
    *,
    rows: Literal["mean", "random"] = "mean",
    seed: int = 0,
) -> Growth:
    """Writes the model to the new folder `output`, with the tokenizer `new` in place of `old`.

    `checkpoint` is a folder, a .safetensors file or a Hub id. Each new token gets a row in the
    input embedding, the output head and its bias: the `mean` of the rows of its pieces in `old`,
    or a `random` one from `seed`. Every other value stays as it is, bit for bit.

    `output` appears whole or not at all. It must not exist, or be an empty folder.
    """
    if rows not in ("mean", "random"):
        raise InputError(f'rows is {rows!r}; pass "mean" or "random"')
    seed = check_seed(seed)
    refuse_taken(output)
    rewrite = plan(checkpoint, loaded(old), loaded(new))
    rewrite.write(output, seed if rows == "random" else None)
    before, after = rewrite.model.rows, len(rewrite.sources)
    spare = rewrite.sources[:before].count(None)
    return Growth(rewrite.model.tensor_names, before, after, spare, rewrite.left_out)


def plan(checkpoint: str | os.PathLike[str], old: Tokenizer, new: Tokenizer) -> Rewrite:
    before, after = Vocabulary(old), Vocabulary(new)
    if change := before.first_change(after):
        raise InputError(
            f"{old.name} and {new.name} disagree: {change}. The model's rows would lose their "
            "meaning. Extend the old tokenizer, which keeps every id, or use transplant."
        )
    model = Model(checkpoint, before)
    spare = {id for id in after.tokens.keys() - before.tokens.keys() if id < model.rows}
    configs.refuse_reserved(model.checkpoint, after, spare)
    sources: list[int | None] = [None if id in spare else id for id in range(model.rows)]
    sources += [None] * (new.vocab_size - model.rows)
    files = configs.tokenizer_files(model.checkpoint, model.own, after)
    return Rewrite(model, sources, after.pieces_in(before), files)
