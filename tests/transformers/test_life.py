"""Loading, copying, saving and sharing an accelerated tokenizer."""

import copy
import gc
import inspect
import multiprocessing
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from unittest import mock

import pytest
import tokenizers
import transformers
from hypothesis import given
from hypothesis import strategies as st

import bytefold.transformers
from bytefold import BytefoldWarning, InputError
from bytefold.reference import decoder as reference
from bytefold.transformers import accelerate, internals, status
from tests.support import accelerated
from tests.support.accelerated import outcome
from tests.support.open_models import BERT, SMOL

LINES = ["The tram is late.", "Ça coûte 12 € 世界"]


@pytest.fixture(scope="module")
def pair():
    return accelerated.both(BERT)


@pytest.fixture(scope="module")
def smol():
    return accelerated.both(SMOL)


@pytest.fixture
def uninstalled():
    yield
    bytefold.transformers.uninstall()


def test_install_reaches_every_later_load(uninstalled):
    earlier = accelerated.stock(BERT)
    bytefold.transformers.install()
    bytefold.transformers.install()
    later = accelerated.stock(BERT)
    bytefold.transformers.uninstall()
    assert [status(t).encoding for t in (earlier, later, accelerated.stock(BERT))] == [
        False,
        True,
        False,
    ]
    assert "pass it to accelerate()" in str(status(earlier))
    assert type(later) is type(earlier)
    assert type(later.backend_tokenizer) is tokenizers.Tokenizer
    assert "return_offsets_mapping" in inspect.signature(later.__call__).parameters


@pytest.mark.parametrize("value", [None, "0", "1"])
@pytest.mark.parametrize("group", ["vllm.general_plugins", "sglang.srt.plugins"])
def test_the_plugin_is_off_unless_asked(group, value, monkeypatch, uninstalled):
    monkeypatch.delenv("BYTEFOLD_ACCELERATE", raising=False)
    if value:
        monkeypatch.setenv("BYTEFOLD_ACCELERATE", value)
    entry_points(group=group)["bytefold"].load()()
    assert status(accelerated.stock(BERT)).encoding == (value == "1")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_a_copy_is_accelerated_and_on_its_own(pair, clone):
    other = clone(pair[1])
    assert "_bytefold_twin" in vars(other._tokenizer)
    assert status(other).encoding
    assert other(LINES).data == pair[0](LINES).data
    if clone is not copy.copy:
        other.add_tokens(["tram is"])
        assert other(LINES).data != pair[1](LINES).data == pair[0](LINES).data


