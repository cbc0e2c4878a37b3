"""Rows of one length, shuffling, mixing, and where shards end."""

import json
import random
from collections import Counter
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bytefold
from bytefold import BytefoldWarning, InputError, Shards
from bytefold._util import executor
from bytefold.packing import direct, ordering, rows, sharding, spans
from bytefold.packing.cutting import ShardCutter
from tests.support.commands import run
from tests.support.corpora import TASK_BYTES, as_lines, content_of, documents

pytestmark = pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
A, B = [f"a {text}" for text in documents(300)], [f"b {text}" for text in documents(40, 1)]
FORMATS = ["megatron", "llmc", "nanogpt", "npy", "parquet"]
END = 50256


@pytest.fixture(autouse=True)
def in_a_folder_with_two_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "TASK_BYTES", TASK_BYTES)
    Path("a.jsonl").write_bytes(as_lines(A))
    Path("b.jsonl").write_bytes(as_lines(B))


@pytest.fixture
def pack(load):
    def pack(output="out", paths=("a.jsonl", "b.jsonl"), format="npy", **options):
        return bytefold.pack(paths, load("gpt2"), output, format=format, **options)

    return pack


@pytest.fixture
def texts_in(load):
    return lambda shards: [load("gpt2").decode(ids) for ids in shards]


def fed(stage, lengths, cuts):
    """What a stage gives in all, for documents that come in those blocks."""
    blocks = np.split(spans.of_documents(0, 0, np.array(lengths, np.int64)), sorted(cuts))
    return [*map(stage.add, blocks), stage.finish()]


LENGTHS = st.lists(st.integers(0, 12), min_size=1, max_size=40)
CUTS = st.lists(st.integers(0, 40), max_size=6)


def shard_sizes(lengths, size, cuts=()):
    sizes = Counter()
    for number, own in chain.from_iterable(fed(ShardCutter(size), lengths, cuts)):
        sizes[number] += spans.tokens_in(own)
    assert list(sizes) == list(range(len(sizes)))
    return list(sizes.values())


@given(LENGTHS, st.integers(1, 60), CUTS)
def test_no_shard_is_very_small(lengths, size, cuts):
    sizes = shard_sizes(lengths, size, cuts)
    assert sizes == shard_sizes(lengths, size)
    assert sum(sizes) == sum(lengths)
    assert len(sizes) == 1 or min(sizes) >= size // 4
    assert max(sizes) <= size or max(lengths) > size // 2


def test_a_last_shard_takes_from_the_one_before():
    assert shard_sizes([2] * 5001, 5000) == [5000, 2502, 2500]
    assert shard_sizes([1000] * 100_001, 100_000_000) == [95_001_000, 5_000_000]
    assert shard_sizes([2, 9000, 2], 5000) == [9004]


@given(LENGTHS, st.integers(12, 30), CUTS, st.sampled_from([rows.Cut, rows.Fitted]))
def test_rows_have_every_token_once(lengths, size, cuts, kind):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_WINDOW", 7)
        made, at_once = (spans.joined(fed(kind(size), lengths, each)) for each in (cuts, []))
    assert made.tolist() == at_once.tolist()
    assert set(np.diff(spans.row_ends(made), prepend=0)) <= {size}
    assert spans.tokens_in(made) == size * len(spans.row_ends(made))
    own = made[made["part"] != spans.PADDING]
    tokens = [at for _, start, length, *_ in own.tolist() for at in range(start, start + length)]
    assert (tokens if kind is rows.Cut else sorted(tokens)) == list(range(sum(lengths)))
    assert own["is_first"].sum() == np.count_nonzero(lengths)
    assert kind is rows.Cut or own["is_first"].all()


def test_best_fit_fills_the_rows():
    chance = random.Random(0)
    lengths = [min(int(chance.lognormvariate(5, 0.7)) + 10, 2048) for _ in range(5000)]
    made = spans.joined(fed(rows.Fitted(2048), lengths, []))
    assert sum(lengths) / spans.tokens_in(made) > 0.99
    firsts = made["length"][np.flatnonzero(made["ends_row"])[:-1] + 1]
    assert 0.7 < firsts[:100].mean() / firsts[-100:].mean() < 1.4


