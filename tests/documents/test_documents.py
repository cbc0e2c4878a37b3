"""Text, tables, records and folders, saved the ways that people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bytefold import InputError, Reading
from bytefold.documents import compressed, json_records, source, word_counts
from bytefold.documents.reader import BLOCK, File, list_files
from tests.support.commands import in_a_new_folder  # noqa: F401
from tests.support.documents import CELLS, TURKISH, read, refusal

zstd = source.library(compressed._ZSTD)

JAPANESE = "今朝は雨が降っていたので、駅まで歩かずにバスに乗りました。\n"
RUSSIAN = "Утром шёл дождь, поэтому мы поехали на вокзал на автобусе.\n"
FRENCH = "Le café était fermé, alors nous sommes allés déjeuner près de la forêt.\n"


@pytest.mark.parametrize("text", [TURKISH, JAPANESE, "ascii only\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_with_and_without_a_mark(text, encoding):
    assert read("a.txt", f"\ufeff{text}".encode(encoding), encoding="cp1252") == ([text], "", "")
    assert read("a.txt", text.encode(encoding), encoding=encoding) == ([text], "", "")
    if encoding != "utf-8":
        assert "binary" in refusal("a.txt", text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TURKISH, "cp1254"),
        (FRENCH, "cp1252"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (JAPANESE, "shift_jis"),
        (JAPANESE, "euc_jp"),
        (JAPANESE, "iso2022_jp"),
        pytest.param("ascii\n" * BLOCK + TURKISH, "cp1254", id="late"),
    ],
)
def test_a_code_page_is_named_or_detected_and_reported(text, encoding):
    assert read("a.txt", text.encode(encoding), encoding=encoding) == ([text], "", "")
    texts, _, notes = read("a.txt", text.encode(encoding))
    assert texts == [text]
    assert "detected" in notes


@pytest.mark.parametrize(
    ("content", "choices", "message"),
    [
        ((TURKISH * 2).encode() + b"caf\xe9 au lait", {}, "(line 3, byte 0xe9); it is damaged, or"),
        (TURKISH.encode("utf-16")[:-1], {}, "cut short"),
        (TURKISH.encode("cp1254"), {"encoding": "utf-8"}, "not valid UTF-8 (line 1"),
        (TURKISH.encode("utf-16-le"), {"encoding": "cp1254"}, "`encoding="),
        (b"one\0two three", {}, "NUL bytes"),
        (FRENCH.encode("utf-16-le"), {"encoding": "utf-8"}, '`encoding="utf-16-le"`'),
        (FRENCH.encode("utf-16-be"), {"encoding": "utf-16"}, 'or `encoding="utf-16-be"`'),
        (b"!BDN\n\0\0\0SM", {}, "export the mail"),
    ],
)
def test_text_that_cannot_be_read_names_the_cause(content, choices, message):
    assert message in refusal("a.txt", content, **choices)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("İZMİR MUĞLA ESKİŞEHİR", "cp1254"),
        ("ŁÓDŹ GDAŃSK BIAŁYSTOK", "cp1250"),
        ("МОСКВА КАЗАНЬ НОВОСИБИРСК", "cp1251"),
        ("BRASÍLIA MACEIÓ GOIÂNIA", "cp1252"),
    ],
)
def test_a_table_in_capitals_is_detected(names, encoding):
    text = "no;il\n" + "".join(f"{n};{name}\n" for n, name in enumerate(names.split(), 1)) * 100
    texts, _, notes = read("a.csv", text.encode(encoding))
    assert texts == [text]
    assert f"read as {encoding}, which was detected; if {names.split()[0]!r} is misspelt" in notes


def test_utf8_read_as_a_code_page_gets_a_note():
    assert "looks like UTF-8" in read("a.txt", FRENCH, encoding="cp1252")[2]


@pytest.mark.parametrize(
    ("suffix", "codec"), {"gz": gzip, "zst": zstd, "xz": lzma, "bz2": bz2}.items()
)
def test_compressed_files(suffix, codec):
    lines = [json.dumps({"text": cell}).encode() + b"\n" for cell in CELLS]
    packed = b"".join(map(codec.compress, lines))
    assert read(f"a.jsonl.{suffix}", packed, field="text") == (CELLS, "", "")
    assert read("unnamed", codec.compress(TURKISH.encode("utf-16")))[0] == [TURKISH]
    assert "cut short" in refusal(f"a.txt.{suffix}", packed[:-5])
    assert "compressed twice" in refusal(f"a.txt.{suffix}", codec.compress(packed))


def test_a_compression_bomb_is_refused(monkeypatch):
    packed = zstd.compress(b"all work " * 10**6)
    assert read("a.zst", packed)[1] == ""
    monkeypatch.setattr(compressed, "_STREAM_LIMITS", (10**6, 1000))
    assert "over 1,000 times its size" in refusal("a.zst", packed)


def table(separator=",", above="", end="\r\n", title="comment"):
    rows = [["id", title, "score"], *([n, cell, "1,5"] for n, cell in enumerate(CELLS))]
    csv.writer(content := io.StringIO(), delimiter=separator, lineterminator="\r\n").writerows(rows)
    return above + content.getvalue().replace("\r\n", end)


@pytest.mark.parametrize(
    "content",
    [
        *map(table, ",;\t|^"),
        table(end="\r"),
        table(end="\n,,\n\n"),
        table(";", above="sep=;\n"),
        table(";", above="Reviews, by comment\n;;\nExported;today\n"),
        table(above="comment\n\n"),
        table(title=" Comment "),
        table("\t").encode("utf-16"),
        table().encode("utf-8-sig"),
    ],
)
def test_a_column(content):
    assert read("a.csv", content, column="comment") == (CELLS, "", "")


def test_odd_tables():
    assert read("a.csv", "text\na, b\nc; d\n", column="text")[0] == ["a, b", "c; d"]
    assert read("a.tsv", 'n\tt\n1\t"Hi" I said\n', column="t")[0] == ['"Hi" I said']
    assert read("a.csv", "1,a\n2,b\n", column=2)[0] == ["a", "b"]
    texts, _, notes = read("a.csv", "n,t\n1,a\nn,t\n2,\n", column="t")
    assert texts == ["a"]
    assert "line 3 repeats the titles" in notes
    assert "empty in 1 of its rows" in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;text\n1;a\n", "no column 't'; it has 'id', 'text'"),
        ("t,t\n1,a\n", "`column="),
        ("n,t\n1,a, b\n", "line 2 has 3 cells under 2 titles"),
        ('n,t\n1,"a\n2,b\n', "line 2: unexpected end of data"),
    ],
)
def test_a_bad_table_names_the_cause(content, message):
    assert message in refusal("a.csv", content, column="t")


RECORDS = [{"id": 1, "text": cell} for cell in [*CELLS, "a\u2028b\x85c"]]


@pytest.mark.parametrize(
    "content",
    [
        "".join(json.dumps(record, ensure_ascii=False) + "\r\n\r\n" for record in RECORDS),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1).encode("utf-16"),
    ],
)
def test_a_field(content):
    assert read("a.json", content, field="text") == ([r["text"] for r in RECORDS], "", "")


def test_a_bad_record_does_not_cost_the_others():
    lines = [
        '{"a": {"b": "x"}}',
        "{oops",
        '{"c": 1}',
        '{"a": null}',
        '{"a": [{"b": 1.50}, {"b": "y"}]}',
    ]
    texts, failures, notes = read("a.jsonl", "\n".join(lines), field="a.b")
    assert texts == ["x", "1.50\ny"]
    assert "line 2 is not valid JSON" in failures
    assert "line 3: no field 'a.b'; it has 'c'" in failures
    assert "null in 1 of its records" in notes
    assert refusal("a.jsonl", '{"a": 1}\n' * 9, field="b") == "line 1: no field 'b'; it has 'a'"


def test_a_broken_array_is_reported():
    start = "[\n" + '{"t": "a"},\n' * 2000
    for end, message in [("", "cut short after record 2000"), ("{oops}]", "line 2002 is not")]:
        texts, failures, _ = read("a.json", start + end, field="t")
        assert texts == ["a"] * 2000
        assert message in failures


def in_blocks(text, size):
    return (text[at : at + size] for at in range(0, len(text), size))


@given(
    st.lists(st.dictionaries(st.text(), st.text() | st.booleans() | st.none())), st.integers(1, 40)
)
def test_an_array_is_the_same_wherever_blocks_end(records, size):
    found = json_records._values(in_blocks(json.dumps(records, indent=1), size))
    assert [record for _, record in found] == records


@given(st.text("a\r\n\x0b\x85\u2028é"), st.integers(1, 5))
def test_lines_are_the_same_wherever_blocks_end(text, size):
    assert list(source.lines_of(in_blocks(text, size))) == list(io.StringIO(text, newline=""))


def test_deep_nesting():
    def nested(depth):
        return '{"t": ' + "[" * depth + '"a"' + "]" * depth + "}"

    assert read("a.jsonl", nested(500), field="t")[0] == ["a"]
    for depth in (2000, 10**6):
        assert "nested too deeply" in refusal("a.jsonl", nested(depth), field="t")
        assert "nested too deeply" in refusal("a.json", f"[{nested(depth)}]", field="t")


def test_only_lines_and_records_have_a_longest_length(monkeypatch):
    monkeypatch.setattr(source, "LONGEST", BLOCK)
    record = json.dumps({"t": "a " * 2 * BLOCK})
    assert "a line has over" in refusal("a.jsonl", record, field="t")
    assert "a line has over" in refusal("a.csv", record, column="t")
    assert "a record has over" in refusal("a.json", f"[{record}]", field="t")
    assert read("a.json", record)[0] == [record]
    assert len(read("a.json", json.dumps([{"t": "a" * 1000}] * 1000), field="t")[0]) == 1000


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("text")


def listing(folder=".", **choices):
    found = [file for _, file in list_files([folder], Reading(**choices), False)]
    files = sorted(each.path.replace(os.sep, "/") for each in found if isinstance(each, File))
    return files, {
        Path(each.path).name: each.reason for each in found if not isinstance(each, File)
    }


def test_include_and_exclude():
    make("a.md", "b.txt", "drafts/c.md", "deep/d.md", "deep/~$e.md")
    assert listing(include="*.md", exclude=["drafts/"]) == (
        ["a.md", "deep/d.md"],
        {
            "b.txt": "does not match `include=`",
            "drafts": "matches `exclude=`",
            "~$e.md": "a side file of Office or macOS",
        },
    )
    assert listing(include="drafts")[0] == ["drafts/c.md"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")
@pytest.mark.parametrize("folder", [".", "src"])
def test_gitignore_agrees_with_git(folder):
    names = ["a.log", "keep.log", "top", "build/x", "doc/a/b.tmp", "x1", "#c", "only/in", "mine"]
    make(*names, *(f"src/{name}" for name in names), "src/deep/build", "src/deep/mine")
    rules = ["# c", "*.log", "!keep.log", "/top", "build/", "**/doc/**/*.tmp", "x[0-9] ", r"\#c"]
    Path(".gitignore").write_bytes("\r\n".join([*rules, "only/**"]).encode())
    Path("src/.gitignore").write_text("!a.log\n/mine\n")
    git = ["git", "-c", f"core.excludesFile={os.devnull}"]
    alone = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    subprocess.run([*git, "init", "-q"], check=True, env=alone)
    right = subprocess.check_output(
        [*git, "ls-files", "-o", "--exclude-standard", folder], env=alone
    )
    files, skipped = listing(folder)
    assert files == sorted(right.decode().split())
    assert "gitignore=False" in skipped["x1"]
    assert "src/x1" in listing(folder, gitignore=False)[0]


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert 'pip install ".[documents]"' in refusal("a.pdf", b"%PDF-1.4\n")


@pytest.mark.parametrize(
    "content",
    [
        "Word list\n\nrank,Word,Count,remarks\n1,ev,3000,x\n2,su,2,\n",
        "sep=;\nword;count;\nev;3\xa0000;\nsu;2.0;\n",
        ",freq,token\n0,3.000E+03,ev\n1,2,su\n",
        "ev\t3000\nsu\t2\nTotal\t3002\n",
        '{"ev": 3000.0, "su": "2"}',
    ],
)
def test_word_counts_as_spreadsheets_save_them(content):
    assert word_counts.parse(content) == {"ev": 3000, "su": 2}


@pytest.mark.parametrize("line", ["ev,3.000", 'ev,"3,000"', "ev,3,000", "ev,1.55E+01", ",3", "ev,"])
def test_an_unclear_word_count_is_refused(line):
    with pytest.raises(InputError, match="line 3 is"):
        word_counts.parse(f"word,count\nsu,2\n{line}\nat,1\n")
