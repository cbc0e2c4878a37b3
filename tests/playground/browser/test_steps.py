"""The Step through view."""

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import press
from tests.support.open_models import BERT, T5


def test_step_through(page, visit, is_site):
    visit("steps", "gpt2", text="lowest")
    caption = page.locator(".caption")
    for words in (
        "6 characters",
        "6 bytes",
        "1 piece",
        "smallest",
        "e + s makes es, the merge of rank 274",
    ):
        expect(caption).to_contain_text(words)
        press(page, "Next")
    expect(page.locator(".current .bf-token")).to_have_text(["l", "ow", "es", "t"])
    press(page, "Back")
    expect(page.locator(".current .bf-token")).to_have_text(["l", "o", "w", "es", "t"])
    press(page, "Embedding")
    if not is_site:  # It has no model.
        expect(page.locator(".value").first).to_have_text("9.101")
    page.get_by_role("combobox", name="Tokenizer").select_option("o200k_base")
    expect(caption).to_contain_text("200,019 rows")
    expect(page.locator(".value")).to_have_count(0)
    press(page, "Ids")
    press(page, "Digits in threes")
    expect(page.locator(".stage")).to_contain_text("123")
    press(page, "The letters in strawberry")
    expect(page.locator(".cell .bf-token")).to_contain_text(["st", "raw", "berry", "·strawberry"])


@pytest.mark.parametrize(("name", "words"), [(BERT, "longest token"), (T5, "scores add up")])
def test_step_through_other_algorithms(page, visit, questions, name, words):
    visit("steps", f"{name}:tokenizer.json", text="Unaffable")
    press(page, "Cuts")
    expect(page.locator(".caption")).to_contain_text(words)
