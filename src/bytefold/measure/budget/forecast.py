"""From today's documents to the tokens and the cost of many like them."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass

import numpy as np

from bytefold import errors
from bytefold.arguments import OneOrMorePaths, as_paths, as_seed, whole
from bytefold.documents.choices import Reading, as_reading, without
from bytefold.errors import InputError
from bytefold.measure.budget import future, locks
from bytefold.measure.budget.results import Forecast, Interval, Overflow, RuleOfThumb
from bytefold.measure.budget.sampling import Estimate, Floats, Survey, student
from bytefold.measure.budget.surveying import Progress, Surveyor, failures
from bytefold.measure.budget.terms import Terms
from bytefold.measure.counters import Source
from bytefold.measure.prices import tidy
from bytefold.registry.cache import check_replaceable

_VENDOR_SAMPLE = 100
_SMALL_SAMPLE = 30
_PERCENTILES = (10, 25, 50, 75, 90, 99, 100)


@dataclass
class Plan:
    """The arguments of `forecast` of the same names."""

    paths: list[str]
    reading: Reading
    volume: int | None
    sample: int | None
    seed: int
    margin: float

    def __post_init__(self) -> None:
        if self.volume is not None:
            self.volume = whole("--volume", self.volume, least=1)
        if self.sample is not None:
            self.sample = whole("--sample", self.sample, least=2)
        self.seed = as_seed(self.seed)
        if not isinstance(self.margin, float) or not 0 < self.margin < 1:
            name = "--margin" if isinstance(self.margin, float) else "margin"
            raise InputError(f"{name} must be between 0 and 1, as 0.05 is; not {self.margin!r}")


def forecast(
    paths: OneOrMorePaths,
    *,
    volume: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    margin: float = 0.05,
    model: str | None = None,
    tokenizer: Source | None = None,
    vendor: bool = False,
    input_price: float | None = None,
    cached_price: float | None = None,
    output_price: float | None = None,
    context_window: int | None = None,
    prompt: str = "",
    prompt_tokens: int = 0,
    cache_prompt: bool = False,
    output_tokens: int = 0,
    reading: Reading | None = None,
    lock: str | os.PathLike[str] | None = None,
) -> Forecast:
    """The tokens and the cost of `volume` documents like those in `paths`, with 95% intervals.

    Without `volume`, the totals are those of the documents themselves. Without `sample`, a local
    tokenizer counts every document, and a vendor's API counts 100. There is a cost if there is a
    `model` or a price; the other arguments are as for `cost`. `lock` is a file to write for
    `check_forecast`.
    """
    terms = Terms.among(locals())
    plan = Plan(as_paths(paths), as_reading(reading), volume, sample, seed, margin)
    result = run(terms, plan, lock)
    errors.warn([*failures(result.skipped), *result.notes])
    return result


def run(
    terms: Terms,
    plan: Plan,
    lock: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Forecast:
    if lock is not None:
        check_replaceable(lock, locks.FORMAT.encode(), "a forecast's lock")
    price = terms.price if terms.is_priced else None
    counter = terms.counter
    found = Surveyor(counter, without([] if lock is None else [lock], plan.reading), progress)
    sample = plan.sample or (None if counter.local else _VENDOR_SAMPLE)
    survey = found.survey(plan.paths, sample, plan.seed)
    estimate = Estimate(survey)
    lengths, total = estimate.tokens, estimate.total()
    documents, is_sample = len(lengths), bool((survey.chances < 1).any())

    added = terms.added_tokens
    _, low, high = (each + added * documents for each in total)
    tokens = _project(lengths + added, low, high, plan.volume)
    cost = cost_parts = cost_per_document = None
    if price:
        parts = _charges(terms, lengths)
        low, high = (_charges(terms, _stretched(estimate, end)).sum() for end in total[1:])
        charges = parts.sum(axis=0)
        cost = Interval(*map(tidy, _project(charges, low, high, plan.volume)))
        cost_per_document = Interval(*(tidy(n / documents) for n in (charges.sum(), low, high)))
        sums = map(tidy, parts.mean(axis=1) * (plan.volume or documents))
        cost_parts = dict(zip(("input", "cached", "output"), sums, strict=True))
    overflow = _overflow(terms, found, lengths, plan.volume or documents)
    ranked = np.percentile(lengths, _PERCENTILES, method="inverted_cdf")
    result = Forecast(
        model=terms.model,
        tokenizer=counter.name,
        fingerprint=counter.fingerprint if counter.local or lock is not None else None,
        price=price,
        context_window=terms.window,
        documents=documents,
        counted=len(found.counts),
        seed=plan.seed if is_sample else None,
        volume=plan.volume,
        prompt_tokens=added,
        cached_tokens=terms.cached_tokens,
        output_tokens=terms.output_tokens,
        tokens=Interval(*map(round, tokens)),
        cost=cost,
        cost_parts=cost_parts,
        tokens_per_document=Interval(*(tidy(each / documents) for each in total)),
        cost_per_document=cost_per_document,
        percentiles={str(at): round(n) for at, n in zip(_PERCENTILES, ranked, strict=True)},
        margin=plan.margin,
        sample_needed=estimate.sample_for(plan.margin),
        folder_margin=_folder_margin(lengths) if plan.volume else None,
        over_context_window=overflow,
        rules_of_thumb=_rules_of_thumb(found, survey, total[0] / documents),
        exact=terms.exact,
        skipped=found.skipped,
        notes=[*terms.notes, *found.notes, *_cautions(found, is_sample, overflow, plan)],
    )
    if lock is not None:
        locks.write(lock, terms, plan, result)
    return result


def _project(
    values: Floats, low: float, high: float, volume: int | None
) -> tuple[float, float, float]:
    return future.project(values, low, high, volume) if volume else (values.sum(), low, high)


def _stretched(estimate: Estimate, total: float) -> Floats:
    """The lengths, if the guessed ones were all off by as much as it takes to give this total."""
    lengths, counted = estimate.tokens.copy(), estimate.counted
    guessed = np.delete(np.arange(len(lengths)), counted)
    if len(guessed) and total != lengths.sum():
        shares = lengths[guessed] if lengths[guessed].any() else np.ones(len(guessed))
        lengths[guessed] = shares / shares.sum() * max(total - lengths[counted].sum(), 0)
    return lengths


def _charges(terms: Terms, lengths: Floats) -> Floats:
    """Rows of the dollars for input, cached input and output. Each request is in its own tier."""
    distinct, places = np.unique(lengths + terms.added_tokens, return_inverse=True)
    cached, output = terms.cached_tokens, terms.output_tokens
    charges = [terms.price.charge(tokens, cached, output) for tokens in distinct.tolist()]
    return np.array(charges)[places].T


def _overflow(terms: Terms, found: Surveyor, lengths: Floats, volume: int) -> Overflow | None:
    if terms.window is None:
        return None
    over = np.flatnonzero(lengths + terms.added_tokens + terms.output_tokens > terms.window)
    longest_first = over[np.argsort(-lengths[over], kind="stable")].tolist()
    names = [found.entries[at].name for at in longest_first if at in found.counts]
    return Overflow(names, len(over), tidy(len(over) * volume / len(lengths)))


def _folder_margin(lengths: Floats) -> float | None:
    if len(lengths) < 2 or not lengths.any():
        return None
    error = lengths.std(ddof=1) / math.sqrt(len(lengths))
    return tidy(student(len(lengths) - 1) * error / lengths.mean())


def _rules_of_thumb(found: Surveyor, survey: Survey, mean: float) -> list[RuleOfThumb]:
    stands_for = 1 / survey.chances[list(found.counts)]
    tokens, words, characters = stands_for @ np.array(list(found.counts.values()))
    rules = {"words × 1.3": words * 1.3, "characters / 4": characters / 4} if tokens else {}
    return [
        RuleOfThumb(name, tidy(mean * guess / tokens), tidy(guess / tokens - 1))
        for name, guess in rules.items()
    ]


def _cautions(found: Surveyor, is_sample: bool, overflow: Overflow | None, plan: Plan) -> list[str]:
    notes = []
    unread = {found.entries[at].file.path for at in found.unread}
    if unread:
        notes.append(
            f"{len(found.unread):,} of the documents could not be read. Their tokens are guessed "
            "from their sizes, and the interval is wider for it. Fix them, or use --exclude"
        )
    if any(each.failed and each.path not in unread for each in found.skipped):
        notes.append("some text could not be read and is left out, so the figures may be too low")
    if is_sample and len(found.counts) < _SMALL_SAMPLE:
        notes.append(
            f"with under {_SMALL_SAMPLE} documents counted, the interval can be too narrow"
        )
    if len(found.entries) == 1 and plan.volume:
        notes.append(
            "one document says nothing of how lengths vary. To make each row or record of a "
            "table a document, use --column or --field"
        )
    if overflow and overflow.documents:
        notes.append(
            f"{overflow.documents:,} of the documents would exceed the context window. "
            "They are included as if they fit; split them"
        )
    return notes
