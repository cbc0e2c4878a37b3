"""Opening a tokenizer of one's own."""

import re

import pytest
from playwright.sync_api import expect

import bytefold
from tests.playground.browser.actions import picker, press, tokens
from tests.support.open_models import BERT, T5
from tests.support.paths import DATA

TEXT = "Unaffable cats, 1234 of them."


def open_files(page, *paths):
    picker(page).select_option(label="Another name, a Hub id or a file…")
    page.get_by_role("dialog").locator("[type=file]").set_input_files(paths)


def expect_ids_of(page, tok):
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("radio", name="Ids", exact=True).check()
    expect(tokens(page)).to_have_text(list(map(str, tok.encode(TEXT))))


@pytest.mark.parametrize(
    "names",
    [
        [f"{BERT}:tokenizer.json"],
        [f"{T5}:spiece.model"],
        ["openai-community/gpt2:vocab.json", "openai-community/gpt2:merges.txt"],
    ],
    ids=["json", "sentencepiece", "two files"],
)
def test_each_format_gives_its_ids(page, visit, hub_files, names):
    visit(text=TEXT)
    open_files(page, *(hub_files[name] for name in names))
    expect_ids_of(page, bytefold.load(hub_files[names[0]]))


def test_a_rank_file_asks_for_its_pattern(page, visit):
    visit(text=TEXT)
    open_files(page, path := DATA / "tokenizers-v1/bpe.tiktoken")
    page.get_by_role("textbox", name="split pattern").fill("cl100k")
    page.keyboard.press("Enter")
    expect_ids_of(page, bytefold.load(path, pattern="cl100k"))


def test_another_file_is_refused_by_its_name(page, visit, tmp_path):
    visit()
    (path := tmp_path / "notes.json").write_text("{")
    open_files(page, path)
    expect(page.get_by_role("dialog").locator(".error")).to_contain_text("otes.json")
    expect(page.get_by_role("dialog")).not_to_contain_text("/tmp")


def test_a_link_to_a_file_that_is_not_open_says_so(page, visit):
    visit(tokenizer="tokenizer.json (0123ab)")
    expect(page.locator("#notice")).to_contain_text("a link cannot carry")


def test_copying_a_link_says_that_the_file_is_not_in_it(page, visit, hub_files):
    visit(text=TEXT)
    open_files(page, hub_files[f"{BERT}:tokenizer.json"])
    expect(picker(page)).to_have_value(re.compile("tokenizer.json"))
    press(page, "Copy link")
    expect(page.locator("#notice")).to_contain_text("cannot carry")
