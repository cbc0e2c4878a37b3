"""The Rust core. Bad input raises ValueError; an unknown id raises KeyError or OverflowError."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, SupportsIndex, final

from typing_extensions import Self, disjoint_base

from bytefold.training.bpe import Rules

__all__ = [
    "MAX_ID",
    "VERSION",
    "Array",
    "BpeTrainer",
    "Chunker",
    "DecodeStream",
    "DecodeTable",
    "Encoder",
    "FastPath",
    "Image",
    "Lattice",
    "Layout",
    "LossyDecoder",
    "Matcher",
    "Stream",
    "WordCounts",
    "are_plain_ids",
    "detect_encoding",
    "encode_joined",
    "json_field",
    "markdown_headings",
]

MAX_ID: int
VERSION: str

@final
class Array:
    """Numbers that `numpy.asarray` takes without a copy."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...

@final
class Image:
    """A compiled vocabulary."""

    @staticmethod
    def compile(
        options: str,
        tokens: dict[int, bytes],
        matchable: dict[bytes, int],
        merges: bytes,
        ranks: Iterable[int],
        scores: Sequence[float],
        notes: tuple[bytes, bytes, bytes],
    ) -> Image:
        """`merges` has the left, the right and the merged id of each, in 32 bits."""

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Image: ...
    def notes(self, number: int) -> bytes: ...
    def __bytes__(self) -> bytes: ...

@final
class Matcher:
    """The added tokens to look for in a text, and the ids to put around it."""

    def __new__(cls, json: str) -> Matcher: ...
    def first(self, text: str) -> str | None: ...

@final
class Encoder:
    def __new__(cls, image: Image, pipeline: str, added: Sequence[tuple[str, int]]) -> Encoder: ...
    def encode(self, text: str, matcher: Matcher, threads: int | None) -> list[int]: ...
    def encode_array(self, text: str, matcher: Matcher, threads: int | None) -> Array: ...
    def count(self, text: str, matcher: Matcher, threads: int | None) -> int: ...
    def encode_batch(
        self, texts: Iterable[str], matcher: Matcher, threads: int | None
    ) -> tuple[Array, Array]: ...
    def encode_lists(
        self, texts: Iterable[str], matcher: Matcher, threads: int | None
    ) -> list[list[int]]: ...
    def count_batch(
        self, texts: Iterable[str], matcher: Matcher, threads: int | None
    ) -> list[int]: ...
    def audit_batch(self, texts: Iterable[str], matcher: Matcher) -> list[tuple[int, int, int]]:
        """Each text's tokens, unknown tokens and dropped bytes."""

    def spans(self, text: str, matcher: Matcher) -> list[tuple[int, int, int]]:
        """Each token's id, start and end, in code points; a surrogate pair counts as one."""

    def pieces(self, text: str) -> list[str]: ...
    def trace(
        self, text: str, matcher: Matcher
    ) -> list[tuple[int | None, str, list[tuple[int, int]]]]:
        """The added tokens with their ids, and the pieces. Each byte of theirs has the code points
        of `text` that it came from."""

    def last_cut(self, text: str, matcher: Matcher) -> int | None:
        """The last offset where each side has the same pieces alone."""

    def count_pieces(self, text: str) -> int: ...
    def normalize(self, text: str) -> str: ...
    def with_dropout(self, text: str, matcher: Matcher, seed: int, chance: float) -> list[int]: ...
    def random_path(
        self, text: str, matcher: Matcher, seed: int, alpha: float, best: int | None
    ) -> list[int]: ...
    def best_paths(
        self, text: str, matcher: Matcher, most: int
    ) -> list[tuple[list[int], float]]: ...
    def merge(self, bytes: bytes) -> list[int]:
        """Merging alone: no split, and no look-up of the whole."""

    def merges(self) -> list[tuple[int, int, int]]:
        """Left, right and merged id, in order. Those that never take place may be left out."""

    def decode_bytes(self, ids: Iterable[SupportsIndex]) -> bytes:
        """The tokens as the vocabulary spells them, joined."""

    def id_of(self, token: bytes) -> int | None: ...
    def tokens(self) -> dict[int, bytes]: ...
    @property
    def id_limit(self) -> int:
        """One more than the largest id of the model's own tokens."""

@final
class Layout:
    """A compiled `engine.layout.Layout`."""

    def __new__(cls, json: str, refuses_surrogates: bool) -> Layout: ...
    def arrays(
        self,
        encoder: Encoder,
        texts: Iterable[str],
        word_counts: Iterable[int] | None,
        matcher: Matcher,
        threads: int | None,
    ) -> tuple[tuple[int, int | None], Array, list[int]]:
        """The number of rows and their width if they are padded, all values, and each column's end.

        The second texts of pairs come after all the first. With `word_counts`, `texts` has words.
        """

    def lists(
        self,
        encoder: Encoder,
        texts: Iterable[str],
        word_counts: Iterable[int] | None,
        matcher: Matcher,
        threads: int | None,
    ) -> list[list[Any]]:
        """The same as a list for each column, with an item for each row."""

@final
class DecodeTable:
    """The fast form of `reference.decoder`."""

    def __new__(cls, encoder: Encoder, json: str) -> DecodeTable: ...
    def __getitem__(self, id: int, /) -> bytes:
        """The token's bytes in the middle of a text."""

    def parts(self, ids: Iterable[SupportsIndex]) -> list[bytes]:
        """Each token's share of the text."""

    def decode(self, ids: Iterable[SupportsIndex], special: bool, unused: bool) -> bytes:
        """The flags pass over special tokens, and over ids that no token has."""

