"""Learning takes records' text, and not their syntax, nor what is held out."""
# ruff: noqa: F811 (an imported fixture)

import gzip
import json
import re
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bytefold
from tests.support.budget_commands import run, write  # noqa: F401
from tests.support.documents import read, refusal

TEXTS = ["the cat sat on the mat", "the dog sat on the log"] * 3
RECORDS = [{"id": [n], "text": text} for n, text in enumerate(TEXTS)]
LINES = "".join(f"{json.dumps(record)}\n" for record in RECORDS)
FILES = {
    "a.jsonl": LINES,
    "a.json": json.dumps(RECORDS, indent=1),
    "part-0001.gz": gzip.compress(LINES.encode()),
    "a.csv": "id,Text\n" + "".join(f"77,{text}\n" for text in TEXTS),
}


@pytest.mark.parametrize("name", [*FILES, "a.parquet"])
def test_records_are_learned_from_by_their_text(tmp_path, name):
    if name in FILES:
        write({tmp_path / name: FILES[name]})
    else:
        pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / name)
    assert bytefold.train([tmp_path]).fingerprint == bytefold.train(TEXTS).fingerprint


@pytest.mark.parametrize(
    "command",
    [
        ["count"],
        ["compare", "-t", "gpt2"],
        ["split", "--max-tokens", 99],
        ["train", "-o", "t.json", "--force"],
        ["explain", "--train", "--merges", 1],
    ],
)
def test_raw_json_lines_get_one_note(run, command):
    write({f"d/{name}.jsonl": LINES.replace('"text"', '"body"') for name in "abc"})
    err = run(*command, "d")[1]
    assert (err.count("--field"), "and 2 more" in err) == (1, True)
    assert "--field" not in run(*command, "d", "--field", "body")[1]


@pytest.mark.parametrize("command", [["cost", "--input-price", 1], ["forecast", "--sample", 2]])
def test_a_file_of_records_is_never_priced_as_one_request(run, command):
    write({f"d/{name}.jsonl": LINES.replace('"text"', '"body"') for name in "abc"})
    assert "it has 'id', 'body'. Name one with --field" in run(*command, "d", status=1)[1]
    assert "--field" not in run(*command, "d", "--field", "body")[1]


CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Tide?"}, {"type": "image_url"}]},
    {"role": "assistant", "tool_calls": [{"function": {"name": "tide", "arguments": "{}"}}]},
    {"role": "user", "content": [{"type": "tool_result", "content": [{"text": "1.5 m"}]}]},
    {"role": "assistant", "content": None},
    {"role": "tool", "content": {"m": 1.5}},
]


def test_a_conversation_with_tool_calls_and_parts(run):
    line = json.dumps({"messages": CONVERSATION}) + "\n"
    texts, failures, notes = read("a.jsonl", line * 50, field="messages.content")
    assert (texts, failures) == (["Be brief.\nTide?\n1.5 m"] * 50, "")
    assert re.findall("its (.*) are not", notes) == ["'image_url' parts", "tool calls", "objects"]
    assert read("a.jsonl", line, field="messages.content.text")[0] == ["Be brief.\nTide?"]
    assert read("a.jsonl", line, field="messages.tool_calls.function.name")[0] == ["tide"]
    assert "no field 'messages.body'" in refusal("a.jsonl", line, field="messages.body")
    assert "one of 'role', 'content'" in refusal("a.jsonl", line, field="messages")


@pytest.mark.parametrize("start", ["// exported today\n", "```json\n", '{"id": 0}\n'])
def test_a_bad_first_line_does_not_make_records_plain_text(run, start):
    write({"a.jsonl": start + LINES})
    counts, _ = run("count", "a.jsonl", "--json", status=1)
    assert counts["total"]["characters"] == sum(map(len, TEXTS))
    assert counts["skipped"][0]["reason"].startswith("line 1")