@pytest.mark.parametrize("format", FORMATS)
def test_texts_are_cut_across_rows(pack, load, format):
    shards = pack(format=format, seq_len=100, shard_size=7000)
    own = list(map(load("gpt2").encode, A + B))
    framed = [[END, *ids] if format == "llmc" else [*ids, END] for ids in own]
    flat = list(chain.from_iterable(framed))
    padding = -len(flat) % 100
    assert np.stack(list(shards)).ravel().tolist() == flat + [END] * padding
    ends = [
        100 * row + end for row in range(len(shards)) for end in np.cumsum(shards.seq_lengths(row))
    ]
    assert ends == sorted({*np.cumsum(list(map(len, framed))), *range(100, len(flat), 100)})
    train = shards.summary["splits"]["train"]
    assert (train["documents"], train["rows"], train["padding"]) == (340, len(shards), padding)


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_whole_texts_are_fitted_and_long_ones_are_listed(pack, load, format):
    Path("long.txt").write_text("word " * 500_000)
    with pytest.warns(BytefoldWarning, match="longer than a row were left out"):
        shards = pack(paths=["a.jsonl", "long.txt"], format=format, seq_len=256, keep_whole=True)
    framed = [[*load("gpt2").encode(text), END] for text in A]
    found = [
        row[start:end].tolist()
        for at, row in enumerate(shards)
        for start, end in pairwise(np.cumsum([0, *shards.seq_lengths(at)]))
    ]
    assert sorted(found) == sorted(ids for ids in framed if len(ids) <= 256)
    long = [(line, len(ids)) for line, ids in enumerate(framed, 1) if len(ids) > 256]
    listed = [
        json.loads(line)["reason"] for line in Path("out/skipped.jsonl").read_text().splitlines()
    ]
    assert listed[:-1] == [f"line {at}: it has {n} tokens, and a row holds 256" for at, n in long]
    assert shards.manifest["too_long_documents"] == len(long) + 1
    assert shards.manifest["too_long_tokens"] == sum(n for _, n in long) + 500_002
    if format == "parquet":
        table = pq.read_table("out/train-00000.parquet").to_pydict()
        assert {sum(lengths) for lengths in table["seq_lengths"]} == {256}
        assert sum(table["padding"]) == shards.summary["splits"]["train"]["padding"] > 0


def test_a_shuffle_is_seeded_and_reaches_everywhere(pack, texts_in):
    shuffled = texts_in(pack(shuffle=True, shard_size=9000))
    assert sorted(shuffled) == sorted(A + B)
    assert shuffled != texts_in(pack("other", shuffle=True, seed=1))
    order = list(map((A + B).index, shuffled))
    assert abs(np.corrcoef(order, range(340))[0, 1]) < 0.15
    assert sum(abs(a - b) == 1 for a, b in pairwise(order)) < 8
    # Users keep seeds, so these may not change.
    assert order[:5] == [285, 104, 183, 227, 305]