@pytest.mark.parametrize("has_bytefold", [True, False])
def test_a_pickle_opens_in_a_new_process_with_or_without_bytefold(pair, has_bytefold):
    program = f"""
import pickle, sys

class Missing:
    def find_spec(self, name, *_):
        if name == "bytefold":
            raise ModuleNotFoundError(name=name)

if not {has_bytefold}:
    sys.meta_path.insert(0, Missing())
tok = pickle.load(sys.stdin.buffer)
batch = tok({LINES[0]!r})
print(batch["input_ids"], "_encodings" not in vars(batch))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(pair[1]))
    assert printed.decode().strip() == f"{pair[0].encode(LINES[0])} {has_bytefold}"


def test_it_saves_the_same_files(pair, tmp_path):
    saved = []
    for number, tok in enumerate(pair):
        tok(LINES, padding=True, truncation=True, max_length=6)
        tok.save_pretrained(folder := tmp_path / str(number))
        saved.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert saved[1] == saved[0]


def test_threads_with_their_own_options(pair):
    def work(tok, length):
        return tok(LINES * 20, truncation=True, max_length=length, padding="max_length").data

    lengths = [4 + number % 9 for number in range(200)]
    with ThreadPoolExecutor(8) as threads:
        ours = list(threads.map(lambda length: work(pair[1], length), lengths))
    assert ours == [work(pair[0], length) for length in lengths]


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process(pair):
    lines = LINES * 8000
    pair[1](lines)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=lambda: theirs.send(pair[1](lines)["input_ids"][-2:]))
    process.start()
    assert ours.poll(60) and ours.recv() == pair[0](LINES)["input_ids"]
    process.join()


def test_a_batch_does_not_follow_the_callers_list(pair):
    lines = list(LINES)
    batch = pair[1](lines)
    lines.reverse()
    batch.word_ids(0).clear()
    assert batch.word_ids(0) == batch[0].word_ids == pair[0](LINES).word_ids(0)


def test_a_tokenizer_is_freed():
    tok = accelerate(accelerated.stock(BERT))
    tok(LINES).word_ids()
    twin = weakref.ref(vars(tok._tokenizer)["_bytefold_twin"])
    del tok
    gc.collect()
    assert twin() is None


def test_a_subclass_keeps_its_own_steps(pair):
    class Marking(type(pair[0])):
        def _convert_encoding(self, *args, **kwargs):
            data, encodings = super()._convert_encoding(*args, **kwargs)
            return data | {"mark": [[1]]}, encodings

        def _decode(self, token_ids, **kwargs):
            token_ids.pop()
            return super()._decode(token_ids, **kwargs)

    tok, ids = copy.copy(pair[1]), [2000, 2001]
    tok.__class__ = Marking
    assert tok("a")["mark"] == [1]
    assert (tok.decode(ids), ids) == ("to", [2000, 2001])
    assert "its class has its own steps" in str(status(tok))


def test_chat_templates_and_their_masks(smol):
    template = (
        "{% for m in messages %}<|im_start|>{% if m.role == 'assistant' %}{% generation %}"
        "{{ m.content }}{% endgeneration %}{% else %}{{ m.content }}{% endif %}{% endfor %}"
    )
    chat = [{"role": "user", "content": LINES[0]}, {"role": "assistant", "content": LINES[1]}]
    options = {"chat_template": template, "return_dict": True, "return_assistant_tokens_mask": True}
    theirs, ours = (tok.apply_chat_template(chat, **options) for tok in smol)
    assert ours.data == theirs.data
    assert 1 in ours["assistant_masks"]


@given(st.lists(st.lists(st.integers(0, 300), max_size=3), min_size=1, max_size=12))
def test_a_stream_takes_lists_as_the_reference_does(smol, steps):
    prompt, *steps = steps
    stream = tokenizers.decoders.DecodeStream(prompt)
    expected = list(
        reference.stream(lambda ids: smol[0]._tokenizer.decode(ids, False), prompt, steps)
    )
    assert [stream.step(smol[1]._tokenizer, ids) for ids in steps[: len(expected)]] == expected


def test_a_stream_hands_over_with_its_history(smol):
    half, rest = smol[0].encode("🚲")[:1], smol[0].encode("🚲")[1:]
    found = []
    for kind, tok in zip(
        (accelerated.StockStream, tokenizers.decoders.DecodeStream), smol, strict=True
    ):
        stream = kind()
        steps = [outcome(stream.step, tok._tokenizer, id) for id in [7, *half]]
        other = outcome(lambda: copy.copy(stream).step(tok._tokenizer, rest))  # noqa: B023
        steps += [outcome(stream.step, tok._tokenizer, id) for id in [-1, "a", None, *rest]]
        found.append([steps, other, outcome(stream.step, "no tokenizer", 1), outcome(kind, ["a"])])
    assert found[1] == found[0]
    assert found[0][0][-1] == (str, "🚲")


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        ("transformers", "__version__", "6.0.0"),
        ("tokenizers", "__version__", "0.24.0"),
        (None, "KNOWN", {}),
    ],
)
def test_an_unknown_version_is_left_alone(owner, name, value, monkeypatch):
    tok = accelerated.stock(BERT)
    before = dict(vars(tok))
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules[owner] if owner else internals, name, value)
        with pytest.warns(BytefoldWarning, match="does not know the internals"):
            assert accelerate(tok) is tok
        with pytest.warns(BytefoldWarning, match="does not know the internals"):
            bytefold.transformers.install()
    assert vars(tok) == before
    assert not status(accelerated.stock(BERT)).encoding


def test_a_fingerprint_follows_code_and_not_comments():
    def first(a: int = 1):
        """One."""
        return a + 1

    def same(a=1):
        return (a  # Two.
                + 1)  # fmt: skip

    def other(a=1):
        return a - 1

    assert internals._words(first) == internals._words(same) != internals._words(other)


def test_other_objects():
    with pytest.warns(BytefoldWarning, match="not built on the tokenizers library"):
        assert accelerate(transformers.ByT5Tokenizer()).encode("a") == [100, 1]
    with pytest.raises(InputError, match="expected a tokenizer of transformers, not str"):
        accelerate(BERT)


@pytest.mark.parametrize("last", [0xFFFF, 0x10FFFF])
def test_a_long_text_with_every_character(smol, last):
    """Such a text has its own way from Python's memory to UTF-8."""
    edges = [0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, last]
    codes = [*range(0, last, last // 9000), *edges]
    text = "ascii " * 20 + "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    assert smol[1].encode(text) == smol[0].encode(text)


def test_patches_of_an_object_or_a_class_are_respected(pair):
    tok = copy.deepcopy(pair[1])
    tok.backend_tokenizer.enable_truncation(4)
    tok.set_truncation_and_padding = lambda *args, **kwargs: None
    assert len(tok(LINES[0])["input_ids"]) == 4
    with mock.patch.object(transformers.PreTrainedTokenizerBase, "decode", return_value="mock"):
        assert pair[1].decode([1]) == "mock"
    refusing = mock.patch.object(tokenizers.Tokenizer, "encode_batch", side_effect=KeyError)
    with refusing, pytest.raises(KeyError):
        pair[1]("a")


def test_a_subclass_with_slots_is_copied(pair):
    tok = copy.copy(pair[1])
    slotted = object.__new__(type("Slotted", (type(tok),), {"__slots__": ("extra",)}))
    vars(slotted).update(vars(tok))
    slotted.extra = 7
    assert copy.copy(slotted).extra == 7


def test_a_class_that_calls_its_engine_itself_is_named(pair):
    class Direct(type(pair[0])):
        def _batch_encode_plus(self, texts):
            return self._tokenizer.encode_batch(texts)

    tok = copy.copy(pair[1])
    tok.__class__ = Direct
    assert (status(tok).encoding, status(tok).decoding) == (False, True)


def test_an_array_owns_its_memory(pair):
    assert pair[1](LINES, padding=True, return_tensors="np")["input_ids"].flags.owndata
