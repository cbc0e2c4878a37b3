"""Settings and corpora to train with."""

from hypothesis import strategies as st

from tests.support import texts

RECIPES = [
    {},
    {"pattern": "gpt2"},
    {"pattern": "cl100k", "digits": "right", "special_tokens": ["<|endoftext|>"]},
    {"pattern": "o200k", "digits": "single", "max_token_length": 4},
    {"pattern": "whitespace", "min_count": 1},
    {"pattern": "none", "special_tokens": ["<|endoftext|>", "<pad>"]},
    {"pattern": r"\p{L}+", "digits": "left", "min_count": 3},
    {"algorithm": "char-bpe", "pattern": "none", "max_token_length": 3},
    {"algorithm": "char-bpe", "byte_fallback": True, "coverage": 0.9},
    {"algorithm": "char-bpe", "pattern": "whitespace", "coverage": 0.9},
    {"algorithm": "sennrich", "special_tokens": ["<|endoftext|>"]},
]
#: These are not learned by one run of plain merges, or change the order of ids.
OTHERS = [
    {"algorithm": "superbpe"},
    {"algorithm": "superbpe", "pattern": "gpt2", "digits": "single", "transition": 0.3},
    {"algorithm": "wordpiece", "normalizer": ["nfkc", "lowercase"], "coverage": 0.95},
    {"algorithm": "wordpiece", "roles": {"cls": "[CLS]"}, "specials_first": True},
    {"bos": "<s>", "eos": "<fin é>", "specials_first": True},
    {"algorithm": "char-bpe", "byte_fallback": True, "pad": "<pad>", "specials_first": True},
    {"algorithm": "unigram", "eos": "<|endoftext|>", "normalizer": "nfc", "specials_first": True},
]
UNIGRAMS = [
    {"algorithm": "unigram", "coverage": 0.95},
    {"algorithm": "unigram", "byte_fallback": True, "special_tokens": ["<|endoftext|>"]},
    {"algorithm": "unigram", "pattern": "gpt2", "digits": "single", "max_token_length": 3},
]
HARD = "a<0x41> <unk> </w> b</w>c <|endoftext|> 12345678 ▁ ☃ a\u200cb’c "
repetitive = st.lists(
    st.sampled_from(["a", "b", "ab", "aaa", " ", "é", "1", "<unk>", "</w>"]), max_size=30
)
corpora = st.lists(repetitive.map("".join) | texts.settled, max_size=5).map(
    lambda all: [*all, "ab"]
)


def name(options):
    return "-".join(map(str, options.values())) or "default"


def tokens_of(tok, text):
    return [token.bytes.decode() for token in tok.tokens(text)]
