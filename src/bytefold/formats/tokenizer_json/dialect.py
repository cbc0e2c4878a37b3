"""Translates regexes between tokenizer.json's dialect, Oniguruma, and tiktoken's.

The two look alike and differ quietly. `{1,3}+` is possessive in one and a repeat in the other, and
`$` ends the text in one and a line in the other. What is not known to translate is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from bytefold.formats.parsing import Unsupported

_TOKEN = re.compile(
    r"""\\[pPx]\{[^}]*\} | \\x[0-7][0-9A-Fa-f] | \\u[0-9A-Fa-f]{4} | \\[pP]\w | \\.
      | \[:\^?\w+:\] | \[\^?\]? | \(\?(?:<[=!]|[:=!>]|i[:)]|.?)
      | (?P<repeat> (?: [*+?] | \{(?:[0-9]+,?[0-9]*|,[0-9]+)\} ) [+?]? ) | --|~~ | .""",
    re.DOTALL | re.VERBOSE,
)
_GROUPS = ("(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:")
_ANCHORS = ("^", "$", r"\A", r"\z", r"\Z", r"\b")
_LOOKING_AHEAD = ("(?=", "(?!", "$", r"\z", r"\b")
_SHORT_CLASS = r"\\[pP]\w"
_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
# A letter that folds into two, such as ß, matches them in Oniguruma only.
_FOLDS_DIFFERENTLY = re.compile(r"\\[pPwW]|[^\x00-\x7f]|(?<!\[)s[st]|f[fil]", re.IGNORECASE)


def from_oniguruma(pattern: str) -> str:
    for found in _TOKEN.finditer(pattern):
        if re.fullmatch(_SHORT_CLASS, found[0]):  # Without braces, it is two letters there.
            raise Unsupported(f"{found[0]} in the regex {pattern!r}")
    # Outside a class, Oniguruma takes Latin-1's fractions and powers for word characters.
    ends = {"^": r"(?:\A|(?<=\n)(?!\z))", "$": r"(?=\n|\z)", r"\Z": r"(?=\n?\z)", r"\z": "$"}
    spelled = _translate(
        pattern, ends, _WORD, r"\x{B2}\x{B3}\x{B9}\x{BC}-\x{BE}", "(?:{})+", "(?:{})?"
    )
    return spelled.replace(r"\s++(?=\n|\z)", r"\s++$")


def to_oniguruma(pattern: str) -> str:
    behind: list[bool] = []  # For each open group.
    for token in (found[0] for found in _outside_sets(pattern)):
        if any(behind) and token in _LOOKING_AHEAD:
            raise Unsupported(f"{token} in a look-behind of the regex {pattern!r}")
        if token in _GROUPS:
            behind.append(token.startswith("(?<"))
        elif token == ")":
            del behind[-1:]
    ends = {"^": r"\A", "$": r"\z", r"\z": r"\z"}
    return _translate(pattern, ends, _WORD + r"\x{200C}\x{200D}", "", "(?>{})", "{}")


def _translate(
    pattern: str, ends: dict[str, str], word: str, more_word: str, plus: str, optional: str
) -> str:
    """`plus` and `optional` are what `X{n,m}+` and `X{n}?` become."""
    _check_repeats(pattern)
    is_word = f"[{word}{more_word}]"
    outside = ends | {r"\w": is_word, r"\W": f"[^{word}{more_word}]"}
    outside[r"\b"] = f"(?:(?<={is_word})(?!{is_word})|(?<!{is_word})(?={is_word}))"
    inside = {r"\w": word, r"\W": f"[^{word}]"}

    out, atom, sets = "", 0, 0
    groups: list[tuple[int, int | None]] = []  # Where each starts, and where it ignores case from.
    for found in _TOKEN.finditer(pattern):
        token, start = found[0], len(out)
        if sets:
            if token.startswith("[:") or token in ("--", "~~"):
                raise Unsupported(f"{token} in the regex {pattern!r}")
            sets += token.startswith("[") - (token == "]")
            out += inside.get(token) or _plain(token, pattern)
        elif token.startswith("["):
            out, atom, sets = out + token, start, 1
        elif token in _GROUPS:
            groups.append((start, found.end() if token == "(?i:" else None))
            out += token
        elif token == "(?i)" and found.start() == 0:
            _check_folding(pattern[found.end() :], pattern)
            out += token
        elif token.startswith("("):
            raise Unsupported(f"{token} in the regex {pattern!r}")
        elif token == ")" and groups:
            atom, folded = groups.pop()
            _check_folding("" if folded is None else pattern[folded : found.start()], pattern)
            out += token
        elif token.startswith("{") and len(token) > 1:
            counts = token.replace("{,", "{0,")
            form = (
                plus
                if token.endswith("+")
                else optional
                if re.fullmatch(r"\{\d+\}\?", token)
                else None
            )
            out = out[:atom] + form.format(out[atom:] + counts[:-1]) if form else out + counts
        else:
            atom = atom if found["repeat"] else start
            out += outside.get(token) or _plain(token, pattern)
    return out


def _outside_sets(pattern: str) -> Iterator[re.Match[str]]:
    """A set is there by its closing bracket alone."""
    sets = 0
    for found in _TOKEN.finditer(pattern):
        sets += found[0].startswith("[") - (sets > 0 and found[0] == "]")
        if not sets:
            yield found


def _check_repeats(pattern: str) -> None:
    """After a repeat, an anchor or nothing, one dialect takes `{2}` as text, or refuses `*`."""
    can_repeat = False
    for found in _outside_sets(pattern):
        if found["repeat"] and not can_repeat:
            raise Unsupported(f"{found[0]} with nothing to repeat in the regex {pattern!r}")
        counts = re.match(r"\{(\d+),(\d+)", found[0])
        if counts and float(counts[1]) > float(counts[2]):
            raise Unsupported(f"the falling range {found[0]} in the regex {pattern!r}")
        can_repeat = not (found["repeat"] or found[0] in ("|", "(?i)", *_GROUPS, *_ANCHORS))


def _plain(token: str, pattern: str) -> str:
    """What means the same in both, spelled so that both take it."""
    if re.fullmatch(_SHORT_CLASS, token):
        return f"{token[:2]}{{{token[2]}}}"
    if token in (r"\<", r"\>") or (re.fullmatch(r"\\\w", token) and token[1] not in "AdDsSfnrtv_"):
        raise Unsupported(f"{token} in the regex {pattern!r}")
    return {"\r": r"\r", "\n": r"\n"}.get(token, token)


def _check_folding(part: str, pattern: str) -> None:
    if _FOLDS_DIFFERENTLY.search(part):
        raise Unsupported(f"case folding beyond single ASCII letters in the regex {pattern!r}")