def test_records_are_documents_in_a_forecast(run):
    write({"a.jsonl": '{"text": "Sigortalı şoför ağır yaralandı."}\n' * 100})
    assert "$0.55" in run("forecast", "a.jsonl", "--volume", "20k", "-m", "gpt-4o")[0]


def test_records_in_an_archive_and_under_a_url(run):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("p.jsonl", "".join(LINES.splitlines(True)[:2]))
    write({"d/p1.jsonl": LINES, "d/._p1.jsonl": b"\0\5\x16\7\xff"})
    for url, texts in ("zip://p.jsonl::a.zip", TEXTS[:2]), (Path("d").resolve().as_uri(), TEXTS):
        run("pack", url, "-t", "gpt2", "--format", "npy", "-o", folder := f"shards{len(texts)}")
        decoded = map(bytefold.load("gpt2").decode, bytefold.Shards(folder))
        assert [text.replace("<|endoftext|>", "") for text in decoded] == texts


def test_raw_reads_the_source(run):
    sources = {
        "c.html": '<app-row *ngFor="let r of rows"></app-row>',
        "a.jsonl": LINES,
        "a.ipynb": '{"cells": []}',
        "a.eml": "Subject: Hi\n\nThere",
        "a.rtf": "{\\rtf1 Hi}",
    }
    write({f"d/{name}": text for name, text in sources.items()})
    counts = bytefold.count_files("d", reading=bytefold.Reading(raw=True))
    assert counts.total.characters == sum(map(len, sources.values()))


def test_held_out_files_are_not_learned_from(run):
    write({"d/a.txt": "aaaa " * 9, "d/test/b.txt": "qzxj " * 99})
    with pytest.warns(bytefold.BytefoldWarning, match="held out"):
        [saved] = bytefold.extend("gpt2", [Path("d")], 1, held_out=Path("d/../d/test")).held_out
    assert saved.tokens_after == saved.tokens_before
    assert "nothing is left" in run("sweep", "d", "--held-out", "d", status=1)[1]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.parquet"])
def test_each_item_of_a_list_can_be_a_record(run, name):
    wrapped = {"tickets": RECORDS * 10}
    write({name: json.dumps(wrapped, indent=1 if name == "a.json" else None)})
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist([wrapped]), name)
    else:
        assert "tickets[].text" in run("cost", name, "-m", "gpt-4o", status=1)[1]
    content = Path(name).read_bytes()
    assert read(name, content, field="tickets[].text") == (TEXTS * 10, "", "")
    assert "tickets[].text" in read(name, content, field="tickets.text")[2]
    assert "item 1: no field 'body'" in read(name, content, field="tickets[].body")[1]


def test_a_chat_log_without_chat_is_told_so(run):
    write({"a.jsonl": '{"messages": [{"role": "user", "content": "Hi"}]}'})
    assert "--chat" in run("cost", "a.jsonl", "-m", "gpt-4o", status=1)[1]


@pytest.mark.parametrize("option", ["--column", "--field"])
def test_a_second_column_or_field_is_refused(run, option):
    assert "once" in run("count", "a.csv", option, "a", option, "b", status=2)[1]


@pytest.mark.parametrize("pattern", ["in/old/b.txt", "./in/old", "old/b.txt"])
def test_a_path_can_be_excluded_as_it_is_printed(pattern, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"in/a.txt": "a", "in/old/b.txt": "b"})
    found = bytefold.count_files("in", reading=bytefold.Reading(exclude=pattern))
    assert [Path(file.path).name for file in found.files] == ["a.txt"]


def test_an_earlier_report_or_lock_is_no_document(run):
    write({"a.txt": "a"})
    run("forecast", ".", "-m", "gpt-4o", "--html", "b.html", "--lock", "b.lock")
    assert [file.path for file in bytefold.count_files(".").files] == ["a.txt"]
    assert bytefold.count_files(["b.html", "b.lock"]).total.files == 2
