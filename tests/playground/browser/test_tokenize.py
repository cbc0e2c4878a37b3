"""The Tokenize view, with text and with ids."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import (
    CATS,
    box,
    figure,
    paste,
    switch_to,
    tokens,
)


def test_typing_and_the_switches(page, visit):
    visit(text="")
    box(page).press_sequentially(CATS)
    expect(tokens(page)).to_have_text(["De", "·kat", "·zat", "·op", "·de", "·mat", "."])
    for name, value in {"Tokens": "7", "Characters": "21", "Bytes": "21", "Words": "6"}.items():
        expect(figure(page, name)).to_have_text(value)
    expect(figure(page, "Cost")).to_have_text(re.compile(r"\$0\.0+[1-9]"))
    page.get_by_role("radio", name="Ids", exact=True).check()
    expect(tokens(page)).to_have_text(["1923", "9015", "35236", "991", "334", "2450", "13"])
    page.get_by_role("radio", name="Bytes").check()
    expect(tokens(page).first).to_have_text("44 65")

    page.get_by_role("combobox", name="Tokenizer").select_option("cl100k_base")
    expect(tokens(page)).to_have_count(8)
    page.get_by_label("Priced as").select_option("own")
    page.get_by_label("Dollars per million").fill("250000")
    page.get_by_role("textbox", name="Context window").fill("16")
    expect(figure(page, "Cost")).to_have_text("$2.00")
    expect(figure(page, "Context window")).to_have_text("50%")

    box(page).fill("<|endoftext|>")
    expect(tokens(page)).to_have_count(7)
    page.get_by_role("switch", name="Recognise special").check()
    expect(tokens(page).first).to_have_accessible_name("<|endoftext|>, id 100257, special")


def test_redrawing_after_edits_gives_the_texts_tokens(page, visit, load):
    visit(text="", show="ids")
    draw, lines = random.Random(0), []
    for _ in range(25):
        at = draw.randint(0, len(lines))
        lines[at : at + draw.randint(0, 2)] = draw.choices([CATS, "", "De kat", "🦜 kat"], k=2)
        box(page).fill("\n".join(lines))
        ids = load("o200k_base").encode("\n".join(lines))
        expect(tokens(page)).to_have_text(list(map(str, ids)))


def test_invisible_and_split_characters(page, visit):
    visit(text="a\tb\u200b\u00a0\n👩🏽‍🚀\nשלום עולם")
    strip = page.get_by_role("listbox", name="Tokens")
    expect(strip).to_contain_text("a→bZWSPNBSP↵")
    expect(strip.get_by_role("group", name=re.compile("👩🏽‍🚀, in . tokens"))).to_be_visible()
    expect(strip).not_to_contain_text("\ufffd")
    expect(page.get_by_role("group", name="Findings")).to_contain_text("no-break space")
    before, last = (token.bounding_box() for token in tokens(page).all()[-2:])
    assert last["x"] < before["x"]


def test_a_token_is_linked_to_its_place_by_pointer_and_keyboard(page, visit):
    # The place of the last token is counted past an emoji's two units and a lost carriage return.
    visit(text="🚲🚲\r\none two")
    marked = """() => {
        const { x, y, width, height } = document.querySelector("mark").getBoundingClientRect();
        const [from, to] = [x + 1, x + width - 1].map(
            (at) => document.caretPositionFromPoint(at, y + height / 2).offset);
        return document.querySelector("textarea").value.slice(from, to);
    }"""
    page.get_by_role("radiogroup", name="Show tokens as").get_by_label("Text").focus()
    for key in ("Tab", "End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(tokens(page).nth(-2)).to_be_focused()
    assert page.evaluate(marked) == "one"
    page.keyboard.press("Tab")
    expect(page.get_by_label("Priced as")).to_be_focused()
    tokens(page).last.hover()
    assert page.evaluate(marked) == " two"
    expect(page.locator(".detail")).to_contain_text("characters 8–11")


def test_a_large_paste_is_counted_whole_and_shown_in_pages(page, visit, load):
    text = (f"{CATS} " * 20 + "\n") * 2400
    visit(text="")
    paste(page, box(page), text)
    expect(figure(page, "Tokens")).to_have_text(f"{load('o200k_base').count(text):,}")
    expect(page.locator("[role=option]")).to_have_count(1000)
    expect(page.locator(".note", has_text="not checked for hidden trouble")).to_be_visible()
    page.locator(".pager button").last.click()
    expect(page.locator(".pager")).to_contain_text("1,001–2,000")
    page.locator("#link").click()
    expect(page.locator("#notice")).to_contain_text("too long for a link")


def test_decoding(page, visit):
    visit(text=CATS)
    page.get_by_role("radio", name="Ids to decode").check()
    expect(page.locator(".decoded")).to_have_text(CATS)
    box(page).fill("[1923, 999999]")
    expect(page.locator(".error")).to_contain_text("999999 is not an id")
    expect(tokens(page)).to_have_count(0)
    box(page).fill("[1923, 9015]")
    expect(tokens(page)).to_have_text(["De", "·kat"])


@pytest.mark.parametrize("detour", ["none", "Diff", "reload"])
def test_the_ids_to_decode_are_those_of_the_latest_text(page, visit, detour):
    visit(text="an earlier text")
    page.get_by_role("radio", name="Ids to decode").check()
    expect(page.locator(".decoded")).to_have_text("an earlier text")
    page.get_by_role("radiogroup", name="Input is").get_by_label("Text").check()
    if detour == "Diff":
        switch_to(page, "Diff")
        switch_to(page, "Tokenize")
    elif detour == "reload":
        page.reload()
    box(page).fill(CATS)
    page.get_by_role("radio", name="Ids to decode").check()
    expect(page.locator(".decoded")).to_have_text(CATS)


def test_the_users_own_ids_stay_and_may_be_as_python_prints_them(page, visit):
    visit(input="ids")
    for ids, text in {"tensor([[1923, 9015]])": "De kat", '{"input_ids": [1923]}': "De"}.items():
        box(page).fill(ids)
        expect(page.locator(".decoded")).to_have_text(text)
    page.get_by_role("radiogroup", name="Input is").get_by_label("Text").check()
    box(page).fill(CATS)
    page.get_by_role("radio", name="Ids to decode").check()
    expect(page.locator(".decoded")).to_have_text("De")
    box(page).fill('{"tokenizer": "gpt2", "ids": [1]}')
    expect(page.locator(".error")).to_contain_text("not o200k_base; pass it as the tokenizer.")
