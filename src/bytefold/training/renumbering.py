"""Gives a tokenizer's tokens other ids, and leaves out those that get none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from bytefold.engine.spec import Bpe, Model, RankedBpe, ScoredBpe, Spec, Unigram
from bytefold.engine.stages import Template


def renumbered(spec: Spec, ids: Mapping[int, int]) -> Spec:
    """`ids` has the new id of each old one that stays. Ordinary tokens must keep their order."""

    def template(parts: Template) -> Template:
        return tuple((ids[part] if isinstance(part, int) else part, type) for part, type in parts)

    added = (token._replace(id=ids[token.id]) for token in spec.added_tokens)
    around = spec.post_processor
    return replace(
        spec,
        tokens=dict(sorted((ids[id], token) for id, token in spec.tokens.items() if id in ids)),
        model=_model(spec.model, ids),
        added_tokens=tuple(added),
        post_processor=around._replace(single=template(around.single), pair=template(around.pair)),
        hidden=tuple(ids[id] for id in spec.hidden if id in ids),
    )


def _model(model: Model, ids: Mapping[int, int]) -> Model:
    if isinstance(model, RankedBpe):
        return model
    if model.unknown is not None:
        model = replace(model, unknown=ids[model.unknown])
    if isinstance(model, Bpe):
        kept = (merge for merge in model.merges if all(id in ids for id in merge))
        return replace(model, merges=[[ids[id] for id in merge] for merge in kept])
    if isinstance(model, ScoredBpe | Unigram):
        scores = {ids[id]: score for id, score in enumerate(model.scores) if id in ids}
        return replace(model, scores=[scores.get(id, 0.0) for id in range(max(scores) + 1)])
    return model
