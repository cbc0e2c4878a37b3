"""Writes a tokenizer.json that gives the same ids, or refuses."""

from __future__ import annotations

import json
import zlib
from dataclasses import replace
from typing import Any, NoReturn

from bytefold import patterns
from bytefold.byte_letters import to_letters
from bytefold.compiler.compiled import compile_spec
from bytefold.compiler.model import scored_merges
from bytefold.errors import SaveError
from bytefold.formats.parsing import Unsupported
from bytefold.formats.tokenizer_json import components, numbers
from bytefold.spec import Bpe, RankedBpe, ScoredBpe, Spec, Step, Unigram, WordPiece

_ROLES = {
    "bos": ("<s>", "<|begin_of_text|>"),
    "eos": ("</s>", "<|end_of_text|>", "<|endoftext|>"),
    "unk": ("<unk>", "[UNK]"),
    "cls": ("[CLS]",),
    "sep": ("[SEP]",),
    "pad": ("<pad>", "[PAD]"),
    "mask": ("<mask>", "[MASK]"),
}
_AS_IT_IS: dict[str, object] = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "clean_up_tokenization_spaces": False,
}
#: It tells settings that were only carried over from those that the user has changed since.
_CHECKSUM = "bytefold_checksum"


def write(spec: Spec) -> bytes:
    if isinstance(spec.model, RankedBpe):
        spec = _with_listed_merges(spec)
    elif isinstance(spec.model, ScoredBpe):
        spec = _from_sentencepiece(spec, spec.model)
    texts = _texts(spec)
    try:
        data = {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [
                {
                    "content" if name == "text" else name: value
                    for name, value in vars(token).items()
                }
                for token in sorted(spec.added_tokens, key=lambda token: token.id)
            ],
            "model": _model(spec, texts),
            "normalizer": components.write("normalizer", spec.normalizers),
            "pre_tokenizer": components.write("pre_tokenizer", spec.pre_tokenizers),
            "post_processor": _post_processor(spec, texts),
            "decoder": components.write("decoder", spec.decoders),
        }
    except Unsupported as part:
        _refuse(f"{part} has no sure translation into its dialect")
    return json.dumps(data, ensure_ascii=False).encode()