@pytest.mark.parametrize("shuffle", [False, True])
def test_weights_are_shares_of_tokens(pack, load, texts_in, shuffle):
    options = {"weights": [1, 3], "total_tokens": 40_000, "validation": 0.2, "shuffle": shuffle}
    texts = texts_in(shards := pack(**options))
    held_out, longest = set(texts_in(Shards("out", "val"))), max(load("gpt2").count_batch(A + B))
    assert held_out.isdisjoint(texts) and len(Shards("out", "val")) == len(held_out) > 40
    for source, own, quota in zip(
        shards.manifest["sources"], (A, B), (10_000, 30_000), strict=True
    ):
        used, kept = [text for text in texts if text in own], [t for t in own if t not in held_out]
        tokens, available = (
            sum(load("gpt2").count_batch(each)) + len(each) for each in (used, kept)
        )
        assert abs(tokens - quota) <= longest / 2 + 1
        assert (source["tokens"], source["available_tokens"]) == (tokens, available)
        assert (source["documents"], source["epochs"]) == (len(used), round(tokens / available, 6))
        assert {used.count(text) for text in kept} == {quota // available, quota // available + 1}
        if quota > available:
            assert (sorted(used[: len(kept)]) == sorted(kept)) and (
                used[: len(kept)] != kept
            ) == shuffle
        else:
            assert max(map(own.index, used)) > 250 and min(map(own.index, used)) < 50
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        assert 0.1 < sum(text in A for text in half) / len(half) < 0.4


def test_a_mixture_has_the_size_of_its_sources(pack):
    whole, mixed = pack("whole").manifest["tokens"], pack(weights=[0.5, 0.5]).manifest["tokens"]
    assert abs(mixed - whole) < 400


@pytest.mark.parametrize("format", ["megatron", "npy", "parquet"])
@pytest.mark.parametrize(
    "options",
    [
        {"seq_len": 70},
        {"shuffle": True},
        {"weights": [1, 2], "seq_len": 300, "keep_whole": True},
        {"weights": [1, 2], "shuffle": True, "seq_len": 70},
    ],
)
def test_the_bytes_do_not_depend_on_how_the_work_is_shared(pack, format, options, monkeypatch):
    options = options | {"format": format, "shard_size": 9000, "validation": 0.1}
    monkeypatch.setattr(rows, "_WINDOW", 100)
    shards = pack("one", threads=1, **options).manifest["shards"]
    pack("five", threads=5, **options)
    assert content_of("five") == content_of("one")
    monkeypatch.setattr(executor, "TASK_BYTES", 10**9)
    monkeypatch.setattr(ordering, "_BUCKET", 30)
    monkeypatch.setattr(direct, "is_possible", lambda _: False)
    if format != "parquet":  # Its row groups follow these.
        monkeypatch.setattr(spans, "BLOCK", 17)
        monkeypatch.setattr(sharding, "_GROUP_TOKENS", 50)
    assert pack("whole", **options).manifest["shards"] == shards


def test_special_tokens_are_counted_or_allowed(pack, load, monkeypatch):
    monkeypatch.setattr("bytefold.packing.inputs.RECORDS_BLOCK", 1000)
    texts = ["a<|endoftext|>b<|endoftext|>", "<|endoftext", "|>"]
    Path("a.jsonl").write_bytes(as_lines(texts))
    Path("long.txt").write_text(long := "some words <|endoftext|> " * 20_000)
    paths = ["a.jsonl", "long.txt"]
    with pytest.warns(BytefoldWarning, match="special tokens stayed text: 20,002"):
        assert pack(paths=paths).manifest["end_token"] == "<|endoftext|>"
    shards = pack("allowed", paths, allowed_special="all")
    assert [ids.tolist() for ids in shards] == [
        load("gpt2").encode(t, "all") for t in [*texts, long]
    ]
    assert shards.manifest["special_spellings"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "1 weights for 2 paths"),
        ({"weights": [0, 0]}, "all weights are 0"),
        ({"weights": [1, -1]}, "from 0"),
        ({"weights": [1, float("nan")]}, "from 0"),
        ({"weights": {"a.jsonl": 1, "b.jsonl": 2}}, "must be a list"),
        ({"weights": [1, 1], "paths": ["a.jsonl", "a.jsonl"]}, "no text to train on"),
        ({"weights": [1, 1], "total_tokens": 10**12}, "would be repeated"),
        ({"weights": [1, 1], "total_tokens": 1}, "too small for any document"),
        ({"total_tokens": 5}, "pass `weights=` too"),
        ({"keep_whole": True}, "pass `seq_len=` too"),
        ({"seq_len": 0}, "at least 1"),
        ({"seq_len": 100, "shard_size": 99}, "holds no row"),
        ({"seq_len": 2, "keep_whole": True}, "every document is longer"),
        ({"allowed_special": {"<|endoftxt|>"}}, "Did you mean"),
        ({"chat": True}, "has no chat template"),
        ({"template_arguments": {"a": 1}}, "pass `chat=True` too"),
    ],
)
def test_what_cannot_work_is_refused(pack, options, message):
    with pytest.raises(bytefold.BytefoldError, match=message):
        pack(**options)
    assert not list(Path().glob("out/[!.]*"))


def test_a_refused_mixture_can_be_mended_without_force(pack):
    with pytest.raises(InputError, match="would be repeated"):
        pack(weights=[1, 1], total_tokens=10**12)
    assert len(pack(weights=[1, 1], total_tokens=10**4)) > 10


def test_the_command():
    line = "pack a.jsonl b.jsonl -t gpt2 --format npy -o out --shuffle --seq-len 1k"
    printed, told = run(
        *line.split(), "--weight", "75%", "--weight", "25%", "--total-tokens", "20k"
    )
    assert "rows, " in printed and " of padding (" in printed
    assert "\nfrom b.jsonl: " in printed and printed.endswith("end token: <|endoftext|>\n")
    assert "pass --allowed-special all" in told
    assert "another --seq-len" in run(*line.split()[:-2], status=1)[1]
