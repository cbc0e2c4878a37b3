"""Learns merges on top of any BPE tokenizer. Training from nothing starts from an alphabet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bytefold import _core
from bytefold._util.progress import Watcher, track
from bytefold.engine.compiler import compile_spec
from bytefold.engine.spec import Bpe, ScoredBpe, Spec
from bytefold.training.recipe import Recipe
from bytefold.training.word_counts import Counted

_MERGES_PER_REPORT = 1000


Pair = tuple[int, int]


class Rules(NamedTuple):
    #: By id; `None` for one that takes part in no merge. New tokens follow these.
    tokens: list[bytes | None]
    #: No merge may spell one of these, or a token that was made before.
    taken: list[bytes]
    min_count: int
    #: The most bytes that a token may have, or the most characters.
    longest: int
    in_characters: bool
    #: What a token starts with if it continues a piece. It counts for no length.
    prefix: bytes = b""


def next_id(spec: Spec) -> int:
    return 1 + max([*spec.tokens, *(token.id for token in spec.added_tokens)])


def rules_for(spec: Spec, recipe: Recipe, unit: int = 1) -> Rules:
    """Tokens that stand in for unknown text never merge."""
    stand_ins = {getattr(spec.model, "unknown", None), *spec.byte_tokens.values()}
    own = {id: token for token, id in spec.matchable.items() if id not in stand_ins}
    specials = [*recipe.specials, *(token.text for token in spec.added_tokens)]
    return Rules(
        list(map(own.get, range(next_id(spec)))),
        [*spec.tokens.values(), *map(str.encode, specials)],
        recipe.min_count * unit,
        recipe.longest,
        in_characters=not spec.byte_level,
        prefix=_prefix(spec),
    )


def learn(
    spec: Spec, recipe: Recipe, counted: Counted, most: int | None, progress: Watcher = False
) -> list[Pair]:
    """The next `most` merges, or as many as there are."""
    return learn_in(spec, recipe, [counted], [], most, progress)


def learn_in(
    spec: Spec,
    recipe: Recipe,
    corpora: Sequence[Counted],
    parallel: Sequence[Counted],
    most: int | None,
    progress: Watcher = False,
) -> list[Pair]:
    """Each merge is chosen in the corpus whose text in `parallel` then has the most tokens."""
    trainer = _core.BpeTrainer(
        [each.counts for each in corpora],
        [each.counts for each in parallel],
        compile_spec(spec).encoder,
        rules_for(spec, recipe, corpora[0].unit),
    )
    room = _core.MAX_ID - next_id(spec) - len(recipe.specials)
    wanted = room if most is None else min(most, room)
    merges: list[Pair] = []
    with track(progress, "Merging", "merges", most) as advance:
        while more := trainer.learn(min(wanted - len(merges), _MERGES_PER_REPORT)):
            merges += more
            advance(len(more))
    return merges


def with_tokens(spec: Spec, new: list[bytes]) -> Spec:
    """The new tokens have the next ids, and the lowest scores."""
    first, model = next_id(spec), spec.model
    if isinstance(model, ScoredBpe):
        lowest, padded = min(model.scores), model.scores + [0.0] * (first - len(model.scores))
        falling = [lowest - max(1.0, abs(lowest) / 2**20) * n for n in range(1, len(new) + 1)]
        model = replace(model, scores=padded + falling)
    return replace(spec, tokens=spec.tokens | dict(enumerate(new, first)), model=model)


def with_merges(spec: Spec, merges: list[Pair]) -> Spec:
    first, tokens, prefix = next_id(spec), dict(spec.tokens), _prefix(spec)
    for id, (left, right) in enumerate(merges, first):
        tokens[id] = tokens[left] + tokens[right].removeprefix(prefix)
    spec = with_tokens(spec, [tokens[first + number] for number in range(len(merges))])
    if not isinstance(spec.model, Bpe):
        return spec
    listed = [[*pair, id] for id, pair in enumerate(merges, first)]
    return replace(spec, model=replace(spec.model, merges=spec.model.merges + listed))


def _prefix(spec: Spec) -> bytes:
    return spec.model.prefix.encode() if isinstance(spec.model, Bpe) else b""


def why_no_more(recipe: Recipe) -> str:
    limit = recipe.max_token_length
    short = f" that makes a token of length {limit} or less" if limit else ""
    if recipe.min_count == 1:
        return f"no pair{short} is left in the corpus; give it more text"
    often = "twice" if recipe.min_count == 2 else f"{recipe.min_count:,} times"
    return f"no pair{short} occurs {often}; give it more text, or lower the minimum count"
