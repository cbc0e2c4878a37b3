"""Reading and growing checkpoints, on small made-up ones."""

import hashlib
import json
import os
import random
import subprocess
import sys
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import bytefold
from bytefold import InputError, LoadError, SaveError, grow_checkpoint
from bytefold.training.checkpoints.embeddings import embedding_rows, fit
from bytefold.training.checkpoints.safetensors import from_bytes, to_bytes
from tests.support.checkpoints import (
    BIAS,
    EMBEDDING,
    HEAD,
    INDEX,
    MATRIX,
    SIZE,
    WIDTH,
    get,
    make,
    put,
    weights,
    write_tokenizer,
)
from tests.support.mirror import Handler, Mirror

TEMPLATE = "{% for m in messages %}<|end|>{{ m.content }}{% endfor %}"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return bytefold.load(write_tokenizer(tmp_path_factory.mktemp("old")))


@pytest.fixture(scope="module")
def new(old):
    return old.with_special_tokens(["<abc>", "<x>", "<y>"])


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def refused(model, out, old, new):
    def check(message, error=LoadError, old=old, new=new, **options):
        with pytest.raises(error, match=message):
            grow_checkpoint(model, old, new, out, **options)
        assert [path.name for path in out.parent.iterdir()] == ["model"]

    return check


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize("dtype", ["F32", "F16", "BF16"])
def test_rows_are_read_and_grown(model, out, old, new, dtype, sharded):
    before = weights(make(model, dtype=dtype, sharded=sharded))
    ids = [258, 0, 7, 0]
    assert embedding_rows(model, ids) == (EMBEDDING, MATRIX, before[EMBEDDING][ids].tolist())

    assert astuple(grow_checkpoint(model, old, new, out)) == (
        [EMBEDDING, HEAD],
        SIZE,
        SIZE + 3,
        0,
        [],
    )
    after = weights(out)
    assert after.keys() == before.keys()
    for name, values in before.items():
        assert np.array_equal(after[name][: len(values)], values)
        assert len(after[name]) == len(values) + 3 * (name in (EMBEDDING, HEAD))
    half_a_step = {"F32": 2**-23, "F16": 2**-11, "BF16": 2**-8}[dtype]
    for name in (EMBEDDING, HEAD):
        for text in ("<abc>", "<x>", "<y>"):
            mean = before[name][old.encode(text)].mean(0, np.float64)
            assert np.allclose(after[name][new.special_tokens[text]], mean, half_a_step, 0)
    assert get(out / "config.json") == {"model_type": "gpt2", "vocab_size": SIZE + 3}
    assert bytefold.load(out).fingerprint == new.fingerprint
    for file in out.glob("*.safetensors"):
        with safetensors.safe_open(file, "numpy") as opened:
            assert opened.metadata() == {"format": "pt"}
    if sharded:
        count = sum(values.size for values in after.values())
        totals = {"total_size": count * (4 if dtype == "F32" else 2), "total_parameters": count}
        assert get(out / INDEX) == get(model / INDEX) | {"metadata": totals}


def test_bf16_rounds_to_the_nearest_and_a_tie_to_even():
    given = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, -1 - 2**-9, np.inf, np.nan]
    stored = from_bytes(to_bytes(np.array(given, "f4"), "BF16"), "BF16")
    assert np.array_equal(stored, [1, 1 + 2**-6, 1 + 2**-7, -1, np.inf, np.nan], equal_nan=True)


@pytest.mark.parametrize("rows", ["mean", "random"])
@pytest.mark.parametrize(
    "names",
    [
        "transformer.wte.weight",
        "gpt_neox.embed_in.weight embed_out.weight",
        "tok_embeddings.weight output.weight",
        "bert.embeddings.word_embeddings.weight cls.predictions.bias "
        "cls.predictions.decoder.weight cls.predictions.decoder.bias",
        "roberta.embeddings.word_embeddings.weight lm_head.bias lm_head.decoder.weight",
        "shared.weight encoder.embed_tokens.weight decoder.embed_tokens.weight",
        "model.shared.weight model.decoder.embed_tokens.weight final_logits_bias",
        "language_model.model.embed_tokens.weight language_model.lm_head.weight",
    ],
)
def test_heads_and_copies_grow_and_look_alikes_do_not(model, out, old, new, names, rows):
    kinds = {"final_logits_bias": (1, SIZE)}
    by_token = {n: kinds.get(n, BIAS if n.endswith("bias") else MATRIX) for n in names.split()}
    others = {
        "transformer.wpe.weight": MATRIX,
        "bert.embeddings.position_embeddings.weight": MATRIX,
        "model.layers.0.mlp.up_proj.weight": MATRIX,
        "bert.encoder.layer.0.output.weight": MATRIX,
        "vision_tower.embed_tokens.weight": MATRIX,
        "lm_head.dense.bias": BIAS,
        "classifier.weight": MATRIX,
    }
    before = weights(make(model, by_token | others))
    assert set(grow_checkpoint(model, old, new, out, rows=rows).tensors) == by_token.keys()
    after = weights(out)
    for name in others:
        assert np.array_equal(after[name], before[name])
    for name, shape in by_token.items():
        assert after[name].shape == tuple(SIZE + 3 if n == SIZE else n for n in shape)
        assert np.array_equal(after[name].ravel()[: before[name].size], before[name].ravel())
        twin = next(other for other in by_token if by_token[other] == shape)
        assert np.array_equal(after[name], after[twin])


