"""The Diff view."""

from playwright.sync_api import expect

from tests.playground.browser.actions import box, paste


def test_diff(page, visit):
    visit("diff")
    expect(page.locator(".caption")).to_contain_text(
        "10 tokens, and then part. The cause: no-break"
    )
    expect(page.locator("[role=option].first-different")).to_have_text(["·sentences", "NBSP"])
    expect(page.locator("[role=option].shared")).to_have_count(20)
    expect(page.locator("tbody b")).to_have_text(
        ["no-break space", "punctuation", "normalization form"]
    )
    for name in ("Prompt A", "Prompt B"):
        box(page, name).fill("one\ntwo")
    expect(page.locator(".caption")).to_contain_text("are the same")
    paste(page, box(page, "Prompt B"), "one\r\ntwo")
    expect(page.locator(".caption")).to_contain_text("line ends")
