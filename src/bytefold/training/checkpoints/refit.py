"""Gives a model a tokenizer whose ids are not its own: a pruned one, or any other."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bytefold.errors import InputError, warn
from bytefold.formats.folder import TOKENIZER_CONFIG, TOKENIZER_JSON
from bytefold.formats.saving import tokenizer_config
from bytefold.formats.tokenizer_json import writer
from bytefold.registry.loading import Loadable, load, loaded
from bytefold.training.checkpoints import configs
from bytefold.training.checkpoints.remapping import Remapping
from bytefold.training.checkpoints.rewriting import Model, Rewrite, refuse_taken
from bytefold.training.checkpoints.vocabularies import Vocabulary, source_of

if TYPE_CHECKING:
    from bytefold.training.prune import Pruning

#: These speak of the old tokenizer's special tokens.
_OF_THE_OLD = ["special_tokens_map.json", "chat_template.*", "additional_chat_templates/"]


@dataclass(frozen=True)
class Refit:
    """What `prune_checkpoint` or `transplant` did."""

    #: The tensors that have a row for each token, the input embedding first.
    tensors: list[str]
    rows_before: int
    rows_after: int
    #: Those that are an old token's row, bit for bit.
    rows_kept: int
    #: Files and folders that were not copied, since they could contradict the new ones.
    left_out: list[str]
    notes: list[str]


def prune_checkpoint(
    checkpoint: str | os.PathLike[str],
    old: Loadable,
    pruning: Pruning,
    output: str | os.PathLike[str],
) -> Refit:
    """Writes the model to the new folder `output`, with only the rows of the tokens that stayed.

    `pruning` is what `prune` made of `old`, the model's own tokenizer. `checkpoint` and `output`
    are as in `grow_checkpoint`.
    """
    refuse_taken(output)
    before, after, ids = Vocabulary(loaded(old)), Vocabulary(pruning.tokenizer), pruning.ids
    if any(before.tokens.get(was) != after.tokens[now] for was, now in ids.items()):
        raise InputError(f"this is no pruning of {before.tokenizer.name}; prune that tokenizer")
    model = Model(checkpoint, before)
    sources = [id if id < model.rows else None for id in sorted(ids)]
    files = configs.tokenizer_files(model.checkpoint, model.own, after, ids)
    remapping = Remapping(before, after, ids)
    return _write(Rewrite(model, sources, after.spelled_in(before), files, remapping), output, [])


def transplant(
    checkpoint: str | os.PathLike[str],
    new: Loadable,
    output: str | os.PathLike[str],
    *,
    old: Loadable | None = None,
) -> Refit:
    """Writes the model to the new folder `output`, with the tokenizer `new` in place of its own.

    A token that both have keeps its rows, and so does a special token with the same role. Any
    other starts from the mean of the rows of its pieces. The model must then be trained.

    `old` is for a model that comes without its tokenizer. `checkpoint` and `output` are as in
    `grow_checkpoint`.
    """
    refuse_taken(output)
    before = Vocabulary(
        load(source_of(os.fspath(checkpoint), "old")) if old is None else loaded(old)
    )
    model, after = Model(checkpoint, before), Vocabulary(loaded(new))
    shared = {now: was for now, was in after.shared_with(before).items() if was < model.rows}
    sources = list(map(shared.get, range(after.tokenizer.vocab_size)))
    remapping = Remapping(before, after, {was: now for now, was in reversed(shared.items())})
    # The longest input is the model's to say, and all else the tokenizer's.
    spec, limit = after.spec, before.spec.config.get("model_max_length")
    spec = replace(spec, config=spec.config | {"model_max_length": limit}) if limit else spec
    files = {
        TOKENIZER_JSON: writer.write(spec),
        TOKENIZER_CONFIG: configs.to_file(tokenizer_config(spec)),
    }
    rewrite = Rewrite(model, sources, after.spelled_in(before), files, remapping, _OF_THE_OLD)
    notes = [
        "The model needs training before it is used. It has never seen text split this way, and "
        f"{sources.count(None):,} of its {len(sources):,} rows are estimates."
    ]
    if len(spec.post_processor.single) < len(before.spec.post_processor.single):
        notes.append(
            "The model had special tokens around each text that the new tokenizer does not add. "
            "Train that one with a `template=`."
        )
    if "chat_templates" in before.spec.config and "chat_templates" not in spec.config:
        notes.append("The model's chat template is left out, and the new tokenizer has none.")
    refit = _write(rewrite, output, notes)
    warn(notes)
    return refit


def _write(rewrite: Rewrite, output: str | os.PathLike[str], notes: list[str]) -> Refit:
    rewrite.write(output)
    model, rows = rewrite.model, len(rewrite.sources)
    kept = rows - rewrite.sources.count(None)
    return Refit(model.tensor_names, model.rows, rows, kept, rewrite.left_out, notes)