@pytest.mark.parametrize("spare", [1, 3, 8])
def test_spare_rows_are_used_first(model, out, old, new, spare):
    before = weights(make(model, {EMBEDDING: (SIZE + spare, WIDTH)}))[EMBEDDING]
    assert astuple(fit(new, model))[-3:] == (spare >= 3, max(spare - 3, 0), max(3 - spare, 0))
    rows = SIZE + max(spare, 3)
    assert astuple(grow_checkpoint(model, old, new, out))[1:4] == (
        SIZE + spare,
        rows,
        min(spare, 3),
    )
    after = weights(out)[EMBEDDING]
    assert len(after) == get(out / "config.json")["vocab_size"] == rows
    assert np.array_equal(after[:SIZE], before[:SIZE])
    assert np.array_equal(after[SIZE + 3 :], before[SIZE + 3 :])
    assert np.allclose(after[SIZE], before[old.encode("<abc>")].mean(0))


def test_an_old_added_token_without_a_row_gets_one(model, out, old, new):
    before = weights(make(model, {EMBEDDING: (SIZE - 1, WIDTH)}))[EMBEDDING]
    assert grow_checkpoint(model, old, new, out).rows_after == SIZE + 3
    assert np.allclose(weights(out)[EMBEDDING][SIZE - 1], before[old.encode("<|end|>")].mean(0))


@pytest.mark.parametrize("algorithm", ["bpe", "char-bpe", "ranks"])
def test_a_learned_token_starts_from_its_old_pieces(model, out, tmp_path, algorithm):
    words = {"ab": 9, "c": 5, "語": 2}
    old = bytefold.train([words], merges=1, algorithm=algorithm.replace("ranks", "bpe"))
    if algorithm == "ranks":
        old.save(tmp_path / "ranks.tiktoken")
        old = bytefold.load(tmp_path / "ranks.tiktoken", pattern="gpt2")
    new = bytefold.extend(old, [{"abc語": 9}], 2, held_out=["abc"]).tokenizer
    before = weights(make(model, {EMBEDDING: (old.vocab_size, WIDTH)}))[EMBEDDING]
    old.save(model)
    grow_checkpoint(model, old, new, out)
    spelled = {old.decode_bytes([id]): id for id in range(old.vocab_size)}
    for id in (old.vocab_size, old.vocab_size + 1):
        rest, pieces = new.decode_bytes([id]), []
        while rest:
            piece = max(filter(rest.startswith, spelled), key=len)
            rest, pieces = rest.removeprefix(piece), [*pieces, spelled[piece]]
        assert len(pieces) > 1
        assert np.allclose(weights(out)[EMBEDDING][id], before[pieces].mean(0))


def test_a_bare_bert_has_buffers_beside_its_embedding(model, out, old, new):
    words = "embeddings.word_embeddings.weight"
    tensors = load_file(make(model, {words: MATRIX}) / "model.safetensors")
    tensors["embeddings.position_ids"] = np.arange(9)[None]
    save_file(tensors, model / "model.safetensors")
    assert grow_checkpoint(model, old, new, out).tensors == [words]


def test_random_rows_follow_the_seed_and_look_like_the_old(model, tmp_path, old):
    before = weights(make(model))[EMBEDDING]
    many = old.with_special_tokens([f"<{n}>" for n in range(2000)])
    drawn = []
    for at, seed in enumerate([1, 1, 2]):
        grow_checkpoint(model, old, many, tmp_path / str(at), rows="random", seed=seed)
        drawn.append(weights(tmp_path / str(at))[EMBEDDING][SIZE:])
    assert np.array_equal(drawn[0], drawn[1])
    assert not np.array_equal(drawn[0], drawn[2])
    assert np.allclose(drawn[0].mean(0), before.mean(0), atol=0.2)
    assert np.allclose(drawn[0].std(0), before.std(0), atol=0.2)
    head = weights(tmp_path / "0")[HEAD][SIZE:]
    assert abs(np.corrcoef(head.ravel(), drawn[0].ravel())[0, 1]) < 0.1


