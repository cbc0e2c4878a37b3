"""Conversations, with their masks."""

import gzip
import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bytefold
from bytefold import BytefoldWarning, InputError, Reading, Shards
from bytefold._util import executor
from tests.support.chat_models import WITH_TOOLS
from tests.support.commands import run
from tests.support.corpora import as_lines, chat_of, content_of, documents
from tests.support.open_models import SMOL
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::bytefold.BytefoldWarning")
CHATS = [chat_of(text) for text in documents(60)]
SPEAKERS = {"user": "human", "assistant": "gpt"}
SHARE_GPT = [[{"from": SPEAKERS[m["role"]], "value": m["content"]} for m in chat] for chat in CHATS]


@pytest.fixture(autouse=True)
def in_a_folder_with_chats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "TASK_BYTES", 9000)
    Path("a.jsonl").write_bytes(as_lines(CHATS, "messages"))


@pytest.fixture(scope="module")
def smol(hub_files, load):
    return load(SMOL)


@pytest.fixture(scope="module")
def expected(smol):
    return [(each.ids, each.assistant_mask) for each in smol.encode_chat_batch(CHATS)]


@pytest.fixture
def pack(smol):
    def pack(paths="a.jsonl", output="out", tokenizer=smol, format="parquet", chat=True, **options):
        return bytefold.pack(paths, tokenizer, output, format=format, chat=chat, **options)

    return pack


def held_in(shards):
    return [(ids.tolist(), shards.assistant_mask(at).tolist()) for at, ids in enumerate(shards)]


def parquet_of(**columns):
    pq.write_table(pa.table(columns), sink := pa.BufferOutputStream(), row_group_size=7)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("format", ["megatron", "llmc", "nanogpt", "npy", "parquet"])
def test_each_layout_has_the_ids_and_the_masks(pack, expected, format):
    shards = pack(format=format, shard_size=5000)
    assert held_in(shards) == expected
    learned = sum(sum(mask) for _, mask in expected)
    assert shards.summary["splits"]["train"]["assistant_tokens"] == learned
    assert shards.verify() == []
    first = expected[: shards.manifest["shards"][0]["documents"]]
    if format == "parquet":
        columns = pq.read_table("out/train-00000.parquet").to_pydict()
        assert list(zip(columns["input_ids"], columns["assistant_masks"], strict=True)) == first
    else:
        assert Path("out/train-00000.mask").read_bytes() == b"".join(bytes(m) for _, m in first)


