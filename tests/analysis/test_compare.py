"""`compare`: tokenizers, translations, spellings and the table of languages."""
# ruff: noqa: F811 (an imported fixture)

import math
import random
import tarfile
import unicodedata
from pathlib import Path

import pytest
import tiktoken

import bytefold
from bytefold.analysis.languages import aligning, texts
from bytefold.analysis.languages import flores as languages
from tests.support.budget_commands import run, write  # noqa: F401
from tests.support.paths import SHARED

LENGTHS = random.Random(0).choices(range(2, 30), k=80)
ENGLISH = ["The cat sat. " * n + "End." for n in LENGTHS]
TURKISH = ["Kedi oturmuş. " * n + "Bitti." for n in LENGTHS]


def count(text, encoding="o200k_base"):
    return len(tiktoken.get_encoding(encoding).encode(text))


@pytest.fixture
def parallel(run):
    files = {"en.txt": "\n".join(ENGLISH), "tr.txt": "\n".join(TURKISH)}
    write(files)
    return list(files.values())


@pytest.fixture(scope="module")
def flores():
    with tarfile.open(SHARED / "corpora/flores200-devtest.tar.xz") as tar:
        return {Path(m.name).stem: tar.extractfile(m).read().decode() for m in tar if m.isfile()}


def test_translations(run, parallel):
    english, turkish = parallel
    terms = ("--input-price", 2, "--output-price", 8, "--answer-limit", 100)
    found, _ = run("compare", "en.txt", "tr.txt", "-m", "gpt-4o", "-m", "gpt-4", *terms, "--json")
    row, tokens, words = found["rows"][3], count(turkish, "cl100k_base"), len(turkish.split())
    assert (row["text"], row["name"], row["tokens"]) == ("tr.txt", "gpt-4", tokens)
    assert row["premium"] == tokens / count(english, "cl100k_base")
    assert (row["vs_first"], row["tokens_per_word"]) == (tokens / count(turkish), tokens / words)
    assert (row["input_cost"], row["output_cost"]) == pytest.approx((tokens * 2e-6, tokens * 8e-6))
    assert row["words_in_context"] == 8192 * words // tokens
    assert row["words_in_answer"] == 100 * words // tokens
    turned = bytefold.compare(["en.txt", "tr.txt"], reference="tr")
    assert [row.premium for row in turned.rows] == [count(english) / count(turkish), 1]


def test_a_script_without_spaces_is_measured_in_characters(run):
    [row] = bytefold.compare(text="猫坐在垫子上。", models="gpt-4o").rows
    assert (row.tokens_per_word, row.words_in_context) == (None, None)
    assert row.characters_in_context == 128_000 * 7 // row.tokens
    assert "/char" in run("compare", "--text", "猫坐在垫子上。")[0]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (TURKISH[:-1], "80 lines of text and the second 79"),
        ([*TURKISH[:9], "", *TURKISH[10:]], "only en.txt has text in line 10"),
        ([*TURKISH[:30], *TURKISH[31:], "Son."], "1 out of step"),
        (sorted(TURKISH), "not aligned"),
    ],
)
def test_misaligned_files_are_refused(run, parallel, lines, cause):
    write({"tr.txt": "\n".join(lines)})
    out, err = run("compare", "en.txt", "tr.txt", status=1)
    assert not out and cause in err
    run("compare", "en.txt", "tr.txt", "--no-align")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("between", "end"), [("\n", "\n"), ("\r\n", "\r\n\r\n"), ("\r", "")])
def test_how_a_translation_was_saved_does_not_change_its_premium(parallel, encoding, between, end):
    clean = bytefold.compare(["en.txt", "tr.txt"]).rows
    write({"tr.txt": (between.join(TURKISH) + end).encode(encoding)})
    assert bytefold.compare(["en.txt", "tr.txt"]).rows == clean


def test_a_file_saved_in_nfd_is_pointed_out(run, parallel):
    assert not run("compare", "en.txt", "tr.txt")[1]
    write({"tr.txt": unicodedata.normalize("NFD", parallel[1])})
    assert "tr.txt has accents apart" in run("compare", "en.txt", "tr.txt")[1]


def test_folders_are_aligned_by_their_files(run):
    write({"en/a.txt": "One.", "en/b.txt": "Two.", "tr/a.txt": "Bir.", "tr/c.txt": "Üç."})
    assert "only en has text in b.txt" in run("compare", "en", "tr", status=1)[1]
    [row] = bytefold.compare(["en", "tr"], together=True, tokenizers="gpt2").rows
    assert (row.words, row.premium) == (4, None)


def test_spellings():
    text = "Işık söndü, iyi çalıştık. " * 30

    def tokens(seed):
        found = bytefold.compare(text=text, variants=True, seed=seed)
        return {row.variant: row.tokens for row in found.rows}

    assert tokens(0) | {"typos": 0} == {
        "original": count(text),
        "no_diacritics": count("Isik sondu, iyi calistik. " * 30),
        "upper_case": count("IŞIK SÖNDÜ, İYİ ÇALIŞTIK. " * 30),
        "nfd": count(unicodedata.normalize("NFD", text)),
        "typos": 0,
    }
    assert tokens(0) == tokens(0) and len({tokens(seed)["typos"] for seed in range(5)}) > 1


