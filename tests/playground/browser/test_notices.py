"""A notice comes with its cause, and goes with the user's next action."""

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import box, picker, press, switch_to
from tests.support.open_models import SMOL

UNFETCHED = "someone/unfetched"


@pytest.mark.parametrize("action", ["typing", "an example", "another view", "another tokenizer"])
def test_a_notice_lasts_until_the_next_action(page, visit, action, default):
    visit(tokenizer="nothing")
    expect(page.locator("#notice")).to_contain_text(f"Still using {default}")
    {
        "typing": lambda: box(page).press("a"),
        "an example": lambda: press(page, "Code"),
        "another view": lambda: switch_to(page, "Diff"),
        "another tokenizer": lambda: picker(page).select_option("cl100k_base"),
    }[action]()
    expect(page.locator("#notice")).to_be_empty()


def test_the_same_holds_for_notices_within_a_view(page, visit):
    visit("compare", others="nothing")
    expect(page.locator(".error")).to_contain_text("'nothing' is not a known")
    box(page, "Text").press("a")
    expect(page.locator(".error")).to_have_count(0)


def test_declining_a_fetch_says_what_is_shown_instead(page, visit, default):
    visit(tokenizer=UNFETCHED)
    expect(page.locator("#notice")).to_contain_text(f"These are the tokens of {default}")
    expect(picker(page)).to_have_value(default)
    expect(page.get_by_role("button", name=f"Fetch {UNFETCHED}")).to_be_visible()
    visit("compare", others=UNFETCHED)
    expect(page.locator(".note")).to_contain_text(f"{UNFETCHED}, which was not fetched")


def test_a_train_link_asks_for_its_tokenizer_only_when_a_view_needs_it(page, visit, questions):
    visit("train", name := f"{SMOL}:tokenizer.json")
    assert questions == []
    switch_to(page, "Tokenize")
    expect(picker(page)).to_have_value(name)
    assert len(questions) == 1
