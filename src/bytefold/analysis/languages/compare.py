"""Counts each text with each tokenizer, and sets the counts against each other."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from bytefold._util.arguments import OneOrMorePaths, as_paths, check_optional_int, check_seed
from bytefold._util.progress import Watcher, track
from bytefold.analysis.languages import candidates, flores, measures, texts
from bytefold.analysis.languages.candidates import Candidate, Models, Tokenizers
from bytefold.analysis.languages.measures import Measures
from bytefold.analysis.languages.results import Comparison, Row, Variant
from bytefold.analysis.languages.texts import Size, Text, Typed, spellings
from bytefold.counting.counters import Counter, LocalCounter, count_unframed
from bytefold.documents.listing import Skipped
from bytefold.documents.options import Job, Reading, as_reading
from bytefold.documents.reader import Reader, failures
from bytefold.engine.compiled import Tally
from bytefold.errors import InputError, warn
from bytefold.pricing.terms import counter_for_model
from bytefold.registry.prices import Price, tidy

_DEFAULTS = ("o200k_base", "cl100k_base", "r50k_base")
# With more languages than this, all of the table's tokenizers would be too many rows.
_FEW_LANGUAGES = 4


def compare(
    paths: OneOrMorePaths | None = None,
    *,
    text: Typed | None = None,
    language: str | Iterable[str] | None = None,
    tokenizers: Tokenizers = (),
    models: Models = (),
    pattern: str | None = None,
    vendor: bool = False,
    reference: str | None = None,
    align: bool = True,
    together: bool = False,
    variants: bool = False,
    seed: int = 0,
    input_price: float | None = None,
    output_price: float | None = None,
    context_window: int | None = None,
    answer_limit: int | None = None,
    reading: Reading | None = None,
    progress: Watcher = False,
) -> Comparison:
    """A row for each text under each tokenizer or model.

    >>> found = compare(text={"en": "We came home.", "tr": "Evimize geldik."}, tokenizers="gpt2")
    >>> [(row.text, row.tokens, row.premium) for row in found.rows]
    [('en', 4, 1.0), ('tr', 6, 1.5)]

    Give `paths`, `text`, or a `language` (or "all") to look up in figures from FLORES-200. Several
    texts are translations of the `reference`, which is the first, or English. They must have the
    same lines unless `align` is false. `together` takes all the paths as one text instead.
    `variants` adds each text without diacritics, in upper case, in NFD and with typos.
    """
    plan = Plan(
        paths, text, language, reference, align, together, variants, seed, as_reading(reading)
    )
    window = check_optional_int("context_window", context_window, least=1)
    terms = Terms(tokenizers, models, vendor, pattern, input_price, output_price, window)
    if sum(given is not None for given in (paths, text, language)) != 1:
        raise InputError("give one of these: paths, `text=` or `language=`")
    answer_limit = check_optional_int("answer_limit", answer_limit, least=1)
    found = _count(plan, terms, progress) if language is None else _look_up(language, plan, terms)
    rows = _rows(found, answer_limit)
    losing = dict.fromkeys(row.name for row in rows if row.unknown_tokens or row.dropped_bytes)
    if losing:
        found.notes.append(
            f"some text is lost by {', '.join(losing)}, which makes a count look better than it is"
        )
    notes = list(dict.fromkeys(found.notes))
    warn([*failures(found.skipped), *notes])
    return Comparison(
        rows=rows,
        reference=found.reference,
        gini=_gini(rows),
        answer_limit=answer_limit,
        seed=seed if variants else None,
        prices={c.candidate.name: c.candidate.price for c in found.counts if c.candidate.price},
        credit=None if language is None else flores.credit(),
        skipped=found.skipped,
        notes=notes,
    )


class Plan(NamedTuple):
    """What to count: the arguments of `compare` of the same names."""

    paths: OneOrMorePaths | None
    text: Typed | None
    language: str | Iterable[str] | None
    reference: str | None
    align: bool
    together: bool
    variants: bool
    seed: int
    reading: Reading


class Terms(NamedTuple):
    """What to count with."""

    tokenizers: Tokenizers
    models: Models
    vendor: bool
    pattern: str | None
    input_price: float | None
    output_price: float | None
    context_window: int | None

    def candidates(self, defaults: Iterable[str]) -> list[Candidate]:
        shared = (self.input_price, self.output_price, self.context_window)
        chosen = candidates.gather(self.tokenizers, self.models, *shared)
        return chosen or candidates.gather(defaults, (), *shared)


class _Count(NamedTuple):
    text: str
    language: str | None
    size: Size
    candidate: Candidate
    tokenizer: str
    variant: Variant
    #: One for each document.
    tallies: list[Tally]
    measures: Measures = Measures()


@dataclass
class _Counts:
    counts: list[_Count] = field(default_factory=list)
    reference: str | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _count(plan: Plan, terms: Terms, progress: Watcher) -> _Counts:
    found, seed = _Counts(), check_seed(plan.seed)
    if plan.text is not None:
        given = texts.typed(plan.text)
        counters = _counters(terms, len(given) > 1 or plan.variants, found.notes)
    else:
        paths = as_paths(plan.paths or ())
        has_translations = len(paths) > 1 and not plan.together
        counters = _counters(terms, has_translations or plan.variants, found.notes)
        reader = Reader(plan.reading, Job(is_sent=not all(each.local for _, each in counters)))
        given, found.skipped = texts.read(paths, reader, plan.together)
        found.notes += reader.notes
    if len(given) > 1 and plan.text is None:
        given = list(map(texts.with_plain_line_ends, given))
    reference = _reference(given, plan.reference)
    if len(given) > 1:
        found.reference = reference.name
        for text in given if plan.align else ():
            from bytefold.analysis.languages import aligning  # It needs NumPy.

            aligning.check(reference, text)
    found.notes += [
        f"{text.name} has accents apart from their letters, or other text that is not in NFC. "
        "It is counted as it is, which often takes more tokens"
        for text in given
        if not all(unicodedata.is_normalized("NFC", each) for each in text.strings())
    ]

    with track(progress, "Counting", "texts", len(given)) as advance:
        for text in given:
            original: tuple[Variant, list[str]] = ("original", text.strings())
            size, others = text.size(), spellings(text.strings(), seed) if plan.variants else ()
            for variant, strings in chain([original], others):
                words = measures.words_of(strings if size.has_spaces else ())
                for candidate, counter in counters:
                    tallies = count_unframed(counter, strings)
                    count = _Count(text.name, None, size, candidate, counter.name, variant, tallies)
                    if isinstance(counter, LocalCounter):
                        own = measures.measure(counter.tokenizer, strings, words)
                        count = count._replace(measures=own)
                    found.counts.append(count)
            advance(1)
    order = [(text.name, candidate.name) for text in given for candidate, _ in counters]
    found.counts.sort(key=lambda count: order.index((count.text, count.candidate.name)))
    return found


def _counters(
    terms: Terms, has_many_rows: bool, notes: list[str]
) -> list[tuple[Candidate, Counter]]:
    chosen, counters = terms.candidates(_DEFAULTS[:1] if has_many_rows else _DEFAULTS), []
    # With no rank file among them, a pattern is refused as it is elsewhere.
    with_pattern = [each for each in chosen if candidates.is_rank_file(each.source)] or chosen
    for candidate in chosen:
        pattern = terms.pattern if candidate in with_pattern else None
        found = counter_for_model(candidate.model, candidate.source, terms.vendor, pattern)
        counters.append((candidate, found.counter))
        notes += found.notes
    return counters


def _reference(given: list[Text], name: str | None) -> Text:
    if name is None:
        return given[0]
    # A file may go by the start of its name, as eng_Latn for corpora/eng_Latn.devtest.
    exact = [text for text in given if texts.is_same_path(text.name, name)]
    found = exact or [text for text in given if texts.stem(text.name) == name]
    if len(found) != 1:
        names = ", ".join(text.name for text in given[:8])
        raise InputError(f"`reference=` must name one of the texts ({names}), not {name!r}")
    return found[0]


def _look_up(language: str | Iterable[str], plan: Plan, terms: Terms) -> _Counts:
    if plan.variants:
        raise InputError("`variants=True` needs a text of your own; the table has only figures")
    reference, *others = flores.find(plan.reference or flores.ENGLISH)
    if others:
        codes = " or ".join(each.code for each in [reference, *others][:4])
        raise InputError(f"the reference must be one language in one script, as {codes}")
    names = (
        language if isinstance(language, Iterable) and not isinstance(language, str) else [language]
    )
    asked = {each.code: each for name in names for each in flores.find(name)}
    chosen = terms.candidates(flores.tokenizers()[: 1 if len(asked) > _FEW_LANGUAGES else None])
    columns = [flores.column_for(candidate.source, terms.pattern) for candidate in chosen]
    counts = [
        _Count(
            each.name, each.code, each.size, candidate, column, "original", [each.tallies[column]]
        )
        for each in ({reference.code: reference} | asked).values()
        for candidate, column in zip(chosen, columns, strict=True)
    ]
    return _Counts(counts, reference.name)


def _rows(found: _Counts, answer_limit: int | None) -> list[Row]:
    totals = {
        (count.text, count.candidate.name, count.variant): sum(t.tokens for t in count.tallies)
        for count in found.counts
    }
    _, names, variants = (list(dict.fromkeys(keys)) for keys in zip(*totals, strict=True))

    def row(count: _Count) -> Row:
        text, language, (words, characters, has_spaces), candidate, tokenizer, variant, *_ = count
        tokens, unknown_tokens, dropped_bytes = map(sum, zip(*count.tallies, strict=True))

        def over(text: str | None, name: str, variant: Variant) -> float | None:
            base = text is not None and totals[text, name, variant]
            return tokens / base if base else None

        def fit(units: int, room: int | None) -> int | None:
            return room * units // tokens if room and units and tokens else None

        input_cost, output_cost = (
            _costs(count, candidate.price) if candidate.price else (None, None)
        )
        return Row(
            text=text,
            language=language,
            name=candidate.name,
            tokenizer=tokenizer,
            variant=variant,
            tokens=tokens,
            unknown_tokens=unknown_tokens,
            dropped_bytes=dropped_bytes,
            words=words,
            characters=characters,
            tokens_per_word=tokens / words if has_spaces else None,
            tokens_per_character=tokens / characters,
            premium=over(found.reference, candidate.name, variant),
            vs_first=over(text, names[0], variant) if len(names) > 1 else None,
            vs_original=over(text, candidate.name, "original") if len(variants) > 1 else None,
            input_cost=input_cost,
            output_cost=output_cost,
            context_window=candidate.window,
            words_in_context=fit(words if has_spaces else 0, candidate.window),
            characters_in_context=fit(characters, candidate.window),
            words_in_answer=fit(words if has_spaces else 0, answer_limit),
            characters_in_answer=fit(characters, answer_limit),
            **count.measures._asdict(),
        )

    return list(map(row, found.counts))


def _gini(rows: list[Row]) -> dict[str, float]:
    costs: dict[str, list[int]] = {}
    for row in rows:
        if row.variant == "original":
            costs.setdefault(row.name, []).append(row.tokens)
    return {name: measures.gini(own) for name, own in costs.items() if len(own) > 1}


def _costs(count: _Count, price: Price) -> tuple[float, float | None]:
    """Each document is a request. The table's sentences are short ones, so in the first tier."""
    first, tokens = price.tiers[0], sum(tally.tokens for tally in count.tallies)
    if count.language:
        to_read = tokens * (first.input or 0) / 1e6
    else:
        to_read = math.fsum(price.charge(tally.tokens).input for tally in count.tallies)
    return tidy(to_read), None if first.output is None else tidy(tokens * first.output / 1e6)
