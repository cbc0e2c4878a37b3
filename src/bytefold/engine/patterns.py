"""The well-known split patterns, and which of the core's vectorised grammars runs each."""

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LETTERS = r"\p{L}[\p{L}\p{M}\p{Join_Control}]*"
# A vowel sign that is drawn before its letter is often typed before it too.
_WORD = rf"\p{{M}}*{_LETTERS}(?:['’]{_LETTERS})*"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_WHITE = r"\s+(?!\S)|\s+"
_LINES = rf"\s*[\r\n]+|{_WHITE}"


def _like_llama3(digits: str) -> str:
    return rf"{_CONTRACTION}|{_PREFIX}\p{{L}}+|{digits}|{_SYMBOLS}[\r\n]*|{_LINES}"


def _like_o200k(digits: str, ending: str, upper: str = _UPPER, lower: str = _LOWER) -> str:
    words = f"{_PREFIX}{upper}*{lower}+{ending}|{_PREFIX}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}|{_SYMBOLS}[\r\n/]*|{_LINES}"


#: As their makers spell them. Unlike llama3, cl100k keeps white space at the end in one piece.
NAMED = {
    "gpt2": rf"'(?:[sdmt]|ll|ve|re)| ?\p{{L}}++| ?\p{{N}}++|{_SYMBOLS}+|\s++$|\s+(?!\S)|\s",
    "cl100k": (
        rf"'(?i:[sdmt]|ll|ve|re)|{_PREFIX}+\p{{L}}++|\p{{N}}{{1,3}}+|{_SYMBOLS}+[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "o200k": _like_o200k(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "llama3": _like_llama3(r"\p{N}{1,3}"),
    "qwen": _like_llama3(r"\p{N}"),
    "tekken": _like_o200k(r"\p{N}", ""),
    # bytefold's own. A word keeps its marks, zero-width joiners and inner apostrophes.
    "multilingual": rf"{_PREFIX}{_WORD}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_LINES}",
    # bytefold's own, for tokens that span words.
    "phrases": r"\p{N}{1,3}|[^\p{N}\r\n]+[\r\n]*|[\r\n]+",
}

#: Every spelling that is known to split exactly as a grammar does.
GRAMMARS = {pattern: name for name, pattern in NAMED.items()} | {
    rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|{_WHITE}": "gpt2",
    rf"'s|'t|'re|'ve|'m|'ll|'d| ?[\p{{L}}]+| ?[\p{{N}}]+|{_SYMBOLS}|{_WHITE}": "gpt2",
    rf"'(?:[sdmt]|ll|ve|re)| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|{_WHITE}": "gpt2",
    (
        rf"'(?i:[sdmt]|ll|ve|re)|{_PREFIX}+\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}+[\r\n]*"
        rf"|\s*[\r\n]|{_WHITE}"
    ): "llama3",
    NAMED["cl100k"].replace(r"\p{N}{1,3}+", r"(?>\p{N}{1,3})"): "cl100k",
}

#: Three splits in a row, which the grammar "deepseek" runs as one.
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    rf"|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?[\p{{L}}\p{{M}}]+| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_LINES}",
]

#: Qwen 3.5's, whose words keep their marks.
QWEN_WITH_MARKS = (
    rf"{_CONTRACTION}|{_PREFIX}[\p{{L}}\p{{M}}]+|\p{{N}}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_LINES}"
)
# To llama.cpp, only ASCII letters have a case, and a mark is no part of a word.
_ASCII_CASES = r"[^\P{L}a-z]", r"[^\P{L}A-Z]"
_ASCII_CONTRACTION = "(?:'[sStTmMdD]|'[rRvV][eE]|'[lL][lL])"
TEKKEN_IN_LLAMA_CPP = _like_o200k(r"\p{N}", "", *_ASCII_CASES)
O200K_IN_LLAMA_CPP = _like_o200k(r"\p{N}{1,3}", f"{_ASCII_CONTRACTION}?", *_ASCII_CASES)
# Nor is ~ a symbol.
DEEPSEEK_IN_LLAMA_CPP = (*DEEPSEEK[:2], DEEPSEEK[2].replace(r"\p{S}", r"[^\P{S}~]"))

#: How the named patterns split digits: "single", or in threes from the "left".
DIGITS = dict.fromkeys(("cl100k", "o200k", "llama3", "multilingual", "phrases"), "left")
DIGITS |= dict.fromkeys(("qwen", "tekken"), "single")

#: At the end of a regex, this makes each character that it leaves a piece of its own.
CATCH_ALL = r"|[\s\S]"
NO_SPLIT = r"[\s\S]+"


def covers_all(regex: str) -> bool:
    """Whether its matches are known to leave no text out."""
    return regex in GRAMMARS or regex == NO_SPLIT or regex.endswith(CATCH_ALL)