@final
class Stream:
    """One text being decoded, with the flags of `DecodeTable.decode`."""

    def __new__(cls, table: DecodeTable, special: bool, unused: bool) -> Stream: ...
    def push(self, ids: Iterable[SupportsIndex]) -> bytes:
        """The bytes that these ids make sure of."""

    def ending(self) -> bytes:
        """The rest of the text, if no more ids come."""

@final
class LossyDecoder:
    """Decodes as tokenizers does, which may have more tokens below `id_limit`."""

    def __new__(
        cls, encoder: Encoder, json: str, unsure: Iterable[int], id_limit: int
    ) -> LossyDecoder: ...
    def decode(self, ids: object, skips_special: bool) -> str | None:
        """None unless `ids` is a list of plain ints, and it is sure of them all."""

    def retire(self) -> None:
        """No stream uses it for another step."""

@disjoint_base
class DecodeStream:
    """The fast form of `reference.decoder.stream`. A step that it cannot take goes to the
    subclass's `_unusual_step`."""

    def __new__(cls, *_args: Any, **_kwargs: Any) -> Self: ...
    def step(self, tokenizer: Any, id: Any) -> str | None: ...
    def _start(self, prompt: Iterable[SupportsIndex], skips_special: bool) -> None: ...
    def _bind(self, tokenizer: object, decoder: LossyDecoder | None) -> None: ...
    def _try_step(self, tokenizer: object, id: object) -> Any:
        """As `step`, or `NotImplemented`."""

    def _steps(self) -> list[list[int]]:
        """The ids of each step that it has taken."""

    def _copy_from(self, other: DecodeStream) -> None: ...

def are_plain_ids(ids: object) -> bool:
    """Whether it is a list of plain ints that fit in 32 bits."""

@final
class Chunker:
    """The fast form of `reference.chunking`. Offsets are in code points."""

    def __new__(cls, encoder: Encoder, matcher: Matcher, room: int, around: int) -> Chunker: ...
    def split(self, text: str, overlap: int, headings: Iterable[int]) -> list[tuple[int, int, int]]:
        """Each chunk's start, end and tokens. `headings` has offsets, in order."""
    def truncate(self, text: str, keeps_end: bool) -> int:
        """How many code points it keeps."""

def markdown_headings(text: str) -> list[tuple[int, int, str]]:
    """Each one's offset, level and title."""

def detect_encoding(bytes: bytes) -> str:
    """The web's name for the likeliest encoding other than UTF-8, by chardetng."""

def encode_joined(
    encoder: Encoder,
    data: bytes,
    offsets: bytes,
    matcher: Matcher,
    threads: int | None,
    counted: Matcher | None,
) -> tuple[tuple[Array, Array], int]:
    """Like `encode_batch`, for texts of UTF-8 that lie back to back, with int64 offsets. It also
    counts the tokens of `counted` in them."""

def json_field(
    lines: bytes, start: int, name: str, unusual_keys: Iterable[str]
) -> tuple[bytes, bytes, int]:
    """A field's texts as `encode_joined` takes them, and the offset at which it stopped: that of
    the first line that is not an object with such a string, or has a list of objects under one of
    those keys."""

@disjoint_base
class FastPath:
    """The base class of `Tokenizer`: the methods that have no time for a Python frame."""

    def __new__(cls, *_args: Any, **_kwargs: Any) -> Self: ...
    def _bind(self, encoder: Encoder, plain: Matcher) -> None: ...
    def encode(
        self,
        text: str,
        allowed_special: Literal["all"] | Collection[str] = (),
        add_special_tokens: bool = False,
        *,
        threads: int | None = None,
    ) -> list[int]:
        """The text's ids."""

    def count(
        self,
        text: str,
        allowed_special: Literal["all"] | Collection[str] = (),
        add_special_tokens: bool = False,
        *,
        threads: int | None = None,
    ) -> int:
        """`len(encode(text))`, without building the ids."""

@final
class WordCounts:
    """How often each piece occurs. The added tokens in `matcher` are cut out."""

    def __new__(cls, pipeline: str, matcher: str) -> WordCounts: ...
    def add(self, texts: Sequence[tuple[str, int]], threads: int | None) -> None:
        """Each text has a weight above 0."""

    def prune(self, most: int) -> tuple[int, int]:
        """Returns how many pieces it dropped, and the highest of their counts."""

    def pieces(self) -> list[tuple[str, int]]: ...
    def characters(self) -> list[tuple[str, int]]: ...
    def __len__(self) -> int: ...

@final
class BpeTrainer:
    """The fast form of `reference.train_bpe`."""

    def __new__(
        cls,
        corpora: Sequence[WordCounts],
        parallel: Sequence[WordCounts],
        encoder: Encoder,
        rules: Rules,
    ) -> BpeTrainer: ...
    def learn(self, most: int) -> list[tuple[int, int]]: ...

@final
class Lattice:
    """The fast form of `reference.train_unigram.Lattice`."""

    def __new__(
        cls, word_counts: WordCounts, alphabet: str, most: int, longest: int, min_count: int
    ) -> Lattice: ...
    def candidates(self) -> list[tuple[str, int]]: ...
    def expected(
        self, scores: Sequence[tuple[int, float]], scale: float, threads: int | None
    ) -> list[int]: ...
    def rivals(self, scores: Sequence[tuple[int, float]]) -> list[float]: ...
