"""Links: those of today, those of an earlier release, and those that show a view alone."""

import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import (
    CATS,
    box,
    press,
    tokens,
)
from tests.support.paths import DATA


@pytest.mark.parametrize("link", (DATA / "links-v1.txt").read_text().split(), ids=lambda s: s[6:11])
def test_a_link_restores_all_that_it_holds(link, page, address):
    page.goto("about:blank")
    # The page rewrites its address from its own state, which drops any key that it does not know.
    page.goto(f"{address}{link}&unknown=1")
    page.wait_for_url(lambda url: "unknown" not in url)
    assert parse_qs(link[1:]).items() <= parse_qs(page.url.partition("#")[2]).items()


def test_a_link_restores_the_state_and_the_server_never_sees_it(page, visit, address):
    visit()
    box(page).fill("şu & #1 + 100%")
    page.get_by_role("radio", name="Ids", exact=True).check()
    page.get_by_role("combobox", name="Tokenizer").select_option("gpt-4")
    expect(page.get_by_label("Priced as")).to_have_value("gpt-4")
    press(page, "Copy link")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{address}#")
    page.goto("about:blank")
    page.goto(link)
    expect(box(page)).to_have_value("şu & #1 + 100%")
    expect(page.get_by_role("combobox", name="Tokenizer")).to_have_value("gpt-4")
    expect(tokens(page).last).to_have_text("4")
    page.get_by_role("link", name="Diff").click()
    expect(box(page, "Prompt A")).to_be_visible()
    page.go_back()
    expect(box(page)).to_have_value("şu & #1 + 100%")


def test_a_link_without_its_long_text_says_so(page, visit):
    visit(omitted="text")
    expect(page.locator("#notice")).to_contain_text("too long for this link")
    expect(box(page)).to_have_value("")


def test_an_embedded_view_stands_alone_and_links_to_the_whole(page, visit, address):
    visit(text=CATS)
    press(page, "Copy a link to embed")
    link = page.evaluate("navigator.clipboard.readText()")
    # An article on the same host, which is a bare document at one of the page's own addresses.
    page.goto(f"{address}tokens.css")
    page.evaluate(
        """src => document.body.replaceChildren(
            Object.assign(document.createElement("iframe"), { src, width: 700, height: 700 }))""",
        link,
    )
    frame = page.frame_locator("iframe")
    expect(tokens(frame)).to_have_count(7)
    expect(frame.get_by_role("navigation")).to_be_hidden()
    box(frame).fill("kat")
    whole = frame.get_by_role("link", name="Open the playground")
    expect(whole).to_have_attribute("href", re.compile("text=kat&"))
    page.goto(whole.get_attribute("href"))
    expect(page.get_by_role("navigation")).to_be_visible()
    expect(box(page)).to_have_value("kat")