def test_a_vendor_counts_beside_a_tokenizer(run, parallel, vendors):
    arguments = ("compare", "en.txt", "tr.txt", "-m", "gpt-4o", "-m", "gemini-2.5-pro")
    assert "--vendor" in run(*arguments, status=1)[1] and not vendors.requests
    found, _ = run(*arguments, "--vendor", "--json")
    expected = [tokens for text in parallel for tokens in (count(text), vendors.tokens_of(text))]
    assert [row["tokens"] for row in found["rows"]] == expected


def test_names_stay_text_in_csv_and_on_the_page(run):
    write({"=a.txt": "The cat sat.", "&lt.txt": "Kedi oturdu."})
    models = ("-m", "gpt-4o", "-m", "gpt-4", "--variants")
    rows, _ = run("compare", "=a.txt", "&lt.txt", *models, "--csv", "--html", "c.html")
    assert (len(rows), rows[0]["text"]) == (20, "'=a.txt")
    page = Path("c.html").read_text("utf-8")
    assert page.count("<svg") == 3 and "&amp;lt.txt" in page and "&lt.txt" not in page


def test_the_table_needs_no_vocabulary(run, empty_cache):
    found, _ = run("compare", "--language", "all", "--json")
    assert len({row["text"] for row in found["rows"]}) == len(found["rows"]) == 204
    assert "FLORES-200" in found["credit"] and "CC BY-SA" in found["credit"]
    assert not any("Unknown" in row["text"] for row in found["rows"])


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, ["tur_Latn"]) for name in ("tr", "TR", "tur", "tur_Latn", "turkish", "Türkçe")),
        ("zh", ["zho_Hans", "zho_Hant"]),
        ("zh-TW", ["zho_Hant"]),
        ("pt_BR", ["por_Latn"]),
        ("no", ["nob_Latn"]),
    ],
)
def test_languages_by_their_usual_names(name, codes):
    found = bytefold.compare(language=name, models="gpt-4o")
    assert [row.language for row in found.rows] == ["eng_Latn", *codes]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "Give one of"),
        ("--language turkis", 1, "Did you mean turkish"),
        ("--language tr -m claude-sonnet-4-5", 1, "no figures for claude"),
        ("--language tr --variants", 1, "text of your own"),
        ("--language tr --reference zh", 1, "one language in one script"),
        ("en.txt en.txt", 1, "given twice"),
        ("en.txt missing", 1, "no such file"),
        ("en.txt tr.txt --reference de", 1, "must name one of"),
        ("en.txt -m gpt-nothing", 1, "not known"),
        ("--text=", 1, "is empty"),
    ],
)
def test_bad_arguments(run, parallel, arguments, status, cause):
    assert cause in run("compare", *arguments.split(), status=status)[1]


def test_the_table_has_todays_fingerprints(load):
    for name in ("o200k_base", "cl100k_base", "p50k_base", "r50k_base"):
        assert languages._table()["tokenizers"][name] == load(name).fingerprint


@pytest.mark.shared
def test_the_table_agrees_with_tiktoken(flores, pytestconfig):
    rows = bytefold.compare(language="all", tokenizers=["o200k_base", "cl100k_base"]).rows
    for row in rows[:: 1 if pytestconfig.getoption("--full") else 41]:
        assert row.tokens == count(flores[row.language], row.tokenizer)


@pytest.mark.shared
def test_real_translations_are_aligned_until_a_line_slips(flores):
    english, *others = texts.typed({"English": flores["eng_Latn"]} | flores)
    for other in others[::4]:
        aligning.check(english, other)
    lines = flores["tur_Latn"].splitlines()
    [slipped] = texts.typed("\n".join([*lines[:500], *lines[501:], lines[500]]))
    with pytest.raises(bytefold.InputError, match=r"out of step near line (49|50)"):
        aligning.check(english, slipped)


def test_notes_are_warnings_as_they_are_from_cost():
    with pytest.warns(bytefold.BytefoldWarning, match="in place of the tokenizer of gpt-4o"):
        bytefold.compare(text="Hello", models={"gpt-4o": "cl100k_base"})


def test_a_pattern_that_no_tokenizer_takes_is_refused(run):
    assert "rank files only" in run("compare", "--text", "a", "--pattern", "gpt2", status=1)[1]


def test_the_measures_of_a_vocabulary():
    texts = {"en": "The cat, the cat. (Evlerimizden) 12", "am": "ሰላም", "zh": "猫" * 9}
    found = bytefold.compare(text=texts, tokenizers="gpt2", align=False)
    (english, amharic, chinese), ids = found.rows, bytefold.load("gpt2").encode(texts["en"])
    assert (english.split_words, amharic.split_words, chinese.split_words) == (1 / 5, 1, None)
    assert english.vocabulary_used == len(set(ids)) / 50257
    assert (english.byte_fallbacks, amharic.byte_fallbacks) == (0, 1)
    power = sum((ids.count(id) / len(ids)) ** 2.5 for id in set(ids))
    assert english.renyi_efficiency == pytest.approx(math.log(power, 50257) / -1.5)
    costs = [row.tokens for row in found.rows]
    differences = sum(abs(a - b) for a in costs for b in costs)
    assert found.gini == {english.name: pytest.approx(differences / (2 * 3 * sum(costs)))}


def test_the_table_of_languages_has_a_gini_coefficient_but_no_other_measure():
    found = bytefold.compare(language="all", tokenizers=["gpt2", "o200k_base"])
    older, newer = found.gini.values()
    assert 0 < newer < older < 1
    assert {row.renyi_efficiency for row in found.rows} == {None}
