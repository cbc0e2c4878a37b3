"""Pickles of accelerated tokenizers name `MARK` here, which accelerates them where they open."""

from bytefold.errors import warn
from bytefold.transformers import internals

MARK: object = None

if _problem := internals.problem():
    warn([f"Unpickled tokenizers are not accelerated: {_problem}."])
else:
    from bytefold.transformers import hooks

    MARK = hooks.MARK
