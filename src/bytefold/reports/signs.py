"""Signs for what cannot be seen, on a terminal and in a page."""

import unicodedata

from bytefold.escapes import escaped

_SIGNS = {" ": "·", "\n": "↵", "\t": "→"}
# Printable to Python, and yet they show nothing.
_BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"


def visible(token: bytes) -> str:
    """A token, with its spaces, its invisible characters and its stray bytes made plain."""
    text = token.decode(errors="surrogateescape")
    shown = "".join(map(_visible_character, text))
    # A mark needs something to sit on, or it lands on the token before.
    return "◌" + shown if shown and unicodedata.category(shown[0]).startswith("M") else shown


def _visible_character(character: str) -> str:
    is_selector = "VARIATION SELECTOR" in unicodedata.name(character, "")
    # The signs themselves are escaped, so that each means one thing.
    if not character.isprintable() or is_selector or character in (*_BLANKS, *_SIGNS.values()):
        return _SIGNS.get(character) or escaped(character)
    return _SIGNS.get(character, character)