def transformers_config(spec: Spec, settings: dict[str, Any] | None = None) -> bytes:
    """Makes AutoTokenizer take the tokenizer.json as it is. `settings` overrule its guesses."""
    config = dict(_AS_IT_IS)
    if isinstance(spec.model, WordPiece) and "[SEP]" in spec.special_tokens:
        config["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    for role, usual in _ROLES.items():
        for text in [text for text in usual if text in spec.special_tokens][:1]:
            config[f"{role}_token"] = text
    if settings:
        config |= settings
        config[_CHECKSUM] = _checksum(config)
    return json.dumps(config, indent=2).encode() + b"\n"


def is_own_config(config: dict[str, Any]) -> bool:
    """Whether it has nothing but what `transformers_config` writes."""
    rest = config.keys() - {"model_input_names", *(f"{role}_token" for role in _ROLES)}
    is_plain = {key: config[key] for key in rest} == _AS_IT_IS
    return is_plain or config.get(_CHECKSUM) == _checksum(config)


def _checksum(config: dict[str, Any]) -> str:
    rest = {key: value for key, value in config.items() if key != _CHECKSUM}
    return f"{zlib.crc32(json.dumps(rest, sort_keys=True).encode()):08x}"


def strange_tokens(config: dict[str, Any], spec: Spec) -> list[str]:
    """Those that the config names and the tokenizer lacks. transformers would add them."""
    named = (config.get(f"{role}_token") for role in _ROLES)
    texts = (token.get("content") if isinstance(token, dict) else token for token in named)
    known = set(_texts(spec).values())
    return [text for text in texts if text and isinstance(text, str) and text not in known]


def _refuse(reason: str) -> NoReturn:
    raise SaveError(f"a tokenizer.json cannot give the same ids: {reason}")


def _with_listed_merges(spec: Spec) -> Spec:
    merges = list(map(list, compile_spec(spec).encoder.merges()))
    # A piece that is a token is that token. Only where no merges make it need the file say so.
    unreached = sum(len(token) > 1 for token in spec.tokens.values()) > len(merges)
    model = Bpe(merges, byte_level=True, ignore_merges=unreached)
    return replace(spec, model=model, pre_tokenizers=_in_the_usual_form(*spec.pre_tokenizers))


def _in_the_usual_form(split: Step, level: Step) -> tuple[Step, ...]:
    """The same steps, as other programs expect them, and have fast paths for."""
    grammar = patterns.GRAMMARS.get(split["pattern"]["Regex"])
    if grammar == "gpt2":
        return (level | {"use_regex": True},)
    # A grammar matches all text, so it makes no difference what becomes of the rest.
    return (split | {"behavior": "Isolated", "invert": False} if grammar else split), level


def _from_sentencepiece(spec: Spec, model: ScoredBpe) -> Spec:
    [rules], merges = spec.normalizers, scored_merges(spec, model)
    if rules["charsmap"]:
        _refuse("tokenizers applies SentencePiece's character map in another way")
    if rules["protected"] or rules["space_after"] or rules["squeeze_spaces"]:
        _refuse("it lacks SentencePiece's user-defined symbols and its rules for spaces")
    if len({rank for *_, rank in merges}) < len({id for _, _, id, _ in merges}):
        _refuse("some tokens have equal scores, and a list of merges cannot say that")
    space = rules["space"]
    normalizers: list[Step] = [{"type": "Prepend", "prepend": space}] * rules["space_before"]
    normalizers.append({"type": "Replace", "pattern": {"String": " "}, "content": space})
    decoders: list[Step] = [{"type": "Replace", "pattern": {"String": space}, "content": " "}]
    decoders += [{"type": "ByteFallback"}, {"type": "Fuse"}]
    decoders += [{"type": "Strip", "content": " ", "start": 1, "stop": 0}] * rules["space_before"]
    listed = [[left, right, id] for left, right, id, _ in merges]
    bpe = Bpe(listed, unknown=model.unknown, fuse_unknown=True, byte_fallback=model.byte_fallback)
    return replace(spec, model=bpe, normalizers=tuple(normalizers), decoders=tuple(decoders))


def _texts(spec: Spec) -> dict[int, str]:
    """Every id's text in the file, added tokens too."""
    in_letters = spec.tokens.keys() - spec.hidden if spec.byte_level else set()
    texts = {id: to_letters(t) if id in in_letters else t.decode() for id, t in spec.tokens.items()}
    ids = {text: id for id, text in texts.items()}
    for token in spec.added_tokens:
        if texts.setdefault(token.id, token.text) != token.text:
            _refuse(f"{texts[token.id]} and {token.text} share the id {token.id}")
        if ids.get(token.text, token.id) != token.id:
            _refuse(f"the added token {token.text} is spelled like token {ids[token.text]}")
    return texts


def _model(spec: Spec, texts: dict[int, str]) -> dict[str, Any]:
    # tokenizers numbers added tokens on from the vocabulary's size, unless they are in it.
    outside = sorted(texts.keys() - spec.tokens.keys())
    follow_on = outside == list(range(len(spec.tokens), len(texts)))
    vocab = {texts[id]: id for id in sorted(spec.tokens if follow_on else texts)}
    match model := spec.model:
        case Bpe():
            return {
                "type": "BPE",
                "dropout": None,
                "unk_token": None if model.unknown is None else texts[model.unknown],
                "continuing_subword_prefix": model.prefix or None,
                "end_of_word_suffix": model.suffix or None,
                "fuse_unk": model.fuse_unknown,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.ignore_merges,
                "vocab": vocab,
                "merges": [[texts[left], texts[right]] for left, right, _ in model.merges],
            }
        case WordPiece():
            return {
                "type": "WordPiece",
                "unk_token": texts[model.unknown],
                "continuing_subword_prefix": model.prefix,
                "max_input_chars_per_word": model.longest_word,
                "vocab": vocab,
            }
        case Unigram(running=False):
            scored = [[texts[id], numbers.to_write(s)] for id, s in enumerate(model.scores)]
            if any(score is None for _, score in scored):
                _refuse("tokenizers would not read all of the scores back exactly")
            own = {"unk_id": model.unknown, "byte_fallback": model.byte_fallback}
            return {"type": "Unigram", "vocab": scored} | own
    _refuse(
        "SentencePiece's Unigram rounds its scores and normalizes text in ways of its own. "
        "Use the tokenizer.json that the model's maker published, if there is one"
    )


def _post_processor(spec: Spec, texts: dict[int, str]) -> dict[str, Any] | None:
    processors: list[Step] = []
    if spec.trim_offsets:
        spares_first = spec.trim_offsets == "inner"
        processors.append(
            {"type": "ByteLevel", "trim_offsets": True, "add_prefix_space": spares_first}
        )
    if spec.before or spec.after:

        def around(first: tuple[int, ...], text: str, type_id: int) -> list[dict[str, Any]]:
            before, after = (
                [{"SpecialToken": {"id": texts[id], "type_id": type_id}} for id in ids]
                for ids in (first, spec.after)
            )
            return [*before, {"Sequence": {"id": text, "type_id": type_id}}, *after]

        # A Spec has no template for a pair of texts, so it gets the one of its family.
        match [texts[id] for id in spec.before], [texts[id] for id in spec.after]:
            case (["[CLS]"], ["[SEP]"]):
                second = around((), "B", 1)
            case (["<s>"], ["</s>"]):
                second = around(spec.after, "B", 0)
            case _:
                second = around(spec.before, "B", 1)
        single = around(spec.before, "A", 0)
        specials = {
            texts[id]: {"id": texts[id], "ids": [id], "tokens": [texts[id]]}
            for id in spec.before + spec.after
        }
        template = {"single": single, "pair": single + second}
        processors.append({"type": "TemplateProcessing", "special_tokens": specials} | template)
    return components.write("post_processor", tuple(processors))
