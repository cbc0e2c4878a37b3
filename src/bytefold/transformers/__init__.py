"""Runs bytefold's core behind the tokenizers of transformers, with no change in their results.

    import bytefold.transformers
    bytefold.transformers.install()

The tokenizer keeps its class and its own engine, the stock engine. That stays the truth: bytefold
follows its state, and leaves to it every call that it cannot reproduce exactly.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from bytefold.errors import WrongType, warn
from bytefold.transformers import internals

__all__ = ["accelerate", "install", "status", "uninstall"]

T = TypeVar("T")


@dataclass(frozen=True)
class Status:
    """What bytefold does for a tokenizer as it is now."""

    encoding: bool
    offsets: bool
    decoding: bool
    #: Why not, for each of those that it does not do.
    notes: list[str]
    #: How many calls it has left to the stock engine so far, by the reason.
    deferred: dict[str, int]

    def __str__(self) -> str:
        jobs = [job for job in ("encoding", "offsets", "decoding") if getattr(self, job)]
        lines = [f"Accelerated: {', '.join(jobs) or 'nothing'}", *self.notes]
        lines += [f"Left to the stock engine, {n:,}x: {why}" for why, n in self.deferred.items()]
        return "\n".join(lines)


def install() -> None:
    """Accelerates every tokenizer that `from_pretrained` loads from now on, in this process."""
    if problem := internals.problem():
        warn([f"No tokenizer is accelerated: {problem}."])
        return
    from bytefold.transformers import hooks

    hooks.accelerates_all = True


def uninstall() -> None:
    """Undoes `install` for tokenizers that are loaded from now on."""
    if not internals.problem():
        from bytefold.transformers import hooks

        hooks.accelerates_all = False


def accelerate(tokenizer: T) -> T:
    """Accelerates one tokenizer and its later copies, and returns it."""
    problem = _problem(tokenizer)
    if not problem:
        from bytefold.transformers import hooks

        problem = hooks.accelerate(tokenizer)
    if problem:
        warn([f"This {type(tokenizer).__name__} is not accelerated: {problem}."])
    return tokenizer


def status(tokenizer: Any) -> Status:
    """What is accelerated, and why the rest is not."""
    problem = _problem(tokenizer)
    if not problem:
        from bytefold.transformers import hooks

        if twin := hooks.twin_of(tokenizer):
            problems = hooks.problems(tokenizer, twin)
            notes = [f"No {job}: {why}." for job, why in problems.items() if why]
            works = {job: not why for job, why in problems.items()}
            return Status(**works, notes=notes, deferred=dict(twin.deferred))
        problem = "pass it to accelerate(), or call install() before it is loaded"
    return Status(False, False, False, [f"Not accelerated: {problem}."], {})


def _problem(tokenizer: Any) -> str | None:
    if not isinstance(tokenizer, internals.transformers().PreTrainedTokenizerBase):
        cure = "; pass its .tokenizer" if hasattr(tokenizer, "tokenizer") else ""
        raise WrongType(
            f"expected a tokenizer of transformers, not {type(tokenizer).__name__}{cure}"
        )
    return internals.problem() or internals.engine_problem(tokenizer)