def test_only_the_texts_size_changes_in_a_nested_config(model, out, old, new):
    def config(size):
        return {"vocab_size": size, "text_config": {"vocab_size": size, "hidden_size": SIZE}} | {
            "audio_config": {"vocab_size": SIZE}
        }

    grow_checkpoint(make(model, config=config(SIZE)), old, new, out)
    assert get(out / "config.json") == config(SIZE + 3)


def test_tensors_of_mixed_types_stay_aligned(model, out, old, new):
    tensors = {EMBEDDING: np.ones(MATRIX, "f2"), "steps": np.arange(3), "on": np.ones(3, bool)}
    save_file(tensors | {"none": np.ones((0, 2), "f4")}, make(model) / "model.safetensors")
    grow_checkpoint(model, old, new, out)
    after = load_file(out / "model.safetensors")
    assert (after["steps"].tolist(), after["on"].tolist()) == ([0, 1, 2], [True] * 3)
    content = (out / "model.safetensors").read_bytes()
    length = int.from_bytes(content[:8], "little")
    for name, entry in json.loads(content[8 : 8 + length]).items():
        assert (length + entry["data_offsets"][0]) % after[name].itemsize == 0


def test_memory_does_not_follow_the_weights(model, out, old, new):
    save_file({EMBEDDING: np.ones((SIZE, 100_000), "f4")}, make(model) / "model.safetensors")
    (model / "tokenizer.json").unlink()  # Reading it reserves memory that is never touched.
    tracemalloc.start()
    grow_checkpoint(model, old, new, out, rows="random")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (model / "model.safetensors").stat().st_size / 3


def test_settings_are_kept_and_stale_files_are_not(model, out, old, new):
    from transformers import AutoTokenizer

    settings = {"tokenizer_class": "GPT2Tokenizer", "chat_template": TEMPLATE}
    settings |= {f"{role}_token": "<|end|>" for role in ("bos", "eos", "unk")}
    settings |= {"model_max_length": 77, "padding_side": "left", "vocab_file": "vocab.json"}
    settings["added_tokens_decoder"] = {"258": {"content": "<|end|>", "special": True}}
    put(make(model) / "tokenizer_config.json", settings)
    put(model / "modules.json", [{"path": "1_Pooling", "type": "models.Pooling"}])
    kept = ["LICENSE", "README.md", "generation_config.json", "1_Pooling/config.json"]
    stale = ["added_tokens.json", "consolidated.safetensors", "merges.txt", "model.gguf", "onnx/"]
    stale += ["pytorch_model.bin", "pytorch_model.bin.index.json", "tokenizer.model", "vocab.json"]
    for name in kept + stale:
        file = model / name.replace("onnx/", "onnx/model.onnx")
        file.parent.mkdir(exist_ok=True)
        file.write_text("{}")

    assert grow_checkpoint(model, old, new, out).left_out == stale
    assert not any((out / name).exists() for name in stale)
    assert all((out / name).read_text() == "{}" for name in kept)
    theirs = AutoTokenizer.from_pretrained(out)
    assert (len(theirs), theirs.model_max_length, theirs.padding_side) == (SIZE + 3, 77, "left")
    chat = theirs.apply_chat_template([{"role": "user", "content": "abc<x>"}], return_dict=False)
    assert chat == new.encode("<|end|>abc<x>", "all") == [258, 257, 260]
    assert theirs.decode(chat, skip_special_tokens=True) == "abc"


@pytest.mark.parametrize(
    "ends",
    [{"eos_token_id": 258}, {"eos_token_id": [258, 7]}, {"eos_token_id": 258, "text_config": {}}],
)
def test_a_tokenizer_with_other_stages_is_taken_as_it_is(model, out, old, tmp_path, ends):
    from transformers import AutoTokenizer

    config = {"model_type": "gpt2", "vocab_size": SIZE} | ends
    put(make(model, config=config) / "tokenizer_config.json", {"tokenizer_class": "GPT2Tokenizer"})
    lower = get(model / "tokenizer.json") | {"normalizer": {"type": "Lowercase"}}
    put(tmp_path / "lower.json", lower)
    grow_checkpoint(model, old, bytefold.load(tmp_path / "lower.json"), out)
    theirs = AutoTokenizer.from_pretrained(out)
    assert (theirs.encode("ABC"), theirs.eos_token_id, len(theirs)) == ([257], 258, SIZE)


