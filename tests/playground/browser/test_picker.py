"""Choosing a tokenizer."""

import re

from playwright.sync_api import expect

from bytefold.registry import models
from tests.playground.browser.actions import CATS, choose_by_name, picker, press, tokens
from tests.support.open_models import BERT


def test_the_arrow_keys_move_in_a_list_and_enter_or_tab_chooses(page, visit):
    visit(text=CATS)
    for key in ["End", "Home", *["ArrowDown"] * 25]:
        picker(page).press(key)
    assert picker(page).input_value() in models.known_names()
    expect(page.get_by_role("dialog")).to_have_count(0)
    picker(page).press("Escape")
    expect(picker(page)).to_have_value("o200k_base")
    picker(page).press_sequentially("cl100k")
    picker(page).press("Enter")
    expect(tokens(page)).to_have_count(8)
    picker(page).press("End")
    last = picker(page).input_value()
    picker(page).press("Tab")
    page.wait_for_url(re.compile(f"tokenizer={last}&"))


def test_an_open_list_chooses_at_the_first_enter(page, visit):
    visit(text=CATS)
    picker(page).press("Alt+ArrowDown")
    page.keyboard.type("cl100k")
    page.keyboard.press("Enter")
    expect(tokens(page)).to_have_count(8)


def test_the_dialog_keeps_a_mistyped_name_and_takes_an_address(page, visit):
    visit(text="Unaffable 🚲")
    choose_by_name(page, "gpt4o")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Did you mean gpt-4o")
    expect(dialog.get_by_role("textbox")).to_have_value("gpt4o")
    dialog.get_by_role("textbox").fill(f"https://huggingface.co/{BERT}/tree/main")
    press(page, "Load")
    expect(tokens(page)).to_have_text(["una", "##ffa", "##ble", "[UNK]"])
    expect(page.get_by_role("main")).to_contain_text("1 unknown token")
    expect(picker(page)).to_have_value(BERT)
