"""Progress bars, which only a terminal gets."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from bytefold.runners import Advance

T = TypeVar("T")

_DELAY = 1.0


def over(items: Iterable[T], unit: str) -> Iterator[T]:
    """Shows progress on a terminal, once the work has turned out to be slow."""
    rest, began = iter(items), time.monotonic()
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() - began > _DELAY and sys.stderr.isatty():
            from tqdm import tqdm

            yield from tqdm(rest, initial=done, unit=f" {unit}", leave=False)


@contextlib.contextmanager
def by_unit() -> Iterator[Callable[[str, int, int | None], None]]:
    """On a terminal, shows a bar for each unit of work in turn."""
    from tqdm import tqdm

    bars: dict[str, tqdm[NoReturn]] = {}
    with contextlib.ExitStack() as shown:

        def advance(unit: str, done: int, total: int | None) -> None:
            if unit not in bars:
                shown.close()
                bar = tqdm(total=total, unit=f" {unit}", unit_scale=True, leave=False, disable=None)
                bars[unit] = shown.enter_context(bar)
            bars[unit].update(done)

        yield advance


@contextlib.contextmanager
def for_a_stage(stage: str, unit: str, done: int, total: int) -> Iterator[Advance]:
    """On a terminal, a bar with the time left."""
    from bytefold.runners import ignore

    if not sys.stderr.isatty():
        yield ignore
        return
    from tqdm import tqdm

    counted = 0
    with tqdm(
        desc=stage, unit=unit, unit_scale=True, initial=done, total=total, leave=False
    ) as bar:

        def advance(size: int, tokens: int) -> None:
            nonlocal counted
            if unit == "B" and (counted := counted + tokens):
                bar.set_postfix_str(f"{tqdm.format_sizeof(counted)} tokens", refresh=False)
            bar.update(size if unit == "B" else tokens)

        yield advance
