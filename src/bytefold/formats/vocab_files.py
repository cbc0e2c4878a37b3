"""The older folders: GPT-2's vocab.json and merges.txt, and BERT's vocab.txt.

They hold only the model. The rest follows from the model's family, which its config files name.
Each is read as the tokenizer.json that transformers would make of it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bytefold import patterns
from bytefold.compiler.model import cuts
from bytefold.documents.decoding import encoding_of
from bytefold.errors import LoadError
from bytefold.formats.parsing import Malformed, Unsupported, expect, json_object, lines_of
from bytefold.formats.tokenizer_json import reader as tokenizer_json
from bytefold.registry.finding import Files
from bytefold.spec import Spec

_FAMILIES = {
    "gpt2": "gpt2 gpt_neo gptj gpt_bigcode opt",
    "roberta": "roberta bart longformer led",
    "qwen2": "qwen2 qwen2_moe qwen3 qwen3_moe",
    "bert": "bert distilbert electra mobilebert squeezebert convbert layoutlm",
}
#: Unicode's, as tokenizers strips it. Python would strip four control characters too.
_WHITE = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f")
_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
_USUAL_SPECIALS = {
    "gpt2": {"bos": "<|endoftext|>", "eos": "<|endoftext|>"},
    "qwen2": {"eos": "<|endoftext|>"},
    "roberta": {"cls": "<s>", "sep": "</s>", "unk": "<unk>", "pad": "<pad>", "mask": "<mask>"},
    "bert": {role: f"[{role.upper()}]" for role in _ROLES[2:]},
}


class _Config:
    def __init__(self, files: dict[str, bytes]) -> None:
        def read(name: str) -> dict[str, Any]:
            return json_object(files[name], name) if name in files else {}

        self.model, self.added = read("config.json"), read("added_tokens.json")
        self.settings = read("special_tokens_map.json") | read("tokenizer_config.json")

    def family(self, possible: list[str]) -> str:
        """The first that is possible, unless the files name another."""
        name = str(self.settings.get("tokenizer_class") or self.model.get("model_type") or "")
        short = name.partition("Tokenizer")[0].lower() or possible[0]
        for family in possible:
            if short in _FAMILIES[family].split():
                return family
        raise Unsupported(f"the tokenizer {name} without its tokenizer.json")

    def specials(self, family: str, vocab: dict[str, int]) -> dict[str, str]:
        named = {role: _content(self.settings.get(f"{role}_token")) for role in _ROLES}
        usual = {role: text for role, text in _USUAL_SPECIALS[family].items() if text in vocab}
        return usual | {role: text for role, text in named.items() if text}

    def added_tokens(self, family: str, vocab: dict[str, int]) -> list[dict[str, Any]]:
        # transformers 5 renamed this, and its values may have names.
        more = self.settings.get("extra_special_tokens") or []
        more = list(more.values()) if isinstance(more, dict) else more
        older = self.settings.get("additional_special_tokens") or []
        more = expect(older, list, "special tokens") + expect(more, list, "special tokens")
        specials = dict.fromkeys([*self.specials(family, vocab).values(), *map(_content, more)])
        ids = vocab | self.added
        tokens = {
            text: {"content": text, "special": text in specials, "normalized": text not in specials}
            | {"lstrip": family == "roberta" and text == "<mask>", "id": ids.get(text)}
            for text in [*specials, *self.added]
        }
        listed = expect(self.settings.get("added_tokens_decoder", {}), dict, "added_tokens_decoder")
        for id, token in listed.items():
            text = expect(expect(token, dict, "an added token").get("content"), str, "its content")
            tokens[text] = token | {"id": int(id) if id.isdecimal() and len(id) < 20 else None}
        return sorted(
            tokens.values(), key=lambda token: token["id"] if type(token["id"]) is int else 2**32
        )


def read_bpe(files: dict[str, bytes]) -> Spec:
    config = _Config(files)
    config.family(["gpt2", "roberta", "qwen2"])  # Other families have a vocab.json, and no merges.
    ids = files.get("vocab.json", files.get("encoder.json"))
    merges = files.get("merges.txt", files.get("vocab.bpe"))
    if ids is None or merges is None:
        raise LoadError("vocab.json and merges.txt go together; put both in one folder")
    vocab = json_object(ids, "vocab.json")
    lines = [line.strip(" \t") for line in lines_of(merges)]
    lines = [line for line in lines if line and not line.startswith("#version")]
    if "\u0120" not in vocab or any(line.endswith("</w>") for line in lines[:100]):
        raise Unsupported("BPE that is not GPT-2's, without its tokenizer.json")
    likely = (
        ["roberta", "gpt2"] if vocab.get("<s>") == 0 and "<mask>" in vocab else ["gpt2", "roberta"]
    )
    family = config.family([*likely, "qwen2"])
    added, specials = config.added_tokens(family, vocab), config.specials(family, vocab)
    _check_whole(vocab, lines, {token["content"] for token in added}, merges.endswith(b"\n"))

    prefix_space = bool(config.settings.get("add_prefix_space"))
    level = {"type": "ByteLevel", "add_prefix_space": prefix_space, "use_regex": family != "qwen2"}
    data: dict[str, Any] = {"pre_tokenizer": level, "decoder": level, "added_tokens": added}
    if family == "qwen2":
        split = {
            "type": "Split",
            "pattern": {"Regex": patterns.NAMED["qwen"]},
            "behavior": "Isolated",
        }
        data["normalizer"] = {"type": "NFC"}
        data["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [split, level]}
    if family == "roberta":
        data["post_processor"] = level | _around("RobertaProcessing", specials, vocab)
    spec = tokenizer_json.read(data | {"model": {"type": "BPE", "vocab": vocab, "merges": lines}})
    if family == "roberta":
        return spec
    id_of = vocab | {token.text: token.id for token in spec.added_tokens}

    def asked_for(role: str) -> tuple[int, ...]:
        is_on = config.settings.get(f"add_{role}_token") and role in specials
        return (id_of[specials[role]],) if is_on else ()

    return replace(spec, before=asked_for("bos"), after=asked_for("eos"))


def is_word_list(files: Files) -> bool:
    text = files.content.decode(encoding_of(files.content), "replace")
    return files.path.name == "vocab.txt" or "[UNK]" in text.splitlines()


def read_wordpiece(content: bytes, companions: dict[str, bytes]) -> Spec:
    lines, config = lines_of(content), _Config(companions)
    vocab = {line.rstrip(_WHITE): id for id, line in enumerate(lines)}
    family = config.family(["bert"])
    specials, settings = config.specials(family, vocab), config.settings
    # Embeddings are often padded a little, so a small shortfall proves nothing alone.
    size = config.model.get("vocab_size")
    least_share = 0.95 if content.endswith(b"\n") else 1
    if isinstance(size, int) and (len(lines) + len(config.added)) / least_share < size:
        raise Malformed(f"it has {len(lines)} tokens, and config.json says {size}")
    if not any(token.startswith("##") for token in vocab):
        raise Malformed("no token in it continues a word (##)")
    is_uncased = not any(token.isalpha() and token.istitle() and token.isascii() for token in vocab)
    return tokenizer_json.read(
        {
            "added_tokens": config.added_tokens(family, vocab),
            "normalizer": {
                "type": "BertNormalizer",
                "lowercase": settings.get("do_lower_case", is_uncased),
                "strip_accents": settings.get("strip_accents"),
                "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
            },
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": _around("BertProcessing", specials, vocab),
            "decoder": {"type": "WordPiece"},
            "model": {
                "type": "WordPiece",
                "vocab": vocab,
                "unk_token": specials.get("unk", "[UNK]"),
            },
        }
    )


def _check_whole(vocab: dict[str, int], lines: list[str], added: set[str], ends_well: bool) -> None:
    """The tokens of merges that were cut off are still in the vocabulary."""
    unmade = vocab.keys() - {line.replace(" ", "") for line in lines} - added
    lengths = set(map(len, vocab))
    orphans = [token for token in unmade if cuts(token, vocab, lengths)]
    if len(orphans) > (8 if ends_well else 0):
        raise Malformed(f"merges.txt lacks the merges for {len(orphans)} of the tokens")


def _around(kind: str, specials: dict[str, str], vocab: dict[str, int]) -> dict[str, Any]:
    if not all(specials.get(role) in vocab for role in ("cls", "sep")):
        raise Malformed("it lacks the tokens that begin and end a text")
    return {"type": kind} | {
        role: [specials[role], vocab[specials[role]]] for role in ("cls", "sep")
    }


def _content(token: object) -> str:
    return expect(
        (token.get("content") if isinstance(token, dict) else token) or "", str, "a token"
    )
