"""These tests know the page only by its `address`, and by what a user sees."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import settle

expect.set_options(timeout=20_000)


@pytest.fixture
def visit(page, address):
    def visit(view="tokenize", tokenizer="o200k_base", **state):
        page.goto("about:blank")
        page.goto(f"{address}#{urlencode({'view': view, 'tokenizer': tokenizer, **state})}")
        settle(page)

    return visit


@pytest.fixture
def questions(page):
    """What the page has asked, to which the user said yes. Without this, the answer is no."""
    asked = []

    def accept(dialog):
        asked.append(dialog.message)
        dialog.accept()

    page.on("dialog", accept)
    yield asked
    page.remove_listener("dialog", accept)
