"""What holds in every view: markup stays text, a phone is wide enough, and the theme."""

import re

import pytest
from playwright.sync_api import expect

from tests.playground.browser.actions import (
    press,
)
from tests.support.open_models import SMOL

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


@pytest.mark.parametrize("view", ["tokenize", "steps", "train", "compare", "diff", "chat"])
def test_markup_stays_text_and_a_phone_is_wide_enough(page, visit, questions, view):
    page.set_viewport_size({"width": 320, "height": 740})
    texts = dict.fromkeys(("text", "a", "corpus", "words", "conversation"), MARKUP)
    visit(view, SMOL, **texts, kind="text", step=2)
    expect(page.locator(".bf-token", has_text="<").first).to_be_visible()
    expect(page.locator("main img, b:text-is('bold')")).to_have_count(0)
    assert page.title().endswith("bytefold")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    controls = page.locator("main :is(button, input, select, textarea):visible").all()
    assert all(re.match(r"- \'?\w+ \"", control.aria_snapshot()) for control in controls)


def test_the_theme_follows_the_system_until_it_is_chosen(page, visit):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page.emulate_media(color_scheme="dark")
    visit()
    assert is_dark()
    press(page, "Dark theme")
    visit()
    assert not is_dark()


@pytest.mark.parametrize(
    "state",
    [
        {"model": "own"},
        {"embed": "true"},
        {"view": "steps", "step": 99},
        {"view": "compare", "across": "languages"},
        {"view": "compare", "across": "translations"},
        {"view": "chat"},
    ],
    ids=str,
)
def test_no_other_part_scrolls_sideways(page, visit, state):
    page.set_viewport_size({"width": 320, "height": 568})
    visit(**state)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
