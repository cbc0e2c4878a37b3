"""What is in a prompt that its reader does not see. The work is imported when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bytefold.arguments import as_str
from bytefold.loading import Loadable, loaded
from bytefold.tokenizer import AllowedSpecial

if TYPE_CHECKING:
    from bytefold.measure.prompts.records import Check, Diff


def diff(
    tokenizer: Loadable,
    a: str,
    b: str,
    allowed_special: AllowedSpecial = (),
    add_special_tokens: bool = False,
) -> Diff:
    """The tokens that two prompts share at the start, and each difference with its cause.

    >>> found = diff(gpt2, "Answer in 3 words.", "Answer in 3\\u00a0words.")
    >>> found["shared_tokens"], found["cause"], found["differences"][0]["b"]["start"]
    (3, 'no_break_space', 11)
    """
    from bytefold.measure.prompts import diffing

    a, b = as_str("a prompt", a), as_str("a prompt", b)
    return diffing.diff(loaded(tokenizer), a, b, allowed_special, add_special_tokens)


def check(tokenizer: Loadable, text: str, allowed_special: AllowedSpecial = ()) -> Check:
    """What in a prompt may not reach the model as it looks, and the tokens that a fix would save.

    >>> [found] = check(gpt2, "Log in to p\\u0430ypal")["findings"]
    >>> found["cause"], found["fix"], found["tokens_saved"]
    ('look_alike', 'paypal', 2)
    """
    from bytefold.measure.prompts import checking

    text = as_str("a prompt", text)
    return checking.check(loaded(tokenizer), text, allowed_special)
