"""The options of training, and the tokenizer that they start from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bytefold import _core
from bytefold._util.arguments import check_choice, check_int, check_optional_int, check_str
from bytefold.engine import limits, patterns, stages
from bytefold.engine.spec import Bpe, Spec
from bytefold.engine.stages import Step
from bytefold.errors import InputError, WrongType

ALGORITHMS = ("bpe", "char-bpe", "sennrich", "superbpe", "unigram", "wordpiece")
NORMALIZERS = {"nfc": "NFC", "nfkc": "NFKC", "lowercase": "Lowercase"}
PATTERNS = patterns.NAMED | {"whitespace": rf"\S+{patterns.CATCH_ALL}", "none": patterns.NO_SPLIT}
#: Splits that come before the pattern. "right" first takes off what is left over from threes.
DIGITS = {
    "single": [r"\p{N}"],
    "left": [r"\p{N}{1,3}"],
    "right": [r"(?<!\p{N})\p{N}{1,2}(?=(?>(?:\p{N}{3})+)(?!\p{N}))", r"\p{N}{1,3}"],
}
#: Those beside bos, eos and pad, which have options of their own.
ROLES = ("unk", "cls", "sep", "mask")
#: In bytes or in characters, which have up to four.
LONGEST = limits.LONGEST_TOKEN // 4
#: In bytes. Without a limit, whole lines of boilerplate become tokens.
LONGEST_SUPERWORD = 64
INSIDE_A_WORD = "##"
END_OF_WORD = "</w>"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


@dataclass(frozen=True)
class Recipe:
    """`bytefold.train` describes these."""

    algorithm: str = "bpe"
    pattern: str | None = None
    digits: str | None = None
    special_tokens: Sequence[str] = ()
    byte_fallback: bool = False
    min_count: int = 2
    max_token_length: int | None = None
    coverage: float = 1.0
    normalizer: str | Sequence[str] | None = None
    bos: str | None = None
    eos: str | None = None
    pad: str | None = None
    roles: Mapping[str, str] | None = None
    template: str | None = None
    pair_template: str | None = None
    chat_template: str | None = None
    specials_first: bool = False
    transition: float | None = None
    global_merges: int = 0

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("way to split digits", self.digits or "single", DIGITS)
        check_int("the minimum count", self.min_count, 1, 2**40)
        check_int("the number of global merges", self.global_merges, 0, _core.MAX_ID)
        check_range("the maximum token length", self.max_token_length, 1, LONGEST)
        for name in ("pattern", "template", "pair_template", "chat_template"):
            if (text := getattr(self, name)) is not None:
                check_str(f"the {name.replace('_', ' ')}", text)
        if self.chat_template is not None and "{{" not in self.chat_template:
            raise InputError("the chat template prints nothing; give the Jinja template's own text")
        if not 0 < self.coverage <= 1:
            raise InputError(f"coverage is {self.coverage}; it must be above 0 and at most 1")
        if not 0 <= self.share_of_words <= 1:
            raise InputError(f"the transition is {self.transition}; give a share, such as 0.8")
        self._check_fits_algorithm()
        object.__setattr__(self, "special_tokens", self._checked_specials())

    def _check_fits_algorithm(self) -> None:
        if self.is_byte_level and (self.byte_fallback or self.coverage < 1):
            raise InputError(
                "byte-level BPE has every byte already; "
                "byte fallback and coverage are for char-bpe and unigram"
            )
        is_plain = not (self.digits or self.byte_fallback)
        if self.algorithm == "sennrich" and not (is_plain and self.pattern in (None, "whitespace")):
            raise InputError(
                "sennrich splits at white space only, and has no byte fallback; "
                "use char-bpe for other options"
            )
        if self.algorithm == "wordpiece" and not (is_plain and self.pattern is None):
            raise InputError(
                "wordpiece splits at white space and punctuation only, and has no byte fallback; "
                "use char-bpe for other options"
            )
        if self.transition is not None and self.algorithm != "superbpe":
            raise InputError("only superbpe has a transition; choose that algorithm")

    @property
    def is_byte_level(self) -> bool:
        return self.algorithm in ("bpe", "superbpe")

    @property
    def share_of_words(self) -> float:
        """Of superword BPE's merges, the share that comes before the transition."""
        return 0.8 if self.transition is None else self.transition

    @property
    def longest(self) -> int:
        default = LONGEST_SUPERWORD if self.algorithm == "superbpe" else LONGEST
        return self.max_token_length or default

    @property
    def reserved(self) -> list[str]:
        """The tokens that come first, and stand in for characters outside the alphabet."""
        if self.is_byte_level:
            return []
        usual = "[UNK]" if self.algorithm == "wordpiece" else "<unk>"
        return [self._given_roles.get("unk", usual), *(BYTE_TOKENS if self.byte_fallback else ())]

    @property
    def specials(self) -> list[str]:
        """With the unknown token, if there is one."""
        return list(dict.fromkeys([*self.reserved[:1], *self.special_tokens]))

    @property
    def all_roles(self) -> dict[str, str]:
        """In tokenizer_config.json's terms."""
        roles = self._given_roles | ({"unk": self.reserved[0]} if self.reserved else {})
        return {f"{role}_token": text for role, text in roles.items()}

    @property
    def _given_roles(self) -> dict[str, str]:
        if not isinstance(self.roles or {}, Mapping):
            raise WrongType("roles must be a dict, as in {'mask': '[MASK]'}")
        own = {"bos": self.bos, "eos": self.eos, "pad": self.pad}
        roles = {role: text for role, text in own.items() if text is not None}
        for role, text in (self.roles or {}).items():
            check_choice("role", role, ROLES)
            roles[role] = text
        return roles

    def start(self, alphabet: Iterable[str] = ()) -> Spec:
        """BPE before its first merge, and without the special tokens."""
        spec, given = self._bare_start(alphabet), self.normalizer or ()
        names = [given] if isinstance(given, str) else given
        for name in names:
            check_choice("normalizer", name, NORMALIZERS)
        steps = ({"type": NORMALIZERS[name]} for name in names)
        return replace(spec, normalizers=(*steps, *spec.normalizers))

    def _bare_start(self, alphabet: Iterable[str]) -> Spec:
        if self.is_byte_level:
            tokens = {byte: bytes([byte]) for byte in range(256)}
            splits = (*self._splits(), stages.byte_level())
            if splits == (_split(PATTERNS["gpt2"]), stages.byte_level()):
                splits = (stages.byte_level(use_regex=True),)
            return Spec(tokens, Bpe([], byte_level=True), (), splits, (stages.BYTE_LEVEL_DECODER,))
        tokens = dict(enumerate(map(str.encode, [*self.reserved, *alphabet])))
        model = Bpe([], unknown=0, byte_fallback=self.byte_fallback)
        if self.algorithm == "sennrich":
            # tokenizer.json can only glue a suffix to a word's last character. So each word gets
            # one more, which with the suffix makes the marker a symbol of its own.
            word_end = {"Regex": r"(?<=\S)(?!\S)"}
            return Spec(
                tokens,
                replace(model, suffix=END_OF_WORD[1:]),
                ({"type": "Replace", "pattern": word_end, "content": END_OF_WORD[0]},),
                ({"type": "WhitespaceSplit"},),
                ({"type": "BPEDecoder", "suffix": END_OF_WORD},),
            )
        if self.algorithm == "wordpiece":
            decoder = {"type": "WordPiece", "prefix": INSIDE_A_WORD, "cleanup": False}
            model = replace(model, prefix=INSIDE_A_WORD)
            return Spec(tokens, model, (), ({"type": "BertPreTokenizer"},), (decoder,))
        decoders = [{"type": "ByteFallback"}] if self.byte_fallback else []
        return Spec(tokens, model, (), tuple(self._splits()), (*decoders, {"type": "Fuse"}))

    def _splits(self) -> list[Step]:
        splits = [_isolating({"Regex": regex}) for regex in DIGITS.get(self.digits or "", ())]
        if self.pattern is None and self.algorithm == "unigram":
            before_spaces = _isolating({"String": " "}) | {"behavior": "MergedWithNext"}
            return [_isolating({"String": "\n"}), *splits, before_spaces]
        pattern = "multilingual" if self.pattern is None else self.pattern
        if patterns.DIGITS.get(pattern) == self.digits:
            splits = []
        return [*splits, _split(_regex(pattern))]

    def _checked_specials(self) -> tuple[str, ...]:
        if isinstance(self.special_tokens, str):
            raise WrongType(f"special_tokens must be a list, as in [{self.special_tokens!r}]")
        texts = (*self.special_tokens, *self._given_roles.values())
        for text in texts:
            if not isinstance(text, str) or len(text) < 2 or not _is_unicode(text):
                raise InputError(f"the special token {text!r} must be 2 or more characters of text")
            is_marker = self.algorithm == "sennrich" and text == END_OF_WORD
            is_inner = self.algorithm == "wordpiece" and text.startswith(INSIDE_A_WORD)
            if text in BYTE_TOKENS or is_marker or is_inner:
                raise InputError(f"{text} has another use; choose another special token")
        return texts


def check_range(what: str, value: int | None, least: int, most: int = _core.MAX_ID) -> None:
    check_optional_int(what, value, least, most)


def _is_unicode(text: str) -> bool:
    return text.encode(errors="ignore").decode() == text


def _regex(pattern: str) -> str:
    # As a regex, a mistyped name would match next to nothing.
    if not pattern or pattern.replace("-", "_").isidentifier():
        check_choice("pattern", pattern, PATTERNS)
        return PATTERNS[pattern]
    return pattern if patterns.covers_all(pattern) else pattern + patterns.CATCH_ALL


def _split(regex: str) -> Step:
    """The two forms split alike. Other programs expect the first; a rank file needs the second."""
    return _isolating({"Regex": regex}) if regex in patterns.GRAMMARS else stages.matches_of(regex)


def _isolating(pattern: dict[str, str]) -> Step:
    return {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