FORMS = {
    "sharegpt.jsonl": lambda: as_lines(SHARE_GPT, "conversations"),
    "sharegpt.json": lambda: json.dumps(
        [{"conversations": c} for c in SHARE_GPT], indent=1
    ).encode(),
    "lists.jsonl": lambda: "\n".join(map(json.dumps, CHATS)).encode(),
    "a.jsonl.gz": lambda: gzip.compress(as_lines(CHATS, "messages")),
    "wide.jsonl": lambda: as_lines(CHATS, "messages").decode().encode("utf-16"),
    "mark.jsonl": lambda: b"\xef\xbb\xbf" + as_lines(CHATS, "messages").replace(b"\n", b"\r\n\r\n"),
    "a.txt": lambda: as_lines(CHATS, "messages"),
    "a.parquet": lambda: parquet_of(n=range(60), messages=CHATS, tools=[None] * 60),
    "strings.parquet": lambda: parquet_of(conversations=list(map(json.dumps, SHARE_GPT))),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_splits(pack, name):
    Path(name).write_bytes(FORMS[name]())
    assert (
        pack(name, validation=0.2).manifest["shards"]
        == pack(output="b", validation=0.2).manifest["shards"]
    )
    assert 5 < len(Shards("out", "val")) < 25


@pytest.mark.parametrize("name", [name for name in FORMS if name != "strings.parquet"])
def test_chats_are_not_packed_as_text_unasked(pack, name):
    Path(name).write_bytes(FORMS[name]())
    with pytest.raises(InputError, match="looks like a chat; pass `chat=True`"):
        pack(name, chat=False)


def test_a_chat_with_a_text_beside_it_needs_a_choice(pack):
    records = [{"text": "plain"}] * 900 + [{"text": "both", "messages": CHATS[0]}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    Path("a.parquet").write_bytes(parquet_of(text=["both"], messages=CHATS[:1]))
    for name, place in (("a.jsonl", "line 901: "), ("a.parquet", "")):
        with pytest.raises(InputError, match=f"^{name}: {place}it looks like a chat"):
            pack(name, chat=False, force=True)
    assert (
        len(pack(["a.jsonl", "a.parquet"], chat=False, reading=Reading(field="text"), force=True))
        == 902
    )


def test_a_field_or_a_column_names_the_messages(pack, expected):
    Path("b.jsonl").write_bytes(as_lines(CHATS, "chosen"))
    assert held_in(pack("b.jsonl", reading=Reading(field="chosen"))) == expected
    Path("t.csv").write_text('id,chat\n1,"{}"\n'.format(json.dumps(CHATS[0]).replace('"', '""')))
    assert held_in(pack("t.csv", "b", reading=Reading(column="chat"))) == expected[:1]


def test_tools_and_template_arguments(pack, smol):
    smol.save("model")
    Path("model/chat_template.jinja").write_text(WITH_TOOLS)
    tok = bytefold.load("model")
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1.5}}}
    turns = [CHATS[0][0], {"role": "assistant", "content": "So.", "tool_calls": [call]}]
    records = [{"messages": turns, "tools": tools}, {"messages": turns, "tools": json.dumps(tools)}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    right = tok.encode_chat(turns, tools, template_arguments={"quick": True})
    shards = pack(tokenizer=tok, template_arguments={"quick": True})
    assert held_in(shards) == [(right.ids, right.assistant_mask)] * 2
    assert '"a": 1.5' in tok.decode(shards[0]) and "/quick" in tok.decode(shards[0])
    with pytest.raises(InputError, match="chat template"):
        pack(tokenizer=tok)


@pytest.mark.parametrize("format", ["npy", "parquet"])
def test_whole_conversations_are_fitted_into_rows(pack, smol, expected, format):
    shards, found = pack(format=format, seq_len=300, shuffle=True), []
    for at, (ids, mask) in enumerate(held_in(shards)):
        ends = np.cumsum([0, *shards.seq_lengths(at)])
        found += [(ids[start:end], mask[start:end]) for start, end in pairwise(ends)]
        assert (ids[ends[-1] :], any(mask[ends[-1] :])) == ([smol.pad_id] * (300 - ends[-1]), False)
    assert sorted(found) == sorted(each for each in expected if len(each[0]) <= 300)
    assert shards.manifest["too_long_documents"] == 60 - len(found) > 0


def test_an_end_token_is_not_the_assistants(pack, smol, expected):
    assert held_in(pack(format="npy", end_token="<|endoftext|>")) == expected
    count = len(expected[0][0])
    assert (
        np.load("out/train-00000.npy")[count],
        Path("out/train-00000.mask").read_bytes()[count],
    ) == (0, 0)


def test_bad_conversations_and_notes_have_their_lines(pack):
    lines = as_lines(CHATS, "messages").splitlines()
    lines[50:50] = [
        b'{"text": "a"}',
        b'{"messages": [',
        b'{"messages": [{"role": "user", "content": "a"}]}',
    ]
    Path("a.jsonl").write_bytes(b"\n".join(lines))
    with pytest.raises(InputError, match=r"^a\.jsonl: line 51: a request is"):
        pack()
    with pytest.warns(BytefoldWarning) as caught:
        assert len(pack(skip_bad=True)) == 61
    assert any("a.jsonl: line 53: no message has the role" in str(w.message) for w in caught)
    listed = [
        json.loads(line)["reason"] for line in Path("out/skipped.jsonl").read_text().splitlines()
    ]
    assert [reason[:18] for reason in listed] == ["line 51: a request", "line 52: not valid"]


@pytest.mark.parametrize("name", ["b.json", "b.jsonl", "b.txt"])
@pytest.mark.parametrize("content", [b"", b" \r\n\n", b"\xef\xbb\xbf"])
def test_an_empty_file_beside_chats_adds_nothing(pack, expected, name, content):
    Path(name).write_bytes(content)
    assert held_in(pack([name, "a.jsonl"])) == expected


def test_workers_and_a_second_run_change_nothing(pack):
    options = {"seq_len": 400, "shuffle": True, "validation": 0.1}
    pack(output="one", threads=1, **options)
    pack(threads=4, **options)
    with pytest.warns(BytefoldWarning, match="complete already"):
        pack(**options)
    assert content_of("out") == content_of("one")


def test_plain_shards_have_no_masks():
    with pytest.raises(InputError, match="has no masks"):
        Shards(DATA / "shards/npy").assistant_mask(0)


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_stored_chats_are_still_read_and_still_written(pack, smol, format):
    sample = DATA / "shards/chats"
    stored = Shards(sample / format)
    assert stored.verify() == []
    for name in ("chats.jsonl", "more.jsonl"):
        shutil.copy(sample / name, ".")
    shards = pack(
        ["chats.jsonl", "more.jsonl"], format=format, seq_len=64, shuffle=True, weights=[1, 1]
    )
    assert held_in(stored) == held_in(shards)
    assert "Goedemorgen." in "".join(map(smol.decode, stored))
    assert [stored.seq_lengths(0), stored.manifest["sources"]] == [
        shards.seq_lengths(0),
        shards.manifest["sources"],
    ]
    assert format == "parquet" or content_of("out") == content_of(sample / format)


def test_the_command(smol):
    line = f"pack a.jsonl -t {SMOL} --chat --format parquet -o out"
    assert "tokens of the assistant's (" in run(*line.split())[0]
    assert "JSON object" in run(*line.split(), "--template-arguments", "[1]", status=2)[1]
    assert (
        "leave out --add-special-tokens" in run(*line.split(), "--add-special-tokens", status=1)[1]
    )


@pytest.mark.parametrize("reading", [{"field": "m"}, {"column": "m"}, {"field": "inner.m"}])
def test_a_named_place_keeps_the_records_system_prompt(pack, smol, reading):
    record = {"m": CHATS[0], "inner": {"m": CHATS[0]}, "system": "Be brief."}
    Path("b.jsonl").write_text(json.dumps(record) + "\n")
    [(ids, _)] = held_in(pack("b.jsonl", reading=Reading(**reading)))
    assert ids == smol.encode_chat({"messages": CHATS[0], "system": "Be brief."}).ids


@pytest.mark.parametrize("role", ["human", "User", " user", "gpt"])
def test_a_role_that_the_template_would_spell_out_is_refused(pack, role):
    Path("b.jsonl").write_text(json.dumps({"messages": [{"role": role, "content": "Hi"}]}) + "\n")
    with pytest.raises(InputError, match="would be written out"):
        pack("b.jsonl")


def test_a_missing_text_as_pandas_writes_it_is_no_document(pack, smol):
    Path("b.jsonl").write_text('{"text": NaN}\n{"text": "a"}\n')
    assert len(shards := pack("b.jsonl", chat=False)) == 1
    assert smol.encode("a")[0] in shards[0]