def test_a_lone_file_takes_only_its_settings_along(model, out, old, new):
    (make(model) / "model.safetensors").rename(model / "mine.safetensors")
    (model / "diary.txt").write_text("private")
    grow_checkpoint(model / "mine.safetensors", old, new, out)
    names = ["config.json", "mine.safetensors", "tokenizer.json", "tokenizer_config.json"]
    assert sorted(path.name for path in out.iterdir()) == names


def test_a_shard_stands_for_its_set(model, out, old, new):
    shard = make(model, sharded=True) / "model-00001-of-00003.safetensors"
    assert grow_checkpoint(shard, old, new, out).tensors == [EMBEDDING, HEAD]
    (model / INDEX).unlink()
    with pytest.raises(LoadError, match="one shard of several"):
        grow_checkpoint(shard, old, new, out / "again")


def test_a_tokenizer_that_changes_ids_is_refused(model, old, new, refused, tmp_path_factory):
    make(model)
    other = bytefold.load(write_tokenizer(tmp_path_factory.mktemp("x"), [("a", "b"), ("x", "y")]))
    refused("id 257 is 'abc' in the first and 'xy' in the second", InputError, new=other)
    refused("id 259 is '<abc>' in the first and missing", InputError, old=new, new=old)
    refused("model's own tokenizer", InputError, old=other, new=other.with_special_tokens(["<x>"]))
    (make(model, {EMBEDDING: (200, WIDTH)}) / "tokenizer.json").unlink()
    refused("has 259 ids, but .* only 200 rows", InputError)


def test_rows_and_ids_that_are_spoken_for_are_refused(model, refused):
    config = {"vocab_size": 264, "image_token_index": 260}
    make(model, {EMBEDDING: (264, WIDTH)}, config=config)
    refused("'<x>' would take row 260, .* image_token_index", InputError)
    for settings in [{"added_tokens_decoder": {"259": {"content": "<p>"}}}, {"pad_token": "<p>"}]:
        put(make(model) / "tokenizer_config.json", settings)
        refused("id 259 is '<p>' in the first and missing in the second", InputError)
        (model / "tokenizer.json").unlink()
        refused("add '<p>', which the new tokenizer lacks", InputError)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({EMBEDDING: np.ones(MATRIX, "i1")}, "quantised"),
        ({"lm_head.qweight": np.ones((1, SIZE), "i4")}, "quantised"),
        ({"model.embed_tokens.scales": np.ones((SIZE, 1), "f2")}, "quantised"),
        ({HEAD: np.ones((WIDTH, SIZE), "f4")}, r"lm_head.weight is \[5, 259\]"),
        ({"medusa.0.weight": np.ones(MATRIX, "f4")}, "may have a row for each token"),
        ({"other.wte.weight": np.ones(MATRIX, "f4")}, "both .* are input embeddings"),
        ({EMBEDDING: np.ones((SIZE, 0), "f4")}, "no input embedding"),
        ({EMBEDDING: np.ones((SIZE + 1, WIDTH), "f4")}, "vocab_size of 259, but .* 260 rows"),
    ],
)
def test_doubtful_tensors_are_refused(model, refused, tensors, message):
    save_file({EMBEDDING: np.ones(MATRIX, "f4")} | tensors, make(model) / "model.safetensors")
    refused(message)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "no whole header"),
        (lambda content: content[:30], "no whole header"),
        (lambda content: content[:-1], "its header describes"),
        (lambda content: content + b"\0", "its header describes"),
        (lambda content: b"\xff" * 8 + content[8:], "no whole header"),
        (lambda content: content.replace(b"{", b"[", 1), "not JSON"),
        (lambda content: content.replace(b"[259,5]", b"[259,6]"), "do not match"),
        (lambda content: content.replace(b"[259,5]", b"[-59,5]"), "lacks a type, a shape"),
        (lambda content: content.replace(b"[0,5180]", b"[4,5184]"), "does not start where"),
        (lambda content: content.replace(b'"dtype"', b'"shape"'), "a name twice"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_damaged_weights_are_refused(model, refused, damage, message):
    file = make(model) / "model.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    refused(message)


def test_any_changed_header_is_refused_or_grows_to_a_valid_file(model, tmp_path, old, new):
    file, chance = make(model) / "model.safetensors", random.Random(0)
    content, grown = file.read_bytes(), 0
    for attempt in range(150):
        changed = bytearray(content)
        changed[chance.randrange(8 + int.from_bytes(content[:8], "little"))] = chance.choice(
            b'019-"[]{},.e\0\xff'
        )
        file.write_bytes(changed)
        try:
            growth = grow_checkpoint(model, old, new, tmp_path / str(attempt))
        except LoadError:
            continue
        grown += 1
        assert len(weights(tmp_path / str(attempt))[growth.tensors[0]]) == SIZE + 3
    assert 0 < grown < 75


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("../model/model-00003-of-00003.safetensors", "not a file beside it"),
        ("{model}/model-00003-of-00003.safetensors", "not a file beside it"),
        ("..\\x.safetensors", "not a file beside it"),
        ("config.json", "not a .safetensors file"),
        ("gone.safetensors", "missing"),
        pytest.param("x" * 9000, "points to 'x{79}, which is not", id="endless"),
        ("model-00001-of-00003.safetensors", "lacks lm_head.weight"),
    ],
)
def test_a_wrong_index_is_refused(model, refused, file, message):
    index = get(make(model, sharded=True) / INDEX)
    index["weight_map"][HEAD] = file.format(model=model)
    put(model / INDEX, index)
    refused(message)


