"""What `pack` writes, from every kind of input."""

import codecs
import gzip
import io
import json
import os
import pickle
import shutil
import struct
import sys
from importlib.util import find_spec
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

import bytefold
from bytefold import ArrowEncoder, BytefoldWarning, InputError, Reading, Shards, _core
from bytefold._util import executor
from bytefold.documents import json_records
from bytefold.documents.listing import File
from bytefold.documents.options import Job
from bytefold.documents.reader import Reader, Statistics
from bytefold.documents.source import Gap, Records, utf8
from bytefold.packing import direct, inputs, layouts, manifest, sharding
from bytefold.tokenizer import engine_of
from tests.support import open_models
from tests.support.commands import run, unix_only
from tests.support.corpora import TASK_BYTES, Store, as_lines, content_of, documents
from tests.support.paths import DATA
from tests.support.texts import mixed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
TEXTS = documents(300)
LINES = as_lines(TEXTS)
FORMATS = ["megatron", "llmc", "nanogpt", "npy", "parquet"]
SAMPLE = DATA / "shards"
END = 50256


@pytest.fixture(autouse=True)
def in_a_folder_with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "TASK_BYTES", TASK_BYTES)
    Path("a.jsonl").write_bytes(LINES)


@pytest.fixture
def pack(load):
    def pack(paths="a.jsonl", output="out", tokenizer="gpt2", format="npy", **options):
        return bytefold.pack(paths, load(tokenizer), output, format=format, **options)

    return pack


@pytest.fixture
def texts_in(load):
    return lambda shards: [load("gpt2").decode(ids) for ids in shards]


def parquet_of(column, name="text", **options):
    pq.write_table(
        pa.table({"n": range(len(column)), name: column}), file := io.BytesIO(), **options
    )
    return file.getvalue()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["gpt2", "cl100k_base"])
def test_each_layout_to_the_byte(pack, name, format):
    oracle, is_wide = tiktoken.get_encoding(name), name != "gpt2"
    own = [oracle.encode_ordinary(text) for text in TEXTS]
    end = [oracle.eot_token]
    rows = [end + ids if format == "llmc" else ids + end for ids in own]
    flat = [id for row in rows for id in row]
    data = struct.pack(f"<{len(flat)}{'I' if is_wide else 'H'}", *flat)
    width = 32 if is_wide and format == "nanogpt" else None
    assert [ids.tolist() for ids in pack(tokenizer=name, format=format, id_width=width)] == own
    written = content_of("out")
    if format == "npy":
        loaded = np.load("out/train-00000.npy", mmap_mode="r")
        assert (loaded.tolist(), loaded.dtype) == (flat, "uint32" if is_wide else "uint16")
    elif format == "parquet":
        assert pq.read_table("out/train-00000.parquet").to_pydict() == {"input_ids": rows}
    elif format == "llmc":
        marks = (20240801, 7) if is_wide else (20240520, 1)
        assert written["train-00000.bin"] == struct.pack("<3i1012x", *marks, len(flat)) + data
    else:
        assert written["train-00000.bin"] == data
    if format == "megatron":
        n, lengths = len(rows), list(map(len, rows))
        starts = [sum(lengths[:at]) * (4 if is_wide else 2) for at in range(n)]
        head = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4 if is_wide else 8, n, n + 1)
        rest = struct.pack(f"<{n}i{n}q{n + 1}q", *lengths, *starts, *range(n + 1))
        assert written["train-00000.idx"] == head + rest


@pytest.mark.full
@pytest.mark.skipif(not find_spec("megatron"), reason="needs megatron-core")
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["gpt2", "o200k_base"])
def test_megatron_opens_the_shards(pack, name):
    from megatron.core.datasets.indexed_dataset import IndexedDataset, IndexedDatasetBuilder

    pack(tokenizer=name, format="megatron", shard_size=20_000)
    oracle, found = tiktoken.get_encoding(name), []
    for index in sorted(Path("out").glob("*.idx")):
        shard = IndexedDataset(str(index.with_suffix("")))
        found += [shard[number].tolist() for number in range(len(shard))]
        theirs = IndexedDatasetBuilder("theirs.bin", shard.index.dtype)
        for number in range(len(shard)):
            theirs.add_document(shard[number], [len(shard[number])])
        theirs.finalize("theirs.idx")
        assert Path("theirs.idx").read_bytes() == index.read_bytes()
    assert found == [[*oracle.encode_ordinary(text), oracle.eot_token] for text in TEXTS]


