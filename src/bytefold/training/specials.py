"""What makes a learned vocabulary ready for a model: special tokens, their roles, and templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bytefold.engine.spec import Spec, Unigram
from bytefold.engine.stages import AddedToken, Config, PostProcessor, Template
from bytefold.errors import InputError
from bytefold.training.renumbering import renumbered

if TYPE_CHECKING:
    from bytefold.training.recipe import Recipe


def with_specials(spec: Spec, recipe: Recipe) -> Spec:
    ids = dict.fromkeys(recipe.reserved[:1], 0)
    new = [text for text in recipe.specials if text not in ids]
    ids |= {text: id for id, text in enumerate(new, len(spec.tokens))}
    around = _post_processor(recipe, ids)
    config = Config(roles=recipe.all_roles) if recipe.all_roles else Config()
    if recipe.chat_template is not None:
        config["chat_templates"] = {"default": recipe.chat_template}
    if recipe.pair_template and any(type_id for _, type_id in around.pair):
        config["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    added = tuple(AddedToken(*entry) for entry in ids.items())
    spec = replace(spec, added_tokens=added, post_processor=around, config=config)
    return _specials_first(spec) if recipe.specials_first else spec


def _specials_first(spec: Spec) -> Spec:
    if isinstance(model := spec.model, Unigram):  # tokenizer.json lists its tokens without gaps.
        new = {token.id: token.text.encode() for token in spec.added_tokens[1:]}
        scores = model.scores + model.scores[:1] * len(new)
        spec = replace(spec, tokens=spec.tokens | new, model=replace(model, scores=scores))
    order = dict.fromkeys([*(token.id for token in spec.added_tokens), *spec.tokens])
    return renumbered(spec, {old: new for new, old in enumerate(order)})


def _post_processor(recipe: Recipe, ids: Mapping[str, int]) -> PostProcessor:
    single: Template = (("A", 0),) if recipe.bos is None else ((ids[recipe.bos], 0), ("A", 0))
    if recipe.template is not None:
        single = _template(recipe.template, ids, ["A"])
    around = PostProcessor(single)
    pair = PostProcessor.around(around.before, around.after).pair
    if recipe.pair_template is not None:
        pair = _template(recipe.pair_template, ids, ["A", "B"])
    return PostProcessor(single, pair)


def _template(written: str, ids: Mapping[str, int], texts: list[str]) -> Template:
    """In tokenizers' notation: `[CLS] $A [SEP] $B:1 [SEP]:1`."""
    parts: list[tuple[int | str, int]] = []
    for word in written.split():
        typed = None if word in ids else re.fullmatch(r"(.+):([0-9]{1,3})", word)
        name, type_id = (typed[1], int(typed[2])) if typed else (word, 0)
        if name not in ids and name not in ("$A", "$B"):
            raise InputError(
                f"the template has {name!r:.40}, which is neither $A nor a special token. "
                "Put spaces between its parts, and list each token as a special token."
            )
        parts.append((ids.get(name, name[1:]), type_id))
    if [part for part, _ in parts if isinstance(part, str)] != texts:
        wanted = " and then ".join(f"${text}" for text in texts)
        raise InputError(f"the template {written!r:.80} must have {wanted} once, for the text")
    return tuple(parts)
