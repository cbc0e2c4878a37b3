"""Finding added tokens in text."""

from collections.abc import Callable, Iterator

from bytefold.reference.unicode import WHITE, matches
from bytefold.spec import AddedToken


def find_added(
    text: str, tokens: list[AddedToken], is_wanted: Callable[[AddedToken], bool]
) -> Iterator[str | int]:
    """The ids of the tokens, the leftmost first and then the longest, and the text between them."""
    present = [token for token in tokens if token.text and token.text in text]
    done = at = 0
    while at < len(text):
        here = [token for token in present if text.startswith(token.text, at)]
        if not here:
            at += 1
            continue
        token = max(here, key=lambda token: len(token.text))
        start, at = at, at + len(token.text)
        neighbours = text[:start][-1:] + text[at : at + 1]
        if is_wanted(token) and not (token.single_word and matches(r"\w", neighbours)):
            before, after = text[done:start], text[at:]
            if before := before.rstrip(WHITE) if token.lstrip else before:
                yield before
            end = len(text) - len(after.lstrip(WHITE) if token.rstrip else after)
            # Otherwise it lies in white space that the token before it has taken.
            if end > done or not token.lstrip:
                yield token.id
                done = end
    if text[done:]:
        yield text[done:]