@pytest.mark.parametrize("format", FORMATS)
def test_the_bytes_do_not_depend_on_how_the_work_is_shared(pack, format, monkeypatch, texts_in):
    monkeypatch.setattr(layouts, "_BLOCK", 50)
    monkeypatch.setattr(sharding, "_GROUP_TOKENS", 500)
    options = {"format": format, "shard_size": 15_000, "validation": 0.2}
    train = pack(output="one", threads=1, **options)
    assert sorted(texts_in(train) + texts_in(Shards("one", "val"))) == sorted(TEXTS)
    pack(output="five", threads=5, **options)
    assert content_of("five") == content_of("one")
    monkeypatch.setattr(direct, "_BYTES_A_THREAD", 0)
    pack(output="spilled", threads=5, **options)
    monkeypatch.setattr(direct, "is_possible", lambda _: False)
    pack(output="two passes", **options)
    assert content_of("spilled") == content_of("two passes") == content_of("one")
    monkeypatch.setattr(executor, "TASK_BYTES", 10**9)
    assert pack(output="whole", **options).manifest["shards"] == train.manifest["shards"]


@pytest.mark.parametrize("size", [1, 300, 5000])
def test_shards_are_full_and_documents_stay_whole(pack, size, texts_in):
    Path("a.jsonl").write_bytes(as_lines(TEXTS[: size // 20 + 9]))
    shards = pack(shard_size=size)
    found = [(shard["documents"], shard["tokens"]) for shard in shards.manifest["shards"]]
    lengths, at = [len(ids) + 1 for ids in shards], 0
    for number, (count, tokens) in enumerate(found):
        assert tokens == sum(lengths[at : (at := at + count)]) >= size // 4
        assert number >= len(found) - 2 or tokens + lengths[at] > size
    assert texts_in(shards) == TEXTS[: size // 20 + 9]
    assert texts_in([shards[-1]]) == texts_in(shards)[-1:]
    with pytest.raises(IndexError):
        shards[len(shards)]


def test_the_split_follows_the_seed_and_the_text_alone(pack, texts_in, load):
    def held_out(paths="a.jsonl", tokenizer="gpt2", **options):
        pack(paths, tokenizer=tokenizer, validation=0.25, force=True, **options)
        return [load(tokenizer).decode(ids) for ids in Shards("out", "val")]

    chosen = held_out()
    assert 50 < len(chosen) < 100
    assert texts_in(Shards("out")) == [text for text in TEXTS if text not in chosen]
    assert held_out(seed=1) != chosen
    Path("b.parquet").write_bytes(parquet_of(TEXTS[::-1]))
    assert held_out(["b.parquet", "a.jsonl"], "cl100k_base") == chosen[::-1] + chosen


FORMS = {
    "a.jsonl.gz": lambda: gzip.compress(LINES[:999]) + gzip.compress(LINES[999:]),
    "a.jsonl.zst": lambda: zstd.compress(LINES),
    "c4.00001-of-00009.json.gz": lambda: gzip.compress(LINES),
    "part-0001.gz": lambda: gzip.compress(LINES),
    "part-0001": lambda: LINES,
    "mark.jsonl": lambda: codecs.BOM_UTF8 + LINES,
    "crlf.JSONL": lambda: LINES.replace(b"\n", b"\r\n"),
    "cr.jsonl": lambda: LINES.replace(b"\n", b"\r"),
    "blank.ndjson": lambda: b"\n" + LINES.replace(b"\n", b"\n\n", 99).replace(b"\n", b"\n   \n", 9),
    "unended.jsonl": lambda: LINES[:-1],
    "wide.jsonl": lambda: LINES.decode().encode("utf-16"),
    "array.json": lambda: json.dumps([{"text": text} for text in TEXTS], indent=1).encode(),
    "groups.parquet": lambda: parquet_of(TEXTS, row_group_size=7),
    "large.parquet": lambda: parquet_of(pa.array(TEXTS, pa.large_string())),
    "bytes.parquet": lambda: parquet_of([text.encode() for text in TEXTS]),
    "coded.parquet": lambda: parquet_of(pa.array(TEXTS).dictionary_encode()),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_documents(pack, name, texts_in, monkeypatch):
    monkeypatch.setattr(json_records, "RECORDS_BLOCK", 3000)
    Path(name).write_bytes(FORMS[name]())
    assert texts_in(pack(name)) == TEXTS


@pytest.mark.parametrize("name", ["mark.jsonl", "groups.parquet"])
def test_one_large_file_is_shared(name):
    Path(name).write_bytes(FORMS[name]())
    files = list(Reader().files([name]))
    with executor.executor_for(None) as workers:
        [tasks] = inputs.divide([files], Reader(), workers)
    assert len(tasks) == -(-files[0].size // TASK_BYTES) > 2


@given(st.lists(st.integers(1, 9), min_size=1), st.integers(1, 40), st.booleans())
def test_each_line_is_in_one_slice(lengths, size, is_unended):
    texts = ["x" * length for length in lengths]
    content = "\n".join(json.dumps({"text": text}) for text in texts).encode()
    content += b"" if is_unended else b"\n"
    file, reader = File("a.jsonl", len(content), content=content), Reader()
    slices = reader.slices(file, size)
    assert len(slices) == -(-len(content) // size)
    found = [text for each in slices for text in reader.texts(each, Statistics())]
    assert ["".join(text.blocks) for text in found] == texts


ODD_LINES = [
    *(b"", b" ", b"\r", b" {", b"null", b"[]", b"{", b"}", b"{}", b'"text"', b'{"text":"a"} 1'),
    *(b'{"text":null}', b'{"text":""}', b'{"text":1.50}', b'{"text":["a","b"]}', b'{"text":{}}'),
    *(b'{"text":"a","text":"b"}', b'{"te\\u0078t":"a"}', b'{"x":{"text":"a"}}', b'{"text":"a",}'),
    *(b'{"text":"\\ud800"}', b'{"text":"\\udc00"}', b'{"text":"\xff"}', b'{"text":"\t\\u0000"}'),
    *(b'{"text":"a","x":NaN}', b'{"text":"a"', b'{"text":"a"}{"text":"b"}', b' {"text":"a"}\r'),
    *(b'{"text":"\\ud83d\\udeb2\\/\\b"}', b'{"text":"\\ud83d\\u0041"}', b'{"text":"\\u+041"}'),
    *(b'{"text":"a\\', b'{"x":[1,\r2],"text":"a"}', b'{"x":1x,"text":"a"}', b'{"text" : "a" } '),
    *(
        b'{"text":"a","messages":[ {"role":"user"}]}',
        b'{"messages":["a"],"text":"%b"}' % (b"a" * 64),
    ),
]


@given(st.lists(st.sampled_from(ODD_LINES) | st.sampled_from(LINES.splitlines()[:9]), min_size=1))
def test_the_core_reads_what_python_reads(rows):
    content = b"\n".join([b'{"text":"first"}', *rows, b""])

    def outcome():
        statistics, found = Statistics(), []
        reader = Reader(job=Job("always"))
        for part in reader.parts(File("a.jsonl", len(content), content=content), statistics):
            if isinstance(part, Records):
                found += part.each()
            else:
                found.append(part if isinstance(part, Gap) else utf8("".join(part.blocks)))
        return found, statistics.lines

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_IN_PYTHON", 0)
        in_both = outcome()
        patch.setattr(_core, "json_field", lambda lines, start, *_: (b"", b"", start))
        in_python = outcome()
    assert outcome() == in_both == in_python


def test_fields_and_columns(pack, texts_in):
    records = [{"m": [{"said": "a"}, {"said": "b"}]}, {"m": []}, {"m": [{"said": "\ud800"}]}]
    Path("m.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("m.parquet").write_bytes(parquet_of([[{"said": "c"}], None], "m"))
    with pytest.warns(BytefoldWarning, match="Empty texts were left out: 2"):
        shards = pack(["m.jsonl", "m.parquet"], reading=Reading(field="m.said"))
    assert texts_in(shards) == ["a\nb", "\ufffd", "c"]
    Path("t.csv").write_text("id;text\n1;one\n2;two\n")
    assert texts_in(pack("t.csv", "table")) == ["one", "two"]


def test_a_folder_accounts_for_all_that_is_in_it(pack, texts_in):
    Path("d/sub").mkdir(parents=True)
    Path("d/README.md").write_text('{"text": "is no record here"}')
    Path("d/a.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")
    Path("d/empty.jsonl").touch()
    Path("d/sub/b.jsonl").write_bytes(as_lines(["b"]))
    with pytest.warns(BytefoldWarning) as caught:
        shards = pack(["d", "d/sub/b.jsonl"], "d/out")
    assert texts_in(shards) == ['{"text": "is no record here"}', "b"]
    notes = " ".join(str(warning.message) for warning in caught)
    assert all(told in notes for told in ("a.png: binary", "more than once", "README.md"))
    with pytest.warns(BytefoldWarning, match="complete already"):
        pack("d", "d/out")


@pytest.mark.parametrize("name", ["gpt2", f"{open_models.T5}:tokenizer.json", "mistral-v1"])
def test_a_long_text_is_one_document_with_its_own_ids(name, monkeypatch):
    monkeypatch.setattr(inputs, "RECORDS_BLOCK", 300_000)
    tokenizer = bytefold.load(name if name == "gpt2" else open_models.path_of(name))
    texts = ["short", "".join(f"some words {mixed(n, 9)}" for n in range(22_000)), "last"]
    texts[1] = texts[1].replace("\0", "")
    for number, text in enumerate(texts):
        Path(f"{number}.txt").write_bytes(text.encode())
    paths = ["0.txt", "1.txt", "2.txt"]
    shards = bytefold.pack(paths, tokenizer, "out", format="npy", add_special_tokens=True)
    assert [ids.tolist() for ids in shards] == list(map(tokenizer.encode, texts))
    end = [END if name == "gpt2" else tokenizer.special_tokens["</s>"]] * ("t5" not in name)
    framed = [id for text in texts for id in tokenizer.encode(text, (), True) + end]
    assert np.load("out/train-00000.npy").tolist() == framed
    lost = bytefold.count_files(paths, tokenizer).total.unknown_tokens
    assert (shards.manifest["unknown_tokens"], lost > 0) == (lost, "t5" in name)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-2] + b"ab"),
        lambda path: path.write_bytes(path.read_bytes()[:-2]),
        lambda path: path.unlink(),
        lambda path: shutil.copy(path, path.with_name("train-00077.npy")),
    ],
    ids=["changed", "cut", "missing", "stray"],
)
def test_a_damaged_folder_is_not_called_complete(pack, damage):
    pack()
    whole = content_of("out")
    damage(Path("out/train-00000.npy"))
    with pytest.raises(InputError, match=r"^out is damaged \(train-000\d\d\.npy: .*force"):
        pack()
    pack(force=True)
    assert content_of("out") == whole


def test_dropped_bytes_are_told():
    Path("few.json").write_text(
        json.dumps({"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}})
    )
    Path("a.jsonl").write_bytes(as_lines(["aéb", "ü"]))
    with pytest.warns(BytefoldWarning, match="4 bytes left out"):
        shards = bytefold.pack("a.jsonl", "few.json", "out", format="megatron", end_token=None)
    assert [ids.tolist() for ids in shards] == [[0, 1], []]
    with pytest.raises(InputError, match="no usual end-of-document token"):
        bytefold.pack("a.jsonl", "few.json", "out", format="megatron")


@pytest.mark.parametrize(("token", "after"), [("<|endoftext|>", [END]), ("198", [198]), (None, [])])
def test_the_end_token(pack, token, after):
    Path("a.jsonl").write_bytes(as_lines(["<|endoftext|>"]))
    pack(end_token=token)
    assert np.load("out/train-00000.npy").tolist() == [27, 91, 437, 1659, 5239, 91, 29, *after]


@pytest.mark.parametrize(
    ("size", "format", "dtype"),
    [
        (65_499, "megatron", "uint16"),
        (65_500, "megatron", "int32"),
        (65_536, "llmc", "uint16"),
        (65_537, "llmc", "uint32"),
    ],
)
def test_the_width_follows_the_vocabulary(size, format, dtype):
    model = {"type": "BPE", "vocab": {"b": 0, "a": size - 1}, "merges": []}
    Path("t.json").write_text(json.dumps({"model": model}))
    Path("a.txt").write_text("ab")
    shards = bytefold.pack("a.txt", "t.json", "out", format=format, end_token=0)
    assert (shards.manifest["settings"]["dtype"], shards[0].tolist()) == (dtype, [size - 1, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokenizer": "cl100k_base", "id_width": 16}, "would wrap"),
        ({"tokenizer": "cl100k_base", "format": "nanogpt"}, "would wrap.*nanoGPT"),
        ({"id_width": 8}, "16 or 32"),
        ({"format": "bin"}, "megatron, llmc"),
        ({"end_token": "<|endoftxt|>"}, "Did you mean"),
        ({"end_token": 50257}, "0 to 50256"),
        ({"shard_size": 0}, "at least 1"),
        ({"shard_size": 2**31, "format": "llmc"}, "at most"),
        ({"validation": float("nan")}, "below 1"),
        ({"shard_size": 1e8}, "a whole number"),
        ({"seed": -1}, "at least 0"),
        ({"threads": 0}, "at least 1"),
        ({"paths": "missing.jsonl"}, "missing.jsonl: no such file"),
        ({"paths": "-"}, "pipe"),
        ({"paths": []}, "no files"),
        ({"paths": "nosuch://a/b"}, "nosuch://a/b: cannot be fetched"),
        ({"paths": ".", "output": "."}, "both an input and the output"),
        ({"output": "memory://out"}, "on this machine"),
        ({"output": "a.jsonl/out"}, "cannot write"),
    ],
)
def test_what_would_go_wrong_is_refused_first(pack, options, message):
    with pytest.raises(bytefold.BytefoldError, match=message):
        pack(**options)
    assert [path.name for path in Path().iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_bad_records_stop_the_run_or_are_listed(pack, name, texts_in):
    rows = LINES.splitlines(keepends=True)
    rows[200:200] = [b"\n", b'{"text": "cut\n', b'{"txt": "a"}\n']
    rows.append(b'{"text": "\xe9"}')
    Path(name).write_bytes((gzip.compress if ".gz" in name else bytes)(b"".join(rows)))
    Path("b.parquet").write_bytes(parquet_of([b"fine"] * 4 + [b"\xff"], row_group_size=2))
    with pytest.raises(InputError, match=rf"^{name}: line 202 is not valid JSON.*skip_bad"):
        pack([name, "b.parquet"])
    assert not list(Path("out").glob("[!.]*"))
    with pytest.warns(BytefoldWarning, match="Bad records were left out: 4"):
        shards = pack([name, "b.parquet"], skip_bad=True)
    assert texts_in(shards) == TEXTS + ["fine"] * 4
    listed = map(json.loads, Path("out/skipped.jsonl").read_text().splitlines())
    assert [(row["path"], row["reason"][:26]) for row in listed] == [
        (name, "line 202 is not valid JSON"),
        (name, "line 203: no field 'text';"),
        (name, "line 304 is not valid UTF-"),
        ("b.parquet", "row 5: field 'text' holds "),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl.gz", lambda: gzip.compress(LINES)[:-9], "cut short"),
        ("a.jsonl.zst", lambda: zstd.compress(LINES)[:-9], "cut short"),
        ("a.parquet", lambda: parquet_of(TEXTS)[:-9], "cut short"),
        ("a.parquet", lambda: parquet_of(TEXTS, "body"), "no field 'text'; it has 'n', 'body'"),
        ("a.jsonl", lambda: as_lines(TEXTS, "body"), "no text to pack.*it has 'id', 'body'"),
        ("a.txt", lambda: "é".encode() * 2_000_000 + b"\xff.", "^a.txt: not valid UTF-8"),
    ],
)
def test_a_damaged_file_is_never_skipped(pack, name, content, message):
    Path(name).write_bytes(content())
    with pytest.raises(InputError, match=message):
        pack(name, skip_bad=True)
    assert not list(Path().glob("out/[!.]*"))


def test_urls(monkeypatch, pack, texts_in):
    files = {
        "/a.jsonl": LINES,
        "/b.parquet": FORMS["groups.parquet"](),
        "/c.jsonl.gz": gzip.compress(LINES),
    }
    with Store(files) as store:
        shards = pack([f"{store.url}{name}?signature=secret" for name in files])
        assert texts_in(shards) == TEXTS * 3
        assert "secret" not in str(shards.manifest)
        with pytest.raises(InputError, match=r"d\.jsonl: no such file"):
            pack(f"{store.url}/d.jsonl", "other")
        store.gives_ranges = False
        monkeypatch.setattr("bytefold.documents.urls._REQUEST", 1000)
        with pytest.raises(InputError, match="gives no ranges"):
            pack(f"{store.url}/a.jsonl", "other")


def test_a_url_that_is_replaced_during_the_run_is_noticed(pack, texts_in):
    with Store({"/a.jsonl": as_lines(["old"])}) as store:
        store.before_reply = lambda _: store.files.update({"/a.jsonl": as_lines(["newer"])})
        with pytest.raises(InputError, match=r"a\.jsonl: it changed while it was read"):
            pack(f"{store.url}/a.jsonl")
        assert texts_in(pack(f"{store.url}/a.jsonl")) == ["newer"]


@pytest.mark.parametrize(
    ("url", "reading", "right"),
    [
        ("memory://c", None, "abc"),
        ("memory://c/", Reading(exclude="sub/"), "ac"),
        ("memory://c", Reading(include="*.jsonl"), "ab"),
        ("memory://c/*.jsonl", None, "a"),
        ("memory://c/**/*.jsonl", None, "ab"),
    ],
)
def test_folders_and_patterns_at_urls(pack, texts_in, url, reading, right):
    files = {"/c/z.txt": b"c", "/c/sub/b.jsonl": as_lines("b"), "/c/a.jsonl": as_lines("a")}
    fsspec.filesystem("memory").pipe(files)
    assert texts_in(pack(url, reading=reading)) == list(right)


def test_the_command_packs_and_verifies(load):
    line = "pack a.jsonl -t gpt2 --format llmc --shard-size 20k --id-width 32 -o out --json"
    made = json.loads(run(*line.split())[0])
    tokens = sum(load("gpt2").count_batch(TEXTS)) + 300
    assert made["splits"] == {"train": {"documents": 300, "tokens": tokens, "shards": 3}}
    assert f"intact\ntrain: 300 documents, {tokens:,} tokens" in run("pack", "--verify", "out")[0]
    with Path("out/train-00000.bin").open("r+b") as file:
        file.seek(5003)
        file.write(b"\1")
    os.truncate("out/train-00001.bin", 1024)
    Path("out/train-00002.offsets").rename("out/val-00000.bin")
    faults = json.loads(run("pack", "--verify", "out", "--json", status=1)[0])["faults"]
    assert [fault[:35] for fault in faults] == [
        "train-00000.bin: its checksum is wr",
        "train-00001.bin: it has 1,024 bytes",
        "train-00002.offsets: no such file o",
        "val-00000.bin: not in the manifest,",
    ]
    with pytest.raises(InputError, match="--verify"):
        Shards("out")[150]
    assert "does not go with" in run("pack", "--verify", "out", "-t", "gpt2", status=2)[1]
    assert "--format" in run("pack", "a.jsonl", status=2)[1]


@unix_only
def test_progress_reaches_the_size_of_the_input(pack):
    told = []
    pack("a.jsonl", format="npy", progress=told.append)
    size = Path("a.jsonl").stat().st_size
    assert bytefold.Progress("Tokenizing", "bytes", size, size) in told
    assert any(each.stage.startswith("Writing") for each in told)


@pytest.mark.parametrize("format", FORMATS)
def test_stored_shards_are_still_read_and_still_written(pack, format, texts_in):
    shutil.copy(SAMPLE / "corpus.jsonl", ".")
    stored = Shards(SAMPLE / format)
    assert stored.verify() == []
    assert texts_in(stored) == ["Hello, world.", "De kat zat op de mat.", "<|endoftext|> 🚲"]
    assert texts_in(Shards(SAMPLE / format, "val")) == ["猫"]
    pack("corpus.jsonl", format=format, shard_size=16, validation=0.3, seed=18)
    assert stored.manifest == json.loads((SAMPLE / format / "manifest.json").read_bytes())
    new, old = ({**content_of(folder), "manifest.json": 0} for folder in ("out", SAMPLE / format))
    assert format == "parquet" or new == old
    shutil.copytree(SAMPLE / format, "old")
    with pytest.warns(BytefoldWarning, match="complete already"):
        pack("corpus.jsonl", "old", format=format, shard_size=16, validation=0.3, seed=18)


def resealed(data):
    del data["checksum"]
    return json.dumps(data | {"checksum": manifest._checksum(data)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: text.replace('"documents": 2', '"documents": 1'), "checksum is wrong"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer bytefold"),
        (lambda text: text.replace('"version": 1', '"version": null'), "is damaged"),
        (lambda text: "[]", "not a manifest"),
        (lambda text: resealed(json.loads(text.replace("train-0", "../train-0"))), "damaged.*path"),
        (lambda text: resealed(json.loads(text) | {"shards": 3}), "damaged.*shards"),
    ],
)
def test_a_damaged_or_future_manifest(change, message):
    shutil.copytree(SAMPLE / "npy", "out")
    Path("out/manifest.json").write_text(change(Path("out/manifest.json").read_text()))
    with pytest.raises(InputError, match=message):
        Shards("out")


@pytest.mark.parametrize("kind", ["string", "large_string", "string_view", "dictionary"])
def test_the_batch_function(load, kind):
    texts, gpt2 = [*TEXTS[:20], None, "", *TEXTS[20:30]], load("gpt2")
    strings = pa.array(texts).dictionary_encode() if kind == "dictionary" else pa.array(texts, kind)
    right = [None if text is None else [*gpt2.encode(text, "all"), END] for text in texts]
    encode = ArrowEncoder(gpt2, field="body", end_token="auto", allowed_special="all")
    encode = pickle.loads(pickle.dumps(encode))
    assert encode(strings[3:9]).to_pylist() == right[3:9]
    table = pa.table({"body": pa.chunked_array([strings[:5], strings[:0], strings[5:]])})
    assert encode(encode(table)).to_pydict() == {"body": texts, "input_ids": right}
    assert encode(table[:0]).schema == encode(table).schema
    assert encode(table.to_batches()[-1])["input_ids"].to_pylist() == right[5:]


def test_the_batch_function_refuses_other_batches(load):
    wrong = {
        "with_format": {"text": ["a"]},
        "it has 'body'": pa.table({"body": ["a"]}),
        "not int64": pa.array([1]),
        "text 1 is not valid UTF-8": pa.array([b"a", b"\xff"]).view(pa.string()),
    }
    for message, batch in wrong.items():
        with pytest.raises(InputError, match=message):
            ArrowEncoder(load("gpt2"))(batch)


@pytest.mark.full
@pytest.mark.skipif(not find_spec("datasets"), reason="needs Hugging Face's datasets")
def test_the_batch_function_in_datasets(load):
    from datasets import Dataset

    data = Dataset.from_dict({"text": TEXTS}).with_format("arrow")
    mapped = data.map(ArrowEncoder(load("gpt2")), batched=True, batch_size=50, num_proc=2)
    assert list(mapped.with_format(None)["input_ids"]) == list(map(load("gpt2").encode, TEXTS))


@pytest.mark.parametrize("offsets", [[0, 2], [0, 4], [1, 0], [-1, 1]])
def test_the_core_checks_offsets(load, offsets):
    gpt2, ends = load("gpt2"), np.array(offsets, np.int64).tobytes()
    with pytest.raises(ValueError, match=r"UTF-8|out of range"):
        _core.encode_joined(
            engine_of(gpt2).encoder, "aé".encode(), ends, engine_of(gpt2).plain, None, None
        )
