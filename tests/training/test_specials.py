"""A trained tokenizer's normalizers, special tokens and templates, as transformers reads them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import bytefold
from bytefold import InputError
from tests.support.commands import run
from tests.training.test_train import CORPUS, train

CHAT = "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}"
MESSAGES = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize("algorithm", ["bpe", "superbpe", "char-bpe", "unigram", "wordpiece"])
@pytest.mark.parametrize("first", [False, True])
def test_a_saved_folder_is_ready_for_a_model(algorithm, first, tmp_path):
    roles = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}
    tok = train(CORPUS, 700, algorithm=algorithm, chat_template=CHAT, specials_first=first, **roles)
    tok.save(tmp_path)
    theirs, again = AutoTokenizer.from_pretrained(tmp_path), bytefold.load(tmp_path)
    ids = [theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id]
    start = ("bpe" not in algorithm or algorithm == "char-bpe") if first else tok.vocab_size - 3
    assert ids == [start, start + 1, start + 2] == [again.bos_id, again.eos_id, again.pad_id]
    text = CORPUS[0][:300].replace("<", "")
    assert theirs.encode(text) == [ids[0], *tok.encode(text)]
    assert theirs.encode(text) == again.encode(text, add_special_tokens=True)
    assert theirs.apply_chat_template(MESSAGES, tokenize=False) == "<s>user: Hello</s>"


def test_templates_for_one_text_and_for_two(tmp_path):
    tok = train(
        ["a b"],
        algorithm="wordpiece",
        roles={"cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]", "unk": "<?>"},
        template="[CLS] $A [SEP]",
        pair_template="[CLS] $A [SEP] $B:1 [SEP]:1",
    )
    tok.save(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    both = theirs("a", "b z")
    assert both.tokens() == ["[CLS]", "a", "[SEP]", "b", "<?>", "[SEP]"]
    assert (both["token_type_ids"], theirs.mask_token) == ([0, 0, 0, 1, 1, 1], "[MASK]")


def test_roles_are_never_guessed(tmp_path):
    tok = train(CORPUS, 300, special_tokens=["<s>", "</s>", "<pad>", "<|endoftext|>"])
    tok.save(tmp_path)
    for each in (tok, bytefold.load(tmp_path)):
        assert (each.bos_id, each.eos_id, each.pad_id) == (None, None, None)
    assert "eos_token" not in json.loads((tmp_path / "tokenizer_config.json").read_text())


@pytest.mark.parametrize(
    ("normalizer", "same"),
    [("nfc", "Éﬁ"), ("nfkc", "Éfi"), ("lowercase", "e\u0301ﬁ"), (["nfkc", "lowercase"], "éfi")],
)
def test_normalizers_apply_in_training_and_in_encoding(normalizer, same):
    tok = train(["E\u0301ﬁ"] * 2, normalizer=normalizer)
    assert tokens(tok, "E\u0301ﬁ") == [same]


def tokens(tok, text):
    return [tok.decode([id]) for id in tok.encode(text)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "<s> $A"}, "'<s>', which is neither"),
        ({"bos": "<s>", "template": "<s>$A"}, "Put spaces"),
        ({"bos": "<s>", "template": "<s>"}, r"must have \$A once"),
        ({"pair_template": "$B $A"}, r"\$A and then \$B"),
        ({"normalizer": "nfz"}, "normalizer"),
        ({"roles": {"start": "<s>"}}, "role"),
        ({"chat_template": "chat.jinja"}, "template's own text"),
        ({"eos": ""}, "2 or more characters"),
    ],
)
def test_bad_options_are_refused_before_the_corpus_is_read(options, message):
    with pytest.raises(InputError, match=message):
        bytefold.train(iter(lambda: pytest.fail("it was read"), None), 300, **options)


def test_one_file_never_changes_a_role_silently(tmp_path):
    (corpus := tmp_path / "a.txt").write_text("a b")
    roles = ("--eos", "<stop>", "--special-token", "</s>")
    _, error = run("train", corpus, *roles, "-o", tmp_path / "a.json", status=1)
    assert "</s> would be taken for the eos_token" in error
    assert "eos_token" in train(["a"], eos="<stop>").save(tmp_path / "b.json")[0]
    assert train(["a"], eos="</s>").save(tmp_path / "c.json") == []


def test_text_that_normalizes_to_a_special_token_stays_text_in_unigram(tmp_path):
    options = {"normalizer": "lowercase", "bos": "<s>", "specials_first": True}
    tok = train(["a b"], 20, algorithm="unigram", **options)
    tok.save(tmp_path)
    ids = AutoTokenizer.from_pretrained(tmp_path).encode("<S>", add_special_tokens=False)
    assert (ids, tok.decode(ids)) == (tok.encode("<S>"), "<s>")
    assert tok.bos_id not in ids


@given(st.lists(st.sampled_from([*"$AB:01 \n٣", "$A", "$B", "<s>", "<s>:1", " "])).map("".join))
def test_any_template_is_refused_or_puts_its_tokens_around_the_text(written):
    try:
        tok = train(["x"], merges=0, special_tokens=["<s>"], template=written)
    except InputError:
        return
    expected = [120 if word.startswith("$A") else 256 for word in written.split()]
    assert tok.encode("x", add_special_tokens=True) == expected