def test_a_config_that_is_nested_too_deeply_is_refused(model, refused):
    (make(model) / "config.json").write_text('{"a":' * 600 + "1" + "}" * 600)
    refused("nested over 128 deep")


def test_other_bad_input(model, refused):
    make(model)
    refused("rows is 'zero'", InputError, rows="zero")
    refused("give a Tokenizer", InputError, old=2)
    for id in (-1, SIZE):
        with pytest.raises(InputError, match=f"no row for the id {id}"):
            embedding_rows(model, [id])
    with pytest.raises(LoadError, match="there is no checkpoint"):
        embedding_rows("typo/model.safetensors", [0])
    (model / "model.safetensors").rename(model / "pytorch_model.bin")
    refused("only pickled weights")
    (model / "config.json").write_text("{")
    refused("config.json is not valid JSON")


def test_the_target_is_new_and_whole_or_absent(model, out, old, new, refused, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    make(model)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        refused("cannot write .*out: No space", SaveError)
    for taken in (model, model / "config.json"):
        with pytest.raises(SaveError, match="there already"):
            grow_checkpoint(model, old, new, taken)
    out.mkdir()
    grow_checkpoint(model, old, new, out)
    assert fit(new, out).fits


class Hub(Handler):
    """As much of the Hub as a checkpoint needs. It notes how much of each file it sends."""

    def do_GET(self):
        name, commit = self.path.partition("/resolve/")[2].partition("/")[2], "a" * 40
        files = self.server.files
        if self.path.startswith("/api/models/"):
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}).encode()
        elif (content := files.get(name)) is None:
            return self.send_error(404)
        wanted = self.server.has_ranges and self.headers["Range"]
        if wanted:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            content = content[first : last + 1]
        self.send_response(206 if wanted else 200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(files.get(name, b"")).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.server.requests.append((name, len(content)))
            self.wfile.write(content)
        return None

    do_HEAD = do_GET


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_checkpoint_on_the_hub(model, out, tmp_path, old, new, has_ranges):
    make(model, sharded=True)
    (model / "pytorch_model.bin").write_text("never fetched")
    with Mirror({path.name: path.read_bytes() for path in model.iterdir()}) as hub:
        hub.RequestHandlerClass, hub.has_ranges = Hub, has_ranges
        settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}

        def run(*arguments, offline=""):
            command = [sys.executable, "-m", "bytefold", *arguments, "--checkpoint=a/b", "--json"]
            own = {"BYTEFOLD_OFFLINE": offline, "no_proxy": "127.0.0.1"}
            return json.loads(subprocess.check_output(command, env=os.environ | settings | own))

        assert run("info")["checkpoint"]["shape"] == list(MATRIX)
        sent = sum(size for name, size in hub.requests if name.endswith(".safetensors"))
        assert (sent < 1000) == has_ranges
        report = run("extend", *(f"--special-token=<{t}>" for t in ("abc", "x", "y")), "-o", out)
        assert report["checkpoint"]["left_out"] == ["pytorch_model.bin"]
        assert "pytorch_model.bin" not in dict(hub.requests)
        hub.requests.clear()
        assert run("info", offline="1")["checkpoint"]["fits"]
        assert not hub.requests
    grow_checkpoint(model, old, new, tmp_path / "local")
    for file in (tmp_path / "local").iterdir():
        assert (out / file.name).read_bytes() == file.read_bytes()
